//! Who changed what, and when.

use serac_model::{Change, ChangeKind, Difference, Id, Location, Millis, ObjectName, Result};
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
    /// Empty for an old record, in events, and for a caller who may not load the table.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<Difference>,
}

/// Which changes to list. Each part that is given narrows the list.
#[derive(Debug, Clone, Default)]
pub struct ChangeFilter {
    pub principal: Option<String>,
    pub since: Option<Millis>,
    pub until: Option<Millis>,
    /// A change must be of one of them.
    pub kinds: Vec<ChangeKind>,
    /// For a table or view: also list the grants on its namespaces and its catalog.
    pub inherited: bool,
}

/// One page of history, newest first.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Changes<T = ChangeRecord> {
    pub changes: Vec<T>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_page_token: Option<String>,
}

impl ChangeFilter {
    /// From what people type, in which a part that is empty is not given. `kinds` has commas between
    /// its names.
    pub fn parse([principal, since, until, kinds]: [&str; 4], now: Millis) -> Result<Self> {
        let time = |text: &str| (!text.trim().is_empty()).then(|| Millis::parse(text, now));
        let kinds = kinds.split(',').filter(|it| !it.trim().is_empty()).map(ChangeKind::parse);
        Ok(Self {
            principal: Some(principal.to_owned()).filter(|it| !it.is_empty()),
            since: time(since).transpose()?,
            until: time(until).transpose()?,
            kinds: kinds.collect::<Result<_>>()?,
            inherited: false,
        })
    }
}

impl From<Change> for ChangeRecord {
    fn from(change: Change) -> Self {
        let Change { entity, principal, action, at, detail, catalog, table, differences, .. } =
            change;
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
            differences,
        }
    }
}
