//! Works through a realm's queue.

use std::time::Duration;

use serac_model::{Compactor, Error, ErrorKind, Job, Millis, Queue, Result, Task};
use serac_store::{Series, Stored};

use super::changes::handle_record;
use super::fan_out::fan_out_policy;
use super::finalize_drop::finalize_drop;
use super::job_context::JobContext;
use super::maintenance::maintain;
use super::signals::check_maintenance;
use super::{TaskOutcome, alarm};

const TASKS_PER_QUERY: usize = 25;
/// With less time than this no task is begun, and a purge pauses. The worker has a small share of
/// a CPU, on which just finding its place in a large manifest takes seconds.
pub(super) const TASK_ALLOWANCE: Duration = Duration::from_secs(10);
const FIRST_RETRY: Duration = Duration::from_secs(30);
const LAST_RETRY: Duration = Duration::from_secs(6 * 3600);
const FAILURES_BEFORE_ALARM: u32 = 3;
const MINUTE_MS: i64 = 60_000;

/// Says whether every task that was due has been done.
pub(super) async fn run_due_tasks(
    context: &JobContext,
    compactor: Option<&dyn Compactor>,
) -> Result<bool> {
    let queue = if compactor.is_some() { Queue::Maintenance } else { Queue::Worker };
    loop {
        let read = context.store().slice(&Series::tasks(queue), None, TASKS_PER_QUERY).await;
        let unreadable = |error: &Error| {
            if error.kind == ErrorKind::Internal {
                alarm(context, "The queue cannot be read", error);
            }
        };
        let tasks = read.inspect_err(unreadable)?.items;
        let due: Vec<_> = tasks.into_iter().take_while(|task| task.due <= context.now()).collect();
        if due.is_empty() {
            return Ok(true);
        }
        for task in &due {
            if context.deadline().remaining() < TASK_ALLOWANCE {
                return Ok(false);
            }
            match attempt(context, compactor, task).await {
                // It was queued anew, or another sweep has it.
                Err(error) if error.kind == ErrorKind::Contended => {}
                other => other?,
            }
        }
    }
}

/// A task that is due at once. Those for one job in one minute are the same item.
pub(super) fn due_now(context: &JobContext, job: Job) -> Task {
    let now = context.now().0;
    Task::new(Millis(now - now.rem_euclid(MINUTE_MS)), job)
}

async fn attempt(
    context: &JobContext,
    compactor: Option<&dyn Compactor>,
    task: &Stored<Task>,
) -> Result<()> {
    // Running it again at once could end every sweep before the tasks behind it get their turn.
    let (task, outcome) = if task.begun {
        let cause = "It was cut off. The worker may be short of memory";
        (task.clone(), Err(ErrorKind::Unavailable.because(cause)))
    } else {
        let begun = Task { begun: true, ..task.value.clone() };
        (context.store().save(Some(task), begun).await?, run(context, compactor, &task.job).await)
    };
    let next = match outcome {
        Ok(TaskOutcome::Done) => None,
        Ok(TaskOutcome::Again(due)) => Some(Task::new(due, task.job.clone())),
        Err(error) => {
            let failures = task.failures.saturating_add(1);
            let what = format!("The task {} failed", task.job.name());
            if failures >= FAILURES_BEFORE_ALARM || error.kind.is_final() {
                alarm(context, &what, &error);
            } else {
                tracing::warn!(realm = context.realm().name, %error, "{what}");
            }
            let pause =
                FIRST_RETRY.saturating_mul(2_u32.saturating_pow(task.failures)).min(LAST_RETRY);
            Some(Task { failures, ..Task::new(context.now() + pause, task.job.clone()) })
        }
    };
    if let Some(next) = &next {
        context.store().put(next).await?;
    }
    context.store().discard(&task).await
}

async fn run(
    context: &JobContext,
    compactor: Option<&dyn Compactor>,
    job: &Job,
) -> Result<TaskOutcome> {
    match job {
        Job::FinalizeDrop { table } => Box::pin(finalize_drop(context, *table)).await,
        Job::CheckMaintenance { table } => {
            Box::pin(check_maintenance(context, *table)).await.map(|()| TaskOutcome::Done)
        }
        Job::FanOutPolicy { entity, after } => {
            Box::pin(fan_out_policy(context, *entity, after.as_deref()))
                .await
                .map(|()| TaskOutcome::Done)
        }
        Job::Maintain { table, .. } => {
            let compactor = compactor.ok_or_else(|| Error::internal("It is in the wrong queue"))?;
            Box::pin(maintain(context, compactor, *table)).await
        }
        Job::Redeliver { record, .. } => {
            let record =
                serde_json::from_str(record).map_err(|it| Error::internal(it.to_string()))?;
            Box::pin(handle_record(context, &record)).await.map(|()| TaskOutcome::Done)
        }
    }
}
