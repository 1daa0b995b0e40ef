//! Metadata files and the credential broker, for S3, Azure and GCS.
//!
//! Every location here is a [`serac_model::AllowedLocation`]. A credential or signature covers the
//! folders of its [`Scope`] and nothing else: a scope that a store cannot express is refused.

mod azure;
mod cache;
mod check;
mod erase;
mod exchange;
mod file_listing;
mod files;
mod gcs;
mod identities;
mod listing;
mod metadata_files;
mod oauth;
mod object_store;
mod s3;
mod scope;
mod stored_key;
#[cfg(test)]
mod tests;
mod validate;
mod versions;

use serac_model::{Backend, CloudKind, ErrorKind, Result, Warehouse};
use serac_platform::{Deadline, Platform, SecretStore};
use serac_protocol::{SignRequest, Signed};

pub use file_listing::{FilePage, ListedFile};
pub use metadata_files::MetadataFiles;
pub use object_store::Erasure;
pub use s3::aws_domain;
pub use scope::{Access, Credential, Scope};
pub use stored_key::StoredKey;
pub use validate::{validate, validate_signing_role};
pub use versions::{DeletedFile, VersionPage};

use crate::cache::RealmCache;
use crate::scope::ResolvedScope;

pub struct Storage {
    platform: Platform,
    secrets: SecretStore,
    stored_keys: RealmCache<Option<StoredKey>>,
    /// Bearer tokens of both Azure and Google, and Azure's SAS.
    tokens: RealmCache<oauth::Token>,
    delegation_keys: RealmCache<azure::DelegationKey>,
    s3: s3::Caches,
}

impl Storage {
    pub fn new(platform: Platform, secrets: SecretStore) -> Self {
        Self {
            platform,
            secrets,
            stored_keys: RealmCache::default(),
            tokens: RealmCache::default(),
            delegation_keys: RealmCache::default(),
            s3: s3::Caches::default(),
        }
    }

    /// A credential with at least half of its life left, or `None` if the store has no STS.
    pub async fn vend(&self, scope: &Scope<'_>, deadline: Deadline) -> Result<Option<Credential>> {
        let scope = ResolvedScope::of(scope)?;
        let call = self.call(scope.warehouse, deadline);
        match &scope.warehouse.config().backend {
            Backend::S3(config) => s3::S3::new(call, config).vend(&scope).await,
            Backend::Azure(config) => azure::Azure::new(call, config).vend(&scope).await.map(Some),
            Backend::Gcs(config) => gcs::Gcs::new(call, config).vend(&scope).await.map(Some),
        }
    }

    /// Signs a client's S3 request, if all that it touches lies in the scope.
    pub async fn sign(
        &self,
        scope: &Scope<'_>,
        request: SignRequest,
        deadline: Deadline,
    ) -> Result<Signed> {
        let scope = ResolvedScope::of(scope)?;
        let Backend::S3(config) = &scope.warehouse.config().backend else {
            return Err(ErrorKind::BadRequest.because("Remote signing works only for S3 storage"));
        };
        s3::S3::new(self.call(scope.warehouse, deadline), config).sign(&scope, request).await
    }

    fn call<'a>(&'a self, warehouse: &'a Warehouse, deadline: Deadline) -> StorageCall<'a> {
        // A store that hangs must leave the request time to tidy up and to say what happened.
        let deadline = deadline.less(deadline.remaining() / 10);
        StorageCall { storage: self, platform: &self.platform, warehouse, deadline }
    }
}

/// One request's work on one catalog's storage.
#[derive(Clone, Copy)]
struct StorageCall<'a> {
    storage: &'a Storage,
    platform: &'a Platform,
    warehouse: &'a Warehouse,
    deadline: Deadline,
}

/// The properties that a client needs to find the store. None of them is secret.
pub fn client_config(warehouse: &Warehouse) -> Vec<(String, String)> {
    let Backend::S3(s3) = &warehouse.config().backend else {
        return Vec::new();
    };
    let entries = [
        ("client.region", s3.region.clone()),
        ("s3.endpoint", s3.endpoint.clone()),
        ("s3.path-style-access", s3.path_style_access.then(|| "true".to_owned())),
    ];
    entries.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}

/// The name of the property that tells a client where to renew its credential.
pub fn refresh_key(cloud: CloudKind) -> &'static str {
    match cloud {
        CloudKind::S3 => "client.refresh-credentials-endpoint",
        CloudKind::Gcs => "gcs.oauth2.refresh-credentials-endpoint",
        CloudKind::Azure => "adls.refresh-credentials-endpoint",
    }
}

pub fn can_sign(warehouse: &Warehouse) -> bool {
    warehouse.config().cloud() == CloudKind::S3
}
