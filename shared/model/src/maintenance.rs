//! What is stored about the maintenance that Serac runs itself.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Checksum, Id, Location, Millis};

/// Turns maintenance on or off for a table, or for the tables in a catalog or namespace. The
/// switch that is nearest to a table decides.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct MaintenanceSwitch {
    pub on: bool,
    pub since: Millis,
    pub keep_ms: i64,
    pub keep_snapshots: u32,
    /// When an administrator said that no other catalog uses the files of the tables that were here.
    pub only_catalog: Option<Millis>,
}

/// One kind of work. A run does them in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MaintenanceStep {
    DataCompaction,
    ManifestCompaction,
    SnapshotExpiry,
    /// Deletes the files of expired snapshots, and old metadata files.
    FileCleanup,
    /// The part of a cleanup that deletes files which no metadata ever named.
    OrphanRemoval,
}

/// One table's maintenance: what has been done, what is under way, and what can be undone.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TableMaintenance {
    pub table: Id,
    /// No other run may work on the table while this lasts.
    pub lease: Option<MaintenanceLease>,
    /// When the table's queued run is due.
    pub next_run: Option<Millis>,
    /// How many runs users have asked for, and how many of those requests a run has answered.
    pub requests: u64,
    pub answered: u64,
    pub running: Option<RunProgress>,
    /// Newest first.
    pub runs: Vec<MaintenanceRun>,
    pub looked: BTreeMap<MaintenanceStep, LastLook>,
    /// Why each step failed when it was last tried.
    pub failures: BTreeMap<MaintenanceStep, String>,
    /// When an engine was last asked to rewrite what Serac cannot.
    pub engine_asked: Option<Millis>,
    /// Set by an undo, so that the snapshots do not expire again at once.
    pub expiry_paused: Option<Millis>,
    /// The number of the last [`Expiry`]. The first has 1.
    pub expiries: u64,
    /// The expiries up to this one cannot be undone, because the deletion of their files has begun.
    pub deleted_through: u64,
    /// A batch of deletes may be on its way until then.
    pub deleting_until: Option<Millis>,
    pub undone: BTreeSet<u64>,
    /// Those that no cleanup has finished with, oldest first.
    pub checkpoints: Vec<Checkpoint>,
    /// When the last checkpoint was taken, and the id of the commit that it saw.
    pub checkpointed: Option<(Millis, Id)>,
    /// How often an undo or an overwrite has removed the checkpoints.
    pub restarts: u64,
    /// How many batches of deletes have begun. While it stays the same, no file goes.
    #[serde(default)]
    pub batches: u64,
    /// The number of the last request that asked for an erasure.
    #[serde(default)]
    pub erase_request: u64,
    /// When a recovery found later metadata files that nothing proves to have been committed.
    #[serde(default)]
    pub unproven: Option<Millis>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct MaintenanceLease {
    pub holder: Id,
    pub until: Millis,
}

/// The state of a table when a step last ended.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct LastLook {
    pub at: Millis,
    /// The pointer's commit counter.
    pub counter: u64,
    pub snapshot: Option<i64>,
}

/// A run that has not ended. It may take several invocations.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunProgress {
    pub run: MaintenanceRun,
    pub step: MaintenanceStep,
    /// [`TableMaintenance::requests`] when it began.
    pub answers: u64,
    #[serde(default)]
    pub erases: bool,
    /// How often the function has died in this step.
    pub cut_off: u32,
    /// Present from just before the first file is deleted.
    pub cleanup: Option<CleanupProgress>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CleanupProgress {
    /// The time of the checkpoint that is being cleaned up to.
    pub cutoff: Millis,
    /// An expired manifest that is partly done, and how many of its entries are.
    pub manifest: Option<(String, usize)>,
    /// The folders that have been listed to their end.
    pub folders_done: Vec<Location>,
    /// The folder that is being listed, and the store's token for its next page.
    pub page: Option<(Location, String)>,
    /// For an erasure: the index of a folder, and the key in it from which to go on with old versions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub erased_to: Option<(usize, String)>,
}

/// What one run did. The API shows it as it is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct MaintenanceRun {
    pub started_at_ms: Millis,
    pub finished_at_ms: Option<Millis>,
    /// A user asked for it.
    pub requested: bool,
    pub before: TableSize,
    pub after: TableSize,
    #[serde(flatten)]
    pub done: WorkDone,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct WorkDone {
    /// The data files and delete files that compaction replaced, and those that it wrote.
    pub files_compacted: u64,
    pub files_written: u64,
    pub manifests_compacted: u64,
    pub snapshots_expired: u64,
    pub files_deleted: u64,
    pub bytes_deleted: u64,
}

/// A table's size by its current metadata. A figure is absent if the table's writers left it out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct TableSize {
    pub snapshots: Option<u64>,
    pub data_files: Option<u64>,
    pub delete_files: Option<u64>,
    /// Of the current snapshot's data files and delete files.
    pub data_bytes: Option<u64>,
    /// Of the current metadata file.
    pub metadata_bytes: Option<u64>,
}

/// A table's metadata at one moment. Once the undrop window has passed, a file that neither this
/// nor anything later reaches has been unreachable for the whole window.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub at: Millis,
    #[serde(deserialize_with = "Location::deserialize_metadata_file")]
    pub file: Location,
    pub checksum: Checksum,
    /// How many expiries came before it.
    pub expiries: u64,
}

/// One commit that expired snapshots. It is kept until their files have been deleted.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Expiry {
    pub table: Id,
    pub number: u64,
    pub at: Millis,
    /// Holds the snapshots, in the table's metadata folder.
    pub file: Location,
    pub checksum: Checksum,
    pub snapshots: u64,
    /// An estimate of the data that only those snapshots reach.
    pub bytes: u64,
}

impl TableMaintenance {
    pub fn new(table: Id) -> Self {
        Self {
            table,
            lease: None,
            next_run: None,
            requests: 0,
            answered: 0,
            running: None,
            runs: Vec::new(),
            looked: BTreeMap::new(),
            failures: BTreeMap::new(),
            engine_asked: None,
            expiry_paused: None,
            expiries: 0,
            deleted_through: 0,
            deleting_until: None,
            undone: BTreeSet::new(),
            checkpoints: Vec::new(),
            checkpointed: None,
            restarts: 0,
            batches: 0,
            erase_request: 0,
            unproven: None,
        }
    }

    /// Whether the run that is under way is an erasure.
    pub fn is_erasing(&self) -> bool {
        self.running.as_ref().is_some_and(|run| run.erases)
    }

    pub fn can_undo(&self, expiry: &Expiry) -> bool {
        expiry.number > self.deleted_through && !self.undone.contains(&expiry.number)
    }

    /// For a change that makes files reachable again. No earlier checkpoint then shows since when a
    /// file has been unreachable.
    pub fn restart_window(&mut self) {
        self.checkpoints.clear();
        self.checkpointed = None;
        self.restarts += 1;
    }
}

impl fmt::Display for MaintenanceStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::DataCompaction => "data compaction",
            Self::ManifestCompaction => "manifest compaction",
            Self::SnapshotExpiry => "snapshot expiry",
            Self::FileCleanup => "file cleanup",
            Self::OrphanRemoval => "orphan removal",
        })
    }
}

impl fmt::Display for WorkDone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |number: u64, noun: &str| {
            format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
        };
        let parts = [
            (self.files_compacted, "compacted", "file", format!(" into {}", self.files_written)),
            (self.manifests_compacted, "compacted", "manifest", String::new()),
            (self.snapshots_expired, "expired", "snapshot", String::new()),
            (self.files_deleted, "deleted", "file", format!(" of {} bytes", self.bytes_deleted)),
        ];
        let parts = parts.iter().filter(|(number, ..)| *number > 0);
        let parts: Vec<_> = parts
            .map(|(n, verb, noun, rest)| format!("{verb} {}{rest}", count(*n, noun)))
            .collect();
        f.write_str(&if parts.is_empty() { "changed nothing".into() } else { parts.join(", ") })
    }
}
