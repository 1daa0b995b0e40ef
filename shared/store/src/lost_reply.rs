//! Finds out whether a write was applied after its reply was lost.
//!
//! Reading alone cannot prove that it was not, because the write may still be on its way. So we
//! race it with a fence: a write that conflicts with it and with nothing else. If the fence wins,
//! the write never happened and never can. If the fence loses, we read what beat it.

use std::time::Duration;

use futures_util::future::try_join;
use serac_model::{Attempt, Error, ErrorKind, Id, Outcome, Pointer, Result};
use serac_platform::Backoff;

use crate::dynamodb::AttributeValue;
use crate::failure::write_failed;
use crate::item::{EXPIRES, STAMP, expiry, fields};
use crate::key::RawKey;
use crate::transaction::{Action, Condition, Effect, WriteEvidence};
use crate::{Record, Revision, Store, Transaction};

/// Marks a change item that stands in for a write that never happened.
pub(crate) const VOID: &str = "void";
const KEEP_VOID: Duration = Duration::from_secs(24 * 3600);
const WAITS: u32 = 12;
/// Two requests with one key would otherwise keep stopping each other's uploads.
const TIME_TO_LAND: Duration = Duration::from_secs(2);
/// Only grants and the like can come between a commit's read and its swap.
const RECORDS_SEARCHED: usize = 50;

enum WriteOutcome {
    Applied,
    NotApplied,
    /// Another attempt may decide it.
    Undecided,
    /// So many commits have followed that the table no longer remembers this one.
    Unknowable,
}

impl Transaction {
    /// What [`Store::settle`] needs to know, if this is a swap and nothing else.
    pub fn as_attempt(&self, if_landed: &Outcome) -> Option<Attempt> {
        let (WriteEvidence::Pointer(before), [_]) = (&self.evidence, &self.actions[..]) else {
            return None;
        };
        Some(Attempt {
            table: before.node.id,
            counter: before.pointer.counter,
            commit: self.id,
            revision: before.revision.rev,
            if_landed: if_landed.clone(),
        })
    }
}

impl Store {
    /// Whether another request's commit has landed. If it has not, it never will.
    pub async fn settle(&self, attempt: &Attempt) -> Result<bool> {
        let Attempt { table, counter, commit, .. } = *attempt;
        let patience = self.deadline.spare(TIME_TO_LAND);
        let mut backoff = Backoff::new(&self.database.platform, patience).at_most(WAITS);
        while self.can_land(attempt).await? && backoff.wait().await {}

        let mut backoff = Backoff::new(&self.database.platform, self.deadline).at_most(WAITS);
        loop {
            match self.fence_pointer(commit, table, counter).await? {
                WriteOutcome::Applied => return Ok(true),
                WriteOutcome::NotApplied => return Ok(false),
                _ if self.is_in_history(attempt).await? => return Ok(true),
                WriteOutcome::Undecided if backoff.wait().await => {}
                WriteOutcome::Undecided | WriteOutcome::Unknowable => {
                    return Err(in_doubt("its table no longer tells"));
                }
            }
        }
    }

    async fn can_land(&self, attempt: &Attempt) -> Result<bool> {
        let found = self.table_by_id(attempt.table).await?;
        Ok(found
            .is_some_and(|it| !it.is_dropped() && it.table().pointer.counter == attempt.counter))
    }

    /// The worker writes a commit's record, so a missing one proves nothing.
    async fn is_in_history(&self, attempt: &Attempt) -> Result<bool> {
        let (changes, after) = (RawKey::history(attempt.table), RawKey::revision(attempt.revision));
        let writes = RawKey::writes(&changes);
        let search = |partition| self.query(partition, None, Some(&after), Some(RECORDS_SEARCHED));
        let (changes, writes) = try_join(search(&changes), search(&writes)).await?;
        let commit = attempt.commit.to_string();
        Ok(changes.iter().chain(&writes).any(|record| record[STAMP] == commit))
    }

    pub(crate) async fn resolve_lost_reply(
        &self,
        write: Id,
        evidence: &WriteEvidence,
        cause: &str,
    ) -> Result<()> {
        let mut backoff = Backoff::new(&self.database.platform, self.deadline).at_most(WAITS);
        loop {
            let outcome = match evidence {
                WriteEvidence::ChangeItem(key) => self.fence_change_item(key).await,
                WriteEvidence::Pointer(before) => {
                    self.fence_pointer(write, before.node.id, before.pointer.counter).await
                }
            };
            match outcome {
                Ok(WriteOutcome::Applied) => return Ok(()),
                Ok(WriteOutcome::NotApplied) => return Err(write_failed(cause)),
                Ok(WriteOutcome::Undecided) | Err(_) if backoff.wait().await => {}
                Ok(WriteOutcome::Undecided | WriteOutcome::Unknowable) | Err(_) => {
                    return Err(in_doubt(cause));
                }
            }
        }
    }

    async fn fence_change_item(&self, key: &RawKey) -> Result<WriteOutcome> {
        let mut void = key.attributes(self.realm);
        void.insert(VOID.into(), AttributeValue::Bool(true));
        void.insert(EXPIRES.into(), expiry(Some(self.database.platform.now() + KEEP_VOID)));
        if self.put_if_absent(void).await.is_ok() {
            return Ok(WriteOutcome::NotApplied);
        }
        Ok(match self.get_raw(key).await? {
            Some(item) if item.get(VOID).is_some() => WriteOutcome::NotApplied,
            Some(_) => WriteOutcome::Applied,
            None => WriteOutcome::Undecided,
        })
    }

    /// Follows the table through renames and a drop.
    async fn fence_pointer(&self, write: Id, table: Id, counter: u64) -> Result<WriteOutcome> {
        let Some(found) = self.table_by_id(table).await? else {
            return Ok(WriteOutcome::Undecided);
        };
        let now = found.table();
        if now.pointer.counter != counter {
            return Ok(match now.pointer.write_after(counter) {
                Some(next) if next == write => WriteOutcome::Applied,
                Some(_) => WriteOutcome::NotApplied,
                None => WriteOutcome::Unknowable,
            });
        }
        if found.is_dropped() {
            return Ok(WriteOutcome::NotApplied);
        }
        let stamp = self.database.platform.new_id();
        // With no checksum, it leaves alone one that has been recorded since `now` was read.
        let effect = Effect::Set(fields(&Pointer { sha256: None, ..now.pointer.advanced(stamp) })?);
        let fence = Action { key: now.key().raw, effect, condition: Condition::pointing_as(now) };
        let fenced = self.send(vec![fence], Revision { rev: 0, stamp }).await;
        Ok(if fenced.is_ok() { WriteOutcome::NotApplied } else { WriteOutcome::Undecided })
    }
}

fn in_doubt(cause: &str) -> Error {
    ErrorKind::OutcomeUnknown
        .because(format!("The write may or may not have been applied: {cause}"))
}
