//! Reads the records of the table's DynamoDB stream.

use serac_model::{Change, Error, ErrorKind, Id, RealmId, Result, Table};
use serde::Deserialize;
use serde_json::Value;

use crate::dynamodb::{AttributeValue, Item};
use crate::failure::Failure;
use crate::item::{EXPIRES, decode, encode, expiry, fields, json};
use crate::key::{PARTITION, RawKey};
use crate::transaction::{Action, Condition, Effect};
use crate::{JournalEntry, Record, Revision, Store};

/// Marks a history item that the worker wrote, so that it ignores its own writes in the stream.
pub(crate) const DERIVED: &str = "derived";

/// A write that belongs in history.
pub struct StreamEvent {
    pub realm: RealmId,
    pub revision: Revision,
    pub what: EventKind,
}

pub enum EventKind {
    /// Any write but a commit. It wrote its own history item.
    Change(Box<Change>),
    /// The table as a commit left it.
    Commit(Box<Table>),
}

impl StreamEvent {
    /// `record` is as DynamoDB Streams and Lambda give it. Most records are of no interest.
    pub fn read(record: &Value) -> Result<Option<Self>> {
        let Some(image) = record.pointer("/dynamodb/NewImage").filter(|it| it.is_object()) else {
            return Ok(None);
        };
        let unreadable = |cause| Error::internal(format!("The record holds no item: {cause}"));
        let item = json(Item::deserialize(image).map_err(unreadable)?);
        let event = record.get("eventName").and_then(Value::as_str);
        let has = |name: &str| item.get(name).is_some();
        // A commit is the only write that has the same id as the pointer that it leaves.
        let is_commit = has("metadata_location") && item.get("commit") == item.get("stamp");
        let (what, revision) = if event == Some("INSERT") && has("action") && !has(DERIVED) {
            let change = decode::<Change>(&item)?;
            (EventKind::Change(Box::new(change.value)), change.revision)
        } else if event == Some("MODIFY") && is_commit {
            let table = decode::<Table>(&item)?;
            (EventKind::Commit(Box::new(table.value)), table.revision)
        } else {
            return Ok(None);
        };
        let realm =
            Self::realm_of(record).ok_or_else(|| Error::internal("The record has no realm"))?;
        Ok(Some(Self { realm, revision, what }))
    }

    pub fn realm_of(record: &Value) -> Option<RealmId> {
        let partition = record.pointer("/dynamodb/NewImage")?.get(PARTITION)?.get("S")?.as_str()?;
        partition.split_once('#')?.0.parse().ok().map(RealmId)
    }

    /// `record` without the parts that can be large, and that [`Self::read`] has no use for.
    pub fn trim_record(record: &Value) -> Value {
        let mut image = record.pointer("/dynamodb/NewImage").cloned().unwrap_or_default();
        if let Some(grants) = image.get_mut("grants") {
            *grants = serde_json::json!({ "M": {} });
        }
        serde_json::json!({ "eventName": record.get("eventName"), "dynamodb": { "NewImage": image } })
    }

    /// The id of the write. A transaction over several tables has one for all.
    pub fn write(&self) -> Id {
        self.revision.stamp
    }
}

impl Store {
    /// Writes a commit's history item, which the commit leaves to the worker to stay one write. A
    /// second delivery changes nothing, since it may know less than the first.
    pub async fn record_commit(
        &self,
        revision: Revision,
        change: &Change,
        is_write: bool,
    ) -> Result<()> {
        let mut key = RawKey::change(change.entity, revision.rev, revision.stamp);
        if is_write {
            key.partition = RawKey::writes(&key.partition);
        }
        unless_present(self.put_change(key, revision, change, Condition::Absent).await)
    }

    /// Replaces the history item that a request wrote, to add what its metadata file changed.
    pub async fn complete_change(&self, revision: Revision, change: &Change) -> Result<()> {
        let key = RawKey::change(change.entity, revision.rev, revision.stamp);
        self.put_change(key, revision, change, Condition::Always).await
    }

    /// As for a commit, a second delivery changes nothing.
    pub async fn record_in_journal(&self, entry: JournalEntry) -> Result<()> {
        let (key, effect) = (entry.key().raw, Effect::Put(encode(&entry)?));
        let revision = Revision { rev: 1, stamp: self.database.platform.new_id() };
        let put = Action { key, effect, condition: Condition::Absent };
        unless_present(self.send(vec![put], revision).await.map_err(Failure::into_error))
    }

    async fn put_change(
        &self,
        key: RawKey,
        revision: Revision,
        change: &Change,
        condition: Condition,
    ) -> Result<()> {
        let mut item = fields(change)?;
        item.insert(EXPIRES.into(), expiry(Some(change.until)));
        item.insert(DERIVED.into(), AttributeValue::Bool(true));
        let put = Action { key, effect: Effect::Put(item), condition };
        self.send(vec![put], revision).await.map_err(Failure::into_error)
    }
}

fn unless_present(written: Result<()>) -> Result<()> {
    written.or_else(|error| if error.kind == ErrorKind::Contended { Ok(()) } else { Err(error) })
}
