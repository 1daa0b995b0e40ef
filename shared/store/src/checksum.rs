//! Adds a checksum, and the hash of the table's key, to a pointer that was written without them.

use serac_model::{Checksum, Result, Table};

use crate::failure::Failure;
use crate::item::fields;
use crate::transaction::{Action, Condition, Effect};
use crate::{Record, Revision, Store, Stored};

const ATTRIBUTES: [&str; 2] = ["sha256", "encryption_key"];

impl Store {
    /// Does so only if the item is as it was `seen`, so the first to read the file decides.
    /// It leaves the counter alone, and so fails no commit that is under way.
    pub async fn record_checksum(
        &self,
        seen: &Stored<Table>,
        checksum: &Checksum,
        key_hash: Option<String>,
    ) -> Result<()> {
        let mut pointer = seen.pointer.clone().with_checksum(checksum);
        pointer.encryption_key = pointer.encryption_key.or(key_hash);
        let mut attributes = fields(&pointer)?;
        attributes.retain(|name, _| ATTRIBUTES.contains(&name.as_str()));
        let condition = Condition::at(seen.revision);
        let action = Action { slot: seen.key().slot, effect: Effect::Set(attributes), condition };
        let revision = Revision { rev: 0, stamp: self.database.platform.new_id() };
        self.send(vec![action], revision).await.map_err(Failure::into_error)
    }
}
