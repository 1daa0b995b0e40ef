//! A provider's public keys: found by discovery, cached, and read again when they rotate.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{DecodingKey, Header};
use quick_cache::sync::Cache;
use serac_model::{ErrorKind, Millis, OidcSettings, Realm, RealmId, Result};
use serac_platform::{Deadline, MaxResponseBytes, Outbound, Platform, Transport};
use serde_json::{Value, json};
use tokio::sync::Mutex;

/// How long a key that the provider has withdrawn is still accepted.
const FRESH_FOR: Duration = Duration::from_secs(5 * 60);
/// How long the last keys are used while the provider cannot be reached.
const USABLE_FOR: Duration = Duration::from_secs(60 * 60);
/// Anyone can send an unknown key id, so such tokens must not each cost the provider a call.
const PAUSE_BETWEEN_FETCHES: Duration = Duration::from_secs(10);
pub(crate) const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
pub(crate) const MAX_DOCUMENT_BYTES: usize = 512 * 1024;
const CACHED_PROVIDERS: usize = 64;

/// A realm, its issuer, and its `jwks_url`.
type Provider = (RealmId, String, Option<String>);

pub struct ProviderKeys(Cache<Provider, Arc<Mutex<KeySet>>>);

#[derive(Default)]
struct KeySet {
    keys: Vec<PublishedKey>,
    fetched: Option<Millis>,
    tried: Option<Millis>,
    /// Why the last try failed, if it did.
    failure: Option<String>,
}

struct PublishedKey {
    id: Option<String>,
    /// Null unless the provider ties the key to one algorithm.
    algorithm: Value,
    key: DecodingKey,
}

impl Default for ProviderKeys {
    fn default() -> Self {
        Self(Cache::new(CACHED_PROVIDERS))
    }
}

impl ProviderKeys {
    /// The provider's keys that could have signed a token with this header.
    pub(crate) async fn fitting(
        &self,
        platform: &Platform,
        realm: &Arc<Realm>,
        oidc: &OidcSettings,
        header: &Header,
        deadline: Deadline,
    ) -> Result<Vec<DecodingKey>> {
        let provider = (realm.id, oidc.issuer.clone(), oidc.jwks_url.clone());
        let shared = self.0.get_or_insert_with(&provider, || Result::Ok(Arc::default()))?;
        let mut set = shared.lock().await;
        let now = platform.now();
        let within =
            |since: Option<Millis>, life| since.is_some_and(|at| (at..at + life).contains(&now));

        let current = within(set.fetched, FRESH_FOR) && !set.fitting(header).is_empty();
        if !current && !within(set.tried, PAUSE_BETWEEN_FETCHES) {
            let named = oidc.jwks_url.as_ref().unwrap_or(&oidc.issuer);
            let http = Outbound::new(platform, realm.clone()).also_to(named);
            let fetched = deadline.at_most(FETCH_TIMEOUT).limit(fetch(&http, oidc)).await;
            set.record(now, fetched.unwrap_or_else(|| Err("it did not answer in time".into())));
        }
        let keys = if within(set.fetched, USABLE_FOR) { set.fitting(header) } else { Vec::new() };
        match &set.failure {
            // The token may well be good, so the client should not give it up.
            Some(why) if keys.is_empty() => Err(ErrorKind::Unavailable
                .because(format!("Could not read the keys of the identity provider: {why}"))),
            _ => Ok(keys),
        }
    }
}

impl KeySet {
    fn fitting(&self, header: &Header) -> Vec<DecodingKey> {
        let fits = |it: &&PublishedKey| {
            (header.kid.is_none() || header.kid == it.id)
                && it.key.family() == header.alg.family()
                && (it.algorithm.is_null() || it.algorithm == json!(header.alg))
        };
        self.keys.iter().filter(fits).map(|it| it.key.clone()).collect()
    }

    fn record(&mut self, now: Millis, fetched: Result<Vec<PublishedKey>, String>) {
        self.tried = Some(now);
        match fetched {
            Ok(keys) => (self.keys, self.fetched, self.failure) = (keys, Some(now), None),
            Err(why) => {
                tracing::warn!(why, "Could not read the keys of the identity provider");
                self.failure = Some(why);
            }
        }
    }
}

async fn fetch(http: &Outbound, oidc: &OidcSettings) -> Result<Vec<PublishedKey>, String> {
    let url = match &oidc.jwks_url {
        Some(url) => url.clone(),
        None => discover(http, &oidc.issuer, "jwks_uri").await?,
    };
    let document = get(http, &url).await?;
    let keys = document["keys"].as_array().ok_or("its key set has no keys")?;
    Ok(keys.iter().filter_map(signing_key).collect())
}

/// One of the addresses in the provider's discovery document.
pub(crate) async fn discover(http: &Outbound, issuer: &str, field: &str) -> Result<String, String> {
    let url = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
    let document = get(http, &url).await?;
    if document["issuer"] != issuer {
        return Err("its discovery document is about another issuer".into());
    }
    let url = document[field].as_str().ok_or(format!("its discovery document has no {field}"))?;
    Ok(url.to_owned())
}

/// Key sets also hold encryption keys and kinds that we do not know, which are passed over.
fn signing_key(json: &Value) -> Option<PublishedKey> {
    let signs = json.get("use").is_none_or(|purpose| purpose == "sig");
    let jwk: Jwk = serde_json::from_value(json.clone()).ok().filter(|_| signs)?;
    let key = DecodingKey::from_jwk(&jwk).ok()?;
    Some(PublishedKey { id: jwk.common.key_id, algorithm: json["alg"].clone(), key })
}

async fn get(http: &Outbound, url: &str) -> Result<Value, String> {
    let request = http::Request::get(url)
        .header(http::header::ACCEPT, "application/json")
        .header(http::header::USER_AGENT, "serac")
        .extension(MaxResponseBytes(MAX_DOCUMENT_BYTES))
        .body(Bytes::new())
        .map_err(|error| error.to_string())?;
    let path = request.uri().path().to_owned();
    let reply = http.send(request).await.map_err(|error| error.to_string())?;
    if reply.status() != http::StatusCode::OK {
        return Err(format!("{path} answered {}", reply.status()));
    }
    serde_json::from_slice(reply.body()).map_err(|_| format!("{path} did not answer with JSON"))
}
