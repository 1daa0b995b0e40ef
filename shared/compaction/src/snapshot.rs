//! The `replace` snapshot that either kind of compaction proposes.

use std::collections::BTreeMap;

use serac_iceberg::avro::Record;
use serac_iceberg::avro::ids::{
    MANIFEST_FIRST_ROW_ID, MANIFEST_SEQUENCE_NUMBER, MIN_SEQUENCE_NUMBER,
};
use serac_model::{Error, Proposal};
use serde_json::{Map, json};

use crate::manifest::{List, Manifest};
use crate::run::Run;
use crate::stop::{Result, Stop, ensure, leave};
use crate::table::Table;

/// The list to build on, if the table is still the one that the rewrite started from.
pub async fn current_list(run: &Run, start: &Table, table: &Table) -> Result<List> {
    if table.snapshot_ids.contains(&run.snapshot_id) {
        return Err(already_committed(run));
    }
    ensure!(table.uuid == start.uuid, "Another table has taken this one's place");
    ensure!(table.version == start.version, "The format version has changed");
    run.check_writable(&table.metadata_folder())?;
    let list = List::read(run, table).await?;
    if list.manifests.iter().any(|manifest| manifest.key.snapshot_id == run.snapshot_id) {
        return Err(already_committed(run));
    }
    Ok(list)
}

/// A proposal has landed, though its reply was lost. To call that a conflict would offer the
/// table's live files for deletion.
pub fn already_committed(run: &Run) -> Stop {
    run.need_all();
    Stop::Failed(Error::internal(format!("Snapshot {} is committed already", run.snapshot_id)))
}

/// At a commit, a reason to leave the files alone is a conflict.
pub fn conclude(run: &Run, proposal: Result<Proposal>) -> serac_model::Result<Proposal> {
    let reason = match proposal {
        Ok(proposal) => return Ok(proposal),
        Err(Stop::Failed(error)) => return Err(error),
        Err(Stop::Leave(reason)) => reason.to_string(),
        Err(Stop::OutOfTime) => "The time has run out.".to_owned(),
    };
    run.need_only([]);
    Ok(Proposal::Conflict(reason))
}

pub struct Change {
    pub new: Vec<Manifest>,
    pub kept: Vec<Manifest>,
    /// For the summary.
    pub counts: BTreeMap<&'static str, u64>,
    /// The data files that `new` adds.
    pub new_files: Vec<String>,
}

impl Change {
    /// Writes the manifest list that follows `list`, and returns the snapshot's JSON.
    pub async fn write(self, run: &Run, table: &Table, list: &List) -> Result<String> {
        let parent = table.supported_head()?;
        let sequence_number = table.last_sequence_number.saturating_add(1);
        let first_row_id = table.next_row_id.filter(|_| table.version >= 3);

        let (mut records, mut next_row_id) = (Vec::new(), first_row_id);
        for (index, manifest) in self.new.iter().chain(&self.kept).enumerate() {
            let mut record = Record::clone(&manifest.record);
            if index < self.new.len() {
                let min = record.long(MIN_SEQUENCE_NUMBER).unwrap_or(sequence_number);
                record.set(MIN_SEQUENCE_NUMBER, min);
                record.set(MANIFEST_SEQUENCE_NUMBER, sequence_number);
            }
            // Old manifests lack ids too, in the first commit after an upgrade to version 3.
            if let Some(next) = &mut next_row_id
                && !manifest.has_deletes
                && manifest.key.first_row_id.is_none()
            {
                record.set(MANIFEST_FIRST_ROW_ID, *next);
                let after = next.checked_add_unsigned(manifest.live_rows);
                *next = after.ok_or_else(|| leave!("The table has run out of row ids"))?;
            }
            records.push(record);
        }

        let mut snapshot = json!({
            "snapshot-id": run.snapshot_id,
            "parent-snapshot-id": parent.snapshot_id,
            "timestamp-ms": run.io.now().0.max(parent.timestamp_ms),
            "summary": self.summary(table, list)?,
            "schema-id": table.schema.id,
        });
        if table.version > 1 {
            snapshot["sequence-number"] = sequence_number.into();
        }
        if let Some((first, next)) = first_row_id.zip(next_row_id) {
            snapshot["first-row-id"] = first.into();
            snapshot["added-rows"] = (next - first).into();
        }
        let mut header = vec![("format-version", table.version.to_string())];
        for key in ["snapshot-id", "parent-snapshot-id", "sequence-number", "first-row-id"] {
            header.extend(snapshot.get(key).map(|value| (key, value.to_string())));
        }
        let body = list.encode(run, table.version, header, records)?;
        let prefix = format!("{}/snap-{}-", table.metadata_folder(), run.snapshot_id);
        let path = run.write(&prefix, "avro", body).await?;
        snapshot["manifest-list"] = path.as_str().into();

        let manifests = self.new.iter().map(|manifest| manifest.key.path.to_string());
        run.need_only(manifests.chain(self.new_files).chain([path]));
        Ok(snapshot.to_string())
    }

    /// Nothing but totals comes from the parent. A streaming writer's checkpoint must stay with
    /// the snapshot that has its rows.
    fn summary(&self, table: &Table, list: &List) -> Result<Map<String, serde_json::Value>> {
        let parent = table.supported_head()?;
        let sum = |deletes: bool, figure: fn(&Manifest) -> u64| {
            let manifests =
                self.new.iter().chain(&self.kept).filter(|it| it.has_deletes == deletes);
            manifests.map(figure).fold(0, u64::saturating_add)
        };
        let mut figures = self.counts.clone();
        figures.extend([
            ("manifests-created", self.new.len() as u64),
            ("manifests-kept", self.kept.len() as u64),
            ("manifests-replaced", (list.manifests.len() - self.kept.len()) as u64),
            ("total-records", sum(false, |manifest| manifest.live_rows)),
            ("total-data-files", sum(false, |manifest| manifest.live_files)),
            ("total-delete-files", sum(true, |manifest| manifest.live_files)),
        ]);
        for (total, added, removed) in [
            ("total-files-size", "added-files-size", "removed-files-size"),
            ("total-position-deletes", "added-position-deletes", "removed-position-deletes"),
            ("total-equality-deletes", "added-equality-deletes", "removed-equality-deletes"),
        ] {
            let count = |key| self.counts.get(key).copied().unwrap_or(0);
            let before = parent.total(total);
            let after =
                before.and_then(|n| n.checked_add(count(added))?.checked_sub(count(removed)));
            figures.extend(after.map(|after| (total, after)));
        }
        let mut summary = Map::new();
        summary.insert("operation".into(), "replace".into());
        summary.extend(figures.into_iter().map(|(key, n)| (key.into(), n.to_string().into())));
        summary.insert("engine-name".into(), "serac".into());
        summary.insert("engine-version".into(), env!("CARGO_PKG_VERSION").into());
        Ok(summary)
    }
}
