//! Lists that keep their order, and that no single update has to walk.

use std::{
    borrow::Borrow,
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
    hash::{DefaultHasher, Hash, Hasher},
};

use crate::{
    Result,
    error::{ensure, invalid},
    json::{Header, Part},
};

/// A map in insertion order. Unlike `IndexMap`, it removes without shifting what follows.
#[derive(Debug, Clone)]
pub struct Ordered<K, V> {
    slots: Vec<Option<(K, V)>>,
    index: BTreeMap<K, usize>,
}

impl<K, V> Default for Ordered<K, V> {
    fn default() -> Self {
        Self { slots: Vec::new(), index: BTreeMap::new() }
    }
}

impl<K: Ord + Clone, V> Ordered<K, V> {
    pub fn unique(what: &str, entries: impl IntoIterator<Item = (K, V)>) -> Result<Self>
    where
        K: Display,
    {
        let mut map = Self::default();
        for (key, value) in entries {
            ensure!(map.get(&key).is_none(), "{what} {key} appears twice");
            map.insert(key, value);
        }
        Ok(map)
    }

    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        let (_, value) = self.slots.get(*self.index.get(key)?)?.as_ref()?;
        Some(value)
    }

    /// Replaces in place, or appends.
    pub fn insert(&mut self, key: K, value: V) {
        let at = *self.index.entry(key.clone()).or_insert(self.slots.len());
        match self.slots.get_mut(at) {
            Some(slot) => *slot = Some((key, value)),
            None => self.slots.push(Some((key, value))),
        }
    }

    pub fn remove<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        let (_, value) = self.slots.get_mut(self.index.remove(key)?)?.take()?;
        // A cached table lives through many commits, so the gaps must not pile up.
        if self.slots.len() > 2 * self.index.len() {
            *self = std::mem::take(&mut self.slots).into_iter().flatten().collect();
        }
        Some(value)
    }

    pub fn is_empty(&self) -> bool {
        self.index.is_empty()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&K, &V)> {
        self.slots.iter().flatten().map(|(key, value)| (key, value))
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = &V> {
        self.iter().map(|(_, value)| value)
    }
}

impl<K: Ord + Clone, V> FromIterator<(K, V)> for Ordered<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut map = Self::default();
        for (key, value) in entries {
            map.insert(key, value);
        }
        map
    }
}

/// A schema, partition spec, sort order or view version: numbered, and stored only once.
pub trait Definition: Header {
    const NAME: &'static str;
    const ID_FIELD: &'static str;

    fn id(&self) -> i32;

    /// What makes two definitions the same one, whatever their ids and unknown fields.
    fn meaning(&self) -> impl Hash + Eq;

    fn fingerprint(&self) -> u64 {
        hash(self.meaning())
    }
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[derive(derive_more::Debug)]
#[debug("{:?}", self.by_id.slots)]
pub struct Definitions<H> {
    by_id: Ordered<i32, Part<H>>,

    fingerprints: BTreeSet<(u64, i32)>,
}

impl<H: Definition> Definitions<H> {
    pub fn new(parts: Vec<Part<H>>) -> Result<Self> {
        Ok(Self {
            fingerprints: parts.iter().map(|part| (part.fingerprint(), part.id())).collect(),
            by_id: Ordered::unique(H::NAME, parts.into_iter().map(|part| (part.id(), part)))?,
        })
    }

    pub fn get(&self, id: i32) -> Option<&Part<H>> {
        self.by_id.get(&id)
    }

    pub fn require(&self, id: i32) -> Result<&Part<H>> {
        self.get(id).ok_or_else(|| invalid!("Cannot find {} with id {id}", H::NAME))
    }

    /// The id of the definition that means the same as `wanted`.
    pub fn find(&self, wanted: &H) -> Option<i32> {
        let fingerprint = wanted.fingerprint();
        self.fingerprints
            .range((fingerprint, i32::MIN)..=(fingerprint, i32::MAX))
            .map(|(_, id)| *id)
            .find(|id| self.get(*id).is_some_and(|part| part.meaning() == wanted.meaning()))
    }

    /// Adds `part` under the first id that is above all others and at least `lowest`.
    pub fn add(&mut self, part: &Part<H>, lowest: i32) -> Result<i32> {
        let next = self.ids().next_back().map_or(Some(lowest), |id| id.checked_add(1));
        let id = next.ok_or_else(|| invalid!("no {} id is left", H::NAME))?.max(lowest);
        self.insert(part, id)?;
        Ok(id)
    }

    pub fn insert(&mut self, part: &Part<H>, id: i32) -> Result<()> {
        let part = if part.id() == id { part.clone() } else { part.with(H::ID_FIELD, id)? };
        self.fingerprints.insert((part.fingerprint(), id));
        self.by_id.insert(id, part);
        Ok(())
    }

    pub fn remove(&mut self, id: i32) -> bool {
        let removed = self.by_id.remove(&id);
        removed.is_some_and(|part| self.fingerprints.remove(&(part.fingerprint(), id)))
    }

    pub fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    /// In ascending order.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = i32> {
        self.by_id.index.keys().copied()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Part<H>> {
        self.by_id.values()
    }
}

impl<H> Default for Definitions<H> {
    fn default() -> Self {
        Self { by_id: Ordered::default(), fingerprints: BTreeSet::new() }
    }
}

impl<H> Clone for Definitions<H> {
    fn clone(&self) -> Self {
        Self { by_id: self.by_id.clone(), fingerprints: self.fingerprints.clone() }
    }
}

/// Resolves the id -1, which stands for what the same change added last.
pub fn resolve_id(id: i32, last_added: Option<i32>, what: &str) -> Result<i32> {
    match id {
        -1 => last_added
            .ok_or_else(|| invalid!("Cannot set last added {what}: no {what} has been added")),
        _ => Ok(id),
    }
}
