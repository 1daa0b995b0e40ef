//! Sends writes to DynamoDB.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use serac_model::{Error, ErrorKind, Result};
use serde::de::IgnoredAny;
use serde_json::json;

use crate::dynamodb::Item;
use crate::failure::{Failure, Repeat, call, out_of_time, write_failed};
use crate::item::encode;
use crate::render::Write;
use crate::transaction::{Action, Condition, Effect};
use crate::{Record, Revision, Store, Stored, Transaction};

/// No write starts with less time than this left to see it through.
const WRITE_ALLOWANCE: Duration = Duration::from_secs(1);

impl Store {
    pub async fn write(&self, transaction: Transaction) -> Result<()> {
        let Transaction { id, rev, evidence, actions } = transaction;
        if actions.len() > Transaction::MAX_ACTIONS {
            return Err(Error::illegal(format!(
                "The request needs {} writes at once, and DynamoDB allows {}. Split it",
                actions.len(),
                Transaction::MAX_ACTIONS
            )));
        }
        if actions.iter().map(|action| &action.key).collect::<HashSet<_>>().len() < actions.len() {
            return Err(Error::illegal("The request changes one thing twice. Split it"));
        }
        if self.deadline.remaining() < WRITE_ALLOWANCE {
            return Err(ErrorKind::Unavailable.because(out_of_time()));
        }
        match self.send(actions, Revision { rev, stamp: id }).await {
            Ok(()) => Ok(()),
            Err(Failure::Unknown(cause)) => self.resolve_lost_reply(id, &evidence, &cause).await,
            Err(failure) => Err(failure.into_error()),
        }
    }

    /// Writes one item, if it is still as it was `seen`. After an error the write may yet
    /// arrive, so this is only for items where that does no harm.
    pub async fn save<T: Record>(&self, seen: Option<&Stored<T>>, value: T) -> Result<Stored<T>> {
        let rev = seen.map_or(1, |seen| seen.revision.rev + 1);
        let revision = Revision { rev, stamp: self.database.platform.new_id() };
        let (key, item) = (value.key().raw, encode(&value)?);
        let action = match seen {
            Some(seen) => {
                Action { key, effect: Effect::Set(item), condition: Condition::at(seen.revision) }
            }
            None => Action { key, effect: Effect::Put(item), condition: Condition::Absent },
        };
        match self.send(vec![action], revision).await {
            Ok(()) => Ok(Stored { value, revision }),
            Err(Failure::Unknown(cause)) => {
                let current = self.get(&value.key()).await?;
                let ours = current.filter(|current| current.revision == revision);
                ours.ok_or_else(|| write_failed(&cause))
            }
            Err(failure) => Err(failure.into_error()),
        }
    }

    /// Writes one item whatever is there, for an item that is the same whoever writes it.
    pub async fn put<T: Record>(&self, value: &T) -> Result<()> {
        let revision = Revision { rev: 1, stamp: self.database.platform.new_id() };
        let effect = Effect::Put(encode(value)?);
        let put = Action { key: value.key().raw, effect, condition: Condition::Always };
        self.send(vec![put], revision).await.map_err(Failure::into_error)
    }

    /// Deletes one item, if it is still as it was `seen`. As for [`Self::save`], an error
    /// does not prove that it will stay.
    pub async fn discard<T: Record>(&self, seen: &Stored<T>) -> Result<()> {
        let condition = Condition::at(seen.revision);
        let action = Action { key: seen.key().raw, effect: Effect::Delete, condition };
        self.send(vec![action], seen.revision).await.map_err(|failure| match failure {
            Failure::Unknown(cause) => write_failed(&cause),
            failure => failure.into_error(),
        })
    }

    pub(crate) async fn put_if_absent(&self, item: Item) -> Result<(), Failure> {
        let db = &self.database;
        let condition = "attribute_not_exists(pk)";
        let put = json!({ "TableName": db.table, "Item": item, "ConditionExpression": condition });
        let attempt = || async {
            db.client.call::<IgnoredAny>("PutItem", &put).await.map(drop).map_err(Failure::of)
        };
        call(&db.platform, self.deadline, Repeat::Always, attempt).await
    }

    pub(crate) async fn send(
        &self,
        actions: Vec<Action>,
        revision: Revision,
    ) -> Result<(), Failure> {
        if actions.iter().any(|action| action.key.is_shared()) {
            return Box::pin(self.send_minding_copies(actions, revision)).await;
        }
        self.send_as_is(actions, revision).await
    }

    /// Only for `copies/`: it would change an item and leave its copies.
    pub(crate) async fn send_as_is(
        &self,
        actions: Vec<Action>,
        revision: Revision,
    ) -> Result<(), Failure> {
        let (writes, platform) = (self.render_all(actions, revision), &self.database.platform);
        call(platform, self.deadline, Repeat::OnlyIfUnsent, || self.send_once(&writes)).await
    }

    /// A lone write goes as a plain call, which costs half as much and is quicker.
    pub(crate) async fn send_once(&self, writes: &[Write]) -> Result<(), Failure> {
        let db = &self.database;
        let sent = if let [write] = writes
            && let Some(operation) = write.operation()
        {
            db.client.call::<IgnoredAny>(operation, write).await
        } else {
            let items: Vec<_> = writes.iter().map(|it| BTreeMap::from([(it.kind(), it)])).collect();
            let input =
                json!({ "ClientRequestToken": db.platform.new_id(), "TransactItems": items });
            db.client.call("TransactWriteItems", &input).await
        };
        sent.map(drop).map_err(Failure::of)
    }
}
