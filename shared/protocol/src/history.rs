//! Who changed what, and when.

use serac_model::{Change, Id, Location, Millis, ObjectName};
use serde::{Deserialize, Serialize};

/// A change as the API and the events show it.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct ChangeRecord {
    pub principal: String,
    pub action: String,
    pub timestamp_ms: Millis,
    pub entity_id: Id,
    pub detail: String,
    pub catalog: Option<String>,
    #[serde(flatten)]
    pub name: Option<ObjectName>,
    pub metadata_location: Option<Location>,
    pub snapshot_id: Option<i64>,
    pub operation: Option<String>,
}

/// One page of history, newest first.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Changes<T = ChangeRecord> {
    pub changes: Vec<T>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_page_token: Option<String>,
}

impl From<Change> for ChangeRecord {
    fn from(change: Change) -> Self {
        let Change { entity, principal, action, at, detail, catalog, table, .. } = change;
        let added = table.as_ref().and_then(|table| table.added.clone());
        Self {
            timestamp_ms: at,
            entity_id: entity,
            name: table.as_ref().map(|table| table.address.object_name()),
            metadata_location: table.map(|table| table.metadata_location),
            snapshot_id: added.as_ref().map(|added| added.snapshot),
            operation: added.and_then(|added| added.operation),
            principal,
            action,
            detail,
            catalog,
        }
    }
}
