//! Values that are good for a while, by the wall clock.

use quick_cache::sync::Cache;
use serac_model::{Error, Millis, RealmId, Result, sha256_hex};
use serde::Serialize;

use crate::StorageCall;
use crate::exchange::out_of_time;

/// With tokens of up to 4 KB, this bounds one cache to about 10 MB.
const ENTRIES: usize = 2_000;

#[derive(Clone)]
pub(crate) struct Lease<V> {
    pub value: V,
    pub renew: Millis,
}

impl<V> Lease<V> {
    /// Whoever gets the value from the cache can use it for at least half of its life.
    pub fn for_half_life(value: V, now: Millis, expires: Millis) -> Self {
        Self { value, renew: now + now.until(expires) / 2 }
    }
}

pub(crate) struct Leases<V>(Cache<(RealmId, String), Lease<V>>);

impl<V: Clone> Default for Leases<V> {
    fn default() -> Self {
        Self(Cache::new(ENTRIES))
    }
}

impl<V: Clone> Leases<V> {
    /// Concurrent calls with one key share one `fetch`. The key must hold all that `fetch`
    /// depends on, apart from the realm and the catalog's storage config.
    pub fn get(
        &self,
        call: StorageCall<'_>,
        key: impl Serialize,
        fetch: impl Future<Output = Result<Lease<V>>>,
    ) -> impl Future<Output = Result<V>> {
        // Leases nest, so each level would otherwise carry all of those below it.
        let (key, fetch) = (full_key(call, key), Box::pin(fetch));
        async move {
            let (key, now) = (key?, call.platform.now());
            if let Some(lease) = self.0.get(&key).filter(|lease| now < lease.renew) {
                return Ok(lease.value);
            }
            self.0.remove_if(&key, |lease| lease.renew <= now);
            let lease = call.deadline.limit(self.0.get_or_insert_async(&key, fetch)).await;
            Ok(lease.ok_or_else(|| out_of_time("get storage credentials"))??.value)
        }
    }

    /// Drops the realm's values for which `spoilt` holds.
    pub fn forget(&self, call: StorageCall<'_>, spoilt: impl Fn(&V) -> bool) {
        let realm = call.warehouse.realm().id;
        self.0.retain(|key, lease| key.0 != realm || !spoilt(&lease.value));
    }
}

fn full_key(call: StorageCall<'_>, key: impl Serialize) -> Result<(RealmId, String)> {
    let (realm, config) = (call.warehouse.realm(), call.warehouse.config());
    let parts = (&config.backend, &config.storage_name, &realm.settings.vending, key);
    let text = serde_json::to_vec(&parts).map_err(|error| Error::internal(error.to_string()))?;
    Ok((realm.id, sha256_hex(&text)))
}
