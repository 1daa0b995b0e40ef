//! Scans a realm that is in use.
//!
//! A scan is no snapshot: it can see a renamed table under both of its names, or under neither. A
//! [`Place`] is keyed by id, so no rename hides it. After the scan, each inconsistent entity is
//! read again through its place, until it is consistent or has stopped changing.

use std::collections::BTreeSet;

use serac_model::{CATALOG_ADMIN, Error, ErrorKind, Id, Node, Realm, Result};
use serac_platform::Backoff;
use serde_json::Value;

use super::source::Source;
use super::{Inventory, ItemClass, Progress};
use crate::copies::Reading;
use crate::item::decode;
use crate::key::RawKey;
use crate::mark::{has_mark, unmarked};
use crate::{Key, Keys, Place, Store};

const ROUNDS: u32 = 60;
/// The second confirms that no place moved while the first read where it led.
const QUIET_ROUNDS: u32 = 2;
const KEYS_PER_READ: usize = 800;

impl Inventory {
    /// The entities that a change during the scan may have made look wrong.
    fn inconsistent(&self) -> Result<BTreeSet<Id>> {
        let mut inconsistent = BTreeSet::new();
        for entry in self.derived.iter() {
            let (key, item) = entry?;
            for id in entities_named(&key, &item) {
                // Each must be live or dropped, and not both.
                if self.has(id)? == self.sources.contains(&Key::dropped(id).raw)? {
                    inconsistent.insert(id);
                }
            }
        }
        for entry in self.sources.iter() {
            let (_, source) = entry?;
            let Some(id) = source.id() else { continue };
            if self.keys_of(id)?.len() > 1 {
                inconsistent.insert(id);
            }
            if let Some(parent) = source.parent()
                && !self.has(parent)?
            {
                inconsistent.extend([id, parent]);
            }
        }
        inconsistent.extend(self.overlaps()?.iter().flatten().filter_map(Source::id));
        Ok(inconsistent)
    }

    /// The keys at which these entities were seen, and those that their places point at.
    fn keys_of_all(&self, inconsistent: &BTreeSet<Id>) -> Result<BTreeSet<RawKey>> {
        let mut keys = BTreeSet::new();
        for id in inconsistent {
            keys.extend(self.keys_of(*id)?);
            let place =
                self.derived.get(&Key::place(*id).raw)?.and_then(|it| decode::<Place>(&it).ok());
            keys.extend(place.map(|place| Key::<Node>::at(&place.address).raw));
        }
        Ok(keys)
    }

    /// A catalog is made together with its administrators' role, and is of no use without it.
    fn keys_of_catalogs(&self, realm: &Realm) -> Result<BTreeSet<RawKey>> {
        let mut keys = self.catalogs.clone();
        for key in &self.catalogs {
            if let Some(Source::Catalog(catalog)) = self.sources.get(key)?.map(|it| it.value) {
                keys.insert(Key::catalog_role(catalog.name(), CATALOG_ADMIN).raw);
                keys.insert(Key::binding(realm.service_admin, catalog.name()).raw);
            }
        }
        Ok(keys)
    }
}

/// A drop and an undrop leave links and claims where they are, so no scan misses those.
fn entities_named(key: &RawKey, item: &Value) -> Vec<Id> {
    let ids = match key.kind() {
        "place" => vec![&item["id"]],
        "links" => vec![&item["target"]],
        "claim" => {
            let holders = item["holders"].as_array().into_iter().flatten();
            holders.filter(|it| it["tenure"].is_string()).map(|it| &it["entity"]).collect()
        }
        _ => Vec::new(),
    };
    ids.into_iter().filter_map(|id| id.as_str()?.parse().ok()).collect()
}

impl Store {
    /// Standalone items can be many, so they go to `standalone` as they are read.
    pub(crate) async fn take_inventory(
        &self,
        realm: &Realm,
        standalone: &mut (dyn FnMut(RawKey, Value) -> Result<()> + Send),
        progress: Progress<'_>,
    ) -> Result<Inventory> {
        let mut inventory = Inventory::new()?;
        let mut start = None;
        loop {
            let (items, next) = self.scan_page(start, None).await?;
            progress(items.len());
            for (key, item) in items.into_iter().filter_map(|item| self.with_key(item)) {
                let copied = if has_mark(&item) { Some(key.clone()) } else { key.original() };
                inventory.copied.extend(copied);
                let Some(item) = unmarked(item) else { continue };
                match key.class() {
                    Some(ItemClass::Source | ItemClass::Derived) => {
                        inventory.update(&key, Some(&item))?;
                    }
                    Some(ItemClass::Standalone) => standalone(key, item)?,
                    Some(ItemClass::Transient) => {}
                    None => {
                        let error = Error::internal("This Serac knows no such kind of item");
                        inventory.unreadable.insert(key, error);
                    }
                }
            }
            start = next;
            if start.is_none() {
                return self.reread_inconsistent(realm, inventory).await;
            }
        }
    }

    async fn reread_inconsistent(
        &self,
        realm: &Realm,
        mut inventory: Inventory,
    ) -> Result<Inventory> {
        let mut backoff = Backoff::new(&self.database.platform, self.deadline).at_most(ROUNDS);
        let (mut quiet, mut inconsistent) = (0, inventory.inconsistent()?);
        loop {
            let by_id =
                inconsistent.iter().flat_map(|id| [Key::place(*id).raw, Key::dropped(*id).raw]);
            let moved = self.read_again(&mut inventory, by_id.collect()).await?;
            let keys =
                &inventory.keys_of_all(&inconsistent)? | &inventory.keys_of_catalogs(realm)?;
            let changed = self.read_again(&mut inventory, keys).await? || moved;
            quiet = if changed { 0 } else { quiet + 1 };
            if changed {
                inconsistent = inventory.inconsistent()?;
            } else if quiet == QUIET_ROUNDS || inconsistent.is_empty() {
                return Ok(inventory);
            }
            if !backoff.wait().await {
                return Err(ErrorKind::Unavailable
                    .because("Tables are being renamed faster than they can be read. Try again"));
            }
        }
    }

    async fn read_again(&self, inventory: &mut Inventory, keys: BTreeSet<RawKey>) -> Result<bool> {
        let mut changed = false;
        for keys in Vec::from_iter(keys).chunks(KEYS_PER_READ) {
            let wanted = Keys(keys.iter().cloned().collect());
            let batch = self.read_from(wanted, Reading::Originals).await?;
            for key in keys {
                changed |= inventory.update(key, batch.raw(key))?;
            }
        }
        Ok(changed)
    }
}
