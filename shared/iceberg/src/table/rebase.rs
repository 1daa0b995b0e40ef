//! Moves an append on top of the compactions that Serac committed while it was being written.
//!
//! A compaction changes no rows, so such an append is still right. Most writers would find that out
//! by retrying. DuckDB does not retry, and its insert must not fail because of maintenance.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::Deserialize;

use super::snapshot::MAIN;
use super::{Snapshot, SnapshotView, TableChange, TableMetadata, TableRequirement, TableUpdate};
use crate::Result;
use crate::error::invalid;
use crate::manifest_append::{Position, append_manifests};

/// Each running total in a summary, and what an append adds to it.
const TOTALS: [(&str, Option<&str>); 6] = [
    ("total-records", Some("added-records")),
    ("total-data-files", Some("added-data-files")),
    ("total-files-size", Some("added-files-size")),
    ("total-delete-files", None),
    ("total-position-deletes", None),
    ("total-equality-deletes", None),
];

/// A change that only appends to the main branch, on its way to the branch's new head.
pub struct Rebase {
    change: TableChange,
    /// What the next append goes on top of.
    head: Snapshot,
    /// The places in `change` of the appends that have yet to be moved, last first.
    waiting: Vec<usize>,
    sequence_number: Option<i64>,
    next_row_id: Option<i64>,
}

#[derive(Default, Deserialize)]
struct Summarized {
    summary: BTreeMap<String, String>,
}

impl Snapshot {
    pub(super) fn summary(&self) -> BTreeMap<String, String> {
        serde_json::from_str::<Summarized>(self.json()).unwrap_or_default().summary
    }

    fn is_own_compaction(&self) -> bool {
        self.operation.as_deref() == Some("replace")
            && self.summary().get("engine-name").is_some_and(|name| name == "serac")
    }
}

impl TableMetadata {
    /// `None` unless `change` only appends, and nothing but Serac's compactions has moved the main
    /// branch since the snapshot that it requires.
    pub fn rebase(&self, change: &TableChange) -> Option<Rebase> {
        let head = self.snapshots.get(&self.current_snapshot_id()?)?;
        let mut change = change.clone();
        let required =
            change.requirements.iter_mut().find_map(|requirement| match requirement {
                TableRequirement::AssertRefSnapshotId { name, snapshot_id } if name == MAIN => {
                    snapshot_id.replace(head.id)
                }
                _ => None,
            })?;
        let ancestors = std::iter::successors(Some(head), |it| self.snapshots.get(&it.parent?));
        let mut compactions =
            ancestors.take(self.snapshots().count()).take_while(|it| it.is_own_compaction());
        compactions.find(|it| it.parent == Some(required))?;

        let (mut tip, mut published, mut waiting) = (required, required, Vec::new());
        for (place, update) in change.updates.iter().enumerate() {
            match update {
                TableUpdate::AddSnapshot { snapshot }
                    if snapshot.parent == Some(tip)
                        && snapshot.operation.as_deref() == Some("append") =>
                {
                    tip = snapshot.id;
                    waiting.insert(0, place);
                }
                TableUpdate::SetSnapshotRef { ref_name, reference } if ref_name == MAIN => {
                    published = reference.snapshot_id;
                }
                TableUpdate::SetProperties { .. } => {}
                _ => return None,
            }
        }
        (!waiting.is_empty() && published == tip).then(|| Rebase {
            change,
            head: head.clone(),
            waiting,
            sequence_number: (self.format_version > 1).then_some(self.last_sequence_number),
            next_row_id: (self.format_version > 2).then_some(self.next_row_id),
        })
    }
}

impl Rebase {
    /// The snapshot that the next append goes on top of.
    pub fn head(&self) -> SnapshotView<'_> {
        SnapshotView(&self.head)
    }

    /// The next append to move, as its writer sent it.
    pub fn next_append(&self) -> Option<SnapshotView<'_>> {
        match self.change.updates.get(*self.waiting.last()?)? {
            TableUpdate::AddSnapshot { snapshot } => Some(SnapshotView(snapshot)),
            _ => None,
        }
    }

    /// Moves the next append, given the manifest lists of the head and of the append. Returns its new
    /// manifest list, which must be written to `path`.
    pub fn move_append(
        &mut self,
        head_list: &Bytes,
        own_list: &Bytes,
        path: &str,
    ) -> Result<Bytes> {
        let update = self.waiting.pop().and_then(|place| self.change.updates.get_mut(place));
        let Some(TableUpdate::AddSnapshot { snapshot }) = update else {
            return Err(invalid!("no append is left to move"));
        };
        self.sequence_number = self.sequence_number.map(|last| last.saturating_add(1));
        let rows = self.next_row_id.zip(snapshot.rows);
        let position = Position {
            snapshot_id: snapshot.id,
            parent_id: self.head.id,
            sequence_number: self.sequence_number.unwrap_or(0),
            first_row_id: rows.map(|(next, _)| next),
            row_id_shift: rows.map_or(0, |(next, (first, _))| next.saturating_sub(first)),
        };
        let list = append_manifests(head_list, own_list, &position)?;
        self.next_row_id = rows.map(|(next, (_, count))| next.saturating_add(count));

        let summary = with_totals_after(snapshot.summary(), &self.head.summary());
        let timestamp_ms = snapshot.timestamp_ms.max(self.head.timestamp_ms);
        *snapshot = snapshot.edit(|object| {
            object.set("parent-snapshot-id", position.parent_id);
            object.set("manifest-list", path);
            object.set("timestamp-ms", timestamp_ms);
            object.set_or_remove("sequence-number", self.sequence_number);
            object.set_or_remove("first-row-id", position.first_row_id);
            object.set("summary", serde_json::Value::from_iter(summary));
            Ok(())
        })?;
        self.head = snapshot.clone();
        Ok(list)
    }

    pub fn into_change(self) -> TableChange {
        self.change
    }
}

/// A total that cannot be carried on is left out, and never left wrong.
fn with_totals_after(
    mut own: BTreeMap<String, String>,
    parent: &BTreeMap<String, String>,
) -> BTreeMap<String, String> {
    for (total, added) in TOTALS {
        let number =
            |summary: &BTreeMap<String, String>, key| summary.get(key)?.parse::<u64>().ok();
        let step = added.map_or(Some(0), |added| number(&own, added));
        match number(parent, total).zip(step).and_then(|(before, step)| before.checked_add(step)) {
            Some(sum) => own.insert(total.to_owned(), sum.to_string()),
            None => own.remove(total),
        };
    }
    own
}
