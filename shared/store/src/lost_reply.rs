//! Finds out whether a write was applied after its reply was lost.
//!
//! Reading alone cannot prove that it was not, because the write may still be on its way. So we
//! race it with a fence: a write that conflicts with it and with nothing else. If the fence wins,
//! the write never happened and never can. If the fence loses, we read what beat it.

use std::time::Duration;

use aws_sdk_dynamodb::types::AttributeValue;
use serac_model::{ErrorKind, Id, Pointer, Result, Table};
use serac_platform::Backoff;

use crate::failure::write_failed;
use crate::item::{EXPIRES, expiry, fields};
use crate::key::RawKey;
use crate::transaction::{Action, Condition, Effect, WriteEvidence};
use crate::{Record, Revision, Store, Whereabouts};

/// Marks a change item that stands in for a write that never happened.
pub(crate) const VOID: &str = "void";
const KEEP_VOID: Duration = Duration::from_secs(24 * 3600);
const WAITS: u32 = 12;

enum WriteOutcome {
    Applied,
    NotApplied,
    /// Another attempt may decide it.
    Undecided,
    /// So many commits have followed that the table no longer remembers this one.
    Unknowable,
}

impl Store {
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
                WriteEvidence::Pointer(before) => self.fence_pointer(write, before).await,
            };
            match outcome {
                Ok(WriteOutcome::Applied) => return Ok(()),
                Ok(WriteOutcome::NotApplied) => return Err(write_failed(cause)),
                Ok(WriteOutcome::Undecided) | Err(_) if backoff.wait().await => {}
                Ok(WriteOutcome::Undecided | WriteOutcome::Unknowable) | Err(_) => {
                    return Err(ErrorKind::OutcomeUnknown
                        .because(format!("The write may or may not have been applied: {cause}")));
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

    async fn fence_pointer(&self, write: Id, before: &Table) -> Result<WriteOutcome> {
        let Some((now, dropped)) = self.pointer_by_id(before.node.id).await? else {
            return Ok(WriteOutcome::Undecided);
        };
        if now.counter != before.pointer.counter {
            return Ok(match now.write_after(before.pointer.counter) {
                Some(next) if next == write => WriteOutcome::Applied,
                Some(_) => WriteOutcome::NotApplied,
                None => WriteOutcome::Unknowable,
            });
        }
        if dropped {
            return Ok(WriteOutcome::NotApplied);
        }
        let stamp = self.database.platform.new_id();
        // With no checksum, it leaves alone one that has been recorded since `before` was read.
        let effect =
            Effect::Set(fields(&Pointer { sha256: None, ..before.pointer.advanced(stamp) })?);
        let fence =
            Action { key: before.key().raw, effect, condition: Condition::pointing_as(before) };
        let fenced = self.send(vec![fence], Revision { rev: 0, stamp }).await;
        Ok(if fenced.is_ok() { WriteOutcome::NotApplied } else { WriteOutcome::Undecided })
    }

    /// Follows a table through renames, and says whether it has been dropped.
    async fn pointer_by_id(&self, id: Id) -> Result<Option<(Pointer, bool)>> {
        Ok(self.table_by_id(id).await?.map(|found| match found {
            Whereabouts::Live(table) => (table.value.pointer, false),
            Whereabouts::Dropped(dropped) => (dropped.value.table.pointer, true),
        }))
    }
}
