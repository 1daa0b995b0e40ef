//! Tables and views that were dropped and can still be restored.

use serac_model::{Id, Kind, Location, Millis, ObjectName, Privilege};
use serde::{Deserialize, Serialize};

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct DroppedObject {
    pub id: Id,
    pub kind: Kind,
    #[serde(flatten)]
    pub name: ObjectName,
    pub metadata_location: Location,
    pub dropped_by: String,
    pub dropped_at_ms: Millis,
    pub recoverable_until_ms: Millis,
    pub purge: PurgeState,
    pub purge_error: Option<String>,
    /// What the purge has found so far that it does not delete.
    pub purge_leaves: Option<String>,
    /// These two are absent if they are not known, or the caller could not load the table.
    pub rows: Option<u64>,
    pub bytes: Option<u64>,
    /// Why it cannot come back under its own name as things are.
    pub obstacle: Option<UndropObstacle>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum UndropObstacle {
    #[strum(to_string = "its name is taken, so give it another")]
    NameTaken,
    #[strum(to_string = "its namespace is gone, so create that again or choose another")]
    NamespaceGone,
}

/// Which dropped tables and views to list, and in which order.
#[derive(Debug, Clone, Default)]
pub struct DroppedFilter {
    /// A part of the name with its namespace, in any letter case.
    pub text: String,
    /// In place of the order of their names.
    pub newest_first: bool,
}

/// How far the deletion of a dropped table's files has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum PurgeState {
    /// Nobody has asked for a purge.
    None,
    Scheduled,
    Running,
    Stopped,
}

/// One page of a catalog's dropped tables and views.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct DroppedObjects {
    pub dropped: Vec<DroppedObject>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_page_token: Option<String>,
}

/// The body of an undrop. A misspelt field is refused, since it could restore the wrong table.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct UndropRequest {
    /// By default, the last one that was dropped under the name.
    pub id: Option<Id>,
    pub destination: Option<ObjectName>,
}

/// The table or view that an undrop brought back.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Restored {
    pub id: Id,
    #[serde(flatten)]
    pub name: ObjectName,
    pub metadata_location: Location,
    /// The deleted files that this request brought back from the bucket's old versions.
    #[serde(default)]
    pub restored_files: u64,
    /// Names a deleted file of the current snapshot that could not be restored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

/// Takes one privilege, or all, on a dropped table or view from a catalog role.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct RevokeDroppedRequest {
    pub catalog_role: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub privilege: Option<Privilege>,
}
