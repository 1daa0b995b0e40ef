//! The newest metadata that this instance has seen of each table and view.

use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use quick_cache::Weighter;
use quick_cache::unsync::Cache;
use serac_model::{Id, Location, RealmId, Table, limits, sha256_hex};

/// Room for the largest file, and for 8 MB of others beside it.
const CAPACITY_BYTES: u64 = COPIES * (limits::METADATA_BYTES as u64 + 8 * 1024 * 1024);
/// An entry holds the file's text, its parsed form and its compressed forms.
const COPIES: u64 = 3;

/// Parsed metadata files, one for each table.
///
/// An entry answers only for the commit that the table's item names, so it is never stale.
///
/// It is not split into shards, because a large table would not fit one shard's share.
pub struct MetadataCache(Mutex<Entries>);

type Entries = Cache<(RealmId, Id), CachedFile, ByBytes>;

/// One state of one table or view.
#[derive(Clone, Copy)]
pub struct CacheKey {
    table: Id,
    commit: Id,
    /// The table's commit counter, if this state is known to have been its current one.
    counter: Option<u64>,
}

impl CacheKey {
    pub fn of(table: &Table) -> Self {
        Self { counter: Some(table.pointer.counter), ..Self::of_pending(table) }
    }

    /// For a commit that may never land.
    pub fn of_pending(table: &Table) -> Self {
        Self { table: table.node.id, commit: table.pointer.commit, counter: None }
    }

    /// A remote catalog's table has no ids, but each of its commits has a file of its own.
    pub fn of_remote(mount: Id, name: &[String], file: &Location) -> Self {
        let id = |text: String| sha256_hex(text.as_bytes())[..16].parse().unwrap_or(mount);
        Self { table: id(format!("{mount} {name:?}")), commit: id(file.to_string()), counter: None }
    }
}

#[derive(Clone)]
struct CachedFile {
    key: CacheKey,
    file_bytes: usize,
    metadata: Arc<dyn Any + Send + Sync>,
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<(RealmId, Id), CachedFile> for ByBytes {
    fn weight(&self, _: &(RealmId, Id), entry: &CachedFile) -> u64 {
        COPIES * entry.file_bytes as u64 + 1024
    }
}

impl Default for MetadataCache {
    fn default() -> Self {
        Self(Mutex::new(Cache::with_weighter(CAPACITY_BYTES, ByBytes)))
    }
}

impl MetadataCache {
    pub fn get<M: Any + Send + Sync>(&self, realm: RealmId, key: CacheKey) -> Option<Arc<M>> {
        let entry = self.entries().get(&(realm, key.table))?.clone();
        (entry.key.commit == key.commit).then(|| entry.metadata.downcast().ok())?
    }

    pub fn insert<M: Any + Send + Sync>(
        &self,
        realm: RealmId,
        key: CacheKey,
        metadata: Arc<M>,
        file_bytes: usize,
    ) {
        let mut entries = self.entries();
        // A read that began before a commit must not put back the file that the commit replaced.
        let held = entries.peek(&(realm, key.table)).and_then(|it| it.key.counter);
        if key.counter.is_none_or(|counter| held != Some(counter + 1)) {
            entries.insert((realm, key.table), CachedFile { key, file_bytes, metadata });
        }
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_file_is_kept_beside_a_small_one() {
        let (cache, realm) = (MetadataCache::default(), RealmId(Id([0; 12])));
        let key =
            |number| CacheKey { table: Id([number; 12]), commit: Id([number; 12]), counter: None };
        let files = [(key(1), 1 << 20), (key(2), limits::METADATA_BYTES)];
        for (key, bytes) in files {
            cache.insert(realm, key, Arc::new(bytes), bytes);
        }
        for (key, bytes) in files {
            assert_eq!(cache.get::<usize>(realm, key).as_deref(), Some(&bytes));
        }
    }

    #[test]
    fn a_late_read_displaces_a_pending_file_and_not_the_one_that_followed_its_own() {
        let (cache, realm) = (MetadataCache::default(), RealmId(Id([0; 12])));
        let key =
            |commit, counter| CacheKey { table: Id([1; 12]), commit: Id([commit; 12]), counter };
        let (older, newer, pending) = (key(1, Some(1)), key(2, Some(2)), key(3, None));
        for inserted in [[newer, older], [pending, newer]] {
            inserted.into_iter().for_each(|key| cache.insert(realm, key, Arc::new(()), 1));
            assert!(cache.get::<()>(realm, newer).is_some());
        }
    }
}
