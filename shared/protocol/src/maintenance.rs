//! Turning maintenance on, and seeing what it does.

use serac_model::{Id, Location, MaintenanceRun, MaintenanceStep, Millis, ObjectName, TableSize};
use serde::{Deserialize, Serialize};

/// Turns maintenance on. A value that is left out stays as it was, or as it is further up.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
pub struct EnableMaintenance {
    pub keep_days: Option<f64>,
    pub keep_snapshots: Option<u32>,
    /// Says that no other catalog uses the files of the tables that are here now.
    pub only_catalog: bool,
}

/// Whether maintenance is on, and how many snapshots it keeps.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct MaintenanceSettings {
    pub enabled: bool,
    pub keep_days: f64,
    pub keep_snapshots: u32,
    /// How long a file stays after it has become unreachable, and so how long an undo works.
    pub undo_window_seconds: u64,
}

/// One table's health. Where maintenance is off, `due` is what turning it on would do.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct TableHealth {
    pub id: Id,
    #[serde(flatten)]
    pub name: ObjectName,
    /// With the table's own properties and its policies applied.
    #[serde(flatten)]
    pub settings: MaintenanceSettings,
    #[serde(flatten)]
    pub size: TableSize,
    /// The table has at least this many data files under three quarters of the target size.
    pub small_files: Option<u64>,
    /// An estimate of what cleanup will delete, without manifests and orphans.
    pub reclaimable_bytes: u64,
    pub undoable_snapshots: u64,
    /// When the first of those can no longer be counted on.
    pub undoable_until_ms: Option<Millis>,
    pub expiry_paused: bool,
    pub due: Vec<MaintenanceWork>,
    pub stuck: Vec<MaintenanceWork>,
    /// Why the table's metadata could not be read. The figures are then absent.
    pub error: Option<String>,
    pub last_run: Option<MaintenanceRun>,
    /// The recent runs that changed something, newest first.
    pub runs: Vec<MaintenanceRun>,
}

/// A step, with why it is due or why it is stuck.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MaintenanceWork {
    pub step: MaintenanceStep,
    pub reason: String,
}

/// One page of the tables in a catalog or namespace, and in all the namespaces below it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct HealthPage {
    pub tables: Vec<TableHealth>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_page_token: Option<String>,
}

/// How far the run that a user asked for has come.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct RunStatus {
    /// Every run that was asked for has ended.
    pub finished: bool,
    /// What is being done now. Absent while the run waits for its turn.
    pub step: Option<MaintenanceStep>,
    /// The run that is under way, or else the last one.
    pub run: Option<MaintenanceRun>,
    /// The steps that failed when they were last tried.
    pub failures: Vec<MaintenanceWork>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
pub struct UndoMaintenance {
    /// Undoes only the expiries from this time on.
    pub since_ms: Option<Millis>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct MaintenanceUndone {
    pub restored_snapshots: u64,
    /// Those that could not come back, because something else has deleted their files.
    pub lost_snapshots: u64,
    pub metadata_location: Location,
}
