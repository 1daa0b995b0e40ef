//! One pass over a queue of every realm, which runs the due tasks side by side.
//!
//! - Each kind of task has a lane of its own width, so none waits for another kind.
//! - A free place in a lane goes to the realm that has the fewest tasks running there.
//! - A table has one task running at a time. A task with more to do goes to the back of the queue.
//! - The queues are read again while tasks run, so a new task does not wait for the next sweep.
//!
//! Sweeps may overlap. A lease on each running task keeps them apart.

use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use serac_model::{Compactor, Error, ErrorKind, Id, Queue, Result, Task};
use serac_platform::Deadline;

use super::backlog::{Backlog, DueJob, Lane};
use super::job_context::JobContext;
use super::queue::{TASK_ALLOWANCE, attempt};
use super::worker::Worker;
use crate::context::MetadataBudget;

const PARALLEL_READS: usize = 16;
const READ_EVERY: Duration = Duration::from_secs(1);
/// With many realms each is read less often, which bounds what a long sweep costs.
const READ_EVERY_PER_REALM: Duration = Duration::from_millis(50);
/// With less time than this no table's maintenance is begun.
const MAINTENANCE_ALLOWANCE: Duration = Duration::from_secs(3 * 60);
const MAINTENANCE_TURN: Duration = Duration::from_secs(10 * 60);

pub(super) struct Sweep<'a> {
    worker: &'a Worker,
    /// Present if it sweeps the maintenance queue.
    compactor: Option<&'a dyn Compactor>,
    deadline: Deadline,
    realms: Vec<RealmQueue<'a>>,
    running: Vec<Running>,
    pending: FuturesUnordered<BoxFuture<'a, Completion>>,
    tasks_started: u64,
    /// Apart, so that no check waits for a long purge to give back memory.
    checks_budget: MetadataBudget,
    drops_budget: MetadataBudget,
    failure: Option<Error>,
}

struct RealmQueue<'a> {
    context: &'a JobContext,
    backlog: Backlog,
    is_being_read: bool,
    /// The last read began before a task ended, and that task may have queued others.
    is_stale: bool,
    next_read: Deadline,
    /// The sweep's count of tasks when it last started one here.
    last_served: u64,
    /// Its queue could not be read or written, and is left to the next sweep.
    has_failed: bool,
}

#[derive(Clone, Copy, PartialEq)]
struct Running {
    realm: usize,
    lane: Lane,
    subject: Id,
    was_cut_off: bool,
}

enum Completion {
    Read { realm: usize, backlog: Result<Backlog>, took: Duration },
    Task(Running, Result<()>),
}

impl<'a> Sweep<'a> {
    pub fn new(
        worker: &'a Worker,
        contexts: &'a [JobContext],
        compactor: Option<&'a dyn Compactor>,
        deadline: Deadline,
    ) -> Self {
        let realm = |context| RealmQueue {
            context,
            backlog: Backlog::default(),
            is_being_read: false,
            is_stale: true,
            next_read: deadline,
            last_served: 0,
            has_failed: false,
        };
        Self {
            worker,
            compactor,
            deadline,
            realms: contexts.iter().map(realm).collect(),
            running: Vec::new(),
            pending: FuturesUnordered::new(),
            tasks_started: 0,
            checks_budget: MetadataBudget::new(),
            drops_budget: MetadataBudget::new(),
            failure: None,
        }
    }

    /// Says whether every due task has been done, or is in the hands of another sweep.
    pub async fn run(mut self) -> Result<bool> {
        loop {
            if self.has_time() {
                for lane in Lane::ALL {
                    while let Some((realm, due)) = self.next_in(lane) {
                        self.start(realm, lane, due);
                    }
                }
            }
            self.start_reads();
            match Deadline::after(READ_EVERY).limit(self.pending.next()).await {
                Some(Some(completion)) => self.complete(completion),
                Some(None) => break,
                None => {}
            }
        }
        self.failure.map_or_else(|| Ok(self.realms.iter().all(|it| it.backlog.is_empty())), Err)
    }

    fn has_time(&self) -> bool {
        let needed = if self.compactor.is_some() { MAINTENANCE_ALLOWANCE } else { TASK_ALLOWANCE };
        self.deadline.remaining() >= needed
    }

    /// Takes the job that gets the lane's next free place, and gives it with its realm.
    fn next_in(&mut self, lane: Lane) -> Option<(usize, DueJob)> {
        let in_lane = || self.running.iter().filter(|it| it.lane == lane);
        if in_lane().count() >= lane.width() {
            return None;
        }
        // A crash cuts off every task that is running. They try again one at a time, or the one
        // that caused it would take the others down each time.
        let has_suspect = self.running.iter().any(|it| it.was_cut_off);
        let candidates = self.realms.iter().enumerate().filter_map(|(realm, queue)| {
            let may_start = |task: &Task| {
                let clashes = |it: &Running| it.realm == realm && it.subject == task.job.subject();
                !(self.running.iter().any(clashes) || (task.was_cut_off && has_suspect))
            };
            let (position, due) = queue.backlog.first(lane, may_start)?;
            let share = in_lane().filter(|it| it.realm == realm).count();
            Some(((share, !due.is_requested(), queue.last_served), realm, position))
        });
        let (_, realm, position) = candidates.min()?;
        Some((realm, self.realms[realm].backlog.take(lane, position)?))
    }

    fn start(&mut self, realm: usize, lane: Lane, due: DueJob) {
        let (subject, was_cut_off) = (due.task.job.subject(), due.task.was_cut_off);
        let running = Running { realm, lane, subject, was_cut_off };
        self.running.push(running);
        self.tasks_started += 1;
        self.realms[realm].last_served = self.tasks_started;

        let (worker, compactor, deadline) = (self.worker, self.compactor, self.deadline);
        let context = self.realms[realm].context;
        let budget = if lane == Lane::Drops { &self.drops_budget } else { &self.checks_budget };
        let share = budget.share();
        let task = async move {
            let turn = match compactor {
                Some(_) => {
                    let deadline = deadline.less(TASK_ALLOWANCE).at_most(MAINTENANCE_TURN);
                    worker.maintenance_job(context.realm(), deadline).await?
                }
                None => worker.job("worker", context.realm().clone(), deadline).within(share),
            };
            attempt(context, turn, compactor, due).await
        };
        self.pending.push(task.map(move |outcome| Completion::Task(running, outcome)).boxed());
    }

    fn start_reads(&mut self) {
        let queue = if self.compactor.is_some() { Queue::Maintenance } else { Queue::Worker };
        let polls = !self.running.is_empty() && self.has_time();
        let free = PARALLEL_READS - self.realms.iter().filter(|it| it.is_being_read).count();
        let wanted = self.realms.iter_mut().enumerate().filter(|(_, it)| {
            let has_run_dry = it.is_stale && it.backlog.is_empty();
            let is_time = polls && it.next_read.remaining().is_zero();
            !it.is_being_read && !it.has_failed && (has_run_dry || is_time)
        });
        for (realm, state) in wanted.take(free) {
            (state.is_being_read, state.is_stale) = (true, false);
            let context = state.context;
            let read = async move {
                let before = context.deadline().remaining();
                let backlog = Backlog::read(context, queue).await;
                let took = before.saturating_sub(context.deadline().remaining());
                Completion::Read { realm, backlog, took }
            };
            self.pending.push(read.boxed());
        }
    }

    fn complete(&mut self, completion: Completion) {
        match completion {
            Completion::Read { realm, backlog, took } => {
                let realms = u32::try_from(self.realms.len()).unwrap_or(u32::MAX);
                // Reading a long queue must not take the time of its tasks.
                let pause = READ_EVERY.max(READ_EVERY_PER_REALM * realms).max(took * 4);
                let state = &mut self.realms[realm];
                (state.is_being_read, state.next_read) = (false, Deadline::after(pause));
                match backlog {
                    Ok(_) if state.has_failed => {}
                    Ok(backlog) => state.backlog = backlog,
                    Err(error) => self.give_up(realm, error),
                }
            }
            Completion::Task(task, outcome) => {
                self.running.retain(|it| *it != task);
                self.realms[task.realm].is_stale = true;
                if let Err(error) = outcome
                    && error.kind != ErrorKind::Contended
                {
                    self.give_up(task.realm, error);
                }
            }
        }
    }

    fn give_up(&mut self, realm: usize, error: Error) {
        let state = &mut self.realms[realm];
        (state.has_failed, state.backlog) = (true, Backlog::default());
        if error.kind != ErrorKind::NoSuchRealm {
            self.failure.get_or_insert(error);
        }
    }
}
