//! One run of a table's maintenance: compaction, then expiry, then cleanup.
//!
//! A run holds a lease on the table and saves its progress, so it can go on in a later invocation.
//! Before each commit and each batch of deletes it reads the table and its settings again.
//! When in doubt, a step does nothing and records why.

mod cleanup;
mod compaction;
mod deleter;
mod erasure;
mod expiry;
mod reachable;
mod run;

use serac_model::MaintenanceStep::{self, *};
use serac_model::{Compactor, Error, ErrorKind, Id, LastLook, Result};

use self::run::{Run, StepOutcome};
use super::job_context::JobContext;
use super::{TaskOutcome, alarm};
use crate::maintenance::Hold;

const STEPS: [MaintenanceStep; 4] =
    [DataCompaction, ManifestCompaction, SnapshotExpiry, FileCleanup];
/// After that many deaths in one step, a run goes on to its other steps.
const MOST_CUT_OFF: u32 = 2;
const REASON_CHARS: usize = 1_000;

pub(super) async fn maintain(
    job: &JobContext,
    compactor: &dyn Compactor,
    table: Id,
) -> Result<TaskOutcome> {
    let run = Run::new(job, table);
    match Box::pin(take_turn(&run, compactor)).await {
        // An undrop queues the table again.
        Err(error) if error.kind == ErrorKind::NoSuchTable => {
            run.release().await.map(|()| TaskOutcome::Done)
        }
        Err(error) => run.release().await.and(Err(error)),
        outcome => outcome,
    }
}

async fn take_turn(run: &Run<'_>, compactor: &dyn Compactor) -> Result<TaskOutcome> {
    let progress = match run.begin(&STEPS).await? {
        Ok(progress) => progress,
        Err(instead) => return Ok(instead),
    };
    let requested = progress.run.requested;
    for step in STEPS.into_iter().filter(|step| *step >= progress.step) {
        let view = run.look().await;
        let is_wanted = |view: &run::View| {
            let is_resumed = step == progress.step && progress.cleanup.is_some();
            view.settings.switch.on
                && (requested || is_resumed || view.is_time_for(step))
                && (step == FileCleanup || !view.state.is_erasing())
        };
        let outcome = match view {
            _ if step == progress.step && progress.cut_off >= MOST_CUT_OFF => {
                Err(ErrorKind::Unavailable.because(
                    "The function died during this step, more than once. It may be short of memory",
                ))
            }
            Ok(view) if !is_wanted(&view) => continue,
            Ok(view) => {
                run.note(|progress| progress.step = step).await?;
                match step {
                    _ if let Some(hold) = view.hold_on(step) => Ok(match hold {
                        Hold::Because(why) if view.state.is_erasing() => {
                            StepOutcome::Stuck(None, why)
                        }
                        _ => StepOutcome::Ended(None),
                    }),
                    DataCompaction | ManifestCompaction => {
                        Box::pin(compaction::compact(run, view, compactor, step, requested)).await
                    }
                    SnapshotExpiry => Box::pin(expiry::expire(run)).await,
                    FileCleanup | OrphanRemoval => {
                        Box::pin(cleanup::clean_up(run, view, requested)).await
                    }
                }
            }
            Err(error) => Err(error),
        };
        let (snapshot, failure) = match outcome {
            Ok(StepOutcome::Paused) => {
                return run.release().await.map(|()| TaskOutcome::Again(run.job.now()));
            }
            Ok(StepOutcome::Ended(snapshot)) => (snapshot, None),
            Ok(StepOutcome::Stuck(snapshot, reason)) => (snapshot, Some(reason)),
            Err(error) if error.kind == ErrorKind::NoSuchTable => return Err(error),
            Err(error) => (None, Some(report(run, step, &error).await?)),
        };
        record(run, step, snapshot, failure).await?;
    }
    run.finish().await.map(|()| TaskOutcome::Done)
}

/// Logs a step's failure, with an alarm if it failed the last time too. Returns what users see.
async fn report(run: &Run<'_>, step: MaintenanceStep, error: &Error) -> Result<String> {
    let what = format!("The {step} of the table with the id {} failed", run.table);
    if run.state().await?.failures.contains_key(&step) {
        alarm(run.job, &what, error);
    } else {
        tracing::warn!(realm = run.job.realm().name, %error, "{what}");
    }
    Ok(match error.kind {
        ErrorKind::Internal => "An internal error. The maintenance function's log has it".into(),
        _ => error.message.clone(),
    })
}

async fn record(
    run: &Run<'_>,
    step: MaintenanceStep,
    snapshot: Option<i64>,
    failure: Option<String>,
) -> Result<()> {
    let counter = run.open().await?.table.pointer.counter;
    let (look, failure) = (LastLook { at: run.job.now(), counter, snapshot }, &failure);
    let edit = run.update(|state| {
        state.looked.insert(step, look);
        match failure {
            Some(reason) => {
                state.failures.insert(step, reason.chars().take(REASON_CHARS).collect())
            }
            None => state.failures.remove(&step),
        };
        state.running.iter_mut().for_each(|it| (it.cleanup, it.cut_off) = (None, 0));
    });
    edit.await.map(drop)
}
