//! The worker's way in. It acts for no principal, so no request can lead here.

use std::sync::{Arc, Once};

use bytes::Bytes;
use futures_util::FutureExt;
use serac_model::{
    AllowedLocation, Change, ChangedTable, Error, Id, Millis, Realm, Result, StorageConfig, Table,
    Warehouse,
};
use serac_platform::{Deadline, EventBus};
use serac_storage::Erasure;
use serac_store::{Revision, Store, StreamEvent, Transaction};
use serde_json::Value;

use super::Services;
use crate::work::{self, Event};

/// Who history says did what the worker does.
const WORKER: &str = "system$worker";

/// Follows the table's stream and works through each realm's queue.
pub struct Worker {
    serac: Arc<Services>,
    events: EventBus,
}

/// What a permit is to an operation: one realm's store and storage, for one invocation.
pub(crate) struct Steward<'w> {
    worker: &'w Worker,
    realm: Arc<Realm>,
    deadline: Deadline,
    /// A store that keeps one file's versions keeps those of thousands, and one alarm will do.
    versions_alarm: Once,
}

impl Worker {
    pub fn new(serac: Arc<Services>, events: EventBus) -> Self {
        Self { serac, events }
    }

    /// Handles stream records, and returns how many from the start are safely dealt with.
    /// The rest must be delivered again.
    pub async fn handle_stream(&self, records: &[Value], deadline: Deadline) -> usize {
        if records.iter().all(|record| matches!(StreamEvent::read(record), Ok(None))) {
            return records.len();
        }
        match self.stewards(deadline).await {
            Ok(stewards) => work::handle_stream(&stewards, records).boxed().await,
            Err(error) => {
                tracing::warn!(%error, "The worker could not read the realms");
                0
            }
        }
    }

    /// Does the tasks that are due, until the deadline. Says whether none was left.
    pub async fn run_due_tasks(&self, deadline: Deadline) -> Result<bool> {
        let mut stewards = self.stewards(deadline).await?;
        // No realm's long purge may come first every time.
        let start = usize::from(u16::from_le_bytes(self.serac.platform.random()));
        let start = start.checked_rem(stewards.len()).unwrap_or(0);
        stewards.rotate_left(start);
        let mut outcome = Ok(true);
        for steward in &stewards {
            let swept = work::run_due_tasks(steward).boxed().await;
            outcome = outcome.and_then(|all: bool| Ok(swept? && all));
        }
        outcome
    }

    async fn stewards(&self, deadline: Deadline) -> Result<Vec<Steward<'_>>> {
        let realms = self.serac.database.realms(deadline).await?.into_iter();
        let live = realms.filter(|realm| !realm.deleting).map(Arc::new);
        Ok(live
            .map(|realm| Steward { worker: self, realm, deadline, versions_alarm: Once::new() })
            .collect())
    }
}

impl Steward<'_> {
    pub fn realm(&self) -> &Realm {
        &self.realm
    }

    pub fn deadline(&self) -> Deadline {
        self.deadline
    }

    pub fn now(&self) -> Millis {
        self.worker.serac.platform.now()
    }

    pub fn new_id(&self) -> Id {
        self.worker.serac.platform.new_id()
    }

    pub fn store(&self) -> Store {
        self.worker.serac.database.store(self.realm.id, self.deadline)
    }

    /// Starts a transaction that records `action` in the history of `table`.
    pub fn begin(&self, action: &str, table: &Table, after: Revision) -> Result<Transaction> {
        self.begin_with_remark(action, table, after, "")
    }

    /// `remark` follows the table's name in the record's detail.
    pub fn begin_with_remark(
        &self,
        action: &str,
        table: &Table,
        after: Revision,
        remark: &str,
    ) -> Result<Transaction> {
        let mut change =
            self.change(WORKER, action, self.now(), ChangedTable::of(table, None), table.node.id);
        change.detail.push_str(remark);
        Transaction::new(self.new_id(), &change, Some(after))
    }

    pub fn change(
        &self,
        principal: &str,
        action: &str,
        at: Millis,
        table: ChangedTable,
        entity: Id,
    ) -> Change {
        Change {
            principal: principal.to_owned(),
            action: action.to_owned(),
            detail: table.address.to_string(),
            catalog: Some(table.address.catalog.clone()),
            until: at + self.realm.history_retention(),
            table: Some(table),
            entity,
            at,
        }
    }

    pub fn warehouse(&self, catalog: &str, config: &StorageConfig) -> Result<Arc<Warehouse>> {
        Warehouse::open(self.realm.clone(), catalog, config)
    }

    pub async fn read_file(
        &self,
        file: &AllowedLocation,
        max_bytes: usize,
    ) -> Result<Option<Bytes>> {
        self.worker.serac.storage.read(file, max_bytes, self.deadline).boxed().await
    }

    /// Deletes the file with all its versions. If the store keeps those, the alarm says so.
    pub async fn delete_file(&self, file: &AllowedLocation) -> Result<()> {
        let erasure = self.worker.serac.storage.erase(file, self.deadline).boxed().await?;
        if let Erasure::VersionsKept(error) = erasure {
            let what = "A purge is deleting files whose old versions stay";
            self.versions_alarm.call_once(|| work::alarm(self, what, &error));
        }
        Ok(())
    }

    pub async fn publish(&self, event: &Event) -> Result<()> {
        let detail =
            serde_json::to_string(event).map_err(|error| Error::internal(error.to_string()))?;
        self.worker.events.put(&event.kind, &detail, self.deadline).boxed().await
    }
}
