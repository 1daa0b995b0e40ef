//! Sorted maps in a temporary file, so that a realm of any size takes the same memory.

use std::marker::PhantomData;
use std::ops::Bound;
use std::sync::Arc;

use redb::backends::FileBackend;
use redb::{ReadableTable, TableDefinition, WriteTransaction};
use serac_model::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::key::RawKey;

const CACHE_BYTES: usize = 16 << 20;
const ENTRIES_PER_READ: usize = 256;

/// It is never committed. The file has no name, so it goes with the process, and nobody else can read
/// the hashes of secrets in it.
struct Scratch {
    transaction: WriteTransaction,
    _database: redb::Database,
}

/// Makes maps that share one file.
pub(crate) struct Disk {
    scratch: Arc<Scratch>,
    maps: usize,
}

/// Its values are kept as JSON.
pub(crate) struct DiskMap<V> {
    scratch: Arc<Scratch>,
    name: String,
    holds: PhantomData<fn() -> V>,
}

impl Disk {
    pub fn new() -> Result<Self> {
        let file = FileBackend::new(tempfile::tempfile().map_err(failed)?);
        let database = redb::Builder::new().set_cache_size(CACHE_BYTES).create_with_backend(file);
        let database = database.map_err(failed)?;
        let transaction = database.begin_write().map_err(failed)?;
        Ok(Self { scratch: Arc::new(Scratch { transaction, _database: database }), maps: 0 })
    }

    pub fn map<V>(&mut self) -> DiskMap<V> {
        self.maps += 1;
        DiskMap { scratch: self.scratch.clone(), name: self.maps.to_string(), holds: PhantomData }
    }
}

impl<V: Serialize + DeserializeOwned> DiskMap<V> {
    pub fn get(&self, key: &RawKey) -> Result<Option<V>> {
        let table = self.table()?;
        let found = table.get(parts(key)).map_err(failed)?;
        found.map(|it| serde_json::from_slice(it.value()).map_err(failed)).transpose()
    }

    pub fn contains(&self, key: &RawKey) -> Result<bool> {
        Ok(self.table()?.get(parts(key)).map_err(failed)?.is_some())
    }

    pub fn insert(&mut self, key: &RawKey, value: &V) -> Result<()> {
        let json = serde_json::to_vec(value).map_err(failed)?;
        self.table()?.insert(parts(key), json.as_slice()).map(drop).map_err(failed)
    }

    pub fn remove(&mut self, key: &RawKey) -> Result<()> {
        self.table()?.remove(parts(key)).map(drop).map_err(failed)
    }

    /// In the order of the keys.
    pub fn iter(&self) -> impl Iterator<Item = Result<(RawKey, V)>> {
        let (mut unread, mut after) = (Vec::new().into_iter(), None);
        std::iter::from_fn(move || {
            if unread.len() == 0 {
                unread = match self.entries_after(after.as_ref()) {
                    Ok(entries) => entries.into_iter(),
                    Err(error) => return Some(Err(error)),
                };
            }
            let (key, value) = unread.next()?;
            if unread.len() == 0 {
                after = Some(key.clone());
            }
            Some(Ok((key, value)))
        })
    }

    fn entries_after(&self, after: Option<&RawKey>) -> Result<Vec<(RawKey, V)>> {
        let table = self.table()?;
        let start = after.map_or(Bound::Unbounded, |key| Bound::Excluded(parts(key)));
        let entries = table.range((start, Bound::Unbounded)).map_err(failed)?;
        let decoded = entries.take(ENTRIES_PER_READ).map(|entry| {
            let (key, value) = entry.map_err(failed)?;
            let [partition, sort] = <[_; 2]>::from(key.value()).map(String::from_utf8_lossy);
            let value = serde_json::from_slice(value.value()).map_err(failed)?;
            Ok((RawKey::new(partition.into_owned(), sort), value))
        });
        decoded.collect()
    }

    fn table(&self) -> Result<redb::Table<'_, Parts<'static>, &'static [u8]>> {
        self.scratch.transaction.open_table(TableDefinition::new(&self.name)).map_err(failed)
    }
}

/// As bytes, which compare faster than text.
type Parts<'a> = (&'a [u8], &'a [u8]);

fn parts(key: &RawKey) -> Parts<'_> {
    (key.partition.as_bytes(), key.sort.as_bytes())
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::internal(format!(
        "Cannot use a temporary file, for which TMPDIR names the folder: {cause}"
    ))
}
