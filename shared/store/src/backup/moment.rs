//! Takes a backup's tables to the names and metadata files that they all had at one moment.
//!
//! A scan can see one table before a transaction and another after it. The moment is no earlier than
//! any change that the first scan saw, so all that was done before the backup is in it. Each later scan
//! takes the tables that have moved on back to that moment. A commit with an earlier time may still be
//! on its way, so the scans go on until two in a row agree.

use futures_util::future::BoxFuture;
use serac_model::{
    Address, Checksum, ErrorKind, Location, Millis, Node, Pointer, Realm, Result, Table,
};
use serde_json::Value;

use crate::inventory::{Disk, DiskMap, Inventory, Progress, Source};
use crate::key::RawKey;
use crate::{Key, Record, Store, Stored, Whereabouts};

const MOST_SCANS: usize = 30;

/// Finds out from history what a table was at a moment. `None` if it had not been created.
pub type TableAt<'a> =
    &'a (dyn Fn(Whereabouts, Millis) -> BoxFuture<'a, Result<Option<PastTable>>> + Sync);

pub struct PastTable {
    /// `None` if it was dropped.
    pub name: Option<Address>,
    pub file: Location,
    pub checksum: Option<Checksum>,
}

/// What the scans since the first have come to.
struct Search {
    first: Inventory,
    moment: Option<Millis>,
    /// For each table that has changed since the first scan, its name and file at the moment.
    found: DiskMap<Option<(Option<Address>, Location)>>,
}

impl Store {
    pub(super) async fn at_one_moment(
        &self,
        realm: &Realm,
        first: Inventory,
        table_at: TableAt<'_>,
        progress: Progress<'_>,
    ) -> Result<Inventory> {
        let mut search = Search::new(first)?;
        for _ in 0..MOST_SCANS {
            // A rename leaves its time only in history, and this scan has all that the first one saw.
            let mut latest = Millis(0);
            let mut note_time = |key: RawKey, item: Value| {
                let at = item["at"].as_i64().filter(|_| key.is_of_history_without_writes());
                latest = latest.max(Millis(at.unwrap_or(0)));
                Ok(())
            };
            let mut inventory = self.take_inventory(realm, &mut note_time, progress).await?;
            let moment = match search.moment {
                Some(moment) => moment,
                None => *search.moment.insert(latest.max(last_commit(&search.first)?)),
            };
            match search.take_back(&mut inventory, moment, table_at).await? {
                Some(true) => return Ok(inventory),
                Some(false) => {}
                // It starts again, with a later moment.
                None => {
                    let first = self.take_inventory(realm, &mut |_, _| Ok(()), progress).await?;
                    search = Search::new(first)?;
                }
            }
        }
        Err(ErrorKind::Unavailable.because(
            "Commits keep arriving with times in the past. Check the instances' clocks, and try again",
        ))
    }
}

impl Search {
    fn new(first: Inventory) -> Result<Self> {
        Ok(Self { first, moment: None, found: Disk::new()?.map() })
    }

    /// Says whether the last scan came to the same. `None` if a table cannot have its name back.
    async fn take_back(
        &mut self,
        inventory: &mut Inventory,
        moment: Millis,
        table_at: TableAt<'_>,
    ) -> Result<Option<bool>> {
        let mut changed = Vec::new();
        for entry in inventory.sources.iter() {
            let (key, source) = entry?;
            let counter = |it: &Source| it.table().map(|it| (it.node.id, it.pointer.counter));
            let before = self.first.sources.get(&key)?;
            if source.table().is_some() && before.and_then(|it| counter(&it)) != counter(&source) {
                changed.push(key);
            }
        }
        let (mut agrees, mut moving) = (true, Vec::new());
        for key in changed {
            let Some(now) = inventory.sources.get(&key)?.and_then(whereabouts) else { continue };
            let id = now.table().node.id;
            let first = self.first.entity(id)?.or(self.first.tombstone(id)?);
            let past = table_at(now.clone(), moment).await?;
            let state = past.as_ref().map(|it| (it.name.clone(), it.file.clone()));
            let last = self.found.get(&RawKey::of_id(id))?;
            agrees &= state == last.unwrap_or_else(|| first.as_deref().and_then(state_of));
            self.found.insert(&RawKey::of_id(id), &state)?;
            inventory.set_source(&key, None)?;
            let Some(past) = past else { continue };
            let Some((place, source)) = taken_back(inventory, now, past, moment, first)? else {
                return Ok(None);
            };
            match place == key {
                true => drop(inventory.set_source(&key, Some(&source))?),
                false => moving.push((place, source)),
            }
        }
        for (key, source) in moving {
            if inventory.set_source(&key, Some(&source))?.is_some() {
                return Ok(None);
            }
        }
        Ok(Some(agrees))
    }
}

fn last_commit(inventory: &Inventory) -> Result<Millis> {
    inventory.sources.iter().try_fold(Millis(0), |latest, entry| {
        Ok(entry?.1.table().map_or(latest, |it| latest.max(it.pointer.committed)))
    })
}

fn whereabouts(Stored { value, revision }: Stored<Source>) -> Option<Whereabouts> {
    match value {
        Source::Table(table) => Some(Whereabouts::Live(Stored { value: *table, revision })),
        Source::Dropped(it) => Some(Whereabouts::Dropped(Stored { value: *it, revision })),
        _ => None,
    }
}

fn state_of(source: &Source) -> Option<(Option<Address>, Location)> {
    let name = source.node().map(|it| it.address.clone());
    Some((name, source.table()?.pointer.metadata_location.clone()))
}

/// The table's item as it was, with its key. `first` is what the first scan saw of it. `None` if its
/// namespace or the record of its drop is gone.
fn taken_back(
    inventory: &Inventory,
    now: Whereabouts,
    past: PastTable,
    moment: Millis,
    first: Option<Stored<Source>>,
) -> Result<Option<(RawKey, Stored<Source>)>> {
    let seen = first.as_ref().and_then(|it| it.table()).map(|it| &it.pointer);
    let pointer = pointer_then(&now.table().pointer, &past, moment, seen);
    let (mut table, revision) = (Table { pointer, ..now.table().clone() }, now.revision());
    let Some(name) = past.name else {
        let mut dropped = match (now, first.map(|it| it.value)) {
            (Whereabouts::Dropped(dropped), _) => Box::new(dropped.value),
            (_, Some(Source::Dropped(dropped))) => dropped,
            _ => return Ok(None),
        };
        dropped.table.pointer = table.pointer;
        return Ok(Some((dropped.key().raw, Stored { value: Source::Dropped(dropped), revision })));
    };
    if now.is_dropped() || name != table.node.address {
        let home = name.parent().map(|it| inventory.sources.get(&Key::<Node>::at(&it).raw));
        let Some(home) = home.transpose()?.flatten().and_then(|it| it.id()) else {
            return Ok(None);
        };
        (table.node.parent, table.node.address) = (home, name);
    }
    let key = table.key().raw;
    let source = Source::Table(Box::new(table));
    let gone = inventory.dangling_edges(&source)?;
    Ok(source.without(&gone).map(|value| (key, Stored { value, revision })))
}

/// It keeps today's folders where it can, since those overlap no other table's.
fn pointer_then(
    now: &Pointer,
    past: &PastTable,
    moment: Millis,
    seen: Option<&Pointer>,
) -> Pointer {
    let has_moved = !now.folders.iter().any(|folder| folder.contains(&past.file));
    let base = match seen {
        _ if now.metadata_location == past.file => return now.clone(),
        Some(seen) if has_moved => seen.clone(),
        Some(seen) if seen.metadata_location == past.file => {
            Pointer { folders: now.folders.clone(), ..seen.clone() }
        }
        _ => now.clone(),
    };
    if base.metadata_location == past.file {
        return base;
    }
    let metadata_location = past.file.clone();
    let pointer =
        Pointer { metadata_location, committed: moment, added: None, sha256: None, ..base };
    past.checksum.iter().fold(pointer, Pointer::with_checksum)
}
