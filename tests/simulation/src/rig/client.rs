//! A principal that sends requests to the world.

use std::fmt;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use serac_core::Credentials;
use serac_model::Secret;
use serde_json::Value;
use tokio::task::JoinHandle;

use super::{REALM, Request, World, lock, request};

/// What the gateway answers when a function dies.
const BAD_GATEWAY: u16 = 502;

#[derive(Clone)]
pub struct Client {
    world: Arc<World>,
    realm: String,
    credentials: Credentials,
    token: Arc<Mutex<String>>,
}

#[derive(Debug, Clone)]
pub struct Reply {
    pub status: u16,
    pub body: Value,
}

impl Reply {
    pub fn is_ok(&self) -> bool {
        self.status < 300
    }

    /// A client keeps its files after this, and after no other failure.
    pub fn is_unknown(&self) -> bool {
        self.status >= 500 && self.status != 503
    }

    /// Whether it is the last word on the request.
    pub fn is_final(&self) -> bool {
        self.status < 500 && !matches!(self.status, 401 | 429)
    }

    /// The string at a JSON pointer, or else an empty one.
    pub fn text(&self, pointer: &str) -> &str {
        self.body.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.status, self.text("/error/type"), self.text("/error/message"))
    }
}

impl Client {
    pub fn new(world: &Arc<World>, credentials: Credentials) -> Self {
        Self { world: world.clone(), realm: REALM.into(), credentials, token: Arc::default() }
    }

    pub fn in_realm(&self, realm: &str) -> Self {
        Self { realm: realm.into(), ..Self::new(&self.world, self.credentials.clone()) }
    }

    /// Makes a principal that holds a principal role, which holds a catalog role, all of one name.
    pub async fn enrol(&self, name: &str) -> Self {
        let made = self.ok(request::create_principal(name)).await;
        self.ok(request::create_principal_role(name)).await;
        self.ok(request::create_catalog_role(name)).await;
        self.ok(request::assign_principal_role(name, name)).await;
        self.ok(request::assign_catalog_role(name, name)).await;
        let client_id = made.text("/credentials/clientId").to_owned();
        let client_secret = Secret::new(made.text("/credentials/clientSecret"));
        Self::new(&self.world, Credentials { client_id, client_secret })
    }

    pub async fn send(&self, request: Request) -> Reply {
        self.send_as(self.world.new_origin(), &request).await
    }

    pub async fn ok(&self, request: Request) -> Reply {
        let reply = self.send(request.clone()).await;
        assert!(reply.is_ok(), "{request}: {reply}");
        reply
    }

    /// The token of its last login.
    pub fn token(&self) -> String {
        lock(&self.token).clone()
    }

    /// The `ETag` of a load that asks for this access delegation, if any. It must have logged in.
    pub async fn etag(&self, path: &str, delegation: &str) -> String {
        let mut head =
            http::Request::get(path).header("authorization", format!("Bearer {}", self.token()));
        if !delegation.is_empty() {
            head = head.header("x-iceberg-access-delegation", delegation);
        }
        let request = head.header("polaris-realm", &self.realm).body(Bytes::new());
        let response = self.world.serve(self.world.new_origin(), request.expect("it is valid"));
        let response = response.await.expect("the instance lives");
        response.headers()["etag"].to_str().expect("it is text").to_owned()
    }

    /// Sends in the background.
    pub fn start(&self, request: Request) -> JoinHandle<Reply> {
        let client = self.clone();
        tokio::spawn(async move { client.send(request).await })
    }

    /// Sends once, or twice if it needs a new token.
    pub async fn send_as(&self, origin: u64, request: &Request) -> Reply {
        let mut reply = self.exchange(origin, request).await;
        if reply.status == 401 && self.log_in().await {
            reply = self.exchange(origin, request).await;
        }
        self.world.network.trace(format_args!("#{origin} {request} => {reply}"));
        reply
    }

    async fn log_in(&self) -> bool {
        let Credentials { client_id, client_secret } = &self.credentials;
        let form = format!(
            "grant_type=client_credentials&client_id={client_id}&client_secret={}",
            client_secret.expose()
        );
        let request = http::Request::post("/api/catalog/v1/oauth/tokens")
            .header("content-type", "application/x-www-form-urlencoded");
        let reply = self.serve(self.world.new_origin(), request, form).await;
        if reply.is_ok() {
            *lock(&self.token) = reply.text("/access_token").to_owned();
        }
        reply.is_ok()
    }

    async fn exchange(&self, origin: u64, request: &Request) -> Reply {
        let mut head = (http::Request::builder().method(request.method).uri(&request.path))
            .header("authorization", format!("Bearer {}", lock(&self.token)))
            .header("content-type", "application/json");
        if request.keyed {
            head = head.header("idempotency-key", format!("00000000-0000-7000-8000-{origin:012x}"));
        }
        if request.delegated {
            head = head.header("x-iceberg-access-delegation", "vended-credentials");
        }
        let body = if request.body.is_null() { String::new() } else { request.body.to_string() };
        self.serve(origin, head, body).await
    }

    async fn serve(&self, origin: u64, head: http::request::Builder, body: String) -> Reply {
        let request = head.header("polaris-realm", &self.realm).body(Bytes::from(body));
        match self.world.serve(origin, request.expect("the request is valid")).await {
            Some(response) => Reply {
                status: response.status().as_u16(),
                body: serde_json::from_slice(response.body()).unwrap_or_default(),
            },
            None => Reply { status: BAD_GATEWAY, body: Value::Null },
        }
    }
}
