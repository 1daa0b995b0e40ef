//! A rollback's plan, which is stored so that several requests can make it and carry it out.

use serde::{Deserialize, Serialize};

use crate::{Address, Checksum, Difference, Error, Id, Location, Millis, Privilege, Table};

/// The head of a plan. Each table or view that it looks at has a [`RollbackEntry`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rollback {
    pub id: Id,
    /// Nobody else can see the plan or carry it out.
    pub planner: Id,
    pub scope: Address,
    pub target: RollbackTarget,
    pub made: Millis,
    /// When the plan is forgotten.
    pub until: Millis,
    pub stage: RollbackStage,
    /// What a reader should know that concerns no one entry.
    pub notes: Vec<String>,
    /// Each step is one transaction.
    pub steps_done: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RollbackTarget {
    Moment(Millis),
    /// For one table's main branch.
    Snapshot(i64),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum RollbackStage {
    Planning,
    Planned,
    /// It is restoring deleted files, or some of its steps are done.
    Running,
    Done,
}

/// One table or view that has changed since the moment, or may have.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RollbackEntry {
    pub rollback: Id,
    pub table: Id,
    pub until: Millis,
    /// Its name now, or when it was dropped.
    pub address: Address,
    pub is_dropped: bool,
    /// The name under which it left the scope. The planner may have no right to know where it went.
    pub left: Option<Address>,
    /// Its last commit when the plan was made. `None` if it is gone for good.
    pub commit: Option<Id>,
    pub committed: Option<Millis>,
    pub is_examined: bool,
    /// `None` if it did not exist at the moment.
    pub earlier: Option<EarlierState>,
    /// What happens to its name.
    pub movement: RollbackMove,
    /// Whether the namespace that it returns to has to be created again.
    pub needs_namespace: bool,
    /// Whether it gets a new metadata file.
    pub commits: bool,
    /// What that file changes.
    pub differences: Vec<Difference>,
    pub metadata_bytes: usize,
    pub writers: Vec<StreamingWriter>,
    /// Those that come back with an undrop. `None` if the planner may not see them.
    pub grants: Option<Vec<ReturningGrant>>,
    pub files: FileCheck,
    /// The files of the ancestors that streaming writers look for are gone, so only heads come back.
    pub heads_only: bool,
    /// Why it cannot go back.
    pub obstacle: Option<String>,
}

/// A table's or view's name and metadata file at the moment.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct EarlierState {
    pub address: Address,
    #[serde(deserialize_with = "Location::deserialize_metadata_file")]
    pub file: Location,
    pub checksum: Option<Checksum>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RollbackMove {
    Stay,
    /// A rename, or for something dropped an undrop, to the name that it had.
    Return(Address),
    /// It is newer than the moment, and another needs its name.
    Aside(Address),
    /// It was dropped at the moment, and a rollback has brought it back since.
    Drop,
}

/// The check that an entry's files are there, and the restoring of those that were deleted.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct FileCheck {
    /// How many manifests have been gone through, and how many entries of the next.
    pub done: (usize, usize),
    /// The files that were deleted, and of which the bucket keeps a version.
    pub deleted: u64,
    /// As `done`, for the restoring.
    pub restored: (usize, usize),
    pub is_restored: bool,
    /// How many batches of deletes maintenance had begun before the check.
    pub batches: Option<u64>,
}

/// A streaming job whose commits a rollback undoes. It does not send those rows again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct StreamingWriter {
    pub writer: String,
    pub branch: String,
    /// Its last checkpoint, epoch or offsets in the table.
    pub offsets: String,
    /// The same after the rollback. Absent if none of its commits stays.
    pub offsets_after: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct ReturningGrant {
    pub catalog_role: String,
    pub privileges: Vec<Privilege>,
}

/// Records that a table or view moved out of a namespace, or that its drop became final. A rollback
/// of that namespace would not find it otherwise.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Exit {
    pub catalog: Id,
    pub table: Id,
    pub from: Address,
    /// The time of the move, or of the drop.
    pub at: Millis,
    pub until: Millis,
}

impl Rollback {
    /// An entry that is yet to be examined.
    pub fn entry(&self, table: Id, address: &Address, is_dropped: bool) -> RollbackEntry {
        RollbackEntry {
            rollback: self.id,
            table,
            until: self.until,
            address: address.clone(),
            is_dropped,
            left: None,
            commit: None,
            committed: None,
            is_examined: false,
            earlier: None,
            movement: RollbackMove::Stay,
            needs_namespace: false,
            commits: false,
            differences: Vec::new(),
            metadata_bytes: 0,
            writers: Vec::new(),
            grants: None,
            files: FileCheck::default(),
            heads_only: false,
            obstacle: None,
        }
    }

    pub fn entry_for(&self, Table { node, pointer }: &Table, is_dropped: bool) -> RollbackEntry {
        let (commit, metadata_bytes) = (Some(pointer.commit), pointer.metadata_bytes);
        RollbackEntry {
            commit,
            committed: Some(pointer.committed),
            metadata_bytes,
            ..self.entry(node.id, &node.address, is_dropped)
        }
    }
}

impl RollbackEntry {
    /// Whether it is there now, and was not at the moment.
    pub fn is_new(&self) -> bool {
        self.is_examined && self.obstacle.is_none() && self.earlier.is_none() && !self.is_dropped
    }

    /// Notes why it cannot go back.
    pub fn block(&mut self, why: &Error) {
        (self.is_examined, self.obstacle) = (true, Some(why.message.chars().take(1_000).collect()));
    }

    pub fn changes_anything(&self) -> bool {
        self.obstacle.is_none() && (self.commits || self.movement != RollbackMove::Stay)
    }

    /// The name that it moves to.
    pub fn destination(&self) -> Option<&Address> {
        match &self.movement {
            RollbackMove::Return(to) | RollbackMove::Aside(to) => Some(to),
            RollbackMove::Stay | RollbackMove::Drop => None,
        }
    }
}

impl std::fmt::Display for RollbackTarget {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Moment(moment) => f.write_str(&moment.in_full()),
            Self::Snapshot(id) => write!(f, "snapshot {id}"),
        }
    }
}
