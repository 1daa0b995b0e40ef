//! An S3 client, to see what a set of keys can do.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings,
    UriPathNormalizationMode, sign,
};
use aws_sigv4::sign::v4::SigningParams;
use bytes::Bytes;
use http::Method;
use serac_dev::REGION;
use serde_json::Value;

use crate::{Reply, client, encode};

/// Takes locations as `s3://bucket/key`.
pub struct S3 {
    http: reqwest::Client,
    endpoint: String,
    keys: Credentials,
}

impl S3 {
    pub fn new(endpoint: &str, key_id: &str, secret: &str, session_token: Option<&str>) -> Self {
        let keys = Credentials::new(key_id, secret, session_token.map(Into::into), None, "test");
        Self { http: client::http(), endpoint: endpoint.trim_end_matches('/').to_owned(), keys }
    }

    /// With the keys and the endpoint in a reply to a create, a load or `/credentials`.
    #[track_caller]
    pub fn vended(reply: &Value) -> Self {
        let sources = [&reply["storage-credentials"][0]["config"], &reply["config"]];
        let setting = |name: &str| {
            let found = sources.iter().find_map(|config| config[name].as_str());
            found.unwrap_or_else(|| panic!("the reply has no {name}: {reply}"))
        };
        let (key_id, secret) = (setting("s3.access-key-id"), setting("s3.secret-access-key"));
        Self::new(setting("s3.endpoint"), key_id, secret, Some(setting("s3.session-token")))
    }

    pub async fn get(&self, location: &str) -> Reply {
        self.send(Method::GET, path(location), Bytes::new()).await
    }

    pub async fn put(&self, location: &str, body: impl Into<Bytes>) -> Reply {
        self.send(Method::PUT, path(location), body.into()).await
    }

    pub async fn delete(&self, location: &str) -> Reply {
        self.send(Method::DELETE, path(location), Bytes::new()).await
    }

    pub async fn list(&self, prefix: &str) -> Reply {
        let (bucket, prefix) = split(prefix);
        let target = format!("{bucket}?list-type=2&prefix={}", encode(prefix));
        self.send(Method::GET, target, Bytes::new()).await
    }

    /// The locations that start with `prefix`, which must fit one page.
    pub async fn files(&self, prefix: &str) -> Vec<String> {
        locations(split(prefix).0, &self.list(prefix).await)
    }

    /// The location of each version and delete marker below `prefix`. They must fit one page.
    pub async fn versions(&self, prefix: &str) -> Vec<String> {
        let (bucket, key) = split(prefix);
        let target = format!("{bucket}?versions&prefix={}", encode(key));
        locations(bucket, &self.send(Method::GET, target, Bytes::new()).await)
    }

    /// The ids of one file's versions and delete markers.
    pub async fn version_ids(&self, location: &str) -> Vec<String> {
        let (bucket, key) = split(location);
        let target = format!("{bucket}?versions&prefix={}", encode(key));
        let xml = self.send(Method::GET, target, Bytes::new()).await.text();
        let ids = xml.split("<VersionId>").filter_map(|rest| rest.split_once("</VersionId>"));
        ids.map(|(id, _)| id.to_owned()).collect()
    }

    /// Sends a request without a body for one version of a file.
    pub async fn on_version(&self, method: Method, location: &str, version: &str) -> Reply {
        self.send(method, format!("{}?versionId={version}", path(location)), Bytes::new()).await
    }

    async fn send(&self, method: Method, target: String, body: Bytes) -> Reply {
        let mut settings = SigningSettings::default();
        settings.percent_encoding_mode = PercentEncodingMode::Single;
        settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        let identity = self.keys.clone().into();
        let parameters = SigningParams::builder().identity(&identity).region(REGION).name("s3");
        let parameters = parameters.time(SystemTime::now()).settings(settings).build().unwrap();

        let url = format!("{}/{target}", self.endpoint);
        let payload = SignableBody::Bytes(&body);
        let signable = SignableRequest::new(method.as_str(), &url, std::iter::empty(), payload);
        let (signature, _) = sign(signable.unwrap(), &parameters.into()).unwrap().into_parts();
        let summary = format!("{method} {url}");
        let mut request = self.http.request(method, url).body(body);
        for (name, value) in signature.headers() {
            request = request.header(name, value);
        }
        Reply::read(summary, request.send().await.unwrap()).await
    }
}

fn locations(bucket: &str, listing: &Reply) -> Vec<String> {
    let xml = listing.text();
    assert!(listing.status == 200 && !xml.contains("<IsTruncated>true"), "{listing:?}");
    let keys = xml.split("<Key>").skip(1).map(|rest| rest.split_once("</Key>").unwrap().0);
    keys.map(|key| format!("s3://{bucket}/{key}")).collect()
}

fn split(location: &str) -> (&str, &str) {
    let (_scheme, rest) = location.split_once("://").unwrap();
    rest.split_once('/').unwrap_or((rest, ""))
}

fn path(location: &str) -> String {
    let (bucket, key) = split(location);
    format!("{bucket}/{}", key.split('/').map(encode).collect::<Vec<_>>().join("/"))
}
