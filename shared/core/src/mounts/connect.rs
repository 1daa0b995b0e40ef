//! Connections to remote catalogs, and their secrets.

use std::time::Duration;

use futures_util::FutureExt;
use serac_federation::{RemoteCatalog, RemoteConnection, RemoteCredentials, base_uri};
use serac_model::{
    Authentication, Connection, Error, ErrorKind, Id, Kind, Mount, Properties, Result, Secret,
    Service, Switch,
};

use crate::context::{Context, ReadContext, RemoteName};

/// Left of a request's time, to record what the remote did.
const AFTERWARDS: Duration = Duration::from_secs(2);
/// Each Serac that forwards a request adds this to its id.
const HOP: char = '+';
const MAX_HOPS: usize = 3;

impl Context {
    /// A connection through which the remote can be changed.
    pub async fn connect(&self, mount: &Mount) -> Result<Box<dyn RemoteCatalog>> {
        self.open_connection(mount).await
    }

    /// Checks a connection that a request gives, and stores its secret. The write that refers to
    /// the secret must then go to [`Self::settle_secrets`].
    pub async fn accept_connection(&self, connection: &Connection) -> Result<Option<Id>> {
        self.require_on(Switch::Federation)?;
        let (services, realm) = (self.services(), self.realm());
        if let Authentication::Sigv4(role) = &connection.authentication {
            serac_storage::validate_signing_role(role)?;
        }
        serac_federation::validate(connection, realm)?;
        let Some(secret) = connection.authentication.secret() else { return Ok(None) };
        let id = self.new_id();
        let name = Mount::secret_name(id);
        self.in_time(services.secrets.put(realm.id, &name, secret).boxed()).await?;
        services.secret_cache.insert((realm.id, id), secret.clone());
        Ok(Some(id))
    }

    /// Deletes whichever secret nothing refers to, now that the write has ended as it has.
    pub async fn settle_secrets<T>(&self, written: &Result<T>, old: Option<Id>, new: Option<Id>) {
        let unused = match written {
            Ok(_) => old,
            Err(error) if error.kind == ErrorKind::OutcomeUnknown => None,
            Err(_) => new,
        };
        let Some(name) = unused.map(Mount::secret_name) else { return };
        let delete = self.services().secrets.delete(self.realm().id, &name);
        if let Err(error) = self.in_time(delete.boxed()).await {
            tracing::warn!(%error, secret = name, "An unused secret was left behind");
        }
    }
}

impl ReadContext {
    pub async fn list_remote(&self, parent: &RemoteName, kind: Kind) -> Result<Vec<String>> {
        self.open_connection(&parent.mount_point.mount).await?.list(kind, &parent.path()).await
    }

    pub async fn remote_namespace(&self, name: &RemoteName) -> Result<Properties> {
        let catalog = self.open_connection(&name.mount_point.mount).await?;
        name.localize(catalog.namespace(&name.path()).await)
    }

    pub async fn check_remote_exists(&self, name: &RemoteName) -> Result<()> {
        let catalog = self.open_connection(&name.mount_point.mount).await?;
        catalog.load(name.address.kind, &name.name(), false).await.map(drop)
    }

    pub(super) async fn open_connection(&self, mount: &Mount) -> Result<Box<dyn RemoteCatalog>> {
        self.require_on(Switch::Federation)?;
        let id = self.request_id();
        if id.len() - id.trim_end_matches(HOP).len() >= MAX_HOPS {
            return Err(Error::bad_request(format!(
                "The request has been forwarded {MAX_HOPS} times. Do the mounts form a circle?"
            )));
        }
        let (sessions, realm) = (self.services().remote_sessions.clone(), self.realm().clone());
        let deadline = self.deadline().less(AFTERWARDS);
        let remote = RemoteConnection::of_realm(
            self.services().platform(),
            sessions,
            realm,
            deadline,
            format!("{id}{HOP}"),
        );
        let credentials = self.credentials(mount).boxed().await;
        let opened =
            credentials.and_then(|it| serac_federation::open(&mount.connection, it, remote));
        opened.map_err(Error::of_connection)
    }

    async fn credentials(&self, mount: &Mount) -> Result<RemoteCredentials> {
        let (connection, storage) = (&mount.connection, &self.services().storage);
        Ok(match (&connection.authentication, &connection.service) {
            (Authentication::Gcp, _) | (_, Service::Bigquery) => RemoteCredentials::Bearer(
                storage.google_token(&*self.warehouse()?, self.deadline()).await?,
            ),
            (Authentication::Implicit, _) => RemoteCredentials::Anonymous,
            (Authentication::Bearer { .. }, _) => {
                RemoteCredentials::Bearer(self.secret(mount).await?)
            }
            (Authentication::Oauth { token_uri, client_id, scopes, .. }, _) => {
                let default = format!("{}/v1/oauth/tokens", base_uri(connection)?);
                RemoteCredentials::OAuth {
                    token_uri: token_uri.clone().unwrap_or(default),
                    client_id: client_id.clone(),
                    client_secret: self.secret(mount).await?,
                    scopes: scopes.clone(),
                }
            }
            (Authentication::Sigv4(role), _) => RemoteCredentials::SigV4 {
                keys: Some(storage.signing_keys(&*self.warehouse()?, role, self.deadline()).await?),
                region: role.signing_region.clone(),
                service: role.signing_name.as_deref().unwrap_or("execute-api").to_owned(),
            },
        })
    }

    async fn secret(&self, mount: &Mount) -> Result<Secret> {
        let (services, realm) = (self.services(), self.realm().id);
        let missing = || {
            ErrorKind::Unavailable.because(
                "The connection's secret is not in the secret store, as after a restore. \
                 Give the connection again",
            )
        };
        let id = mount.secret.ok_or_else(missing)?;
        let read = async {
            services.secrets.get(realm, &Mount::secret_name(id)).await?.ok_or_else(missing)
        };
        self.in_time(services.secret_cache.get_or_insert_async(&(realm, id), read)).await
    }

    async fn in_time<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        let late = || ErrorKind::Unavailable.because("The secret store did not answer in time");
        self.deadline().limit(call).await.ok_or_else(late)?
    }
}
