//! Keeps cached credentials apart by realm and by storage config.

use serac_model::{Error, RealmId, Result, sha256_hex};
use serac_platform::{Lease, LeaseCache};
use serde::Serialize;

use crate::StorageCall;
use crate::exchange::out_of_time;

/// With tokens of up to 4 KB, one cache takes at most about 10 MB.
pub(crate) type RealmCache<V> = LeaseCache<(RealmId, String), V, 2_000>;

impl StorageCall<'_> {
    /// `key` must hold all that `fetch` depends on, apart from the realm and the storage config.
    pub(crate) fn cached<V: Clone>(
        self,
        cache: &RealmCache<V>,
        key: impl Serialize,
        fetch: impl Future<Output = Result<Lease<V>>>,
    ) -> impl Future<Output = Result<V>> {
        // Fetches nest. Without the box, each future would contain all of those below it.
        let (key, fetch) = (self.cache_key(key), Box::pin(fetch));
        async move {
            let key = key?;
            let value = cache.get(&key, self.platform.now(), self.deadline, fetch).await;
            value.ok_or_else(|| out_of_time("get storage credentials"))?
        }
    }

    /// Drops the realm's values for which `is_stale` holds.
    pub(crate) fn evict<V: Clone>(self, cache: &RealmCache<V>, is_stale: impl Fn(&V) -> bool) {
        cache.remove_where(|(realm, _), value| {
            *realm == self.warehouse.realm().id && is_stale(value)
        });
    }

    fn cache_key(self, key: impl Serialize) -> Result<(RealmId, String)> {
        let (realm, config) = (self.warehouse.realm(), self.warehouse.config());
        let parts = (&config.backend, &config.storage_name, &realm.settings.vending, key);
        let text =
            serde_json::to_vec(&parts).map_err(|error| Error::internal(error.to_string()))?;
        Ok((realm.id, sha256_hex(&text)))
    }
}
