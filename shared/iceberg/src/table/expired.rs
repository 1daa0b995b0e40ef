//! What an expiry takes out of a table's metadata, kept so that it can be put back.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::entries::SnapshotLogEntry;
use super::{
    ExpiryPlan, PartitionStatisticsFile, Snapshot, SnapshotRef, SnapshotView, StatisticsFile,
    TableMetadata,
};
use crate::Result;
use crate::error::invalid;
use crate::json::Part;

/// The snapshots that one expiry removed, with their refs, statistics and log entries.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct ExpiredSnapshots {
    table_uuid: String,
    snapshots: Vec<Snapshot>,
    refs: IndexMap<String, Part<SnapshotRef>>,
    statistics: Vec<StatisticsFile>,
    partition_statistics: Vec<PartitionStatisticsFile>,
    /// The parents and children of the snapshots that stayed in the table. If an engine has expired
    /// one since, it may have deleted files that it shared with them.
    neighbours: BTreeSet<i64>,
    snapshot_log: Vec<Part<SnapshotLogEntry>>,
    /// The entry that came next. The others go back only in front of it, because time travel
    /// into a gap in the log would find the wrong snapshot.
    log_continues_with: Option<Part<SnapshotLogEntry>>,
}

impl ExpiredSnapshots {
    pub fn snapshots(&self) -> impl Iterator<Item = SnapshotView<'_>> {
        self.snapshots.iter().map(SnapshotView)
    }

    /// Statistics files and partition statistics files.
    pub fn statistics_files(&self) -> impl Iterator<Item = &str> {
        let partitions = self.partition_statistics.iter().map(|file| file.path.as_str());
        self.statistics.iter().map(|file| file.path.as_str()).chain(partitions)
    }
}

impl TableMetadata {
    /// The metadata after `plan`, and all that it lacks. `current_file` is where `self` is stored.
    pub fn expire(
        &self,
        plan: &ExpiryPlan,
        current_file: &str,
        now_ms: i64,
    ) -> Result<(Self, ExpiredSnapshots)> {
        let next = self.commit(&[&plan.change()], current_file, now_ms)?;
        let next = next.ok_or_else(|| invalid!("There is nothing to expire"))?;
        let ids = || plan.snapshots.iter();
        let refs = self.refs.iter().filter(|(name, _)| next.refs.get(*name).is_none());
        let dropped_entries = self.snapshot_log.len().saturating_sub(next.snapshot_log.len());
        let lines = self.snapshots.values().filter_map(|it| Some([it.id, it.parent?]));
        let relatives = lines.filter(|pair| pair.iter().any(|id| plan.snapshots.contains(id)));
        let expired = ExpiredSnapshots {
            neighbours: relatives.flatten().filter(|id| next.snapshots.get(id).is_some()).collect(),
            table_uuid: self.uuid.clone(),
            snapshots: ids().filter_map(|id| self.snapshots.get(id)).cloned().collect(),
            refs: refs.map(|(name, reference)| (name.clone(), reference.clone())).collect(),
            statistics: ids().filter_map(|id| self.statistics.get(id)).cloned().collect(),
            partition_statistics: (ids().filter_map(|id| self.partition_statistics.get(id)))
                .cloned()
                .collect(),
            snapshot_log: self.snapshot_log.iter().take(dropped_entries).cloned().collect(),
            log_continues_with: next.snapshot_log.first().cloned(),
        };
        Ok((next, expired))
    }

    /// The metadata with the snapshots of `expiries`, newest first, back under their own ids and
    /// sequence numbers. No ref that the table has now is moved.
    ///
    /// It leaves out a snapshot that is not `whole`, or that does not fit the table, as after an
    /// overwrite with an earlier file. Returns `None` if that leaves nothing to put back.
    pub fn restore(
        &self,
        expiries: &[ExpiredSnapshots],
        whole: impl Fn(SnapshotView<'_>) -> bool,
        current_file: &str,
        now_ms: i64,
    ) -> Option<Self> {
        let (mut table, mut changed) = (self.clone(), false);
        for expired in expiries.iter().filter(|it| it.table_uuid.eq_ignore_ascii_case(&self.uuid)) {
            if !expired.neighbours.iter().all(|id| table.snapshots.get(id).is_some()) {
                continue;
            }
            for snapshot in &expired.snapshots {
                if table.has_room_for(snapshot) && whole(SnapshotView(snapshot)) {
                    table.snapshots.insert(snapshot.id, snapshot.clone());
                    changed = true;
                }
            }
            changed |= table.restore_what_names_snapshots(expired);
        }
        if !changed {
            return None;
        }
        let is_gone = |it: &Part<SnapshotLogEntry>| table.snapshots.get(&it.snapshot_id).is_none();
        if let Some(gap) = table.snapshot_log.iter().rposition(is_gone) {
            table.snapshot_log.drain(..=gap);
        }
        table.sort_snapshots();
        table.log_previous_file(current_file, self.last_updated_ms);
        table.last_updated_ms = self.last_updated_ms.max(now_ms);
        Some(table)
    }

    /// Oldest first, as if none had ever been away.
    pub(super) fn sort_snapshots(&mut self) {
        let mut snapshots: Vec<Snapshot> = self.snapshots.values().cloned().collect();
        snapshots.sort_by_key(|it| (it.sequence_number, it.timestamp_ms));
        self.snapshots = snapshots.into_iter().map(|it| (it.id, it)).collect();
    }

    fn has_room_for(&self, snapshot: &Snapshot) -> bool {
        self.snapshots.get(&snapshot.id).is_none()
            && snapshot.sequence_number <= self.last_sequence_number
            && snapshot
                .rows
                .is_none_or(|(first, count)| first.saturating_add(count) <= self.next_row_id)
            && snapshot.schema_id.is_none_or(|id| self.schemas.get(id).is_some())
    }

    /// Returns whether a ref came back.
    fn restore_what_names_snapshots(&mut self, expired: &ExpiredSnapshots) -> bool {
        let exists = |id: &i64| self.snapshots.get(id).is_some();
        let mut any_ref = false;
        for (name, reference) in expired.refs.iter().filter(|(_, it)| exists(&it.snapshot_id)) {
            if self.refs.get(name).is_none() {
                self.refs.insert(name.clone(), reference.clone());
                any_ref = true;
            }
        }
        for file in expired.statistics.iter().filter(|it| exists(&it.snapshot_id)) {
            if self.statistics.get(&file.snapshot_id).is_none() {
                self.statistics.insert(file.snapshot_id, file.clone());
            }
        }
        for file in expired.partition_statistics.iter().filter(|it| exists(&it.snapshot_id)) {
            if self.partition_statistics.get(&file.snapshot_id).is_none() {
                self.partition_statistics.insert(file.snapshot_id, file.clone());
            }
        }
        let entry = |it: &Part<SnapshotLogEntry>| (it.timestamp_ms, it.snapshot_id);
        let first = self.snapshot_log.first().map(entry);
        if first.is_some() && first == expired.log_continues_with.as_ref().map(entry) {
            self.snapshot_log.splice(..0, expired.snapshot_log.iter().cloned());
        }
        any_ref
    }
}
