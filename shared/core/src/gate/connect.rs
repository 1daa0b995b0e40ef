//! Connections to remote catalogs, and their secrets.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use quick_cache::sync::Cache;
use serac_federation::{RemoteCatalog, RemoteConnection, RemoteCredentials, Sessions, base_uri};
use serac_model::{
    Authentication, Connection, Error, ErrorKind, Id, Mount, RealmId, Result, Secret, Service,
    Switch,
};

use super::Granted;

const CACHED_SECRETS: usize = 256;
/// Left of a request's time, to record what the remote did.
const AFTERWARDS: Duration = Duration::from_secs(2);
/// Each Serac that forwards a request adds this to its id.
const HOP: char = '+';
const MAX_HOPS: usize = 3;

pub(super) struct Connections {
    secrets: Cache<(RealmId, Id), Secret>,
    sessions: Arc<Sessions>,
}

impl Default for Connections {
    fn default() -> Self {
        Self { secrets: Cache::new(CACHED_SECRETS), sessions: Arc::default() }
    }
}

impl Granted<'_> {
    pub async fn connect(&self, mount: &Mount) -> Result<Box<dyn RemoteCatalog>> {
        self.require_on(Switch::Federation)?;
        let caller = self.caller();
        let id = &caller.options.request_id;
        if id.len() - id.trim_end_matches(HOP).len() >= MAX_HOPS {
            return Err(Error::bad_request(format!(
                "The request has been forwarded {MAX_HOPS} times. Do the mounts form a circle?"
            )));
        }
        let (sessions, realm) = (caller.serac.connections.sessions.clone(), caller.realm.clone());
        let deadline = self.deadline().less(AFTERWARDS);
        let line = RemoteConnection::of_realm(
            caller.platform(),
            sessions,
            realm,
            deadline,
            format!("{id}{HOP}"),
        );
        let identity = self.identity(mount).boxed().await;
        let opened = identity.and_then(|it| serac_federation::open(&mount.connection, it, line));
        opened.map_err(Error::of_connection)
    }

    /// Checks a connection that a request gives, and stores its secret. The write that refers to
    /// the secret must then go to [`Self::settle_secrets`].
    pub async fn accept_connection(&self, connection: &Connection) -> Result<Option<Id>> {
        self.require_on(Switch::Federation)?;
        let (serac, realm) = (&self.caller().serac, &self.caller().realm);
        if let Authentication::Sigv4(role) = &connection.authentication {
            serac_storage::validate_signing_role(role)?;
        }
        serac_federation::validate(connection, realm)?;
        let Some(secret) = connection.authentication.secret() else { return Ok(None) };
        let id = self.new_id();
        let name = Mount::secret_name(id);
        self.in_time(serac.secrets.put(realm.id, &name, secret).boxed()).await?;
        serac.connections.secrets.insert((realm.id, id), secret.clone());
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
        let delete = self.caller().serac.secrets.delete(self.caller().realm.id, &name);
        if let Err(error) = self.in_time(delete.boxed()).await {
            tracing::warn!(%error, secret = name, "An unused secret was left behind");
        }
    }

    async fn identity(&self, mount: &Mount) -> Result<RemoteCredentials> {
        let (connection, storage) = (&mount.connection, &self.caller().serac.storage);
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
        let (serac, realm) = (&self.caller().serac, self.caller().realm.id);
        let missing = || {
            ErrorKind::Unavailable.because(
                "The connection's secret is not in the secret store, as after a restore. \
                 Give the connection again",
            )
        };
        let id = mount.secret.ok_or_else(missing)?;
        let read =
            async { serac.secrets.get(realm, &Mount::secret_name(id)).await?.ok_or_else(missing) };
        self.in_time(serac.connections.secrets.get_or_insert_async(&(realm, id), read)).await
    }

    async fn in_time<T>(&self, caller: impl Future<Output = Result<T>>) -> Result<T> {
        let late = || ErrorKind::Unavailable.because("The secret store did not answer in time");
        self.deadline().limit(caller).await.ok_or_else(late)?
    }
}
