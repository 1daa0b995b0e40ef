//! The clients and caches of one running instance.

use std::sync::Arc;
use std::time::Duration;

use quick_cache::sync::Cache;
use serac_federation::Sessions;
use serac_model::{Address, ErrorKind, Id, Kind, Millis, Realm, RealmId, Result, Secret};
use serac_platform::{Deadline, Platform, SecretStore};
use serac_storage::Storage;
use serac_store::Database;

use super::cache::MetadataCache;
use super::derived_caches::{IndexCache, TagCache};
use super::iam_hints::IamHints;
use super::settings::Settings;
use super::turns::Turns;
use crate::keys::{ProviderKeys, SigningKeys, VerifiedTokens};

const CACHED_SECRETS: usize = 512;
const CACHED_ROLES: usize = 4096;
const CACHED_REALMS: usize = 1024;
const CACHED_LISTINGS: usize = 1024;

/// What decides which names a listing reads.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct ListingHint {
    pub parent: Id,
    pub paginated: bool,
}

/// Shared by every request and job of an instance. It keeps nothing that a restart would lose.
pub struct Services {
    pub(crate) platform: Platform,
    pub(crate) database: Database,
    pub(crate) secrets: SecretStore,
    pub(crate) storage: Storage,
    pub(crate) metadata: MetadataCache,
    pub(crate) turns: Turns,
    pub(crate) tags: TagCache,
    pub(crate) indexes: IndexCache,
    pub(crate) signing_keys: SigningKeys,
    pub(crate) verified_tokens: VerifiedTokens,
    pub(crate) provider_keys: ProviderKeys,
    pub(crate) iam_hints: IamHints,
    /// The id that each federated role last had. It only chooses which bindings are read.
    pub(crate) role_hints: Cache<(RealmId, String), Id>,
    /// By caller, container and kind of child. It only chooses which names are read early.
    pub(crate) listing_hints: Cache<(RealmId, String, Address, Kind), ListingHint>,
    /// Secrets whose id changes with their value: OPA's tokens and those of remote catalogs.
    pub(crate) secret_cache: Cache<(RealmId, Id), Secret>,
    pub(crate) remote_sessions: Arc<Sessions>,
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
            turns: Turns::default(),
            tags: TagCache::default(),
            indexes: IndexCache::default(),
            signing_keys: SigningKeys::default(),
            verified_tokens: VerifiedTokens::default(),
            provider_keys: ProviderKeys::default(),
            iam_hints: IamHints::default(),
            role_hints: Cache::new(CACHED_ROLES),
            listing_hints: Cache::new(CACHED_LISTINGS),
            secret_cache: Cache::new(CACHED_SECRETS),
            remote_sessions: Arc::default(),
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

    pub(crate) async fn reread_realm(&self, name: &str, deadline: Deadline) -> Result<Arc<Realm>> {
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
