//! The newest metadata that this instance has seen of each table and view.

use std::any::Any;
use std::sync::Arc;

use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};
use serac_model::{Id, Location, RealmId, Table, sha256_hex};

const CAPACITY_BYTES: u64 = 64 * 1024 * 1024;
const EXPECTED_TABLES: usize = 2_000;
/// An entry holds the file's text, its parsed form and its compressed forms.
const COPIES: u64 = 3;

/// An entry answers only for the commit that the table's item names, so it is never stale.
pub(crate) struct MetadataCache(Option<Cache<(RealmId, Id), Entry, ByBytes>>);

/// One state of one table or view.
#[derive(Clone, Copy)]
pub(crate) struct CacheKey {
    table: Id,
    commit: Id,
}

impl CacheKey {
    pub fn of(table: &Table) -> Self {
        Self { table: table.node.id, commit: table.pointer.commit }
    }

    /// A remote catalog's table has no ids, but each of its commits has a file of its own.
    pub fn of_remote(mount: Id, name: &[String], file: &Location) -> Self {
        let id = |text: String| sha256_hex(text.as_bytes())[..16].parse().unwrap_or(mount);
        Self { table: id(format!("{mount} {name:?}")), commit: id(file.to_string()) }
    }
}

#[derive(Clone)]
struct Entry {
    commit: Id,
    file_bytes: usize,
    metadata: Arc<dyn Any + Send + Sync>,
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<(RealmId, Id), Entry> for ByBytes {
    fn weight(&self, _: &(RealmId, Id), entry: &Entry) -> u64 {
        COPIES * entry.file_bytes as u64 + 1024
    }
}

impl Default for MetadataCache {
    fn default() -> Self {
        // One shard, or a large table would not fit the share that its shard gets.
        let options = OptionsBuilder::new()
            .shards(1)
            .estimated_items_capacity(EXPECTED_TABLES)
            .weight_capacity(CAPACITY_BYTES)
            .build();
        let (hasher, lifecycle) = (DefaultHashBuilder::default(), DefaultLifecycle::default());
        Self(options.ok().map(|options| Cache::with_options(options, ByBytes, hasher, lifecycle)))
    }
}

impl MetadataCache {
    pub fn get<M: Any + Send + Sync>(&self, realm: RealmId, key: CacheKey) -> Option<Arc<M>> {
        let entry = self.0.as_ref()?.get(&(realm, key.table))?;
        (entry.commit == key.commit).then(|| entry.metadata.downcast().ok())?
    }

    pub fn insert<M: Any + Send + Sync>(
        &self,
        realm: RealmId,
        key: CacheKey,
        metadata: Arc<M>,
        file_bytes: usize,
    ) {
        if let Some(cache) = &self.0 {
            let entry = Entry { commit: key.commit, file_bytes, metadata };
            cache.insert((realm, key.table), entry);
        }
    }
}
