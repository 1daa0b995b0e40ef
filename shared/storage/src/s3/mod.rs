//! S3, and stores that speak its API.

pub(crate) mod bulk_delete;
mod copy_guard;
mod endpoint;
mod erase;
mod label;
mod listing;
mod policy;
mod session;
mod signer;

use std::time::Duration;

use aws_credential_types::Credentials;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use http::{Request, Response};
use md5::{Digest, Md5};
use quick_cache::sync::Cache;
use serac_model::{Location, RealmId, Result, S3Config, Secret, sha256_hex};
use serac_platform::percent::{encode, encode_path};
use serac_platform::sigv4;

pub use endpoint::aws_domain;
pub(crate) use session::sts_error;

use crate::cache::RealmCache;
use crate::exchange::finish;
use crate::listing::{FILE_PAGE_SIZE, PAGE_SIZE, Page, marker, page_query};
use crate::object_store::{ObjectStore, Operation};
use crate::scope::ResolvedScope;
use crate::validate::is_aws_region;
use crate::{Credential, Erasure, StorageCall};
use session::Session;

pub(crate) struct Caches {
    sessions: RealmCache<Session>,
    /// Where AWS has said that a bucket is. A wrong entry is put right by the next answer.
    regions: Cache<(RealmId, String), String>,
    /// Whether a bucket, by URL, has been seen to keep versions.
    versioned: Cache<(RealmId, String), bool>,
}

impl Default for Caches {
    fn default() -> Self {
        Self {
            sessions: RealmCache::default(),
            regions: Cache::new(1_000),
            versioned: Cache::new(1_000),
        }
    }
}

pub(crate) struct S3<'a> {
    call: StorageCall<'a>,
    config: &'a S3Config,
}

impl<'a> S3<'a> {
    pub fn new(call: StorageCall<'a>, config: &'a S3Config) -> Self {
        Self { call, config }
    }

    pub async fn vend(&self, scope: &ResolvedScope<'_>) -> Result<Option<Credential>> {
        if !self.can_scope() {
            return Ok(None);
        }
        let Session { keys, expires } = self.session(scope).await?;
        let config = [
            ("s3.access-key-id", keys.access_key_id()),
            ("s3.secret-access-key", keys.secret_access_key()),
            ("s3.session-token", keys.session_token().unwrap_or_default()),
            ("s3.session-token-expires-at-ms", &expires.0.to_string()),
        ]
        .map(|(key, value)| (key.to_owned(), Secret::new(value)));
        Ok(Some(Credential { config: config.into(), expires }))
    }

    async fn send_in(
        &self,
        region: &str,
        keys: &Credentials,
        operation: &Operation,
        location: &Location,
    ) -> Result<Response<Bytes>> {
        let (bucket_url, route) = self.bucket_url(location.bucket(), region)?;
        let object = format!("{bucket_url}/{}", encode_path(location.path()));
        let request = match operation {
            Operation::Read { .. } => Request::get(object),
            Operation::Probe => Request::head(object),
            Operation::Write(body) => Request::put(object)
                .header("content-length", body.len())
                .header("content-md5", content_md5(body)),
            Operation::Delete => Request::delete(object),
            Operation::DeleteMany(body) => Request::post(format!("{bucket_url}/?delete"))
                .header("content-length", body.len())
                .header("content-type", "application/xml")
                .header("content-md5", content_md5(body)),
            Operation::ReadVersion { id, .. } => {
                Request::get(format!("{object}?versionId={}", encode(id)))
            }
            Operation::ListFolderVersions(token) => {
                let prefix = location.prefix();
                let fixed =
                    [("encoding-type", "url"), ("max-keys", FILE_PAGE_SIZE), ("prefix", &prefix)];
                let from = marker("key-marker", token.clone()).unwrap_or_default();
                Request::get(format!("{bucket_url}/?versions&{}", page_query(&fixed, &from)))
            }
            Operation::DeleteVersion(id) => {
                Request::delete(format!("{object}?versionId={}", encode(id)))
            }
            Operation::List(marker) => {
                let prefix = location.prefix();
                let fixed = [("list-type", "2"), ("max-keys", PAGE_SIZE), ("prefix", &prefix)];
                Request::get(format!("{bucket_url}/?{}", page_query(&fixed, marker)))
            }
            Operation::ListFiles(token) => {
                let fixed = [
                    ("encoding-type", "url"),
                    ("list-type", "2"),
                    ("max-keys", FILE_PAGE_SIZE),
                    ("prefix", &location.prefix()),
                ];
                let from = marker("continuation-token", token.clone()).unwrap_or_default();
                Request::get(format!("{bucket_url}/?{}", page_query(&fixed, &from)))
            }
            Operation::ListVersions(marker) => {
                // XML cannot carry every character of a data file's name.
                let fixed = [
                    ("encoding-type", "url"),
                    ("max-keys", PAGE_SIZE),
                    ("prefix", location.path()),
                ];
                Request::get(format!("{bucket_url}/?versions&{}", page_query(&fixed, marker)))
            }
        };
        let mut request = finish(request, operation.body())?;
        let payload = sha256_hex(request.body());
        sigv4::sign(self.call.platform, &mut request, keys, "s3", region, payload)?;
        self.call.send(&operation.describe(location), route, request, operation.max_bytes()).await
    }

    fn duration(&self) -> Duration {
        // A function's role is itself a session, and STS gives a chained session an hour.
        let seconds = self.call.warehouse.realm().settings.vending.duration_seconds;
        Duration::from_secs(seconds.clamp(900, 3600).into())
    }
}

/// A bulk delete needs a checksum, and so does an upload to a bucket with Object Lock. This is the
/// only one that all stores know.
fn content_md5(body: &[u8]) -> String {
    STANDARD.encode(Md5::digest(body))
}

impl ObjectStore for S3<'_> {
    type Key = Credentials;

    const ACCESS_HINT: &'static str = "Let the catalog's role, or its key, use s3:GetObject, \
        s3:PutObject, s3:DeleteObject and s3:ListBucket there, and the bucket's KMS key";
    const VERSIONS_HINT: &'static str = "Let the catalog's role, or its key, use \
        s3:ListBucketVersions, s3:GetObjectVersion and s3:DeleteObjectVersion";

    fn parse_listing(body: &[u8]) -> Option<Page> {
        listing::parse(body)
    }

    /// Some stores, such as MinIO, need no role. AWS does.
    fn can_scope(&self) -> bool {
        self.config.sts_unavailable != Some(true)
            && (self.config.role_arn.is_some() || self.sts_endpoint().is_some())
    }

    async fn scoped_key(&self, scope: &ResolvedScope<'_>) -> Result<Credentials> {
        if self.can_scope() { Ok(self.session(scope).await?.keys) } else { self.source().await }
    }

    async fn check_signature_confinement(
        &self,
        keys: &Credentials,
        inside: &Location,
        outside: &Location,
    ) -> Option<Result<()>> {
        match self.needs_copy_guard() {
            true => Some(self.try_copy_guard(keys, inside, outside).await),
            false => None,
        }
    }

    async fn erase(&self, keys: &Credentials, file: &Location) -> Result<Erasure> {
        self.erase_file(keys, file).await
    }

    fn forget(&self, key: &Credentials) {
        let sessions = &self.call.storage.s3.sessions;
        self.call.evict(sessions, |session| session.keys.access_key_id() == key.access_key_id());
    }

    async fn send(
        &self,
        keys: &Credentials,
        operation: &Operation,
        location: &Location,
    ) -> Result<Response<Bytes>> {
        let regions = &self.call.storage.s3.regions;
        let bucket = (self.call.warehouse.realm().id, location.bucket().to_owned());
        let on_aws = self.server_endpoint().is_none();
        let found = on_aws.then(|| regions.get(&bucket)).flatten();
        let region = found.as_deref().unwrap_or(self.region());
        let response = self.send_in(region, keys, operation, location).await?;

        let named = response.headers().get("x-amz-bucket-region").and_then(|v| v.to_str().ok());
        let misdirected = on_aws && matches!(response.status().as_u16(), 301 | 307 | 400);
        match named.filter(|named| misdirected && *named != region && is_aws_region(named)) {
            Some(named) => {
                regions.insert(bucket, named.to_owned());
                self.send_in(named, keys, operation, location).await
            }
            None => Ok(response),
        }
    }
}
