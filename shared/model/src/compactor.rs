//! The boundary between maintenance and the code that rewrites files.
//!
//! That code is large, so only the maintenance function and `serac dev` link it. It never commits
//! or deletes. It writes new files and proposes a snapshot, which maintenance then commits.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;

use crate::{Millis, Result};

/// One table's files, and the clock of the run that works on them.
#[async_trait]
pub trait TableIo: Send + Sync {
    /// Whether `path` lies in the table's folders. No other file can be read or written.
    fn owns(&self, path: &str) -> bool;

    /// Fails if the file is missing, or larger than `max_bytes`.
    async fn read(&self, path: &str, max_bytes: usize) -> Result<Bytes>;

    /// The name must be new.
    async fn write(&self, path: &str, body: Bytes) -> Result<()>;

    fn now(&self) -> Millis;

    fn random(&self) -> [u8; 16];

    /// How long the rewriting may go on. The time for its commit is set aside already.
    fn time_left(&self) -> Duration;
}

/// Rewrites a table's small files. `metadata` is always the JSON of the table's current metadata.
#[async_trait]
pub trait Compactor: Send + Sync {
    /// Merges the small data files of the main branch, and applies their deletes.
    async fn compact_data(
        &self,
        io: Arc<dyn TableIo>,
        metadata: Bytes,
        settings: &DataCompaction,
    ) -> Result<Compaction>;

    /// Merges the main branch's small manifests, if it has at least `min_manifests` of them.
    async fn compact_manifests(
        &self,
        io: Arc<dyn TableIo>,
        metadata: Bytes,
        min_manifests: u64,
    ) -> Result<Compaction>;
}

#[derive(Debug, Clone, PartialEq)]
pub struct DataCompaction {
    /// A file under three quarters of this is small.
    pub target_file_bytes: u64,
    /// A partition is compacted when it has this many small files,
    pub min_input_files: u64,
    /// or when this many delete files apply to it.
    pub min_delete_files: u64,
}

/// What one call of a [`Compactor`] came to.
pub struct Compaction {
    /// The files of the snapshot that it started from.
    pub found: FileCounts,
    /// `None` if there was nothing that it could do.
    pub rewrite: Option<Box<dyn Rewrite>>,
    /// It ran short of time, and another call would get further.
    pub has_more: bool,
    /// Why work that is due needs an engine such as Spark. One sentence for each distinct reason.
    pub left_for_engine: Vec<String>,
}

/// The live files of one snapshot.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct FileCounts {
    pub data_files: u64,
    pub delete_files: u64,
    pub manifests: u64,
    /// Of the data files and delete files.
    pub bytes: u64,
}

/// New files that hold the same rows as the ones that they replace.
#[async_trait]
pub trait Rewrite: Send + Sync {
    /// Writes the manifests that put the new files on top of the main branch, as it is in
    /// `metadata`. It is called again each time that another commit comes first.
    async fn propose(&mut self, metadata: Bytes) -> Result<Proposal>;

    /// Every file that it has written and that its last proposal does not need. With no
    /// proposal, or after a conflict, that is all of them.
    fn spare_files(&self) -> Vec<String>;
}

pub enum Proposal {
    Snapshot {
        /// A `replace` snapshot whose parent is the head of the main branch, as Iceberg's JSON.
        json: String,
        /// How many data files and delete files, or else manifests, it takes out and puts in.
        removed: u64,
        added: u64,
    },
    /// A commit since the rewrite began has made it wrong, for this reason.
    Conflict(String),
}
