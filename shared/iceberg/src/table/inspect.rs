//! A read-only view of a table's snapshots, for maintenance checks and purges.

use super::{Snapshot, TableMetadata};

#[derive(Clone, Copy)]
pub struct SnapshotView<'a>(pub(super) &'a Snapshot);

impl<'a> SnapshotView<'a> {
    pub fn id(self) -> i64 {
        self.0.id
    }

    pub fn parent_id(self) -> Option<i64> {
        self.0.parent
    }

    /// Old writers did not record it.
    pub fn schema_id(self) -> Option<i32> {
        self.0.schema_id
    }

    pub fn timestamp_ms(self) -> i64 {
        self.0.timestamp_ms
    }

    pub fn operation(self) -> Option<&'a str> {
        self.0.operation.as_deref()
    }

    pub fn manifest_list(self) -> Option<&'a str> {
        self.0.manifest_list.as_deref()
    }

    /// What a v1 snapshot may have in place of a manifest list.
    pub fn inline_manifests(self) -> impl Iterator<Item = &'a str> {
        self.0.files().skip(usize::from(self.0.manifest_list.is_some()))
    }

    /// A number in the snapshot's summary, such as `total-data-files`.
    pub fn summary_count(self, key: &str) -> Option<u64> {
        let snapshot: serde_json::Value = serde_json::from_str(self.0.json()).ok()?;
        snapshot.get("summary")?.get(key)?.as_str()?.parse().ok()
    }
}

impl TableMetadata {
    /// The snapshots, in the order in which they were added.
    pub fn snapshots(&self) -> impl DoubleEndedIterator<Item = SnapshotView<'_>> {
        self.snapshots.values().map(SnapshotView)
    }

    pub fn snapshot(&self, id: i64) -> Option<SnapshotView<'_>> {
        self.snapshots.get(&id).map(SnapshotView)
    }

    /// The snapshots that a branch or tag points at.
    pub fn head_snapshot_ids(&self) -> impl Iterator<Item = i64> {
        self.refs.values().map(|reference| reference.snapshot_id)
    }

    pub fn current_schema_json(&self) -> Option<&str> {
        self.schemas.get(self.current_schema_id).map(|schema| schema.json())
    }

    /// The schemas that may be removed if no snapshot uses them. The highest id stays, or else
    /// the next schema would get it again.
    pub fn earlier_schema_ids(&self) -> impl Iterator<Item = i32> {
        self.schemas.ids().rev().skip(1).filter(|id| *id != self.current_schema_id)
    }

    /// As [`Self::earlier_schema_ids`], for partition specs.
    pub fn earlier_spec_ids(&self) -> impl Iterator<Item = i32> {
        self.specs.ids().rev().skip(1).filter(|id| *id != self.default_spec_id)
    }

    pub fn current_schema_id(&self) -> i32 {
        self.current_schema_id
    }

    pub fn default_spec_id(&self) -> i32 {
        self.default_spec_id
    }

    /// Statistics files and partition statistics files.
    pub fn statistics_files(&self) -> impl Iterator<Item = &str> {
        let partitions = self.partition_statistics.values().map(|file| file.path.as_str());
        self.statistics.values().map(|file| file.path.as_str()).chain(partitions)
    }
}
