//! Azure Blob Storage and Data Lake Storage.
//!
//! The server uses a bearer token. Clients get a user delegation SAS for one directory.

mod identity;
mod listing;
mod sas;

use std::collections::BTreeMap;

use bytes::Bytes;
use http::{HeaderValue, Request, Response};
use serac_model::{
    AzureConfig, AzureHost, AzureSettings, Error, ErrorKind, Location, Result, Secret,
};
use serac_platform::percent::{encode_path, query};

pub(crate) use sas::DelegationKey;

use crate::erase::delete_versions;
use crate::exchange::{Failure, Route, finish};
use crate::listing::{FILE_PAGE_SIZE, PAGE_SIZE, Page, marker, page_query};
use crate::oauth::Token;
use crate::object_store::{ObjectStore, Operation};
use crate::scope::ResolvedScope;
use crate::{Credential, Erasure, StorageCall};

/// The API version of requests and of each SAS. The text that a SAS signs changes with it.
const VERSION: &str = "2020-12-06";

pub(crate) struct Azure<'a> {
    call: StorageCall<'a>,
    config: &'a AzureConfig,
    settings: &'a AzureSettings,
}

pub(crate) enum Key {
    Bearer(Token),
    Sas(Token),
}

impl<'a> Azure<'a> {
    pub fn new(call: StorageCall<'a>, config: &'a AzureConfig) -> Self {
        Self { call, config, settings: &call.warehouse.realm().settings.vending.azure }
    }

    pub async fn vend(&self, scope: &ResolvedScope<'_>) -> Result<Credential> {
        let sas = self.sas(scope).await?;
        let expiry = Secret::new(sas.expires.0.to_string());
        let mut config = BTreeMap::new();
        for folder in &scope.folders {
            let (host, account) = (folder.host().unwrap_or(""), folder.account().unwrap_or(""));
            config.extend([
                (format!("adls.sas-token.{host}"), sas.text.clone()),
                (format!("adls.sas-token-expires-at-ms.{host}"), expiry.clone()),
                (format!("adls.sas-token.{account}"), sas.text.clone()),
                ("adls.sas-token".to_owned(), sas.text.clone()),
                ("adls.account-name".to_owned(), Secret::new(account)),
            ]);
        }
        Ok(Credential { config: config.into_iter().collect(), expires: sas.expires })
    }

    fn request(
        &self,
        key: &Key,
        operation: &Operation,
        location: &Location,
    ) -> Result<(Request<Bytes>, Route)> {
        let (account, route) = self.account_url(location)?;
        let container = format!("{account}/{}", location.bucket());
        let blob = format!("{container}/{}", encode_path(location.path()));
        let listing = |shape, prefix: &str, marker| {
            let list = [("restype", "container"), ("comp", "list"), ("maxresults", PAGE_SIZE)];
            page_query(&[&list[..], &[shape, ("prefix", prefix)]].concat(), marker)
        };
        let (method, mut url, parameters) = match operation {
            Operation::Read { .. } => ("GET", blob, None),
            Operation::Probe => ("HEAD", blob, None),
            Operation::Write(_) => ("PUT", blob, None),
            Operation::Delete => ("DELETE", blob, None),
            Operation::DeleteVersion(id) => ("DELETE", blob, Some(query(&[("versionid", id)]))),
            Operation::List(marker) => {
                ("GET", container, Some(listing(("delimiter", "/"), &location.prefix(), marker)))
            }
            Operation::ListFiles(token) => {
                let fixed = [
                    ("restype", "container"),
                    ("comp", "list"),
                    ("maxresults", FILE_PAGE_SIZE),
                    ("include", "metadata"),
                    ("prefix", &location.prefix()),
                ];
                let from = marker("marker", token.clone()).unwrap_or_default();
                ("GET", container, Some(page_query(&fixed, &from)))
            }
            Operation::ReadVersion { .. } | Operation::DeleteMany(_) => {
                return Err(operation.only_on_s3(location));
            }
            Operation::ListFolderVersions(token) => {
                let fixed = [
                    ("restype", "container"),
                    ("comp", "list"),
                    ("maxresults", FILE_PAGE_SIZE),
                    ("prefix", &location.prefix()),
                    ("include", "versions"),
                ];
                // An account with a hierarchical namespace keeps no versions, and may refuse to list them.
                let known = fixed.len() - usize::from(self.config.hierarchical == Some(true));
                let from = marker("marker", token.clone()).unwrap_or_default();
                ("GET", container, Some(page_query(&fixed[..known], &from)))
            }
            Operation::ListVersions(marker) => {
                ("GET", container, Some(listing(("include", "versions"), location.path(), marker)))
            }
        };
        let mut parameters = Vec::from_iter(parameters);
        let mut request = Request::builder().method(method).header("x-ms-version", VERSION);
        match key {
            Key::Bearer(token) => request = request.header("authorization", token.bearer()),
            Key::Sas(sas) => parameters.push(sas.text.expose().to_owned()),
        }
        if !parameters.is_empty() {
            url = format!("{url}?{}", parameters.join("&"));
        }
        if let Operation::Write(body) = operation {
            request =
                request.header("x-ms-blob-type", "BlockBlob").header("content-length", body.len());
        }
        Ok((finish(request.uri(url), operation.body())?, route))
    }

    /// The URL of a location's account, without a trailing slash.
    fn account_url(&self, location: &Location) -> Result<(String, Route)> {
        if let Some(endpoint) = &self.settings.blob_endpoint {
            let account = location.account().unwrap_or("");
            return Ok((
                format!("{}/{account}", endpoint.trim_end_matches('/')),
                Route::AllowListed,
            ));
        }
        let host = host_of(location)?;
        Ok((
            host.url(),
            if host.login_url().is_some() { Route::Trusted } else { Route::AllowListed },
        ))
    }
}

fn host_of(location: &Location) -> Result<AzureHost> {
    AzureHost::of(location).ok_or_else(|| Error::internal(format!("{location} is not on Azure")))
}

impl ObjectStore for Azure<'_> {
    type Key = Key;

    const ACCESS_HINT: &'static str =
        "Give the application the role Storage Blob Data Contributor on the storage account";
    const VERSIONS_HINT: &'static str =
        "Give the application the role Storage Blob Data Owner, which may delete versions";

    fn parse_listing(body: &[u8]) -> Option<Page> {
        listing::parse(body)
    }

    async fn erase(&self, key: &Key, file: &Location) -> Result<Erasure> {
        let delete = Operation::Delete;
        let mut response = self.send(key, &delete, file).await?;
        // Not sent at once, since accounts that have no snapshots may refuse the header.
        if Failure::of(&response).code == "SnapshotsPresent" {
            let (mut request, route) = self.request(key, &delete, file)?;
            let include = HeaderValue::from_static("include");
            request.headers_mut().insert("x-ms-delete-snapshots", include);
            response = self.call.send(&delete.describe(file), route, request, None).await?;
        }
        Self::outcome(response, &delete, file)?;
        // An account with a hierarchical namespace keeps no versions, and may refuse to list them.
        if self.config.hierarchical == Some(true) {
            return Ok(Erasure::Complete);
        }
        match delete_versions(self, key, file).await? {
            Erasure::VersionsKept(error) if error.kind == ErrorKind::BadRequest => {
                let listing = Operation::ListVersions(Vec::new());
                let unsupported = self.send(key, &listing, file).await?.status() == 400;
                Ok(if unsupported { Erasure::Complete } else { Erasure::VersionsKept(error) })
            }
            erasure => Ok(erasure),
        }
    }

    async fn scoped_key(&self, scope: &ResolvedScope<'_>) -> Result<Key> {
        self.sas(scope).await.map(Key::Sas)
    }

    async fn server_key(&self, _scope: &ResolvedScope<'_>, file: &Location) -> Result<Key> {
        self.bearer_token(file).await.map(Key::Bearer)
    }

    fn forget(&self, key: &Key) {
        let (Key::Bearer(stale) | Key::Sas(stale)) = key;
        self.call.evict(&self.call.storage.tokens, |token| token.is(stale));
    }

    async fn send(
        &self,
        key: &Key,
        operation: &Operation,
        location: &Location,
    ) -> Result<Response<Bytes>> {
        let (request, route) = self.request(key, operation, location)?;
        self.call.send(&operation.describe(location), route, request, operation.max_bytes()).await
    }
}
