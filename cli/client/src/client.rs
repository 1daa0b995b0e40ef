use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use http::header::RETRY_AFTER;
use http::{Method, StatusCode};
use reqwest::{RequestBuilder, Response, Url};
use serac_model::Secret;
use serac_protocol::{CatalogList, Reference};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Profile, Route, parse};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const TIMEOUT: Duration = Duration::from_secs(60);
const RESENDS: u64 = 3;
const LONGEST_WAIT_SECONDS: u64 = 10;
const PAGE_SIZE: usize = 1000;

/// A connection to one realm of one Serac, with a token.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    url: String,
    realm: Option<String>,
    token: Secret,
}

/// A reply whose status is not a success. The client's errors downcast to it.
#[derive(Debug)]
pub struct ApiError {
    pub status: StatusCode,
    /// The error's `type`, if it has one.
    pub kind: String,
    pub message: String,
}

impl Client {
    /// Trades the profile's secret for a token.
    pub async fn connect(profile: &Profile) -> Result<Self> {
        let anonymous = Self::with_token(&profile.url, profile.realm.clone(), Secret::new(""))?;
        let (request, scope) = match &profile.token_url {
            Some(url) => (http_client(&parse_url(url)?)?.post(url), profile.scope.as_deref()),
            None => (
                anonymous.anonymous(Method::POST, &Route::new("/api/catalog/v1/oauth/tokens"))?,
                profile.scope.as_deref().or(Some("PRINCIPAL_ROLE:ALL")),
            ),
        };
        let mut form = vec![
            ("grant_type", "client_credentials"),
            ("client_id", &profile.client_id),
            ("client_secret", profile.client_secret.expose()),
        ];
        form.extend(scope.map(|scope| ("scope", scope)));
        let failed = || format!("cannot log in to {} as {}", profile.url, profile.client_id);
        let reply = Self::send(request.form(&form)).await.with_context(failed)?;
        // Not `TokenReply`: identity providers differ in the types of the other fields.
        let token = reply["access_token"].as_str().context("the reply has no token");
        Ok(Self { token: Secret::new(token.with_context(failed)?), ..anonymous })
    }

    pub fn with_token(url: &str, realm: Option<String>, token: Secret) -> Result<Self> {
        // People paste the URI that they give to their engine.
        let url = url.trim_end_matches('/').trim_end_matches("/api/catalog").to_owned();
        Ok(Self { http: http_client(&parse_url(&url)?)?, url, realm, token })
    }

    /// What comes before `/api`.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn realm(&self) -> Option<&str> {
        self.realm.as_deref()
    }

    pub fn token(&self) -> &Secret {
        &self.token
    }

    /// A request that names the realm and has no token.
    pub fn anonymous(&self, method: Method, route: &Route) -> Result<RequestBuilder> {
        Ok(self.anonymous_to(method, &format!("{}{}", self.url, route.encode()?)))
    }

    /// For a caller that adds headers, or wants the reply as it comes.
    pub fn request(&self, method: Method, route: &Route) -> Result<RequestBuilder> {
        Ok(self.request_to(method, &format!("{}{}", self.url, route.encode()?)))
    }

    /// For a server whose routes are not Serac's. `url` must be on that same server.
    pub fn request_to(&self, method: Method, url: &str) -> RequestBuilder {
        let request = self.anonymous_to(method, url);
        match self.token.expose() {
            "" => request,
            token => request.bearer_auth(token),
        }
    }

    fn anonymous_to(&self, method: Method, url: &str) -> RequestBuilder {
        let request = self.http.request(method, url);
        match &self.realm {
            Some(realm) => request.header("Polaris-Realm", realm),
            None => request,
        }
    }

    pub async fn catalog_names(&self) -> Result<Vec<String>> {
        let listed: CatalogList<Reference> = self.load(&Route::management("catalogs")).await?;
        Ok(listed.catalogs.into_iter().map(|it| it.name).collect())
    }

    /// The one that is `named`, or else the realm's only one.
    pub async fn choose_catalog(&self, named: Option<&str>) -> Result<String> {
        if let Some(name) = named {
            return Ok(name.to_owned());
        }
        match &self.catalog_names().await.context("cannot list the catalogs")?[..] {
            [only] => Ok(only.clone()),
            several => bail!("the realm has {} catalogs: name one with --catalog", several.len()),
        }
    }

    pub async fn load<T: DeserializeOwned>(&self, route: &Route) -> Result<T> {
        parse(&self.get(route).await?)
    }

    /// This and the next three return the reply as it came.
    pub async fn get(&self, route: &Route) -> Result<Value> {
        Self::send(self.request(Method::GET, route)?).await
    }

    pub async fn post(&self, route: &Route, body: &impl Serialize) -> Result<Value> {
        Self::send(self.request(Method::POST, route)?.json(body)).await
    }

    pub async fn put(&self, route: &Route, body: &impl Serialize) -> Result<Value> {
        Self::send(self.request(Method::PUT, route)?.json(body)).await
    }

    pub async fn delete(&self, route: &Route) -> Result<Value> {
        Self::send(self.request(Method::DELETE, route)?).await
    }

    /// Asks with HEAD.
    pub async fn exists(&self, route: &Route) -> Result<bool> {
        Self::found(Self::send(self.request(Method::HEAD, route)?).await)
    }

    /// Whether a read's target exists. Serac answers 404 before 403, so a 403 means that it does.
    pub fn found(reply: Result<Value>) -> Result<bool> {
        match reply.as_ref().err().and_then(ApiError::of).map(|refusal| refusal.status) {
            Some(StatusCode::FORBIDDEN) => Ok(true),
            // 406: this kind of entity is switched off.
            Some(StatusCode::NOT_FOUND | StatusCode::NOT_ACCEPTABLE) => Ok(false),
            _ => reply.map(|_| true),
        }
    }

    /// The array `field` of every page.
    pub async fn list<T: DeserializeOwned>(&self, route: &Route, field: &str) -> Result<Vec<T>> {
        let (mut items, mut token) = (Vec::new(), String::new());
        loop {
            let page = route.query("pageSize", PAGE_SIZE).query("pageToken", &token);
            let mut page = self.get(&page).await?;
            match page.get_mut(field) {
                Some(Value::Array(more)) => items.append(more),
                _ => bail!("the reply has no list named {field}"),
            }
            match page["next-page-token"].as_str() {
                Some(next) if !next.is_empty() && next != token => token = next.to_owned(),
                _ => return items.iter().map(parse).collect(),
            }
        }
    }

    /// The reply's JSON, or null if it has no body.
    pub async fn send(request: RequestBuilder) -> Result<Value> {
        Self::read(Self::exchange(request).await?).await
    }

    /// Resends only what Serac says did not land.
    pub(super) async fn exchange(request: RequestBuilder) -> Result<Response> {
        let mut resends = 0;
        loop {
            let copy = request.try_clone().context("the realm or token cannot go in a header")?;
            let reply = copy.send().await?;
            match seconds_to_wait(&reply) {
                Some(seconds) if resends < RESENDS => {
                    resends += 1;
                    let seconds = seconds.clamp(resends, LONGEST_WAIT_SECONDS);
                    tokio::time::sleep(Duration::from_secs(seconds)).await;
                }
                _ => return Ok(reply),
            }
        }
    }

    pub(super) async fn read(reply: Response) -> Result<Value> {
        let (status, url) = (reply.status(), reply.url().clone());
        let body = reply.bytes().await?;
        match serde_json::from_slice(&body) {
            json if !status.is_success() => {
                Err(ApiError::new(status, &json.unwrap_or_default()).into())
            }
            _ if body.is_empty() => Ok(Value::Null),
            json => json.with_context(|| format!("{url} did not answer with JSON")),
        }
    }
}

fn seconds_to_wait(reply: &Response) -> Option<u64> {
    let asked = reply.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
    match reply.status() {
        StatusCode::TOO_MANY_REQUESTS => asked.or(Some(1)),
        StatusCode::SERVICE_UNAVAILABLE => asked,
        _ => None,
    }
}

fn parse_url(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.with_context(|| format!("{text:?} is not an http or https URL"))
}

pub fn is_loopback(url: &Url) -> bool {
    matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]"))
}

fn http_client(url: &Url) -> Result<reqwest::Client> {
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("serac/", env!("CARGO_PKG_VERSION")))
        // A redirect would take the secret in a token request to another host.
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .timeout(TIMEOUT);
    if url.scheme() == "http" {
        builder = builder.tls_certs_only([]);
    }
    if is_loopback(url) {
        builder = builder.no_proxy();
    }
    Ok(builder.build()?)
}

impl ApiError {
    /// Reads Iceberg's error body, OAuth's, or API Gateway's.
    pub fn new(status: StatusCode, body: &Value) -> Self {
        let first = |pointers: &[&str]| {
            pointers.iter().find_map(|pointer| body.pointer(pointer)?.as_str()).map(str::to_owned)
        };
        let message = first(&["/error/message", "/error_description", "/message"]);
        Self {
            status,
            kind: first(&["/error/type", "/error"]).unwrap_or_default(),
            message: message.unwrap_or(status.canonical_reason().unwrap_or("Refused").to_owned()),
        }
    }

    pub fn of(error: &anyhow::Error) -> Option<&Self> {
        error.downcast_ref()
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let label = format!("{} {}", self.status.as_u16(), self.kind);
        write!(f, "{} ({})", self.message, label.trim_end())
    }
}

impl std::error::Error for ApiError {}

pub trait AllowStatus<T> {
    /// Turns a refusal with this status into `None`.
    fn allow_status(self, status: StatusCode) -> Result<Option<T>>;
}

impl<T> AllowStatus<T> for Result<T> {
    fn allow_status(self, status: StatusCode) -> Result<Option<T>> {
        match self {
            Err(error) if ApiError::of(&error).is_some_and(|it| it.status == status) => Ok(None),
            other => other.map(Some),
        }
    }
}
