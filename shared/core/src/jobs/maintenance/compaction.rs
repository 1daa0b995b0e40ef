//! Has the compactor rewrite a table's files, and commits the result.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use serac_model::{
    AllowedLocation, Compaction, Compactor, Error, ErrorKind, Location, MaintenanceStep, Millis,
    Proposal, Result, Rewrite, TableIo,
};
use serac_platform::Deadline;
use serde_json::json;
use tokio::sync::Mutex;

use super::super::signals::publish;
use super::run::{Run, StepOutcome, View};
use crate::context::Context;
use crate::tables::{api_error, delete_unused};

/// After this a run goes on to its other steps, even if there is more to compact.
const LONGEST_COMPACTION: Duration = Duration::from_secs(3600);
const ASK_ENGINE_EVERY: Duration = Duration::from_secs(24 * 3600);
const GAVE_WAY: &str = "Its rewrite could not be committed, and will be made again.";

/// The compactor's only way to storage. It reaches nothing outside the table's folders.
struct TableFolders {
    context: Context,
    folders: Vec<Location>,
    turn: Deadline,
}

/// What became of a rewrite.
enum Commit {
    /// Its `replace` snapshot became the head of the main branch.
    Landed {
        snapshot: Option<i64>,
        removed: u64,
        added: u64,
    },
    /// It does not fit the table any longer, for this reason.
    Refused(String),
    TurnedOff,
}

pub(super) async fn compact(
    run: &Run<'_>,
    view: View,
    compactor: &dyn Compactor,
    step: MaintenanceStep,
    requested: bool,
) -> Result<StepOutcome> {
    let head = view.metadata().current_snapshot_id();
    let is_worth_it =
        requested || view.has_changed(step) || view.state.failures.contains_key(&step);
    if head.is_none() || !is_worth_it {
        return Ok(StepOutcome::Ended(head));
    }
    let (context, folders) = (view.open.context.clone(), view.table.pointer.folders.clone());
    let io = Arc::new(TableFolders { context, folders, turn: run.turn });
    let (metadata, is_data) =
        (view.file.document.json().clone(), step == MaintenanceStep::DataCompaction);
    let Compaction { found, rewrite, has_more, left_for_engine } = match is_data {
        true => {
            compactor.compact_data(io, metadata, &view.settings.compaction(view.metadata())).await?
        }
        false => compactor.compact_manifests(io, metadata, view.settings.min_manifests()).await?,
    };
    let (mut dealt_with, has_rewritten) = (head, rewrite.is_some());
    if let Some(rewrite) = rewrite {
        let (snapshot, removed, added) = match commit(run, step, rewrite, head).await? {
            Commit::Landed { snapshot, removed, added } => (snapshot, removed, added),
            Commit::Refused(reason) => {
                return Ok(StepOutcome::Stuck(None, format!("{GAVE_WAY} {reason}")));
            }
            Commit::TurnedOff => return Ok(StepOutcome::Ended(None)),
        };
        dealt_with = snapshot;
        let count = run.note(|progress| {
            let done = &mut progress.run.done;
            if !is_data {
                done.manifests_compacted += removed;
                return;
            }
            // The manifests know what a writer's summary may have left out.
            if done.files_compacted == 0 {
                let before = &mut progress.run.before;
                (before.data_files, before.delete_files) =
                    (Some(found.data_files), Some(found.delete_files));
                before.data_bytes = Some(found.bytes);
            }
            done.files_compacted += removed;
            done.files_written += added;
        });
        count.await?;
    }
    if has_more {
        let started = view.state.running.as_ref().map_or(view.now, |it| it.run.started_at_ms);
        // A turn that found only files to leave alone would find the same ones again.
        let can_advance = has_rewritten || left_for_engine.is_empty();
        if can_advance && run.job.now() < started + LONGEST_COMPACTION {
            return Ok(StepOutcome::Paused);
        }
        dealt_with = dealt_with.filter(|_| !can_advance);
    }
    if left_for_engine.is_empty() {
        return Ok(StepOutcome::Ended(dealt_with));
    }
    let reason = left_for_engine.join(" ");
    ask_engine(run, &view, step, &reason).await?;
    Ok(StepOutcome::Stuck(dealt_with, format!("This is left to an engine such as Spark. {reason}")))
}

/// Writers never wait for this commit: it is this one that starts again.
async fn commit(
    run: &Run<'_>,
    step: MaintenanceStep,
    rewrite: Box<dyn Rewrite>,
    base: Option<i64>,
) -> Result<Commit> {
    let rewrite = Mutex::new(rewrite);
    let attempt = || async {
        let view = run.look_once().await?;
        if !view.allows(step) {
            return Ok(Commit::TurnedOff);
        }
        let proposal = rewrite.lock().await.propose(view.file.document.json().clone()).await?;
        let (json, removed, added) = match proposal {
            Proposal::Snapshot { json, removed, added } => (json, removed, added),
            Proposal::Conflict(reason) => return Ok(Commit::Refused(reason)),
        };
        let change = view.metadata().advancing_main(&json).map_err(api_error)?;
        let file = view.open.writer().commit(&change).await?;
        // The files of commits that came between have yet to be looked at.
        let snapshot = file
            .metadata
            .current_snapshot_id()
            .filter(|_| view.metadata().current_snapshot_id() == base);
        Ok(Commit::Landed { snapshot, removed, added })
    };
    let outcome = run.job.retrying(attempt).await;
    if outcome.as_ref().err().is_none_or(|error| error.kind != ErrorKind::OutcomeUnknown)
        && let Ok(open) = run.open().await
    {
        let spare = rewrite.into_inner().spare_files();
        delete_unused(
            &open.context,
            spare.iter().filter_map(|it| Location::parse_file(it).ok()).collect(),
        )
        .await;
    }
    outcome
}

async fn ask_engine(run: &Run<'_>, view: &View, step: MaintenanceStep, reason: &str) -> Result<()> {
    let last = view.state.engine_asked;
    if last.is_some_and(|last| view.now < last + ASK_ENGINE_EVERY) {
        return Ok(());
    }
    let settings = view.settings.compaction(view.metadata());
    let details = json!({
        "reason": reason,
        "step": step,
        "target-file-size-bytes": settings.target_file_bytes,
        "min-input-files": settings.min_input_files,
    });
    publish(run.job, &view.table, "rewrite_due", "rewrite", last, details).await?;
    run.update(|state| state.engine_asked = Some(view.now)).await.map(drop)
}

impl TableFolders {
    fn admit(&self, path: &str) -> Result<AllowedLocation> {
        let file = self.context.warehouse()?.admit_table_file(&self.folders, path)?;
        file.ok_or_else(|| Error::illegal(format!("{path} lies outside the table's folders")))
    }
}

#[async_trait]
impl TableIo for TableFolders {
    fn owns(&self, path: &str) -> bool {
        self.admit(path).is_ok()
    }

    async fn read(&self, path: &str, max_bytes: usize) -> Result<Bytes> {
        let body = self.context.read_file(&self.admit(path)?, max_bytes).await?;
        body.ok_or_else(|| ErrorKind::NotFound.because(format!("{path} does not exist")))
    }

    async fn write(&self, path: &str, body: Bytes) -> Result<()> {
        self.context.write_file(&self.admit(path)?, body).await
    }

    fn now(&self) -> Millis {
        self.context.now()
    }

    fn random(&self) -> [u8; 16] {
        self.context.new_uuid().into_bytes()
    }

    fn time_left(&self) -> Duration {
        self.turn.remaining()
    }
}
