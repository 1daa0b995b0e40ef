//! What is due for one table, and when to look at it again. It reads no manifest.

use std::time::Duration;

use serac_iceberg::{ExpiryPlan, Properties, TableMetadata, TableTotals, Totals};
use serac_model::MaintenanceStep::{self, *};
use serac_model::{Checkpoint, LastLook, Millis, Result, Table, TableMaintenance, TableSize};

use super::settings::{Hold, Settings};
use crate::tables::{TableFile, api_error};

const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(24 * 3600);
/// A table with no interval of its own is looked at each hour, or after this many commits.
const COMMITS_BETWEEN_LOOKS: u64 = 500;
pub(crate) const RETRY_FAILED: Duration = Duration::from_secs(6 * 3600);
/// How long compaction waits for a branch to be published, from the branch's last commit.
const BRANCH_WAIT: Duration = Duration::from_secs(7 * 24 * 3600);
/// So a file is deleted at most a seventh of the window after its time is up.
const CHECKPOINTS_PER_WINDOW: u32 = 7;

/// A table with its metadata, its settings and its maintenance item, as read at one moment.
pub struct Assessment {
    pub table: Table,
    pub file: TableFile,
    pub settings: Settings,
    pub state: TableMaintenance,
    pub now: Millis,
}

pub(crate) fn is_gc_disabled(properties: &Properties) -> bool {
    properties.get("gc.enabled").is_some_and(|enabled| !enabled.eq_ignore_ascii_case("true"))
}

/// For a table whose pointer does not say since when it has had its folders.
pub(crate) fn created_at(properties: &Properties) -> Option<Millis> {
    let created: jiff::Timestamp = properties.get("created-at")?.parse().ok()?;
    Some(Millis(created.as_millisecond()))
}

impl Settings {
    /// When a table that has just changed is worth a run.
    pub fn next_run(&self, table: &Table, state: &TableMaintenance) -> Millis {
        let steps = [DataCompaction, ManifestCompaction, SnapshotExpiry];
        steps
            .into_iter()
            .map(|it| self.rested_at(it, table, state))
            .fold(Millis(i64::MAX), Ord::min)
    }

    /// The first automatic run waits a minute, in which a mistaken `enable` can be taken back.
    fn rested_at(&self, step: MaintenanceStep, table: &Table, state: &TableMaintenance) -> Millis {
        let Some(look) = self.last_look(step, state) else { return self.switch.since + MINUTE };
        let is_busy = table.pointer.counter >= look.counter + COMMITS_BETWEEN_LOOKS;
        look.at + self.interval(step).unwrap_or(if is_busy { Duration::ZERO } else { HOUR })
    }

    /// One from before the switch was last set does not count, since the settings may be new.
    fn last_look(&self, step: MaintenanceStep, state: &TableMaintenance) -> Option<LastLook> {
        state.looked.get(&step).copied().filter(|look| look.at >= self.switch.since)
    }
}

impl Assessment {
    pub fn metadata(&self) -> &TableMetadata {
        &self.file.metadata
    }

    pub fn hold_on(&self, step: MaintenanceStep) -> Option<Hold> {
        let because = |reason: &str| Some(Hold::Because(reason.to_owned()));
        match (self.settings.hold_on(step), step) {
            (Some(hold), _) => Some(hold.clone()),
            (_, DataCompaction | ManifestCompaction) => {
                let branch = self.metadata().branch_ahead_of_main((self.now - BRANCH_WAIT).0)?;
                because(&format!(
                    "It would keep main from being fast-forwarded to the branch {branch:?}"
                ))
            }
            _ if is_gc_disabled(self.metadata().properties()) => {
                because("The table sets gc.enabled=false")
            }
            (_, FileCleanup | OrphanRemoval)
                if self.state.unproven > self.settings.only_catalog =>
            {
                because(
                    "A recovery found later metadata files, which may be commits that the table has \
                     lost. Register the right one with overwrite, or give them up: serac maintenance \
                     enable TABLE --only-catalog",
                )
            }
            (_, SnapshotExpiry) if self.is_expiry_paused() => {
                because("An undo has paused it. To go on: serac maintenance resume TABLE")
            }
            _ => None,
        }
    }

    /// Enabling maintenance on the table itself also ends a pause.
    pub fn is_expiry_paused(&self) -> bool {
        self.state.expiry_paused > self.table.node.maintenance.map(|switch| switch.since)
    }

    /// Whether a run that nobody asked for would take this step now.
    pub fn is_time_for(&self, step: MaintenanceStep) -> bool {
        let retry = self.retry_at(step).map(|at| at <= self.now);
        match step {
            FileCleanup | OrphanRemoval => {
                let is_ripe = self.ripe_checkpoint().is_some() && retry != Some(false);
                self.hold_on(step).is_none() && (is_ripe || self.next_checkpoint() <= self.now)
            }
            _ => {
                retry == Some(true)
                    || self.settings.rested_at(step, &self.table, &self.state) <= self.now
            }
        }
    }

    /// When a step that failed is tried again at the latest. `None` if it did not fail.
    fn retry_at(&self, step: MaintenanceStep) -> Option<Millis> {
        let look = self.settings.last_look(step, &self.state);
        let at = look.map_or(self.now, |look| look.at + RETRY_FAILED);
        self.state.failures.contains_key(&step).then_some(at)
    }

    /// Whether the main branch has moved since the step last ended.
    pub fn has_changed(&self, step: MaintenanceStep) -> bool {
        let seen = self.settings.last_look(step, &self.state).and_then(|look| look.snapshot);
        self.metadata().current_snapshot_id().is_some_and(|head| Some(head) != seen)
    }

    pub fn expiry_plan(&self) -> Result<ExpiryPlan> {
        self.metadata().plan_expiry(self.settings.retention(), self.now.0).map_err(api_error)
    }

    /// An estimate of the data that only the snapshots of `plan` reach.
    pub fn bytes_freed_by(&self, plan: &ExpiryPlan) -> u64 {
        let successors = (self.metadata().snapshots())
            .filter(|it| it.parent_id().is_some_and(|parent| plan.snapshots.contains(&parent)));
        successors
            .filter_map(|it| it.summary_count("removed-files-size"))
            .fold(0, u64::saturating_add)
    }

    /// An idle table gets one now and then too, since a job that fails leaves orphans and no commit.
    pub fn next_checkpoint(&self) -> Millis {
        let Some((at, commit)) = self.state.checkpointed else {
            return self.settings.switch.since + MINUTE;
        };
        at + match commit == self.table.pointer.commit {
            true => self.settings.window.max(self.settings.orphan_age()),
            false => self.checkpoint_interval(),
        }
    }

    /// How far apart checkpoints need to be at most.
    pub fn checkpoint_interval(&self) -> Duration {
        self.settings.window / CHECKPOINTS_PER_WINDOW
    }

    /// When the table came to have its folders, unless an administrator has said since that all the
    /// files in them are its own.
    pub fn owns_files_from(&self) -> Option<Millis> {
        let since = self.table.pointer.since.or(created_at(self.metadata().properties()));
        let confirmed = self.settings.only_catalog;
        (confirmed.is_none() || since > confirmed)
            .then(|| since.unwrap_or(self.settings.switch.since))
    }

    /// The newest checkpoint that is as old as the undrop window.
    pub fn ripe_checkpoint(&self) -> Option<&Checkpoint> {
        self.state.checkpoints.iter().rfind(|it| it.at + self.settings.window <= self.now)
    }

    /// When the table will next need a run if nobody commits to it.
    pub fn next_look(&self) -> Option<Millis> {
        let is_free = |step: &MaintenanceStep| self.hold_on(*step).is_none();
        let rested = |step| self.settings.rested_at(step, &self.table, &self.state);
        let mut times = Vec::new();
        for step in [DataCompaction, ManifestCompaction].into_iter().filter(is_free) {
            times.extend(self.has_changed(step).then(|| rested(step)));
            times.extend(self.retry_at(step));
        }
        if is_free(&SnapshotExpiry) {
            let has_expired = |time: &Millis| {
                let plan = self.metadata().plan_expiry(self.settings.retention(), time.0);
                plan.is_ok_and(|plan| !plan.is_empty())
            };
            let first = [self.now, self.now + HOUR, self.now + DAY, Millis(i64::MAX)]
                .into_iter()
                .find(has_expired);
            times.extend(first.map(|it| it.min(self.now + DAY).max(rested(SnapshotExpiry))));
            times.extend(self.retry_at(SnapshotExpiry));
        }
        if is_free(&FileCleanup) {
            let ripe = self.state.checkpoints.first().map(|it| it.at + self.settings.window);
            times.extend(
                ripe.map(|ripe| self.retry_at(FileCleanup).map_or(ripe, |it| it.max(ripe))),
            );
            times.push(self.next_checkpoint().max(self.now + HOUR));
        } else {
            // Some holds end with no change that would queue the table.
            times.push(self.now + DAY);
        }
        times
            .into_iter()
            .min()
            .filter(|_| self.settings.switch.on)
            .map(|it| it.max(self.now + MINUTE))
    }

    pub fn totals(&self) -> Totals {
        let totals = serde_json::from_slice::<TableTotals>(self.file.document.json());
        totals.map(|it| it.of(self.metadata().current_snapshot_id())).unwrap_or_default()
    }

    pub fn size(&self, totals: &Totals) -> TableSize {
        TableSize {
            snapshots: Some(self.metadata().snapshots().count() as u64),
            data_files: totals.data_files.exact(),
            delete_files: totals.delete_files.exact(),
            data_bytes: totals.bytes.exact(),
            metadata_bytes: Some(self.file.document.json().len() as u64),
        }
    }
}
