//! Another Iceberg REST catalog. Its storage credentials and settings are never read.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use http::Method;
use percent_encoding::percent_decode_str;
use serac_iceberg::{NewTable, NewView, TableChange, ViewChange};
use serac_model::{Error, ErrorKind, Kind, NamespacePath, ObjectName, Properties, Result};
use serac_platform::Lease;
use serac_platform::percent::encode;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use url::Url;

use crate::connection::{Effect, Routes, unreachable};
use crate::exchange::{JsonClient, RemoteRequest, Reply, segment};
use crate::parameters::{missing, strings};
use crate::validate::{check_is_google, is_plain_url};
use crate::{RemoteCatalog, RemoteEntry, Writer};

const MAX_PREFIX_BYTES: usize = 2_048;
const CONFIG_LIFE: Duration = Duration::from_secs(300);

pub struct Rest {
    client: JsonClient,
    uri: String,
    warehouse: Option<String>,
    /// Whether its requests carry the realm's Google token.
    is_google: bool,
}

#[derive(Deserialize)]
struct Config {
    defaults: Option<Map<String, Value>>,
    overrides: Option<Map<String, Value>>,
    endpoints: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Page {
    namespaces: Option<Vec<Vec<String>>>,
    identifiers: Option<Vec<Identifier>>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
struct Identifier {
    name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Loaded<'a> {
    metadata_location: Option<String>,
    #[serde(borrow)]
    metadata: &'a RawValue,
}

impl Routes {
    fn read(uri: &str, config: &Config) -> Result<Self> {
        let setting = |key: &str| {
            let maps = [&config.overrides, &config.defaults].into_iter().flatten();
            maps.filter_map(|map| map.get(key)?.as_str()).next()
        };
        let prefix = setting("prefix").unwrap_or_default().trim_matches('/');
        let separator = setting("namespace-separator").unwrap_or("%1F");
        let separator = percent_decode_str(separator).decode_utf8_lossy().into_owned();
        // The prefix comes encoded, and may have several segments.
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"%-._~:@,=+$/".contains(&byte);
        let climbs = |part| percent_decode_str(part).all(|byte| byte == b'.');
        if prefix.len() + separator.len() > MAX_PREFIX_BYTES
            || !prefix.bytes().all(is_plain)
            || (!prefix.is_empty() && prefix.split('/').any(climbs))
            || separator.is_empty()
            || separator.contains(['/', '\\'])
        {
            return Err(Effect::Reads.in_doubt("has a prefix or separator that no URL can hold"));
        }
        Ok(Self {
            base: format!("{uri}/v1/{prefix}").trim_end_matches('/').to_owned(),
            separator: encode(&separator),
            has_views: config.endpoints.iter().flatten().any(|it| it.ends_with("/views")),
        })
    }

    fn joined(&self, path: &NamespacePath) -> Result<String> {
        let levels = path.0.iter().map(|level| segment(level)).collect::<Result<Vec<_>>>()?;
        Ok(levels.join(&self.separator))
    }

    fn namespace(&self, path: &NamespacePath) -> Result<String> {
        if path.is_root() {
            return Err(ErrorKind::NoSuchNamespace
                .because("The remote catalog keeps tables and views only in namespaces"));
        }
        Ok(format!("{}/namespaces/{}", self.base, self.joined(path)?))
    }

    fn collection(&self, kind: Kind, path: &NamespacePath) -> Result<String> {
        if kind == Kind::View && !self.has_views {
            return Err(ErrorKind::Unsupported.because("The remote catalog has no views"));
        }
        Ok(format!("{}/{}", self.namespace(path)?, plural(kind)))
    }

    fn object(&self, kind: Kind, name: &ObjectName) -> Result<String> {
        if name.namespace.is_root() || (kind == Kind::View && !self.has_views) {
            return Err(missing(kind).because("The remote catalog has none of this kind there"));
        }
        Ok(format!("{}/{}", self.collection(kind, &name.namespace)?, segment(&name.name)?))
    }
}

impl Rest {
    pub(crate) fn new(
        client: JsonClient,
        uri: &str,
        warehouse: Option<String>,
        is_google: bool,
    ) -> Self {
        Self { client, uri: uri.to_owned(), warehouse, is_google }
    }

    pub async fn create_table(
        &self,
        name: &ObjectName,
        new: &NewTable,
        staged: bool,
    ) -> Result<RemoteEntry> {
        self.create(Kind::Table, name, new.to_request(&name.name, staged)).await
    }

    pub async fn create_view(&self, name: &ObjectName, new: &NewView) -> Result<RemoteEntry> {
        self.create(Kind::View, name, new.to_request(&name.name)).await
    }

    pub async fn register(&self, kind: Kind, name: &ObjectName, file: &str) -> Result<RemoteEntry> {
        segment(&name.name)?;
        let route = if kind == Kind::View { "register-view" } else { "register" };
        let url = format!("{}/{route}", self.routes().await?.namespace(&name.namespace)?);
        let body = json!({ "name": name.name, "metadata-location": file });
        let call = RemoteRequest::new(Method::POST, url, ErrorKind::NoSuchNamespace).with(body);
        entry(self.client.send(call).await?)
    }

    pub async fn commit_table(
        &self,
        name: &ObjectName,
        change: &TableChange,
    ) -> Result<RemoteEntry> {
        self.commit(Kind::Table, name, change.to_request(json!(name))).await
    }

    pub async fn commit_view(&self, name: &ObjectName, change: &ViewChange) -> Result<RemoteEntry> {
        self.commit(Kind::View, name, change.to_request(json!(name))).await
    }

    async fn create(&self, kind: Kind, name: &ObjectName, body: String) -> Result<RemoteEntry> {
        segment(&name.name)?;
        let url = self.routes().await?.collection(kind, &name.namespace)?;
        let call = RemoteRequest::new(Method::POST, url, ErrorKind::NoSuchNamespace).with(body);
        entry(self.client.send(call).await?)
    }

    async fn commit(&self, kind: Kind, name: &ObjectName, body: String) -> Result<RemoteEntry> {
        let url = self.routes().await?.object(kind, name)?;
        let call = RemoteRequest::new(Method::POST, url, missing(kind)).with(body);
        entry(self.client.send(call.on_conflict(ErrorKind::CommitFailed)).await?)
    }

    async fn routes(&self) -> Result<Arc<Routes>> {
        let JsonClient { remote, identity } = &self.client;
        let fetch = async {
            let query = self.warehouse.as_deref().map(|it| format!("?warehouse={}", encode(it)));
            let url = format!("{}/v1/config{}", self.uri, query.unwrap_or_default());
            let reply = self.client.get(url, ErrorKind::BadRequest).await;
            // This is no verdict on the caller's request.
            let reply = reply.map_err(|error: Error| match error.kind {
                ErrorKind::ConnectionBarred | ErrorKind::Throttled | ErrorKind::Unavailable => {
                    error
                }
                _ => unreachable(&format!("check its uri and remoteCatalogName. {error}")),
            })?;
            let config = reply.json()?;
            let routes = Routes::read(self.effective_uri(&config)?, &config)?;
            Ok(Lease { value: Arc::new(routes), renew: remote.platform.now() + CONFIG_LIFE })
        };
        let key = remote.key(&(identity.key(remote), &self.uri, &self.warehouse));
        remote.cached(&remote.sessions.routes, key, fetch).await
    }

    /// A remote can send its clients to another address, as Nessie does from a branch's own.
    fn effective_uri<'a>(&'a self, config: &'a Config) -> Result<&'a str> {
        let named = config.overrides.as_ref().and_then(|it| it.get("uri")?.as_str());
        let Some(named) = named.map(|it| it.trim_end_matches('/')) else { return Ok(&self.uri) };
        let fits = is_plain_url(named) && named.len() <= MAX_PREFIX_BYTES;
        let theirs = Url::parse(named).ok().filter(|it| fits && it.authority().find('@').is_none());
        let (Some(theirs), Ok(ours)) = (theirs, Url::parse(&self.uri)) else {
            return Err(Effect::Reads.in_doubt("overrides its uri with one that is no plain URL"));
        };
        let allowed = match &self.client.remote.realm {
            _ if theirs.origin() == ours.origin() => Ok(()),
            Some(realm) if self.is_google => check_is_google(named, realm)
                .and_then(|()| realm.settings.limits.check_url(&realm.name, named)),
            Some(realm) => realm.settings.limits.check_url(&realm.name, named),
            None => Err(Error::forbidden("Credentials go only to the host that you name")),
        };
        match allowed {
            Ok(()) => Ok(named),
            // Behind a proxy or a tunnel, a server gives the name by which it knows itself.
            Err(_) if theirs.path() == ours.path() => Ok(&self.uri),
            Err(why) => Err(ErrorKind::ConnectionBarred
                .because(format!("The remote catalog sends its clients to {named}. {why}"))),
        }
    }

    async fn on_namespace(
        &self,
        method: Method,
        path: &NamespacePath,
    ) -> Result<RemoteRequest<'_>> {
        let url = self.routes().await?.namespace(path)?;
        Ok(RemoteRequest::new(method, url, ErrorKind::NoSuchNamespace))
    }
}

#[async_trait]
impl RemoteCatalog for Rest {
    async fn list(&self, kind: Kind, parent: &NamespacePath) -> Result<Vec<String>> {
        let routes = self.routes().await?;
        let url = match kind {
            Kind::Namespace if parent.is_root() => format!("{}/namespaces", routes.base),
            Kind::Namespace => {
                format!("{}/namespaces?parent={}", routes.base, routes.joined(parent)?)
            }
            _ if parent.is_root() || (kind == Kind::View && !routes.has_views) => {
                return Ok(Vec::new());
            }
            _ => routes.collection(kind, parent)?,
        };
        // Some servers ignore `parent`, and some fold its case.
        let child = |mut levels: Vec<String>| {
            let name = levels.pop()?;
            let same = |(theirs, ours): (&String, &String)| theirs.eq_ignore_ascii_case(ours);
            (levels.len() == parent.0.len() && levels.iter().zip(&parent.0).all(same))
                .then_some(name)
        };
        let read = |reply: &Reply| {
            let Page { namespaces, identifiers, next_page_token } = reply.json()?;
            let names = match kind {
                Kind::Namespace => namespaces.into_iter().flatten().filter_map(child).collect(),
                _ => identifiers.into_iter().flatten().map(|it| it.name).collect(),
            };
            Ok((names, next_page_token))
        };
        match self.client.list(&url, ErrorKind::NoSuchNamespace, read).await {
            // So says a remote whose namespaces do not nest, such as Glue.
            Err(error)
                if matches!(error.kind, ErrorKind::BadRequest | ErrorKind::Unsupported)
                    && kind == Kind::Namespace
                    && !parent.is_root() =>
            {
                self.namespace(parent).await.map(|_| Vec::new())
            }
            listed => listed,
        }
    }

    async fn namespace(&self, path: &NamespacePath) -> Result<Properties> {
        let reply = self.client.send(self.on_namespace(Method::GET, path).await?).await?;
        Ok(strings(reply.json::<Map<String, Value>>()?.get("properties")))
    }

    async fn create_namespace(&self, path: &NamespacePath, properties: &Properties) -> Result<()> {
        let routes = self.routes().await?;
        routes.joined(path)?;
        let url = format!("{}/namespaces", routes.base);
        let body = json!({ "namespace": path, "properties": properties });
        let call = RemoteRequest::new(Method::POST, url, ErrorKind::NoSuchNamespace).with(body);
        self.client.change(call).await
    }

    async fn update_namespace(
        &self,
        path: &NamespacePath,
        updates: &Properties,
        removals: &BTreeSet<String>,
    ) -> Result<()> {
        let mut call = self.on_namespace(Method::POST, path).await?;
        call.url += "/properties";

        let body = json!({ "updates": updates, "removals": removals });
        self.client.change(call.with(body).on_conflict(ErrorKind::CommitConflict)).await
    }

    async fn drop_namespace(&self, path: &NamespacePath) -> Result<()> {
        let call = self.on_namespace(Method::DELETE, path).await?;
        self.client.change(call.on_conflict(ErrorKind::NamespaceNotEmpty)).await
    }

    async fn load(&self, kind: Kind, name: &ObjectName, whole: bool) -> Result<RemoteEntry> {
        let query = if whole || kind == Kind::View { "" } else { "?snapshots=refs" };
        let url = self.routes().await?.object(kind, name)? + query;
        entry(self.client.get(url, missing(kind)).await?)
    }

    async fn drop_object(&self, kind: Kind, name: &ObjectName, purge: bool) -> Result<()> {
        let mut url = self.routes().await?.object(kind, name)?;
        if kind == Kind::Table {
            url += &format!("?purgeRequested={purge}");
        }
        let call = RemoteRequest::new(Method::DELETE, url, missing(kind));
        self.client.change(call.on_conflict(ErrorKind::CommitConflict)).await
    }

    async fn rename(&self, kind: Kind, from: &ObjectName, to: &ObjectName) -> Result<()> {
        let routes = self.routes().await?;
        routes.object(kind, from).and(routes.object(kind, to))?;
        let url = format!("{}/{}/rename", routes.base, plural(kind));
        let body = json!({ "source": from, "destination": to });
        self.client.change(RemoteRequest::new(Method::POST, url, missing(kind)).with(body)).await
    }

    fn writer(&self) -> Writer<'_> {
        Writer::Remote(self)
    }
}

fn plural(kind: Kind) -> &'static str {
    if kind == Kind::View { "views" } else { "tables" }
}

fn entry(reply: Reply) -> Result<RemoteEntry> {
    let Loaded { metadata_location, metadata } = reply.json()?;
    let metadata = Some(reply.slice(metadata.get()));
    Ok(RemoteEntry { metadata_location: metadata_location.unwrap_or_default(), metadata })
}
