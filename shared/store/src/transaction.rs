//! A set of writes that land together or not at all.

use serac_model::{Change, Difference, Id, Kind, Node, Pointer, Result, Stub, Table};

use crate::dynamodb::{AttributeValue, Item};
use crate::item::{EXPIRES, REV, encode, encode_over, expiry, fields, number, text};
use crate::key::{COUNT_SHARDS, RawKey};
use crate::{Entity, Key, Place, Record, Revision, Stored};

pub(crate) const CHILDREN: &str = "children";

pub struct Transaction {
    pub(crate) id: Id,
    /// The revision that new items start at.
    pub(crate) rev: u64,
    pub(crate) evidence: WriteEvidence,
    pub(crate) actions: Vec<Action>,
}

/// The item that shows, after a lost reply, whether the transaction was applied.
pub(crate) enum WriteEvidence {
    /// The key of its history item, which is unique to this write.
    ChangeItem(RawKey),
    /// The table as it was before the commit. A commit needs no second item.
    Pointer(Box<Stored<Table>>),
}

#[derive(Clone)]
pub(crate) struct Action {
    pub key: RawKey,
    pub effect: Effect,
    pub condition: Condition,
}

#[derive(Clone)]
pub(crate) enum Effect {
    Put(Item),
    /// Sets these attributes, and leaves the others alone.
    Set(Item),
    /// Sets these attributes as they are, and leaves the revision alone.
    Mark(Item),
    Count(i8),
    Delete,
    Check,
}

#[derive(Clone)]
pub(crate) enum Condition {
    Always,
    Absent,
    Present,
    Equal(Vec<(&'static str, AttributeValue)>),
    /// The write with this id was the last.
    At(Id),
    /// None of them may be `Always`.
    AnyOf(Vec<Condition>),
    /// The condition holds, and the item has no copies.
    Unmarked(Box<Condition>),
}

impl Condition {
    pub fn at(revision: Revision) -> Self {
        Self::At(revision.stamp)
    }

    /// Requires the same pointer. Grants and policies may change while a commit is under way.
    pub fn pointing_as(table: &Table) -> Self {
        Self::Equal(vec![
            ("metadata_location", text(&table.pointer.metadata_location)),
            ("id", text(table.node.id)),
            ("counter", number(table.pointer.counter)),
        ])
    }
}

impl Transaction {
    /// DynamoDB's limit.
    pub const MAX_ACTIONS: usize = 100;

    /// `after` is the revision of the changed entity, if it exists already.
    pub fn new(id: Id, change: &Change, after: Option<Revision>) -> Result<Self> {
        let rev = after.map_or(1, |after| after.rev + 1);
        let key = RawKey::change(change.entity, rev, id);
        let mut item = fields(change)?;
        item.insert(EXPIRES.into(), expiry(Some(change.until)));
        let mut transaction =
            Self { id, rev, evidence: WriteEvidence::ChangeItem(key.clone()), actions: Vec::new() };
        transaction.push(key, Effect::Put(item), Condition::Absent);
        Ok(transaction)
    }

    /// A commit to `table`. On its own it is a single conditional `UpdateItem`.
    pub fn commit(table: &Stored<Table>, next: &Pointer) -> Result<Self> {
        let evidence = WriteEvidence::Pointer(Box::new(table.clone()));
        let mut transaction = Self { id: next.commit, rev: 1, evidence, actions: Vec::new() };
        transaction.swap(table, next)?;
        Ok(transaction)
    }

    /// Makes `other`, which has the same id, a part of this transaction. DynamoDB takes one action
    /// for each item, so two on the same item become one, as when a name passes between two tables.
    pub fn absorb(&mut self, other: Self) {
        for mut action in other.actions {
            if let Effect::Put(item) = &mut action.effect {
                item.insert(REV.into(), number(other.rev));
            }
            let Some(same) = self.actions.iter_mut().find(|it| it.key == action.key) else {
                self.actions.push(action);
                continue;
            };
            match (&mut same.effect, action.effect) {
                (Effect::Count(sum), Effect::Count(step)) => *sum += step,
                (Effect::Delete, put @ Effect::Put(_)) => same.effect = put,
                (Effect::Put(_), Effect::Delete) => same.condition = action.condition,
                // The write refuses that.
                (_, effect) => self.actions.push(Action { effect, ..action }),
            }
        }
    }

    /// Adds to what its record in history says that it did.
    pub fn add_differences(&mut self, differences: &[Difference]) -> Result<()> {
        let WriteEvidence::ChangeItem(key) = &self.evidence else { return Ok(()) };
        let record = self.actions.iter_mut().find(|it| it.key == *key);
        if let Some(Action { effect: Effect::Put(item), .. }) = record
            && let AttributeValue::L(all) =
                item.entry("differences".into()).or_insert(AttributeValue::L(Vec::new()))
        {
            for difference in differences {
                all.push(AttributeValue::M(fields(difference)?));
            }
        }
        Ok(())
    }

    pub fn id(&self) -> Id {
        self.id
    }

    fn push(&mut self, key: RawKey, effect: Effect, condition: Condition) {
        self.actions.push(Action { key, effect, condition });
    }

    pub fn swap(&mut self, table: &Table, next: &Pointer) -> Result<()> {
        self.push(table.key().raw, Effect::Set(fields(next)?), Condition::pointing_as(table));
        Ok(())
    }

    /// Requires that nobody has committed to `table` since it was read.
    pub fn require_pointer(&mut self, table: &Table) {
        self.push(table.key().raw, Effect::Check, Condition::pointing_as(table));
    }

    pub fn require_unchanged<T: Record>(&mut self, seen: &Stored<T>) {
        self.push(seen.key().raw, Effect::Check, Condition::at(seen.revision));
    }

    pub fn require_absent<T>(&mut self, key: Key<T>) {
        self.push(key.raw, Effect::Check, Condition::Absent);
    }

    pub fn insert<T: Record>(&mut self, record: &T) -> Result<()> {
        self.push(record.key().raw, Effect::Put(encode(record)?), Condition::Absent);
        Ok(())
    }

    pub fn replace<T: Record>(&mut self, seen: &Stored<T>, record: &T) -> Result<()> {
        let item = encode_over(Some(&seen.value), record)?;
        self.push(seen.key().raw, Effect::Set(item), Condition::at(seen.revision));
        Ok(())
    }

    /// [`Self::replace`] for a record that may have lost a field. An empty one is not serialized,
    /// so a replacement would leave its attribute as it was. The transaction must follow `seen`.
    pub fn overwrite<T: Record>(&mut self, seen: &Stored<T>, record: &T) -> Result<()> {
        let item = encode_over(Some(&seen.value), record)?;
        self.push(seen.key().raw, Effect::Put(item), Condition::at(seen.revision));
        Ok(())
    }

    pub fn insert_or_replace<T: Record>(
        &mut self,
        seen: Option<&Stored<T>>,
        record: &T,
    ) -> Result<()> {
        match seen {
            Some(seen) => self.replace(seen, record),
            None => self.insert(record),
        }
    }

    pub fn remove<T: Record>(&mut self, seen: &Stored<T>) {
        self.push(seen.key().raw, Effect::Delete, Condition::at(seen.revision));
    }

    /// Unconditional, so another action of this transaction must guard the item.
    pub fn put<T: Record>(&mut self, record: &T) -> Result<()> {
        self.push(record.key().raw, Effect::Put(encode(record)?), Condition::Always);
        Ok(())
    }

    /// Unconditional, so another action of this transaction must guard the item.
    pub fn delete<T>(&mut self, key: Key<T>) {
        self.push(key.raw, Effect::Delete, Condition::Always);
    }

    /// Adds the entity with its list entry, and fails if its parent has been dropped.
    pub fn create<T: Entity>(&mut self, entity: &T) -> Result<()> {
        self.insert(entity)?;
        self.push(list_entry(entity), Effect::Put(Item::new()), Condition::Always);
        let Some(node) = entity.node() else { return Ok(()) };
        self.put(&Place { id: node.id, address: node.address.clone() })?;
        for shard in count_shards(node) {
            let empty = Item::from([(CHILDREN.into(), number(0))]);
            self.push(shard, Effect::Put(empty), Condition::Always);
        }
        if node.address.kind != Kind::Catalog {
            self.add_child(node.parent, node.id);
        }
        Ok(())
    }

    /// Removes the entity with its list entry, and fails if it has gained a child.
    pub fn destroy<T: Entity>(&mut self, seen: &Stored<T>) {
        self.remove(seen);
        self.push(list_entry(&seen.value), Effect::Delete, Condition::Always);
        let Some(node) = seen.node() else { return };
        self.delete(Key::place(node.id));
        for shard in count_shards(node) {
            self.push(shard, Effect::Delete, Condition::Equal(vec![(CHILDREN, number(0))]));
        }
        if node.address.kind != Kind::Catalog {
            self.remove_child(node.parent, node.id);
        }
    }

    /// Adds a native entity, in the place of the stub that has its node if there is one.
    pub fn create_over<T: Entity>(
        &mut self,
        stub: Option<&Stored<Stub>>,
        entity: &T,
    ) -> Result<()> {
        let Some(stub) = stub else { return self.create(entity) };
        self.push(entity.key().raw, Effect::Put(encode(entity)?), Condition::at(stub.revision));
        self.push(list_entry(&stub.value), Effect::Delete, Condition::Always);
        self.push(list_entry(entity), Effect::Put(Item::new()), Condition::Always);
        Ok(())
    }

    pub fn rename<T: Entity + AsRef<Node>>(&mut self, seen: &Stored<T>, renamed: &T) -> Result<()> {
        let (from, to) = (seen.value.as_ref(), renamed.as_ref());
        self.remove(seen);
        self.push(list_entry(&seen.value), Effect::Delete, Condition::Always);
        self.insert(renamed)?;
        self.push(list_entry(renamed), Effect::Put(Item::new()), Condition::Always);
        if from.parent != to.parent {
            self.remove_child(from.parent, from.id);
            self.add_child(to.parent, to.id);
        }
        self.put(&Place { id: to.id, address: to.address.clone() })
    }

    /// Keeps `parent` from being dropped, and fails if it has been.
    pub fn add_child(&mut self, parent: Id, child: Id) {
        self.push(RawKey::count_of_child(parent, child), Effect::Count(1), Condition::Present);
    }

    pub fn remove_child(&mut self, parent: Id, child: Id) {
        self.push(RawKey::count_of_child(parent, child), Effect::Count(-1), Condition::Present);
    }
}

pub(crate) fn list_entry(entity: &impl Entity) -> RawKey {
    let (listing, name) = entity.listed();
    RawKey::new(listing.partition(), name)
}

pub(crate) fn count_shards(node: &Node) -> impl Iterator<Item = RawKey> {
    let has_children = matches!(node.address.kind, Kind::Catalog | Kind::Namespace);
    (0..if has_children { COUNT_SHARDS } else { 0 }).map(|shard| RawKey::count(node.id, shard))
}
