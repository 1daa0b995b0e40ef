//! The updates that touch snapshots, refs and the snapshot log.

use std::collections::{HashMap, HashSet};

use super::{
    CLOCK_SKEW_MS, Snapshot, SnapshotRef, TableMetadata,
    entries::SnapshotLogEntry,
    snapshot::{MAIN, NO_SNAPSHOT},
};
use crate::{
    Error, Result,
    error::{ensure, invalid},
    json,
};

const OPERATIONS: [&str; 4] = ["append", "replace", "overwrite", "delete"];

/// What one change has done to a table's history so far.
#[derive(Default)]
pub struct History {
    now_ms: i64,
    added: HashSet<i64>,
    /// The added snapshots that `main` has pointed at.
    published: HashSet<i64>,
    removed_any: bool,
    /// The refs that point, or once pointed, at each snapshot. Built at the first removal.
    ref_names: Option<HashMap<i64, Vec<String>>>,
}

impl History {
    pub fn new(now_ms: i64) -> Self {
        Self { now_ms, ..Self::default() }
    }

    pub fn add_snapshot(&mut self, table: &mut TableMetadata, snapshot: &Snapshot) -> Result<()> {
        let id = snapshot.id;
        ensure!(id != NO_SNAPSHOT, "snapshot-id cannot be {NO_SNAPSHOT}, which means no snapshot");
        ensure!(table.snapshots.get(&id).is_none(), "Snapshot already exists for id: {id}");
        if let Some(operation) = snapshot.operation.as_deref() {
            // PyIceberg cannot load a table that has any other.
            ensure!(
                OPERATIONS.contains(&operation),
                "operation `{operation}` is not one of {}",
                OPERATIONS.join(", ")
            );
        }
        let (number, last) = (snapshot.sequence_number, table.last_sequence_number);
        if table.format_version == 1 {
            ensure!(number == 0, "Sequence number must be 0 in v1: {number}");
        } else {
            ensure!(snapshot.manifest_list.is_some(), "manifest-list is required from v2 on");
            // Two transactions that replace a table each start a line with the same number.
            if number < last || (number == last && snapshot.parent.is_some()) {
                return Err(stale(format!(
                    "Cannot add snapshot with sequence number {number} older than last sequence number {last}"
                )));
            }
        }
        if table.format_version >= 3 {
            let (first, count) = snapshot
                .rows
                .ok_or_else(|| invalid!("Cannot add a snapshot: first-row-id is null"))?;
            let next = table.next_row_id;
            if first < next {
                return Err(stale(format!(
                    "Cannot add a snapshot, first-row-id is behind table next-row-id: {first} < {next}"
                )));
            }
            table.next_row_id = first
                .checked_add(count)
                .ok_or_else(|| invalid!("first-row-id plus added-rows is too large"))?;
        }
        table.last_sequence_number = number;
        table.snapshots.insert(id, snapshot.clone());
        self.added.insert(id);
        Ok(())
    }

    pub fn set_ref(
        &mut self,
        table: &mut TableMetadata,
        name: &str,
        new: &SnapshotRef,
    ) -> Result<bool> {
        let old = table.refs.get(name);
        if old.is_some_and(|old| **old == *new) {
            return Ok(false);
        }
        let id = new.snapshot_id;
        json::check_key(name, "ref-name")?;
        let snapshot = table
            .snapshots
            .get(&id)
            .ok_or_else(|| invalid!("Cannot set {name} to unknown snapshot: {id}"))?;
        if name == MAIN {
            ensure!(new.is_branch(), "Cannot set {MAIN} to a tag, it must be a branch");
            let mut time = self.now_ms;
            if self.added.contains(&id) {
                self.published.insert(id);
                // An entry from the future would make Java writers refuse the table until then.
                if snapshot.timestamp_ms <= self.now_ms.saturating_add(CLOCK_SKEW_MS) {
                    time = snapshot.timestamp_ms;
                }
            }
            let timestamp_ms =
                table.snapshot_log.last().map_or(time, |last| last.timestamp_ms.max(time));
            table.snapshot_log.push(SnapshotLogEntry { timestamp_ms, snapshot_id: id }.into_part());
        }
        let part = new.replace(old)?;
        table.refs.insert(name.to_owned(), part);
        if let Some(names) = &mut self.ref_names {
            names.entry(id).or_default().push(name.to_owned());
        }
        Ok(true)
    }

    /// Removes snapshots with their statistics and refs.
    pub fn remove_snapshots(&mut self, table: &mut TableMetadata, ids: &[i64]) -> bool {
        let ref_names = self.ref_names.get_or_insert_with(|| {
            let mut names = HashMap::<_, Vec<_>>::new();
            for (name, reference) in table.refs.iter() {
                names.entry(reference.snapshot_id).or_default().push(name.clone());
            }
            names
        });
        let mut changed = false;
        for id in ids.iter().filter(|id| table.snapshots.remove(*id).is_some()) {
            changed = true;
            table.statistics.remove(id);
            table.partition_statistics.remove(id);
            for name in ref_names.remove(id).unwrap_or_default() {
                if table.refs.get(&name).is_some_and(|reference| reference.snapshot_id == *id) {
                    table.refs.remove(&name);
                }
            }
        }
        self.removed_any |= changed;
        changed
    }

    /// Prunes the snapshot log and stamps the table.
    pub fn finish(mut self, table: &mut TableMetadata) {
        // What `main` passed through within this change was never current for any reader.
        if let Some(current) = table.current_snapshot_id() {
            self.published.remove(&current);
        }
        let exists = |id| table.snapshots.get(&id).is_some();
        if self.removed_any {
            // Time travel into a gap would find the wrong snapshot, so all before the gap goes too.
            if let Some(gap) =
                table.snapshot_log.iter().rposition(|entry| !exists(entry.snapshot_id))
            {
                table.snapshot_log.drain(..=gap);
            }
        }
        if !self.published.is_empty() {
            table.snapshot_log.retain(|entry| {
                exists(entry.snapshot_id) && !self.published.contains(&entry.snapshot_id)
            });
        }
        let logged = [
            table.snapshot_log.last().map(|entry| entry.timestamp_ms),
            table.metadata_log.last().map(|entry| entry.timestamp_ms),
        ];
        table.last_updated_ms =
            logged.into_iter().flatten().fold(table.last_updated_ms.max(self.now_ms), i64::max);
    }
}

fn stale(reason: String) -> Error {
    Error::Conflict(format!("Validation failed, please retry: {reason}"))
}
