//! Items that are read in the order of their keys: histories, dropped names, expiries and tasks.

use std::marker::PhantomData;

use serac_model::{Address, Change, Error, Expiry, Id, Queue, Result, Task};
use serde::de::DeserializeOwned;

use crate::item::decode;
use crate::key::{RawKey, SORT};
use crate::lost_reply::VOID;
use crate::read::Range;
use crate::{DroppedName, JournalEntry, StoreReader, Stored};

pub struct Series<T> {
    partition: String,
    prefix: Option<String>,
    backwards: bool,
    reads_as: PhantomData<fn() -> T>,
}

pub struct Slice<T> {
    pub items: Vec<Stored<T>>,
    /// Where to go on, unless this was the end.
    pub next: Option<String>,
}

impl<T> Series<T> {
    fn new(partition: String, backwards: bool) -> Self {
        Self { partition, prefix: None, backwards, reads_as: PhantomData }
    }
}

impl Series<Change> {
    /// Newest first.
    pub fn history(entity: Id) -> Self {
        Self::new(RawKey::history(entity), true)
    }
}

impl Series<JournalEntry> {
    /// The whole realm's, newest first.
    pub fn journal() -> Self {
        Self::new(RawKey::JOURNAL.into(), true)
    }
}

impl Series<DroppedName> {
    /// By name.
    pub fn dropped_in(catalog: Id) -> Self {
        Self::new(RawKey::dropped_names(catalog), false)
    }

    /// The latest drop first.
    pub fn dropped_as(catalog: Id, address: &Address) -> Self {
        let prefix = Some(RawKey::dropped_name(address));
        Self { prefix, ..Self::new(RawKey::dropped_names(catalog), true) }
    }
}

impl Series<Expiry> {
    /// Newest first.
    pub fn expiries(table: Id) -> Self {
        Self::new(RawKey::expiries(table), true)
    }
}

impl Series<Task> {
    /// The earliest first.
    pub fn tasks(queue: Queue) -> Self {
        Self::new(RawKey::tasks(queue), false)
    }
}

impl StoreReader {
    /// Up to `limit` items, from just past where an earlier slice ended.
    pub async fn slice<T: DeserializeOwned>(
        &self,
        series: &Series<T>,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Slice<T>> {
        let Series { partition, prefix, backwards, .. } = series;
        let range = Range { partition, prefix: prefix.as_deref(), after, backwards: *backwards };
        let mut raw = self.query_range(range, Some(limit + 1)).await?;
        let more = raw.len() > limit;
        raw.truncate(limit);
        let next = raw.last().filter(|_| more).map(|last| {
            let sort = last.get(SORT).and_then(|sort| sort.as_str()).map(str::to_owned);
            sort.ok_or_else(|| Error::internal("An item has no sort key"))
        });
        let items = raw.iter().filter(|item| item.get(VOID).is_none()).map(decode);
        Ok(Slice { items: items.collect::<Result<_>>()?, next: next.transpose()? })
    }
}
