//! A cloud with a movable clock, and a client that sends exactly what a test says.

use std::net::TcpListener;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SignatureLocation,
    SigningSettings, UriPathNormalizationMode, sign,
};
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_types::body::SdkBody;
use bytes::Bytes;
use http::HeaderMap;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serac_emulator::{Cloud, CloudConfig};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const REGION: &str = "eu-west-1";
pub const ROLE: &str = "arn:aws:iam::123456789012:role/storage";

pub fn listener() -> TcpListener {
    TcpListener::bind("127.0.0.1:0").unwrap()
}

pub fn config(dir: &Path, now_ms: &Arc<AtomicI64>) -> CloudConfig {
    let now_ms = now_ms.clone();
    CloudConfig {
        dir: dir.to_owned(),
        buckets: vec!["lake".into(), "other".into()],
        keep_old_versions: None,
        hosts: Default::default(),
        now_ms: Arc::new(move || now_ms.load(Ordering::SeqCst)),
    }
}

pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string().replace("%2F", "/")
}

pub fn http_client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

pub struct Rig {
    pub cloud: Cloud,
    pub dir: TempDir,
    now_ms: Arc<AtomicI64>,
}

impl Rig {
    pub async fn start() -> Self {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
        let now_ms = Arc::new(AtomicI64::new(now.as_millis().try_into().unwrap()));
        Self::start_in(tempfile::tempdir().unwrap(), now_ms, listener()).await
    }

    async fn start_in(dir: TempDir, now_ms: Arc<AtomicI64>, listener: TcpListener) -> Self {
        let cloud = Cloud::start(config(dir.path(), &now_ms), listener).await.unwrap();
        Self { cloud, dir, now_ms }
    }

    /// Starts on another port from a copy of the files as they are now, which is what a killed
    /// process leaves: nothing has been closed or flushed.
    pub async fn restart_as_if_killed(self) -> Self {
        let dir = tempfile::tempdir().unwrap();
        copy_folder(self.dir.path(), dir.path());
        Self::start_in(dir, self.now_ms.clone(), listener()).await
    }

    pub fn advance(&self, seconds: i64) {
        self.now_ms.fetch_add(seconds * 1000, Ordering::SeqCst);
    }

    pub fn now(&self) -> SystemTime {
        UNIX_EPOCH + Duration::from_millis(self.now_ms.load(Ordering::SeqCst).unsigned_abs())
    }

    pub fn client(&self, credentials: Credentials) -> Client {
        Client { endpoint: self.cloud.endpoint().to_owned(), credentials, http: http_client() }
    }

    pub fn admin(&self) -> Client {
        let keys = self.cloud.admin_keys();
        self.client(credentials(&keys.access_key_id, &keys.secret_access_key, None))
    }

    /// A client with an hour's credentials under a policy of these statements.
    pub async fn session(&self, statements: Value) -> Client {
        let policy = json!({ "Version": "2012-10-17", "Statement": statements }).to_string();
        let reply = self.admin().assume_role(&[("Policy", &policy)]).await.expect(200);
        let [id, secret, token] =
            ["AccessKeyId", "SecretAccessKey", "SessionToken"].map(|name| reply.one(name));
        self.client(credentials(&id, &secret, Some(&token)))
    }

    pub async fn unlimited_session(&self) -> Client {
        self.session(json!({ "Effect": "Allow", "Action": "*", "Resource": "*" })).await
    }

    pub fn blob_count(&self) -> usize {
        std::fs::read_dir(self.dir.path().join("s3/blobs")).unwrap().count()
    }
}

pub fn copy_folder(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
        if entry.path().is_dir() {
            copy_folder(&entry.path(), &to.join(entry.file_name()));
        } else {
            std::fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
        }
    }
}

pub fn credentials(id: &str, secret: &str, token: Option<&str>) -> Credentials {
    Credentials::new(id, secret, token.map(Into::into), None, "test")
}

pub struct Client {
    pub endpoint: String,
    pub credentials: Credentials,
    pub http: reqwest::Client,
}

impl Client {
    /// `line` is a method and a path, such as `GET /lake/key`.
    pub fn request(&self, line: &str) -> Call<'_> {
        let (method, path) = line.split_once(' ').unwrap();
        let request =
            http::Request::builder().method(method).uri(format!("{}{path}", self.endpoint));
        let request = request.body(Vec::new()).unwrap();
        Call {
            client: self,
            request,
            service: "s3",
            time: SystemTime::now(),
            payload: None,
            lifetime: None,
        }
    }

    pub async fn send(&self, line: &str) -> Reply {
        self.request(line).send().await
    }

    pub async fn put(&self, path: &str, body: &str) -> Reply {
        self.request(&format!("PUT {path}")).body(body).send().await
    }

    pub async fn read(&self, path: &str) -> String {
        self.send(&format!("GET {path}")).await.expect(200).text()
    }

    pub async fn delete_batch(&self, keys: &[&str]) -> Reply {
        let keys = keys
            .iter()
            .map(|key| format!("<Object><Key>{}</Key></Object>", quick_xml::escape::escape(*key)));
        let body = format!("<Delete>{}</Delete>", keys.collect::<String>());
        let digest = crate::uploads::md5_header(body.as_bytes());
        self.request("POST /lake?delete").header("content-md5", &digest).body(body).send().await
    }

    pub fn sts(&self, parameters: &[(&str, &str)]) -> Call<'_> {
        let body =
            form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish();
        self.request("POST /").service("sts").body(body)
    }

    /// Later parameters replace the defaults.
    pub async fn assume_role(&self, parameters: &[(&str, &str)]) -> Reply {
        let defaults = [("Action", "AssumeRole"), ("RoleArn", ROLE), ("RoleSessionName", "test")];
        self.sts(&[&defaults, parameters].concat()).send().await
    }

    pub fn json(&self, service: &'static str, target: &str, body: &Value) -> Call<'_> {
        let call = self.request("POST /").service(service).header("x-amz-target", target);
        call.header("content-type", "application/x-amz-json-1.0").body(body.to_string())
    }

    pub fn secrets(&self, action: &str, body: Value) -> Call<'_> {
        self.json("secretsmanager", &format!("secretsmanager.{action}"), &body)
    }

    pub async fn transmit(&self, request: http::Request<Vec<u8>>) -> Reply {
        let response = self.http.execute(request.try_into().unwrap()).await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Reply { status, headers, body: response.bytes().await.unwrap() }
    }
}

pub struct Call<'a> {
    client: &'a Client,
    request: http::Request<Vec<u8>>,
    service: &'static str,
    time: SystemTime,
    payload: Option<&'static str>,
    lifetime: Option<Duration>,
}

impl Call<'_> {
    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.request.headers_mut().insert(name, value.parse().unwrap());
        self
    }

    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        *self.request.body_mut() = body.into();
        let length = self.request.body().len().to_string();
        self.header("content-length", &length)
    }

    pub fn service(self, service: &'static str) -> Self {
        Self { service, ..self }
    }

    pub fn at(self, time: SystemTime) -> Self {
        Self { time, ..self }
    }

    /// Signs this word in place of the body's hash.
    pub fn payload(self, word: &'static str) -> Self {
        Self { payload: Some(word), ..self }
    }

    pub fn presigned(self, seconds: u64) -> Self {
        Self { lifetime: Some(Duration::from_secs(seconds)), ..self.payload("UNSIGNED-PAYLOAD") }
    }

    pub fn unsigned(self) -> http::Request<Vec<u8>> {
        self.request
    }

    /// Also gives the signature, from which those of chunks follow.
    pub fn sign(mut self) -> (http::Request<Vec<u8>>, String) {
        let mut settings = SigningSettings::default();
        if self.service == "s3" {
            settings.percent_encoding_mode = PercentEncodingMode::Single;
            settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
            settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        }
        if self.lifetime.is_some() {
            settings.expires_in = self.lifetime;
            settings.signature_location = SignatureLocation::QueryParams;
            settings.payload_checksum_kind = PayloadChecksumKind::NoHeader;
        }
        let identity = self.client.credentials.clone().into();
        let parameters = aws_sigv4::sign::v4::SigningParams::builder()
            .identity(&identity)
            .region(REGION)
            .name(self.service)
            .time(self.time)
            .settings(settings);
        let body = match self.payload {
            Some(word) => SignableBody::Precomputed(word.into()),
            None => SignableBody::Bytes(self.request.body()),
        };
        let headers = self
            .request
            .headers()
            .iter()
            .map(|(name, value)| (name.as_str(), value.to_str().unwrap()));
        let signable = SignableRequest::new(
            self.request.method().as_str(),
            self.request.uri().to_string(),
            headers,
            body,
        );
        let (instructions, signature) =
            sign(signable.unwrap(), &parameters.build().unwrap().into()).unwrap().into_parts();
        instructions.apply_to_request_http1x(&mut self.request);
        (self.request, signature)
    }

    pub async fn send(self) -> Reply {
        self.client.transmit(self.sign().0).await
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Reply {
    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text());
        self
    }

    /// Asserts the status and AWS's error code, in XML or JSON.
    #[track_caller]
    pub fn refused(self, status: u16, code: &str) -> Self {
        let found = match serde_json::from_slice::<Value>(&self.body) {
            Ok(json) => {
                json["__type"].as_str().and_then(|kind| kind.rsplit('#').next()).map(Into::into)
            }
            Err(_) => self.all("Code").pop(),
        };
        assert_eq!((self.status, found.as_deref()), (status, Some(code)), "{}", self.text());
        self
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    /// The content of every XML element of this name.
    pub fn all(&self, name: &str) -> Vec<String> {
        let (text, open, close) = (self.text(), format!("<{name}>"), format!("</{name}>"));
        let contents = text.split(&open).skip(1).map(|rest| rest.split(&close).next().unwrap());
        contents.map(|content| quick_xml::escape::unescape(content).unwrap().into_owned()).collect()
    }

    #[track_caller]
    pub fn one(&self, name: &str) -> String {
        let [content] = self.all(name).try_into().unwrap();
        content
    }
}

/// The AWS SDKs are built without an HTTP client of their own.
pub fn sdk_http_client() -> SharedHttpClient {
    #[derive(Debug)]
    struct Connector;

    impl HttpConnector for Connector {
        fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
            HttpConnectorFuture::new(async {
                let request =
                    request.try_into_http1x().unwrap().map(|body| body.bytes().unwrap().to_vec());
                let response = http_client().execute(request.try_into().unwrap()).await.unwrap();
                let status = response.status().into();
                Ok(HttpResponse::new(status, SdkBody::from(response.bytes().await.unwrap())))
            })
        }
    }
    http_client_fn(|_, _| SharedHttpConnector::new(Connector))
}
