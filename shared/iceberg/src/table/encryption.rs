//! Iceberg requires a catalog to keep a table's master key for as long as the table lives.
//! Otherwise a writer could have the others write in plain text, or under a key of its own.

use super::{TableChange, TableMetadata, TableUpdate};
use crate::{ENCRYPTION_KEY_ID, Result, error::ensure};

impl TableChange {
    pub fn touches_encryption_key(&self) -> bool {
        self.encryption_keys_given().next().is_some()
    }

    /// Each value that this gives to the property, with `None` for a removal.
    fn encryption_keys_given(&self) -> impl Iterator<Item = Option<&String>> {
        self.updates.iter().filter_map(|update| match update {
            TableUpdate::SetProperties { updates } => updates.get(ENCRYPTION_KEY_ID).map(Some),
            TableUpdate::RemoveProperties { removals } => {
                removals.iter().any(|key| key == ENCRYPTION_KEY_ID).then_some(None)
            }
            _ => None,
        })
    }
}

impl TableMetadata {
    pub fn check_encryption_key_stays(&self, change: &TableChange) -> Result<()> {
        let Some(current) = self.properties.get(ENCRYPTION_KEY_ID) else { return Ok(()) };
        ensure!(
            change.encryption_keys_given().all(|given| given == Some(current)),
            "Cannot change or remove {ENCRYPTION_KEY_ID} of an encrypted table"
        );
        Ok(())
    }
}
