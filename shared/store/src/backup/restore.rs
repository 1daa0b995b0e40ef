//! Fills a new realm from the items of a backup.
//!
//! Every write is conditioned on the realm's item. So nothing from a run that was interrupted,
//! or that another has taken over, can land once the realm has opened.

use serac_model::{
    Departure, Error, ErrorKind, Job, Location, Realm, RealmId, Result, Task, VacatedFolder,
};
use serac_platform::Backoff;
use serde_json::Value;

use crate::dynamodb::Item;
use crate::failure::Failure;
use crate::inventory::{Disk, DiskMap, Inventory, ItemClass, Progress, Source, derive};
use crate::item::{REV, decode, fields, item_bytes, number};
use crate::key::{PARTITION, RawKey, SORT};
use crate::stream::DERIVED;
use crate::transaction::{Action, Condition, Effect};
use crate::{Key, Record, Revision, Store, Stored, Transaction};

/// With one more item, this is still below the 4 MB of a transaction.
const BYTES_PER_WRITE: usize = 3_000_000;
/// A new table takes a while to grow to the rate at which a restore writes.
const WAITS: u32 = 30;

pub struct RealmRestore<'a> {
    store: Store,
    closed: &'a Stored<Realm>,
    /// The realm's id in the backup.
    former: RealmId,
    progress: Progress<'a>,
    inventory: Inventory,
    /// Written last, since a dropped table's item can add to them.
    vacated: DiskMap<VacatedFolder>,
    waiting: Vec<(RawKey, Item)>,
    waiting_bytes: usize,
}

impl<'a> RealmRestore<'a> {
    pub fn new(
        store: Store,
        closed: &'a Stored<Realm>,
        former: RealmId,
        progress: Progress<'a>,
    ) -> Result<Self> {
        let (inventory, vacated, waiting) = (Inventory::new()?, Disk::new()?.map(), Vec::new());
        Ok(Self { store, closed, former, progress, inventory, vacated, waiting, waiting_bytes: 0 })
    }

    /// Refuses what [`Self::add`] would refuse.
    pub fn check(row: &Value) -> Result<()> {
        parse(row).map(drop)
    }

    pub async fn add(&mut self, mut row: Value) -> Result<()> {
        self.replace_realm_id(&mut row);
        match parse(&row)? {
            (key, Some(mut source)) => {
                if let Source::Dropped(dropped) = &mut source.value {
                    for folder in &dropped.table.pointer.folders {
                        self.edit_vacated(folder, |it| _ = it.add(Departure::from(&**dropped)))?;
                    }
                    // Its files may have found another owner since, so a restore purges nothing.
                    if dropped.purge.take().is_some_and(|purge| purge.progress.is_some()) {
                        return Ok(());
                    }
                    let task = Task::new(
                        dropped.until,
                        Job::FinalizeDrop { table: dropped.table.node.id },
                    );
                    self.put(task.key().raw, fields(&task)?).await?;
                }
                self.inventory.set_source(&key, Some(&source)).map(drop)
            }
            (key, None) if key.kind() == "vacated" => {
                let VacatedFolder { folder, departures, earlier } = decode(&row)?.value;
                self.edit_vacated(&folder, |record| {
                    record.earlier = record.earlier.max(earlier);
                    departures.into_iter().for_each(|it| _ = record.add(it));
                })
            }
            (key, None) => {
                // Or the stream would announce all of history again.
                row[DERIVED] = true.into();
                self.put(key, fields(&row)?).await
            }
        }
    }

    /// Writes the sources and all that follows from them.
    pub async fn finish(mut self) -> Result<()> {
        let inventory = std::mem::replace(&mut self.inventory, Inventory::new()?);
        let vacated = std::mem::replace(&mut self.vacated, Disk::new()?.map());
        for entry in inventory.sources.iter() {
            let (key, source) = entry?;
            // A role that was made or deleted during the backup can be named, yet not be in it.
            let gone = inventory.dangling_edges(&source)?;
            if let Some(whole) = source.value.without(&gone) {
                let mut item = whole.encode()?;
                item.insert(REV.into(), number(source.revision.rev));
                self.put(key, item).await?;
            }
        }
        for entry in derive(&inventory)?.iter() {
            let (key, expected) = entry?;
            self.put(key, fields(&expected.attributes)?).await?;
        }
        for entry in vacated.iter() {
            let (key, record) = entry?;
            self.put(key, fields(&record)?).await?;
        }
        self.flush().await
    }

    fn edit_vacated(
        &mut self,
        folder: &Location,
        edit: impl FnOnce(&mut VacatedFolder),
    ) -> Result<()> {
        let key = Key::vacated(folder).raw;
        let mut record =
            self.vacated.get(&key)?.unwrap_or_else(|| VacatedFolder::new(folder.clone()));
        edit(&mut record);
        self.vacated.insert(&key, &record)
    }

    /// The realm is the parent of its catalogs, and has a history of its own.
    fn replace_realm_id(&self, row: &mut Value) {
        let (former, id) = (self.former.to_string(), self.closed.id.to_string());
        for (name, value) in row.as_object_mut().into_iter().flatten() {
            if let Value::String(text) = value
                && (name == PARTITION || *text == former)
            {
                *text = text.replace(&former, &id);
            }
        }
    }

    async fn put(&mut self, key: RawKey, item: Item) -> Result<()> {
        self.waiting_bytes += item_bytes(&item);
        self.waiting.push((key, item));
        let full = self.waiting.len() + 1 == Transaction::MAX_ACTIONS;
        if full || self.waiting_bytes >= BYTES_PER_WRITE { self.flush().await } else { Ok(()) }
    }

    async fn flush(&mut self) -> Result<()> {
        let Self { store, closed, .. } = &*self;
        let platform = &store.database.platform;
        let mut backoff = Backoff::new(platform, store.deadline).at_most(WAITS);
        loop {
            let (key, condition) = (closed.key().raw, Condition::at(closed.revision));
            let puts = self.waiting.iter().cloned().map(|(key, item)| Action {
                key,
                effect: Effect::Put(item),
                condition: Condition::Always,
            });
            let actions = puts.chain([Action { key, effect: Effect::Check, condition }]).collect();
            let revision = Revision { rev: 1, stamp: platform.new_id() };
            let Err(failure) = store.send(actions, revision).await else { break };
            if store.get(&closed.key()).await?.is_none_or(|now| now.revision != closed.revision) {
                return Err(ErrorKind::CommitConflict
                    .because(format!("Another command has taken over realm {}", closed.name)));
            }
            if matches!(failure, Failure::Rejected(_)) || !backoff.wait().await {
                return Err(failure.into_error());
            }
        }
        (self.progress)(self.waiting.len());
        (self.waiting, self.waiting_bytes) = Default::default();
        Ok(())
    }
}

fn parse(row: &Value) -> Result<(RawKey, Option<Stored<Source>>)> {
    let key = row[PARTITION].as_str().zip(row[SORT].as_str());
    let (partition, sort) = key.ok_or_else(|| Error::illegal("An item has no key"))?;
    let key = RawKey::new(partition.to_owned(), sort);
    match key.class() {
        Some(ItemClass::Source) => Source::read(&key, row).map(|source| (key, Some(source))),
        Some(ItemClass::Standalone) => Ok((key, None)),
        _ => {
            Err(Error::illegal(format!("This Serac restores no item of the kind {:?}", key.kind())))
        }
    }
}
