//! Scans a realm that is in use.
//!
//! A scan is no snapshot: it can see a renamed table under both of its names, or under neither. A
//! [`Place`] is keyed by id, so no rename hides it. After the scan, each inconsistent entity is
//! read again through its place, until it is consistent or has stopped changing.

use std::collections::{BTreeMap, BTreeSet};

use serac_model::{CATALOG_ADMIN, Error, ErrorKind, HolderRole, Id, Node, Realm, Result};
use serac_platform::Backoff;
use serde_json::Value;

use super::source::Source;
use super::{ItemClass, Progress};
use crate::item::decode;
use crate::key::RawKey;
use crate::{Key, Keys, Place, Store, Stored};

const ROUNDS: u32 = 60;
/// The second confirms that no place moved while the first read where it led.
const QUIET_ROUNDS: u32 = 2;

#[derive(Default)]
pub(crate) struct Inventory {
    pub sources: BTreeMap<RawKey, Stored<Source>>,
    pub derived: BTreeMap<RawKey, Value>,
    /// Sources that cannot be decoded, and items of no known kind.
    pub unreadable: BTreeMap<RawKey, Error>,
}

impl Inventory {
    /// Records what `key` holds now, and says whether anything follows from that.
    fn update(&mut self, key: &RawKey, item: Option<&Value>) -> bool {
        if key.class() == Some(ItemClass::Derived) {
            let before = match item {
                Some(item) => self.derived.insert(key.clone(), item.clone()),
                None => self.derived.remove(key),
            };
            return before.as_ref() != item;
        }
        let before = self.sources.remove(key);
        match item.map(|item| Source::read(key, item)) {
            Some(Ok(now)) => {
                let same = before.is_some_and(|before| before.derives_as(&now));
                self.sources.insert(key.clone(), now);
                !same
            }
            Some(Err(error)) => self.unreadable.insert(key.clone(), error).is_none(),
            None => before.is_some(),
        }
    }

    /// Each entity's keys. It has two only if the scan saw it both before and after a rename.
    pub fn keys_by_id(&self) -> BTreeMap<Id, Vec<&RawKey>> {
        let mut keys = BTreeMap::<_, Vec<_>>::new();
        for (key, source) in &self.sources {
            source.id().into_iter().for_each(|id| keys.entry(id).or_default().push(key));
        }
        keys
    }

    /// Pairs of entities of which the first has a folder around one of the second's.
    pub fn overlaps(&self) -> Vec<[&Source; 2]> {
        let mut owned = Vec::new();
        for source in self.sources.values().filter(|source| !source.is_being_adopted()) {
            let exclusive = source.folders().into_iter().filter(|it| it.1 == HolderRole::Exclusive);
            owned.extend(exclusive.map(|(space, _, at)| (Key::claim(space, &at).raw, source)));
        }
        owned.sort_by(|a, b| a.0.cmp(&b.0));

        let mut overlaps = Vec::new();
        let mut around: Vec<(RawKey, &Source)> = Vec::new();
        for (key, source) in owned {
            around
                .retain(|(it, _)| it.partition == key.partition && key.sort.starts_with(&it.sort));
            let rival = around.last().filter(|(_, rival)| rival.id() != source.id());
            overlaps.extend(rival.map(|(_, rival)| [*rival, &source.value]));
            around.push((key, source));
        }
        overlaps
    }

    pub fn tombstone(&self, id: Id) -> Option<&Stored<Source>> {
        self.sources.get(&Key::dropped(id).raw)
    }

    fn place(&self, key: &RawKey) -> Option<Place> {
        decode(self.derived.get(key)?).ok().map(|place| place.value)
    }

    /// The entities that a change during the scan may have made look wrong.
    fn inconsistent(&self) -> BTreeSet<Id> {
        let keys = self.keys_by_id();
        let named = self.derived.iter().flat_map(|(key, item)| entities_named(key, item));
        // Each must be live or dropped, and not both.
        let mut inconsistent: BTreeSet<Id> =
            named.filter(|id| keys.contains_key(id) == self.tombstone(*id).is_some()).collect();
        inconsistent.extend(keys.iter().filter(|(_, keys)| keys.len() > 1).map(|(id, _)| id));
        for source in self.sources.values() {
            if let Some(parent) = source.parent().filter(|parent| !keys.contains_key(parent)) {
                inconsistent.extend(source.id().into_iter().chain([parent]));
            }
        }
        inconsistent.extend(self.overlaps().into_iter().flatten().filter_map(Source::id));
        inconsistent
    }

    /// The keys at which these entities were seen, and those that their places point at.
    fn keys_of(&self, inconsistent: &BTreeSet<Id>) -> BTreeSet<RawKey> {
        let seen = self
            .sources
            .iter()
            .filter(|(_, it)| it.id().is_some_and(|id| inconsistent.contains(&id)));
        let places = inconsistent.iter().filter_map(|id| self.place(&Key::place(*id).raw));
        let placed = places.map(|place| Key::<Node>::at(&place.address).raw);
        seen.map(|(key, _)| key.clone()).chain(placed).collect()
    }

    /// A catalog is made together with its administrators' role, and is of no use without it.
    fn keys_of_catalogs(&self, realm: &Realm) -> BTreeSet<RawKey> {
        let keys = self.sources.iter().filter_map(|(key, source)| {
            let Source::Catalog(catalog) = &source.value else { return None };
            let role = Key::catalog_role(catalog.name(), CATALOG_ADMIN).raw;
            Some([key.clone(), role, Key::binding(realm.service_admin, catalog.name()).raw])
        });
        keys.flatten().collect()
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
        let mut inventory = Inventory::default();
        let mut start = None;
        loop {
            let (items, next) = self.scan_page(start, None).await?;
            progress(items.len());
            for (key, item) in items.into_iter().filter_map(|item| self.with_key(item)) {
                match key.class() {
                    Some(ItemClass::Source | ItemClass::Derived) => {
                        inventory.update(&key, Some(&item));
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
        let mut quiet = 0;
        loop {
            let inconsistent = inventory.inconsistent();
            let by_id =
                inconsistent.iter().flat_map(|id| [Key::place(*id).raw, Key::dropped(*id).raw]);
            let moved = self.read_again(&mut inventory, by_id.collect()).await?;
            let keys = &inventory.keys_of(&inconsistent) | &inventory.keys_of_catalogs(realm);
            let changed = self.read_again(&mut inventory, keys).await? || moved;
            quiet = if changed { 0 } else { quiet + 1 };
            if quiet == QUIET_ROUNDS || inventory.inconsistent().is_empty() && !changed {
                return Ok(inventory);
            }
            if !backoff.wait().await {
                return Err(ErrorKind::Unavailable
                    .because("Tables are being renamed faster than they can be read. Try again"));
            }
        }
    }

    async fn read_again(&self, inventory: &mut Inventory, keys: BTreeSet<RawKey>) -> Result<bool> {
        let batch = self.read(Keys(keys.clone())).await?;
        Ok(keys.iter().filter(|key| inventory.update(key, batch.raw(key))).count() > 0)
    }
}
