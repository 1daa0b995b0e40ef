//! A run's lease on its table, its saved progress, and its record in history.

use std::ops::Deref;
use std::time::Duration;

use futures_util::future::try_join3;
use serac_iceberg::TableMetadata;
use serac_model::{
    ErrorKind, Id, MaintenanceLease, MaintenanceRun, MaintenanceStep, Result, RunProgress,
    TableMaintenance, TableSize, WorkDone,
};
use serac_platform::Deadline;
use serac_store::{Key, Stored};

use super::super::TaskOutcome;
use super::super::job_context::{JobContext, OpenTable};
use crate::maintenance::{Assessment, RETRY_FAILED, Settings, queue_run, read_state, update_state};
use crate::tables::MetadataFile;

/// Covers the difference between two functions' clocks, and calls that are still on their way.
pub(super) const LEASE_MARGIN: Duration = Duration::from_secs(60);
const RUNS_KEPT: usize = 20;
/// What history and events call a run.
const ACTION: &str = "RUN_MAINTENANCE";

pub(super) struct Run<'a> {
    pub job: &'a JobContext,
    pub table: Id,
    /// When to stop at the next good place. The rest of the job's time is for getting there.
    pub turn: Deadline,
    holder: Id,
}

/// The table as it is now.
pub(super) struct View {
    pub open: OpenTable,
    assessment: Assessment,
}

/// The snapshot in two of these is the head of the main branch that the step has dealt with.
pub(super) enum StepOutcome {
    Ended(Option<i64>),
    /// It left work undone, for this reason.
    Stuck(Option<i64>, String),
    /// It goes on in the next turn.
    Paused,
}

impl Deref for View {
    type Target = Assessment;

    fn deref(&self) -> &Assessment {
        &self.assessment
    }
}

impl View {
    /// Whether the step may change anything now. Settings can change at any time during a run.
    pub fn allows(&self, step: MaintenanceStep) -> bool {
        self.settings.switch.on && self.hold_on(step).is_none()
    }

    fn measure(&self) -> TableSize {
        self.size(&self.totals())
    }
}

impl<'a> Run<'a> {
    pub fn new(job: &'a JobContext, table: Id) -> Self {
        let turn = job.deadline().less(job.deadline().remaining() / 4);
        Self { job, table, turn, holder: job.new_id() }
    }

    pub async fn open(&self) -> Result<OpenTable> {
        self.job.retrying(|| self.job.open_table(self.table)).await
    }

    pub async fn look(&self) -> Result<View> {
        self.job.retrying(|| self.look_once()).await
    }

    /// For the inside of a loop that retries.
    pub async fn look_once(&self) -> Result<View> {
        let open = self.job.open_table(self.table).await?;
        let OpenTable { context, table } = &open;
        let file = MetadataFile::<TableMetadata>::current(context, table);
        let (settings, state, file) =
            try_join3(Settings::read(context, table), self.state(), file).await?;
        let settings = if state.is_erasing() { settings.for_erasure() } else { settings };
        let assessment =
            Assessment { table: table.value.clone(), file, settings, state, now: context.now() };
        Ok(View { open, assessment })
    }

    pub async fn state(&self) -> Result<TableMaintenance> {
        read_state(self.job, self.table).await
    }

    /// Takes the lease, and starts a run or goes on with one. If there is nothing to do now, it
    /// gives what is left of the task instead.
    pub async fn begin(
        &self,
        steps: &[MaintenanceStep],
    ) -> Result<Result<RunProgress, TaskOutcome>> {
        let (state, now) = (self.state().await?, self.job.now());
        if let Some(lease) = state.lease.filter(|lease| lease.until > now) {
            // Its holder queues whatever is left. This task is for the case that it dies.
            return Ok(Err(TaskOutcome::Again(lease.until)));
        }
        let view = match self.look().await {
            Err(error) if error.kind == ErrorKind::NoSuchTable || !error.kind.is_final() => {
                return Err(error);
            }
            Err(_) if state.running.is_none() && !self.is_on().await? => {
                return Ok(Err(TaskOutcome::Done));
            }
            // Each step will report that.
            view => view.ok(),
        };
        if state.running.is_none() && state.requests <= state.answered {
            let is_due = |view: &View| {
                view.settings.switch.on && steps.iter().any(|it| view.is_time_for(*it))
            };
            if let Some(view) = view.as_ref().filter(|view| !is_due(view)) {
                return self.queue_next(view).await.map(|()| Err(TaskOutcome::Done));
            }
        }
        let size = view.as_ref().map(View::measure).unwrap_or_default();
        let now = self.job.now();
        let until = now + self.job.deadline().remaining() + LEASE_MARGIN;
        let take = |state: &mut TableMaintenance| {
            if state.lease.is_none_or(|lease| lease.until <= now) {
                // A run that ends in any other way gives its lease back.
                let has_died =
                    state.lease.replace(MaintenanceLease { holder: self.holder, until }).is_some();
                let run = MaintenanceRun {
                    started_at_ms: now,
                    finished_at_ms: None,
                    requested: state.requests > state.answered,
                    before: size,
                    after: size,
                    done: WorkDone::default(),
                };
                let (step, answers) = (MaintenanceStep::DataCompaction, state.requests);
                let erases = state.erase_request > state.answered;
                let fresh = RunProgress { run, step, answers, erases, cut_off: 0, cleanup: None };
                state.running.get_or_insert(fresh).cut_off += u32::from(has_died);
            }
            Ok(())
        };
        let state = update_state(self.job, self.table, take).await?.value;
        let progress = state.running.clone().filter(|_| self.holds(&state));
        Ok(progress.ok_or(TaskOutcome::Again(state.lease.map_or(now, |lease| lease.until))))
    }

    /// Changes the table's maintenance item, if this run still has the lease.
    pub async fn update(
        &self,
        edit: impl Fn(&mut TableMaintenance),
    ) -> Result<Stored<TableMaintenance>> {
        let checked = |state: &mut TableMaintenance| self.check_lease(state).map(|()| edit(state));
        update_state(self.job, self.table, checked).await
    }

    pub async fn note(&self, edit: impl Fn(&mut RunProgress)) -> Result<()> {
        self.update(|state| state.running.iter_mut().for_each(&edit)).await.map(drop)
    }

    /// The maintenance item, for a transaction that changes it.
    pub async fn leased_state(&self) -> Result<Stored<TableMaintenance>> {
        self.update(|_| ()).await
    }

    pub async fn release(&self) -> Result<()> {
        let store = self.job.store();
        let attempt = || async {
            let seen = store.get(&Key::table_maintenance(self.table)).await?;
            let Some(seen) = seen.filter(|it| self.holds(it)) else { return Ok(()) };
            store
                .save(Some(&seen), TableMaintenance { lease: None, ..seen.value.clone() })
                .await
                .map(drop)
        };
        self.job.retrying(attempt).await
    }

    /// Ends the run, and queues the next. History gets a run that was asked for or changed anything.
    pub async fn finish(&self) -> Result<()> {
        let after = self.look().await.map(|view| view.measure()).unwrap_or_default();
        let attempt = || async {
            let (OpenTable { context, table }, seen) =
                (self.open().await?, self.leased_state().await?);
            let mut state = TableMaintenance { lease: None, ..seen.value.clone() };
            let Some(RunProgress { run, answers, .. }) = state.running.take() else {
                return Ok(());
            };
            let (done, requested) = (run.done, run.requested);
            state.answered = answers;
            state.runs.retain(|it| it.done != WorkDone::default());
            state
                .runs
                .insert(0, MaintenanceRun { finished_at_ms: Some(context.now()), after, ..run });
            state.runs.truncate(RUNS_KEPT);
            if done == WorkDone::default() && !requested {
                return context.store().save(Some(&seen), state).await.map(drop);
            }
            let stuck: String =
                state.failures.keys().map(|step| format!("; {step} is stuck")).collect();
            let detail = format!("{}: {done}{stuck}", table.node.address);
            let mut transaction = context.recorded_as(ACTION).begin_on(
                Some(&table),
                &table,
                Some(table.revision),
                detail,
            )?;
            transaction.replace(&seen, &state)?;
            context.store().write(transaction).await
        };
        self.job.retrying(attempt).await?;
        match self.look().await {
            Ok(view) => self.queue_next(&view).await,
            Err(error) if error.kind.is_final() && error.kind != ErrorKind::NoSuchTable => {
                queue_run(self.job, &self.state().await?, self.job.now() + RETRY_FAILED).await
            }
            Err(error) => Err(error),
        }
    }

    async fn queue_next(&self, view: &View) -> Result<()> {
        let is_asked = view.state.requests > view.state.answered;
        let Some(due) = is_asked.then_some(view.now).or_else(|| view.next_look()) else {
            return Ok(());
        };
        queue_run(self.job, &view.state, due).await
    }

    async fn is_on(&self) -> Result<bool> {
        let OpenTable { context, table } = self.open().await?;
        Ok(context.maintenance_switch(&table.node.address)?.is_some_and(|(_, switch)| switch.on))
    }

    fn holds(&self, state: &TableMaintenance) -> bool {
        state.lease.is_some_and(|lease| lease.holder == self.holder)
    }

    fn check_lease(&self, state: &TableMaintenance) -> Result<()> {
        let lost = || ErrorKind::Unavailable.because("Another run has taken over the table");
        self.holds(state).then_some(()).ok_or_else(lost)
    }
}
