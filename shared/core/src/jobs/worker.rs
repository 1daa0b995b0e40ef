//! The entry points of the worker function. It acts for no principal, so no request leads here.

use std::sync::Arc;

use futures_util::FutureExt;
use serac_model::{Compactor, Realm, Result};
use serac_platform::{Deadline, EventBus};
use serac_store::StreamEvent;
use serde_json::Value;

use super::changes::handle_stream;
use super::job_context::JobContext;
use super::queue::run_due_tasks;
use crate::context::Services;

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
        match self.contexts("worker", deadline).await {
            Ok(contexts) => handle_stream(&contexts, records).boxed().await,
            Err(error) => {
                tracing::warn!(%error, "The worker could not read the realms");
                0
            }
        }
    }

    /// Does the tasks that are due, until the deadline. Says whether none was left.
    pub async fn run_due_tasks(&self, deadline: Deadline) -> Result<bool> {
        self.sweep(self.contexts("worker", deadline).await?, None).await
    }

    /// Maintains the tables that are due, until the deadline. Says whether none was left.
    pub async fn run_maintenance(
        &self,
        compactor: Arc<dyn Compactor>,
        deadline: Deadline,
    ) -> Result<bool> {
        self.sweep(self.contexts("maintenance", deadline).await?, Some(&*compactor)).await
    }

    async fn sweep(
        &self,
        mut contexts: Vec<JobContext>,
        compactor: Option<&dyn Compactor>,
    ) -> Result<bool> {
        // No realm's long purge may come first every time.
        let start = usize::from(u16::from_le_bytes(self.services.platform.random()));
        let start = start.checked_rem(contexts.len()).unwrap_or(0);
        contexts.rotate_left(start);
        let mut outcome = Ok(true);
        for context in &contexts {
            let ran = run_due_tasks(context, compactor).boxed().await;
            outcome = outcome.and_then(|all: bool| Ok(ran? && all));
        }
        outcome
    }

    /// The context for one run of the job `name`. History gives `system$<name>` as its author.
    pub fn job(&self, name: &'static str, realm: Arc<Realm>, deadline: Deadline) -> JobContext {
        JobContext::new(self.services.clone(), self.events.clone(), name, realm, deadline)
    }

    /// One for each realm that is in use.
    async fn contexts(&self, name: &'static str, deadline: Deadline) -> Result<Vec<JobContext>> {
        let realms = self.services.database.realms(deadline).await?.into_iter();
        let live = realms.filter(|realm| !realm.deleting);
        Ok(live.map(|realm| self.job(name, Arc::new(realm), deadline)).collect())
    }
}
