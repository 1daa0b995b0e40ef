//! The entry points of the worker function. It acts for no principal, so no request leads here.

use std::sync::Arc;

use futures_util::FutureExt;
use serac_iceberg::TableChange;
use serac_model::{Address, Kind, Node, Realm, Result, Table};
use serac_platform::{Deadline, EventBus};
use serac_store::{Key, Keys, StreamEvent};
use serde_json::Value;

use super::changes::handle_stream;
use super::job_context::JobContext;
use super::queue::run_due_tasks;
use crate::authz::action;
use crate::context::{Actor, Context, Invocation, ReadContext, ReplyLimit, Resolved, Services};
use crate::tables::{TableWriter, as_commit_failure, check_keys};

/// Follows the table's stream and works through each realm's queue.
pub struct Worker {
    services: Arc<Services>,
    events: Arc<EventBus>,
}

impl Worker {
    pub fn new(services: Arc<Services>, events: EventBus) -> Self {
        Self { services, events: Arc::new(events) }
    }

    /// Handles stream records, and returns how many from the start are safely dealt with.
    /// The rest must be delivered again.
    pub async fn handle_stream(&self, records: &[Value], deadline: Deadline) -> usize {
        if records.iter().all(|record| matches!(StreamEvent::read(record), Ok(None))) {
            return records.len();
        }
        match self.contexts(deadline).await {
            Ok(contexts) => handle_stream(&contexts, records).boxed().await,
            Err(error) => {
                tracing::warn!(%error, "The worker could not read the realms");
                0
            }
        }
    }

    /// Does the tasks that are due, until the deadline. Says whether none was left.
    pub async fn run_due_tasks(&self, deadline: Deadline) -> Result<bool> {
        let mut contexts = self.contexts(deadline).await?;
        // No realm's long purge may come first every time.
        let start = usize::from(u16::from_le_bytes(self.services.platform.random()));
        let start = start.checked_rem(contexts.len()).unwrap_or(0);
        contexts.rotate_left(start);
        let mut outcome = Ok(true);
        for context in &contexts {
            let ran = run_due_tasks(context).boxed().await;
            outcome = outcome.and_then(|all: bool| Ok(ran? && all));
        }
        outcome
    }

    /// Commits `change` through the same code as a request. History gives `system$<job>` as its author.
    pub async fn commit_table(
        &self,
        job: &'static str,
        realm: &Arc<Realm>,
        address: &Address,
        change: &TableChange,
        deadline: Deadline,
    ) -> Result<()> {
        check_keys(change)?;
        let context = &self.context(job, realm, deadline, Resolved::default());
        let attempt = || async {
            let mut keys = Keys::default();
            Resolved::add_keys(&mut keys, &[address]);
            let resolved = Resolved::new(context.store().read(keys).await?, &[address])?;
            let context = self.context(job, realm, deadline, resolved);
            context.check_native(address)?;
            let node = context.seen(&Key::<Node>::at(address))?;
            node.filter(|it| it.address.kind == Kind::Table).ok_or_else(|| address.missing())?;
            let table =
                context.seen(&Key::<Table>::at(address))?.ok_or_else(|| address.missing())?;
            context.check_internal("update table")?;
            TableWriter::new(&context, &table).commit(change).await.map(drop)
        };
        context.retrying(attempt).await.map_err(as_commit_failure)
    }

    /// One for each realm that is in use.
    async fn contexts(&self, deadline: Deadline) -> Result<Vec<JobContext>> {
        let realms = self.services.database.realms(deadline).await?.into_iter();
        let live = realms.filter(|realm| !realm.deleting).map(Arc::new);
        let context = |realm| self.context("worker", &realm, deadline, Resolved::default());
        Ok(live.map(|realm| JobContext::new(context(realm), self.events.clone())).collect())
    }

    fn context(
        &self,
        job: &'static str,
        realm: &Arc<Realm>,
        deadline: Deadline,
        resolved: Resolved,
    ) -> Context {
        // What a job commits has to fit the replies of clients that accept compression.
        let invocation =
            Invocation { id: job.to_owned(), deadline, reply_limit: ReplyLimit::Compressed };
        let reader = ReadContext::new(
            self.services.clone(),
            realm.clone(),
            Actor::Job(job),
            invocation,
            resolved,
        );
        Context::new(reader, action::UPDATE_TABLE.name, None, None)
    }
}
