//! Google Cloud Storage. The server and its clients both use downscoped tokens.

mod boundary;
mod identity;
mod listing;

use bytes::Bytes;
use http::{Request, Response};
use serac_model::{GcsConfig, GcsSettings, Location, Result, Secret};
use serac_platform::percent::encode;

use crate::erase::delete_versions;
use crate::exchange::{endpoint, finish};
use crate::listing::{FILE_PAGE_SIZE, PAGE_SIZE, Page, marker, page_query};
use crate::oauth::Token;
use crate::object_store::{ObjectStore, Operation};
use crate::scope::ResolvedScope;
use crate::{Credential, Erasure, StorageCall};

pub(crate) struct Gcs<'a> {
    call: StorageCall<'a>,
    config: &'a GcsConfig,
    settings: &'a GcsSettings,
}

impl<'a> Gcs<'a> {
    pub fn new(call: StorageCall<'a>, config: &'a GcsConfig) -> Self {
        Self { call, config, settings: &call.warehouse.realm().settings.vending.gcs }
    }

    pub async fn vend(&self, scope: &ResolvedScope<'_>) -> Result<Credential> {
        let Token { text, expires } = self.scoped_key(scope).await?;
        let config = vec![
            ("gcs.oauth2.token".to_owned(), text),
            ("gcs.oauth2.token-expires-at".to_owned(), Secret::new(expires.0.to_string())),
        ];
        Ok(Credential { config, expires })
    }
}

impl ObjectStore for Gcs<'_> {
    type Key = Token;

    const ACCESS_HINT: &'static str = "Give the service account the role Storage Object User on the \
        bucket, and turn on uniform bucket-level access";
    const VERSIONS_HINT: &'static str =
        "Give the service account the role Storage Object User, and lift any hold on the file";

    fn parse_listing(body: &[u8]) -> Option<Page> {
        listing::parse(body)
    }

    async fn erase(&self, token: &Token, file: &Location) -> Result<Erasure> {
        self.perform(token, &Operation::Delete, file).await?;
        delete_versions(self, token, file).await
    }

    async fn scoped_key(&self, scope: &ResolvedScope<'_>) -> Result<Token> {
        let boundary = boundary::of(scope)?;
        self.call.cached_token(("downscoped", &boundary), self.downscope(&boundary)).await
    }

    fn forget(&self, stale: &Token) {
        self.call.evict(&self.call.storage.tokens, |token| token.is(stale));
    }

    async fn send(
        &self,
        token: &Token,
        operation: &Operation,
        location: &Location,
    ) -> Result<Response<Bytes>> {
        let custom = self.settings.storage_endpoint.as_deref();
        let (host, route) = endpoint(custom, "https://storage.googleapis.com");
        let objects = format!("storage/v1/b/{}/o", location.bucket());
        let name = encode(location.path());
        let request = match operation {
            Operation::Read { .. } => {
                Request::get(format!("{host}/download/{objects}/{name}?alt=media"))
            }
            Operation::Probe => Request::get(format!("{host}/{objects}/{name}")),
            Operation::Write(body) => {
                Request::post(format!("{host}/upload/{objects}?uploadType=media&name={name}"))
                    .header("content-type", "application/octet-stream")
                    .header("content-length", body.len())
            }
            Operation::Delete => Request::delete(format!("{host}/{objects}/{name}")),
            Operation::DeleteVersion(id) => {
                Request::delete(format!("{host}/{objects}/{name}?generation={}", encode(id)))
            }
            Operation::List(marker) => {
                let fixed = [("maxResults", PAGE_SIZE), ("prefix", &location.prefix())];
                Request::get(format!("{host}/{objects}?{}", page_query(&fixed, marker)))
            }
            Operation::ListFiles(token) => {
                let fixed = [
                    ("fields", "items(name,size,updated),nextPageToken"),
                    ("maxResults", FILE_PAGE_SIZE),
                    ("prefix", &location.prefix()),
                ];
                let from = marker("pageToken", token.clone()).unwrap_or_default();
                Request::get(format!("{host}/{objects}?{}", page_query(&fixed, &from)))
            }
            Operation::ReadVersion { .. } | Operation::DeleteMany(_) => {
                return Err(operation.only_on_s3(location));
            }
            Operation::ListFolderVersions(token) => {
                let fixed = [
                    ("fields", "items(name,size,generation,timeDeleted),nextPageToken"),
                    ("versions", "true"),
                    ("maxResults", FILE_PAGE_SIZE),
                    ("prefix", &location.prefix()),
                ];
                let from = marker("pageToken", token.clone()).unwrap_or_default();
                Request::get(format!("{host}/{objects}?{}", page_query(&fixed, &from)))
            }
            Operation::ListVersions(marker) => {
                let prefix = location.path();
                let fixed = [("versions", "true"), ("maxResults", PAGE_SIZE), ("prefix", prefix)];
                Request::get(format!("{host}/{objects}?{}", page_query(&fixed, marker)))
            }
        };
        let request = finish(request.header("authorization", token.bearer()), operation.body())?;
        self.call.send(&operation.describe(location), route, request, operation.max_bytes()).await
    }
}
