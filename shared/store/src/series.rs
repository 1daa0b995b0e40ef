//! Items that are read in the order of their keys, such as histories, dropped names and tasks.

use std::marker::PhantomData;

use futures_util::future::try_join_all;
use serac_model::{
    Address, Change, Error, Exit, Expiry, Id, Millis, Queue, Result, RollbackEntry, Task,
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::item::decode;
use crate::key::{RawKey, SORT, sortable};
use crate::lost_reply::VOID;
use crate::read::Range;
use crate::{DroppedName, JournalEntry, SearchChange, StoreReader, Stored};

const ITEMS_PER_READ: usize = 2_000;

pub struct Series<T> {
    /// Their items are merged by sort key.
    partitions: Vec<String>,
    prefix: Option<String>,
    /// The sort key just before the first item.
    start: Option<String>,
    backwards: bool,
    reads_as: PhantomData<fn() -> T>,
}

pub struct Slice<T> {
    pub items: Vec<Stored<T>>,
    /// For each item, where to go on after it.
    pub places: Vec<String>,
    /// Where to go on, unless this was the end.
    pub next: Option<String>,
}

impl<T> Series<T> {
    fn new(partition: String, backwards: bool) -> Self {
        let (partitions, reads_as) = (vec![partition], PhantomData);
        Self { partitions, prefix: None, start: None, backwards, reads_as }
    }

    fn of_changes(partition: String, with_writes: bool) -> Self {
        let writes = with_writes.then(|| RawKey::writes(&partition));
        let mut series = Self::new(partition, true);
        series.partitions.extend(writes);
        series
    }
}

impl Series<Change> {
    /// Newest first.
    pub fn history(entity: Id) -> Self {
        Self::of_changes(RawKey::history(entity), true)
    }

    /// [`Self::history`] without the commits that changed only data, unless they are old ones.
    pub fn history_without_writes(entity: Id) -> Self {
        Self::of_changes(RawKey::history(entity), false)
    }
}

impl Series<JournalEntry> {
    /// The whole realm's, newest first, from `until` back.
    pub fn journal(until: Option<Millis>, with_writes: bool) -> Self {
        // The first shard comes last, since its oldest entries do not say what they changed.
        let mut partitions: Vec<_> = crate::journal::partitions(false).rev().collect();
        partitions.extend(crate::journal::partitions(true).filter(|_| with_writes));
        let start = until.map(past);
        Self { partitions, prefix: None, start, backwards: true, reads_as: PhantomData }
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

impl Series<Exit> {
    /// Those after `moment`, oldest first.
    pub fn exits(catalog: Id, moment: Millis) -> Self {
        Self { start: Some(past(moment)), ..Self::new(RawKey::exits(catalog), false) }
    }
}

impl Series<RollbackEntry> {
    pub fn rollback_entries(rollback: Id) -> Self {
        Self::new(RawKey::rollback_entries(rollback), false)
    }
}

impl Series<Expiry> {
    /// Newest first.
    pub fn expiries(table: Id) -> Self {
        Self::new(RawKey::expiries(table), true)
    }
}

impl Series<SearchChange> {
    pub fn search_changes() -> Self {
        Self::new(RawKey::SEARCH_CHANGES.into(), false)
    }
}

impl Series<Task> {
    /// The earliest first.
    pub fn tasks(queue: Queue) -> Self {
        Self::new(RawKey::tasks(queue), false)
    }
}

/// The sort key between the items of `time` and those of the next millisecond.
fn past(time: Millis) -> String {
    sortable(Millis(time.0.saturating_add(1)))
}

fn with_sort_key(item: Value) -> Result<(String, Value)> {
    let sort = item.get(SORT).and_then(Value::as_str).map(str::to_owned);
    Ok((sort.ok_or_else(|| Error::internal("An item has no sort key"))?, item))
}

impl StoreReader {
    /// Up to `limit` items, from just past where an earlier slice ended. Only `next` tells the end.
    pub async fn slice<T: DeserializeOwned>(
        &self,
        series: &Series<T>,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Slice<T>> {
        let Series { partitions, prefix, start, backwards, .. } = series;
        let (prefix, after) = (prefix.as_deref(), after.or(start.as_deref()));
        let range = |partition| Range { partition, prefix, after, backwards: *backwards };
        // Many partitions share the items, so none is asked for all of them.
        let each = (limit + 1).min(4 * limit / partitions.len() + 8);
        let reads: Vec<_> =
            partitions.iter().map(|it| self.query_range(range(it), Some(each))).collect();
        let (mut raw, mut ends) = (Vec::<(String, Value)>::new(), Vec::<String>::new());
        for items in try_join_all(reads).await? {
            let keyed = items.into_iter().map(with_sort_key).collect::<Result<Vec<_>>>()?;
            ends.extend(keyed.last().filter(|_| keyed.len() >= each).map(|it| it.0.clone()));
            raw.extend(keyed);
        }
        let order = |a: &str, b: &str| if *backwards { b.cmp(a) } else { a.cmp(b) };
        // Past the first place where a partition was cut off, some of its items may be missing.
        let end = ends.into_iter().min_by(|a, b| order(a, b));
        raw.retain(|(sort, _)| end.as_ref().is_none_or(|end| order(sort, end).is_le()));
        raw.sort_by(|a, b| order(&a.0, &b.0));
        // A record that was delivered twice can be in two partitions. The first one's says more.
        raw.dedup_by(|a, b| a.0 == b.0);
        let more = raw.len() > limit || end.is_some();
        raw.truncate(limit);
        let next = raw.last().filter(|_| more).map(|(sort, _)| sort.clone());
        raw.retain(|(_, item)| item.get(VOID).is_none());
        let items = raw.iter().map(|(_, item)| decode(item)).collect::<Result<_>>()?;
        Ok(Slice { items, places: raw.into_iter().map(|(sort, _)| sort).collect(), next })
    }

    /// `history` without most of its records that are later than `time`. Those are in the order of their
    /// revisions, so a bisection finds the place.
    pub async fn history_until(
        &self,
        history: Series<Change>,
        time: Millis,
    ) -> Result<Series<Change>> {
        const CLOSE_ENOUGH: u64 = 200;
        let newest = self.slice(&history, None, 1).await?.items.pop().filter(|it| it.at > time);
        let Some(newest) = newest else { return Ok(history) };
        let (mut early, mut late) = (0, newest.revision.rev + 1);
        while late - early > CLOSE_ENOUGH {
            let middle = early.midpoint(late);
            let before =
                self.slice(&history, Some(&RawKey::revision(middle)), 1).await?.items.pop();
            match before.is_some_and(|it| it.at > time) {
                true => late = middle,
                false => early = middle,
            }
        }
        Ok(Series { start: Some(RawKey::revision(late)), ..history })
    }

    pub async fn whole_series<T: DeserializeOwned>(
        &self,
        series: &Series<T>,
    ) -> Result<Vec<Stored<T>>> {
        let (mut items, mut after) = (Vec::new(), None);
        loop {
            let slice = self.slice(series, after.as_deref(), ITEMS_PER_READ).await?;
            items.extend(slice.items);
            after = slice.next;
            if after.is_none() {
                return Ok(items);
            }
        }
    }
}
