//! Planning a rollback, and carrying it out.

use serac_model::{
    Difference, Id, Kind, Millis, ObjectName, ReturningGrant, RollbackStage, StreamingWriter,
};
use serde::{Deserialize, Serialize};

/// Asks for a plan. It has `to` or `to-snapshot`.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
pub struct PlanRollback {
    /// The name of a namespace, table or view, level by level. Empty for the whole catalog.
    pub path: Vec<String>,
    /// Needed only if both a namespace and a table or view have the name.
    pub kind: Option<Kind>,
    /// RFC 3339, a date, or a span such as `2h ago`.
    pub to: Option<String>,
    pub to_snapshot: Option<i64>,
}

/// Says to go on although the plan has a warning.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
pub struct ApplyRollback {
    /// Leaves as they are the tables that cannot go back.
    pub skip_blocked: bool,
    /// Undoes the commits of streaming writers, which do not send those rows again.
    pub undo_streaming: bool,
}

/// A plan, and how far it has come.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct RollbackPlan {
    pub id: Id,
    pub kind: Kind,
    pub path: Vec<String>,
    /// The moment in RFC 3339, or `snapshot` and an id.
    pub to: String,
    pub to_ms: Option<Millis>,
    pub to_snapshot: Option<i64>,
    /// A later rollback to this moment undoes this one.
    pub planned_at_ms: Millis,
    pub stage: RollbackStage,
    /// While it is being planned, how many tables and views are still to be looked at.
    pub unexamined: usize,
    /// How many tables and views it changes, cannot take back, and takes from streaming writers.
    pub changing: usize,
    pub blocked: usize,
    pub streaming: usize,
    /// Each step is atomic.
    pub steps: u32,
    pub steps_done: u32,
    pub notes: Vec<String>,
    /// One page of them, by name, with those that need a decision first.
    pub entries: Vec<PlannedChange>,
    pub next_page_token: Option<String>,
}

/// What a rollback does to one table or view.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct PlannedChange {
    pub id: Id,
    pub kind: Kind,
    /// Its name now, or when it was dropped.
    #[serde(flatten)]
    pub name: ObjectName,
    /// Empty if it is blocked.
    pub actions: Vec<RollbackAction>,
    /// The name that it gets.
    pub destination: Option<ObjectName>,
    pub differences: Vec<Difference>,
    pub files_to_restore: u64,
    /// The snapshots that hold streaming writers' checkpoints cannot come back.
    pub loses_checkpoints: bool,
    pub streaming_writers: Vec<StreamingWriter>,
    /// Those that come back with it, if the caller may see them.
    pub grants: Option<Vec<ReturningGrant>>,
    /// Why it cannot go back.
    pub blocked: Option<String>,
    pub done: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RollbackAction {
    Undrop,
    Rename,
    /// It is newer than the moment, and another needs its name.
    MoveAside,
    /// It was dropped at the moment, and a rollback has brought it back since.
    Drop,
    /// It gets new metadata.
    Commit,
    /// It is newer than the moment.
    Leave,
}
