//! A table's health, for people to see. It takes the table's metadata and a listing of its
//! metadata folder, so it costs the same however many data files the table has.

use std::collections::HashSet;

use futures_util::future::{join, try_join3};
use serac_iceberg::{ExpiryPlan, TableMetadata, Totals};
use serac_model::MaintenanceStep::{self, *};
use serac_model::{Result, Table, WorkDone};
use serac_protocol::{MaintenanceWork, TableHealth};
use serac_store::Stored;

use super::assessment::Assessment;
use super::expiries::all_expiries;
use super::settings::{Hold, Settings};
use super::state::read_state;
use crate::context::ReadContext;
use crate::tables::{MetadataFile, metadata_number};

/// Past this many pages of its metadata folder, a table's reclaimable bytes are understated.
const LISTING_PAGES: usize = 10;

pub(crate) async fn table_health(
    context: &ReadContext,
    table: &Stored<Table>,
) -> Result<TableHealth> {
    let (store, id) = (context.store(), table.node.id);
    let items = try_join3(
        Settings::read(context, table),
        read_state(context, id),
        all_expiries(&store, id),
    );
    let (items, file) = join(items, MetadataFile::<TableMetadata>::current(context, table)).await;
    let (settings, state, expiries) = items?;
    let undoable = || expiries.iter().filter(|it| state.can_undo(it));
    let work = |step, reason: &String| MaintenanceWork { step, reason: reason.clone() };
    let mut health = TableHealth {
        id,
        name: table.node.address.object_name(),
        settings: settings.describe(settings.retention()),
        size: Default::default(),
        small_files: None,
        reclaimable_bytes: undoable().map(|it| it.bytes).fold(0, u64::saturating_add),
        undoable_snapshots: undoable().map(|it| it.snapshots).sum(),
        undoable_until_ms: undoable().map(|it| it.at + settings.window).min(),
        expiry_paused: false,
        due: Vec::new(),
        stuck: state.failures.iter().map(|(step, reason)| work(*step, reason)).collect(),
        error: None,
        last_run: state.runs.first().cloned(),
        runs: state.runs.iter().filter(|it| it.done != WorkDone::default()).cloned().collect(),
    };
    let file = match file {
        Ok(file) => file,
        Err(error) if error.kind.is_final() => {
            return Ok(TableHealth { error: Some(error.message), ..health });
        }
        Err(error) => return Err(error),
    };
    let assessment =
        Assessment { table: table.value.clone(), file, settings, state, now: context.now() };
    let (totals, plan) = (assessment.totals(), assessment.expiry_plan());
    if let Ok(retention) = assessment.settings.retention().for_table(assessment.metadata()) {
        health.settings = assessment.settings.describe(retention);
    }
    health.size = assessment.size(&totals);
    health.small_files = assessment.small_files(&totals);
    health.expiry_paused = assessment.is_expiry_paused();

    let no_plan = ExpiryPlan::default();
    let expiring = plan.as_ref().ok().filter(|_| assessment.hold_on(SnapshotExpiry).is_none());
    let expiring = expiring.unwrap_or(&no_plan);
    let unused = assessment.unused_metadata_bytes(context, expiring).await?;
    health.reclaimable_bytes = [unused, assessment.bytes_freed_by(expiring)]
        .into_iter()
        .fold(health.reclaimable_bytes, u64::saturating_add);

    let mut report =
        |step: MaintenanceStep, due: Option<String>, hold: Option<Hold>| match (due, hold) {
            (Some(reason), None) => health.due.push(work(step, &reason)),
            (Some(_), Some(Hold::Because(reason))) => {
                health.stuck.retain(|it| it.step != step);
                health.stuck.push(work(step, &reason));
            }
            _ => {}
        };
    let hold = |step| assessment.hold_on(step);
    report(DataCompaction, assessment.why_compact_data(&totals), hold(DataCompaction));
    report(ManifestCompaction, assessment.why_compact_manifests(), hold(ManifestCompaction));
    match plan {
        Ok(plan) => report(SnapshotExpiry, why_expire(&plan), hold(SnapshotExpiry)),
        Err(error) => {
            report(SnapshotExpiry, Some(String::new()), Some(Hold::Because(error.message)))
        }
    }
    // A cleanup that is held takes no checkpoints, so it never becomes due.
    let is_wanted = hold(FileCleanup).is_some() && assessment.settings.switch.on;
    let why_clean_up = (is_wanted || assessment.ripe_checkpoint().is_some())
        .then(|| "Files that have been unreachable for the undrop window can be deleted".into());
    report(FileCleanup, why_clean_up, hold(FileCleanup));
    health.stuck.sort_by_key(|it| it.step);
    Ok(health)
}

fn why_expire(plan: &ExpiryPlan) -> Option<String> {
    let refs = plan.refs.iter().map(|name| format!(", and so has the ref {name:?}"));
    let refs: String = refs.take(5).collect();
    (!plan.is_empty())
        .then(|| format!("{} snapshots have passed their retention{refs}", plan.snapshots.len()))
}

impl Assessment {
    /// The table's bytes are enough for only so many files that are not small.
    fn small_files(&self, totals: &Totals) -> Option<u64> {
        let small = self.settings.compaction(self.metadata()).target_file_bytes / 4 * 3;
        Some(totals.data_files.min.saturating_sub(totals.bytes.max? / small.max(1)))
    }

    fn why_compact_data(&self, totals: &Totals) -> Option<String> {
        let limits = self.settings.compaction(self.metadata());
        let (files, deletes) = (totals.data_files.min, totals.delete_files.min);
        match self.small_files(totals) {
            _ if !self.has_changed(DataCompaction) => None,
            _ if deletes >= limits.min_delete_files => {
                Some(format!("The table has {deletes} delete files"))
            }
            Some(small) => (small >= limits.min_input_files)
                .then(|| format!("The table has {small} small files")),
            None => (files >= limits.min_input_files).then(|| {
                format!("The table has {files} data files, whose size no writer recorded")
            }),
        }
    }

    fn why_compact_manifests(&self) -> Option<String> {
        let newest_first = self.metadata().snapshots().rev();
        let commits =
            newest_first.take_while(|it| it.operation() != Some("replace")).count() as u64;
        (self.has_changed(ManifestCompaction) && commits >= self.settings.min_manifests())
            .then(|| format!("{commits} snapshots have added manifests since the last rewrite"))
    }

    /// The size of the metadata files and manifest lists that the table would not name after `plan`.
    async fn unused_metadata_bytes(&self, context: &ReadContext, plan: &ExpiryPlan) -> Result<u64> {
        let Some(folder) = self.file.location.parent() else { return Ok(0) };
        let (folder, current) =
            (context.warehouse()?.admit(&folder)?, self.file.location.to_string());
        let kept = self.metadata().snapshots().filter(|it| !plan.snapshots.contains(&it.id()));
        let named =
            kept.filter_map(|it| it.manifest_list()).chain(self.metadata().previous_files());
        let named: HashSet<&str> = named.chain([current.as_str()]).map(file_name).collect();
        let (mut bytes, mut after) = (0, None);
        for _ in 0..LISTING_PAGES {
            let page = context.list_files(&folder, after.as_deref()).await?;
            for file in &page.files {
                let name = file_name(&file.key);
                if (name.starts_with("snap-") || metadata_number(name).is_some())
                    && !named.contains(name)
                {
                    bytes += file.bytes;
                }
            }
            after = page.next;
            if after.is_none() {
                break;
            }
        }
        Ok(bytes)
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}
