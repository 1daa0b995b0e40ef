//! A cache for values that expire by the wall clock, such as tokens and sessions.

use std::hash::Hash;

use quick_cache::sync::Cache;
use serac_model::{Millis, Result};

use crate::Deadline;

/// A value, and the time from which it must be fetched again.
#[derive(Clone)]
pub struct Lease<V> {
    pub value: V,
    pub renew: Millis,
}

impl<V> Lease<V> {
    /// Renews halfway to `expires`, so whoever gets the value has at least half of its life left.
    pub fn for_half_life(value: V, now: Millis, expires: Millis) -> Self {
        Self { value, renew: now + now.until(expires) / 2 }
    }
}

pub struct LeaseCache<K, V, const ENTRIES: usize>(Cache<K, Lease<V>>);

impl<K: Hash + Eq, V: Clone, const ENTRIES: usize> Default for LeaseCache<K, V, ENTRIES> {
    fn default() -> Self {
        Self(Cache::new(ENTRIES))
    }
}

impl<K: Hash + Eq + Clone, V: Clone, const ENTRIES: usize> LeaseCache<K, V, ENTRIES> {
    /// The cached value, or else the result of `fetch`, which concurrent calls with one key share.
    /// `None` if the deadline comes first.
    pub async fn get(
        &self,
        key: &K,
        now: Millis,
        deadline: Deadline,
        fetch: impl Future<Output = Result<Lease<V>>>,
    ) -> Option<Result<V>> {
        if let Some(lease) = self.0.get(key).filter(|lease| now < lease.renew) {
            return Some(Ok(lease.value));
        }
        self.0.remove_if(key, |lease| lease.renew <= now);
        let lease = deadline.limit(self.0.get_or_insert_async(key, fetch)).await?;
        Some(lease.map(|lease| lease.value))
    }

    pub fn remove(&self, key: &K) {
        self.0.remove(key);
    }

    pub fn remove_where(&self, is_stale: impl Fn(&K, &V) -> bool) {
        self.0.retain(|key, lease| !is_stale(key, &lease.value));
    }
}
