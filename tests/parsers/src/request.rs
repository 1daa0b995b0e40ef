//! From a gateway event to what a handler reads, through the real router.

use std::sync::{Arc, LazyLock};

use base64::{Engine, engine::general_purpose::STANDARD};
use bytes::Bytes;
use http::{Method, Response};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serac_api::lambda::ProxyRequest;
use serac_api::{Api, Base, Reply, Request};
use serac_core::{Services, Settings};
use serac_model::Result;
use serac_platform::{Platform, SystemClock, SystemEntropy, Transport, TransportError};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

const ROUTE: &str = "/v1/{prefix}/namespaces/{namespace}/tables/{table}";

/// Tries the input as a URL, and then as a name in the URLs that clients would make of it.
pub fn path(input: &[u8]) -> Option<()> {
    let text = str::from_utf8(input).ok().filter(|text| !text.is_empty())?;
    let python = utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
    let java: String = form_urlencoded::byte_serialize(input).collect();
    for name in [&python, &java] {
        let path = format!("/v1/{python}/namespaces/{name}/tables/{name}?pageToken={name}");
        let Some(request) = post(&path) else { continue };
        let seen = serve(request).unwrap();
        assert_eq!([&seen["catalog"], &seen["table"], &seen["token"]], [text; 3]);
        assert_eq!(seen["namespace"], Value::from_iter(text.split('\u{1f}')));
    }
    serve(post(text)?).map(drop)
}

/// An event becomes the request that the client sent: nothing is decoded twice or resolved.
pub fn gateway_event(input: &[u8]) -> Option<()> {
    let request = serde_json::from_slice::<ProxyRequest>(input).ok()?.into_http().ok()?;
    let event: Value = serde_json::from_slice(input).ok().filter(Value::is_object)?;
    assert_eq!(event["httpMethod"], request.method().as_str());
    let decoded = |path| percent_decode_str(path).collect::<Vec<u8>>();
    let path = event["path"].as_str().unwrap();
    if path.starts_with('/') {
        assert_eq!(decoded(request.uri().path()), decoded(path));
        assert_eq!(request.uri().path().split('/').count(), path.split('/').count());
    }
    let body = match event["isBase64Encoded"].as_bool() {
        Some(true) => STANDARD.encode(request.body()).into_bytes(),
        _ => request.body().to_vec(),
    };
    assert_eq!(body, event["body"].as_str().unwrap_or("").as_bytes());
    serve(request).map(drop)
}

fn post(path: &str) -> Option<http::Request<Bytes>> {
    http::Request::post(format!("/api/catalog{path}")).body(Bytes::new()).ok()
}

/// What the handler read, unless the request was refused. A refusal is a 4xx in Iceberg's format.
fn serve(request: http::Request<Bytes>) -> Option<Value> {
    static SERVER: LazyLock<(Runtime, Api)> = LazyLock::new(start);
    let (runtime, api) = &*SERVER;
    if request.uri().path().starts_with("/q/health") {
        return None; // It would report, rightly, that there is no store.
    }
    let is_head = request.method() == Method::HEAD;
    let response = runtime.block_on(api.handle(request, Api::BUDGET));
    assert!(!response.status().is_server_error(), "{response:?}");
    if is_head || response.headers().contains_key("content-encoding") {
        return response.status().is_success().then_some(Value::Null);
    }
    let body: Value = serde_json::from_slice(response.body()).unwrap();
    if !response.status().is_success() {
        assert_eq!(body["error"]["code"], response.status().as_u16());
    }
    response.status().is_success().then_some(body)
}

async fn echo(_: &Arc<Services>, request: &Request) -> Result<Reply> {
    let table = request.object("table")?;
    Reply::json(&json!({
        "catalog": request.catalog()?,
        "namespace": table.namespace.0,
        "table": table.name,
        "token": request.paging()?.token,
        "purge": request.flag("purgeRequested")?,
        "has-body": request.optional_json::<Value>()?.is_some(),
    }))
}

fn start() -> (Runtime, Api) {
    let settings = Settings::from_variables(&|name| match name {
        "SERAC_TABLE" | "AWS_ACCESS_KEY_ID" | "AWS_SECRET_ACCESS_KEY" => Some("unused".into()),
        "AWS_REGION" => Some("us-east-1".into()),
        _ => None,
    })
    .unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let (clock, entropy) = (Arc::new(SystemClock), Arc::new(SystemEntropy));
    let platform =
        runtime.block_on(Platform::new(settings.aws.clone(), Arc::new(Offline), clock, entropy));
    let routes = vec![Base::Catalog.open(Method::POST, ROUTE, echo)];
    (runtime, Api::new(Services::new(platform, settings), routes).unwrap())
}

/// Answers for AWS without leaving the process.
struct Offline;

#[async_trait::async_trait]
impl Transport for Offline {
    async fn send(&self, _: http::Request<Bytes>) -> Result<Response<Bytes>, TransportError> {
        Err(TransportError::NotSent("offline".into()))
    }
}
