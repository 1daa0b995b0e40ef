//! What became of a write whose reply was lost.
//!
//! Reading alone cannot say "it did not land", because the write may still be on its way.
//! So we race it with a fence: a write that it and only it conflicts with. If the fence wins,
//! the write never happened and never can. If the fence loses, what beat it is there to read.

use std::time::Duration;

use aws_sdk_dynamodb::types::AttributeValue;
use serac_model::{ErrorKind, Id, Node, Pointer, Result, Table};
use serac_platform::Backoff;

use crate::failure::write_failed;
use crate::item::{EXPIRES, expiry, fields};
use crate::key::Slot;
use crate::transaction::{Action, Condition, Effect, Witness};
use crate::{Key, Keys, Record, Revision, Store};

/// Marks a change item that stands in for a write that never happened.
pub(crate) const VOID: &str = "void";
const KEEP_VOID: Duration = Duration::from_secs(24 * 3600);
const WAITS: u32 = 12;

enum Fate {
    Landed,
    Never,
    /// Worth another look.
    Open,
    /// Too much has happened since to tell.
    Buried,
}

impl Store {
    pub(crate) async fn settle(&self, write: Id, witness: &Witness, cause: &str) -> Result<()> {
        let mut backoff = Backoff::new(&self.database.platform, self.deadline).at_most(WAITS);
        loop {
            let fate = match witness {
                Witness::Receipt(slot) => self.fence_receipt(slot).await,
                Witness::Pointer(before) => self.fence_pointer(write, before).await,
            };
            match fate {
                Ok(Fate::Landed) => return Ok(()),
                Ok(Fate::Never) => return Err(write_failed(cause)),
                Ok(Fate::Open) | Err(_) if backoff.wait().await => {}
                Ok(Fate::Open | Fate::Buried) | Err(_) => {
                    return Err(ErrorKind::OutcomeUnknown
                        .because(format!("The write may or may not have been applied: {cause}")));
                }
            }
        }
    }

    async fn fence_receipt(&self, slot: &Slot) -> Result<Fate> {
        let mut void = slot.attributes(self.realm);
        void.insert(VOID.into(), AttributeValue::Bool(true));
        void.insert(EXPIRES.into(), expiry(Some(self.database.platform.now() + KEEP_VOID)));
        if self.put_if_absent(void).await.is_ok() {
            return Ok(Fate::Never);
        }
        Ok(match self.get_raw(slot).await? {
            Some(item) if item.get(VOID).is_some() => Fate::Never,
            Some(_) => Fate::Landed,
            None => Fate::Open,
        })
    }

    async fn fence_pointer(&self, write: Id, before: &Table) -> Result<Fate> {
        let Some((now, dropped)) = self.pointer_by_id(before.node.id).await? else {
            return Ok(Fate::Open);
        };
        if now.counter != before.pointer.counter {
            return Ok(match now.write_after(before.pointer.counter) {
                Some(next) if next == write => Fate::Landed,
                Some(_) => Fate::Never,
                None => Fate::Buried,
            });
        }
        if dropped {
            return Ok(Fate::Never);
        }
        let stamp = self.database.platform.new_id();
        // With no checksum, it leaves alone one that has been recorded since `before` was read.
        let effect =
            Effect::Set(fields(&Pointer { sha256: None, ..before.pointer.advanced(stamp) })?);
        let fence =
            Action { slot: before.key().slot, effect, condition: Condition::pointing_as(before) };
        let fenced = self.send(vec![fence], Revision { rev: 0, stamp }).await;
        Ok(if fenced.is_ok() { Fate::Never } else { Fate::Open })
    }

    /// Follows a table through renames, and says whether it has been dropped.
    async fn pointer_by_id(&self, id: Id) -> Result<Option<(Pointer, bool)>> {
        let (place, dropped) = (Key::place(id), Key::dropped(id));
        let batch = self.read(Keys([place.slot.clone(), dropped.slot.clone()].into())).await?;
        if let Some(dropped) = batch.get(&dropped)? {
            return Ok(Some((dropped.value.table.pointer, true)));
        }
        let Some(place) = batch.get(&place)? else { return Ok(None) };
        let key = Key::<Table>::at(&place.address);
        let batch = self.read(Keys([key.slot.clone()].into())).await?;
        if batch.get(&Key::<Node>::at(&place.address))?.is_none_or(|node| node.id != id) {
            return Ok(None);
        }
        Ok(batch.get(&key)?.map(|table| (table.value.pointer, false)))
    }
}
