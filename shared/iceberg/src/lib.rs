//! Iceberg table and view metadata, and the requirements and updates of the REST protocol.
//!
//! Nothing here does I/O, reads a clock or draws a random number. Every part of a metadata file
//! (a schema, a snapshot, a log entry) is kept as the JSON text it arrived in, beside the few
//! fields that the rules need. So whatever this crate does not understand survives a commit, and
//! writing a file is little more than joining those texts.
//!
//! The rules are those of Iceberg's Java library. See `docs/reference/metadata.md` for differences.
//!
//! Request types borrow `serde_json`'s raw values, so they cannot be deserialized beneath
//! `#[serde(flatten)]` or inside an untagged or internally tagged enum.

pub mod avro;
mod collections;
mod error;
mod json;
mod manifest;
mod manifest_append;
mod partition;
mod properties;
mod request;
mod schema;
mod sort;
mod table;
#[cfg(test)]
mod tests;
mod totals;
mod transform;
mod view;

pub use error::{Error, Result};
pub use json::Properties;
pub use manifest::{ListedFile, ListedFiles};
pub use partition::PartitionSpec;
pub use properties::ENCRYPTION_KEY_ID;
pub use schema::Schema;
pub use sort::SortOrder;
pub use table::{
    EncryptionKey, ExpiredSnapshots, ExpiryPlan, NewTable, PartitionStatisticsFile, Rebase,
    Retention, Snapshot, SnapshotRef, SnapshotView, StatisticsFile, TableChange, TableMetadata,
    TableRequirement, TableRollback, TableUpdate, UndoneWriter,
};
pub use totals::{Figure, TableTotals, Totals};
pub use view::{NewView, ViewChange, ViewMetadata, ViewRequirement, ViewUpdate, ViewVersion};
