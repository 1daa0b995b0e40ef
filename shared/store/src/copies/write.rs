//! Makes an item's copies, and deletes them with any write to it.

use std::time::Duration;

use serac_model::{Id, Result};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{CONTENT, COPIES};
use crate::dynamodb::{AttributeValue, Item};
use crate::failure::Failure;
use crate::item::{EXPIRES, STAMP, decode, expiry, fields, item_bytes, text};
use crate::key::RawKey;
use crate::mark::mark;
use crate::transaction::{Action, Condition, Effect};
use crate::{Revision, Store, Transaction};

/// The copies of two items then fit in the 4 MB of one transaction.
const MOST_BYTES: usize = 100_000;
const COPYING_TIME: Duration = Duration::from_secs(1);
/// It bounds the harm of a change to the table that Serac did not make, such as a restore.
const COPY_LIFE: Duration = Duration::from_secs(10 * 60);
/// Between the ends of two copies, so that their readers do not all return to the original at once.
const STAGGER: Duration = Duration::from_secs(20);
/// It must outlast the copies on every clock.
const PLACEHOLDER_LIFE: Duration = Duration::from_secs(24 * 3600);

impl Store {
    /// Tries once. `item` is the original as it was read. Whenever the transaction arrives, it lands
    /// only if that is still so, and therefore nobody needs to know its outcome.
    pub(super) async fn make_copies(self, key: RawKey, item: Option<Value>) {
        let db = &self.database;
        let attempt = async {
            let actions = self.copying(&key, item.as_ref()).ok().flatten()?;
            let revision = Revision { rev: 1, stamp: db.platform.new_id() };
            self.send_once(&self.render_all(actions, revision)).await.ok()
        };
        if self.deadline.spare(COPYING_TIME).limit(attempt).await.flatten().is_none() {
            db.hot_keys.note_copying_failed(self.realm, &key, db.platform.now());
        }
    }

    /// `None` if the item is too large.
    fn copying(&self, key: &RawKey, item: Option<&Value>) -> Result<Option<Vec<Action>>> {
        let (stamp, now) = (stamp_of(item)?, self.database.platform.now());
        let content = item.map(fields).transpose()?;
        if content.as_ref().is_some_and(|it| item_bytes(it) > MOST_BYTES) {
            return Ok(None);
        }
        let content = content.map_or(AttributeValue::Null(true), AttributeValue::M);
        let mut marking = Item::from([(STAMP.into(), text(mark(stamp)))]);
        if stamp.is_none() {
            marking.insert(EXPIRES.into(), expiry(Some(now + PLACEHOLDER_LIFE)));
        }
        let (effect, condition) = (Effect::Mark(marking), as_read(stamp));
        let mut actions = vec![Action { key: key.clone(), effect, condition }];
        for number in 0..COPIES {
            let end = expiry(Some(now + COPY_LIFE + STAGGER * u32::from(number)));
            let copy = Item::from([(CONTENT.into(), content.clone()), (EXPIRES.into(), end)]);
            let (effect, condition) = (Effect::Put(copy), Condition::Always);
            actions.push(Action { key: key.copy(number), effect, condition });
        }
        Ok(Some(actions))
    }

    /// Deletes an item's copies and its mark, and changes nothing else.
    pub(crate) async fn remove_copies(&self, key: &RawKey) -> Result<()> {
        let item = self.get_raw(key).await?;
        let stamp = stamp_of(item.as_ref())?;
        let effect = match stamp {
            Some(stamp) => Effect::Mark(Item::from([(STAMP.into(), text(stamp))])),
            None => Effect::Delete,
        };
        let mut actions = vec![Action { key: key.clone(), effect, condition: as_read(stamp) }];
        actions.extend(deletes_of_copies(key));
        let revision = Revision { rev: 1, stamp: self.database.platform.new_id() };
        self.send_as_is(actions, revision).await.map_err(Failure::into_error)
    }

    /// Sends `actions` as if no item had copies. If DynamoDB shows one that has, nothing was
    /// written, and they go again with the deletes. That lands whether or not the mark is still
    /// there, so no reader can starve it by making copies.
    pub(crate) async fn send_minding_copies(
        &self,
        actions: Vec<Action>,
        revision: Revision,
    ) -> Result<(), Failure> {
        match self.send_as_is(guarded(&actions, unless_copied), revision).await {
            Err(Failure::Copied) => {}
            sent => return sent,
        }
        let changed: Vec<RawKey> =
            actions.iter().filter(|it| it.changes_shared_item()).map(|it| it.key.clone()).collect();
        let mut again = guarded(&actions, copied_or_not);
        for key in &changed {
            again.extend(deletes_of_copies(key));
        }
        if again.len() > Transaction::MAX_ACTIONS {
            for key in &changed {
                self.remove_copies(key).await.map_err(Failure::Rejected)?;
            }
            again = guarded(&actions, unless_copied);
        }
        self.send_as_is(again, revision).await.map_err(|failure| match failure {
            Failure::Copied => Failure::Conflict,
            failure => failure,
        })
    }
}

impl Action {
    pub(crate) fn changes_shared_item(&self) -> bool {
        self.key.is_shared() && !matches!(self.effect, Effect::Check)
    }
}

fn stamp_of(item: Option<&Value>) -> Result<Option<Id>> {
    Ok(item.map(decode::<IgnoredAny>).transpose()?.map(|it| it.revision.stamp))
}

fn deletes_of_copies(key: &RawKey) -> Vec<Action> {
    let delete = |key| Action { key, effect: Effect::Delete, condition: Condition::Always };
    (0..COPIES).map(|number| delete(key.copy(number))).collect()
}

/// `actions`, with `guard` applied to the condition of each change to a shared item.
fn guarded(actions: &[Action], guard: fn(Condition) -> Condition) -> Vec<Action> {
    let adapt = |action: Action| match (action.key.is_shared(), action.changes_shared_item()) {
        (_, true) => Action { condition: guard(action.condition), ..action },
        // A check leaves the copies right.
        (true, false) => Action { condition: copied_or_not(action.condition), ..action },
        (false, false) => action,
    };
    actions.iter().cloned().map(adapt).collect()
}

fn as_read(stamp: Option<Id>) -> Condition {
    copied_or_not(stamp.map_or(Condition::Absent, Condition::At))
}

fn copied_or_not(condition: Condition) -> Condition {
    let stamp = match condition {
        Condition::Absent => None,
        Condition::At(stamp) => Some(stamp),
        other => return other,
    };
    Condition::AnyOf(vec![condition, Condition::Equal(vec![(STAMP, text(mark(stamp)))])])
}

fn unless_copied(condition: Condition) -> Condition {
    match condition {
        // A mark makes these false.
        Condition::Absent | Condition::At(_) => condition,
        other => Condition::Unmarked(Box::new(other)),
    }
}
