//! One running instance: its clients and caches. It keeps nothing that matters.

use std::sync::Arc;
use std::time::Duration;

use quick_cache::sync::Cache;
use serac_model::{ErrorKind, Millis, Realm, Result};
use serac_platform::{Deadline, Platform, SecretStore};
use serac_storage::Storage;
use serac_store::Database;

use super::Settings;
use super::auth::{ProviderKeys, SigningKeys};
use super::connect::Connections;
use super::opa::OpaTokens;
use crate::content::cache::MetadataCache;

const CACHED_REALMS: usize = 1024;

pub struct Services {
    pub(super) platform: Platform,
    pub(super) database: Database,
    pub(super) secrets: SecretStore,
    pub(super) storage: Storage,
    pub(super) metadata: MetadataCache,
    pub(super) signing_keys: SigningKeys,
    pub(super) provider_keys: ProviderKeys,
    pub(super) opa_tokens: OpaTokens,
    pub(super) connections: Connections,
    settings: Settings,
    realms: Cache<String, (Millis, Arc<Realm>)>,
}

impl Services {
    /// How old an instance's view of a realm's settings may be.
    pub const REALM_CACHE_LIFE: Duration = Duration::from_secs(60);

    pub fn new(platform: Platform, settings: Settings) -> Arc<Self> {
        let secrets = SecretStore::new(&platform, &settings.secret_prefix);
        Arc::new(Self {
            database: Database::new(&platform, &settings.table),
            storage: Storage::new(platform.clone(), secrets.clone()),
            metadata: MetadataCache::default(),
            signing_keys: SigningKeys::default(),
            provider_keys: ProviderKeys::default(),
            opa_tokens: OpaTokens::default(),
            connections: Connections::default(),
            realms: Cache::new(CACHED_REALMS),
            secrets,
            settings,
            platform,
        })
    }

    pub fn platform(&self) -> &Platform {
        &self.platform
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Opens the connection to DynamoDB, and reads the realm that most requests will name.
    pub async fn warm_up(&self, deadline: Deadline) -> Result<()> {
        self.reread_realm(&self.settings.default_realm, deadline).await.map(drop)
    }

    /// The realm that a request's `Polaris-Realm` header chooses.
    pub async fn realm(&self, header: Option<&str>, deadline: Deadline) -> Result<Arc<Realm>> {
        let name = match header {
            Some(name) => name,
            None if self.settings.require_realm_header => {
                return Err(ErrorKind::NoSuchRealm.because("Missing required header Polaris-Realm"));
            }
            None => &self.settings.default_realm,
        };
        let now = self.platform.now();
        match self.realms.get(name) {
            Some((read, realm)) if (read..read + Self::REALM_CACHE_LIFE).contains(&now) => {
                Ok(realm)
            }
            _ => self.reread_realm(name, deadline).await,
        }
    }

    pub(super) async fn reread_realm(&self, name: &str, deadline: Deadline) -> Result<Arc<Realm>> {
        let now = self.platform.now();
        let Some(realm) = self.database.realm(name, deadline).await?.filter(|it| !it.deleting)
        else {
            self.realms.remove(name);
            return Err(ErrorKind::NoSuchRealm.because(format!("Missing or invalid realm: {name}")));
        };
        let realm = Arc::new(realm.value);
        self.realms.insert(name.to_owned(), (now, realm.clone()));
        Ok(realm)
    }
}
