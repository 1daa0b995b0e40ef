//! Adds a checksum to a pointer that was written without one.

use serac_model::{Checksum, Result, Table};

use crate::failure::Failure;
use crate::item::fields;
use crate::transaction::{Action, Condition, Effect};
use crate::{Record, Revision, Store, Stored};

const ATTRIBUTE: &str = "sha256";

impl Store {
    /// Does so only if the item is as it was `seen`, so the first to read the file decides.
    /// It leaves the counter alone, and so fails no commit that is under way.
    pub async fn record_checksum(&self, seen: &Stored<Table>, checksum: &Checksum) -> Result<()> {
        let mut attributes = fields(&seen.pointer.clone().with_checksum(checksum))?;
        attributes.retain(|name, _| name == ATTRIBUTE);
        let condition = Condition::at(seen.revision);
        let action = Action { slot: seen.key().slot, effect: Effect::Set(attributes), condition };
        let revision = Revision { rev: 0, stamp: self.database.platform.new_id() };
        self.send(vec![action], revision).await.map_err(Failure::into_error)
    }
}
