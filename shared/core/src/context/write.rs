//! The half of a context that writes.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serac_model::{
    AddedSnapshot, Address, AllowedLocation, Change, ChangedTable, FormerOwner, Id,
    IdempotencyRecord, Outcome, Result, Table,
};
use serac_platform::Deadline;
use serac_protocol::CheckStep;
use serac_store::{Record, Revision, Store, Stored, Transaction};

use super::idempotency_key::IdempotencyKey;
use super::read::ReadContext;

/// A [`ReadContext`] that can also write, and records each change under one action's name.
#[derive(Clone, derive_more::Deref)]
pub struct Context {
    #[deref]
    reader: ReadContext,
    action: &'static str,
    idempotency: Option<IdempotencyKey>,
    rights: Option<Arc<dyn FormerOwnerRights>>,
}

/// Says whether the actor may have the files that another table left in a folder. The location
/// rules ask, and authorization answers.
pub trait FormerOwnerRights: Send + Sync {
    /// Whether it may have any such files in the catalog.
    fn manages_content(&self) -> BoxFuture<'_, Result<bool>>;

    fn may_take_files_of<'a>(
        &'a self,
        owner: &'a FormerOwner,
        successor: &'a Address,
    ) -> BoxFuture<'a, Result<bool>>;
}

impl Context {
    /// With no `rights`, the actor may reuse any free folder.
    pub(crate) fn new(
        reader: ReadContext,
        action: &'static str,
        idempotency: Option<IdempotencyKey>,
        rights: Option<Arc<dyn FormerOwnerRights>>,
    ) -> Self {
        Self { reader, action, idempotency, rights }
    }

    pub fn former_owner_rights(&self) -> Option<&dyn FormerOwnerRights> {
        self.rights.as_deref()
    }

    pub fn store(&self) -> Store {
        self.writable_store()
    }

    /// The same context, for a step that history and events show under another name.
    pub fn recorded_as(&self, action: &'static str) -> Self {
        Self { action, ..self.clone() }
    }

    /// Starts a transaction that records this action in `entity`'s history.
    pub fn begin(
        &self,
        entity: Id,
        after: Option<Revision>,
        detail: impl ToString,
    ) -> Result<Transaction> {
        Transaction::new(self.new_id(), &self.change(entity, detail), after)
    }

    /// [`Self::begin`] for a change that leaves a table or view as `table`.
    pub fn begin_on(
        &self,
        table: &Table,
        added: Option<AddedSnapshot>,
        after: Option<Revision>,
        detail: impl ToString,
    ) -> Result<Transaction> {
        let change = self.change(table.node.id, detail);
        let catalog = Some(table.node.address.catalog.clone());
        let change = Change { catalog, table: Some(ChangedTable::of(table, added)), ..change };
        Transaction::new(self.new_id(), &change, after)
    }

    fn change(&self, entity: Id, detail: impl ToString) -> Change {
        Change {
            entity,
            principal: self.actor().name(),
            action: self.action.to_owned(),
            at: self.now(),
            detail: detail.to_string(),
            catalog: self.catalog().ok().map(|catalog| catalog.name().to_owned()),
            table: None,
            until: self.now() + self.realm().history_retention(),
        }
    }

    /// Replaces one item, if it is still as it was `seen`, and records that in `entity`'s history.
    pub async fn rewrite<T: Record>(
        &self,
        entity: Id,
        seen: &Stored<T>,
        next: &T,
        detail: impl ToString,
    ) -> Result<()> {
        let mut transaction = self.begin(entity, Some(seen.revision), detail)?;
        transaction.replace(seen, next)?;
        self.store().write(transaction).await
    }

    /// The item that keeps `outcome` for a repeat of the request, if the request has a key.
    pub fn idempotency_record(&self, outcome: Outcome) -> Option<IdempotencyRecord> {
        let principal = self.actor().principal_id().ok()?;
        Some(self.idempotency.as_ref()?.record(principal, outcome, self.now()))
    }

    /// Writes the request's effect, and with it the answer for a repeat of the request.
    pub async fn finish(&self, mut transaction: Transaction, outcome: Outcome) -> Result<()> {
        if let Some(answer) = self.idempotency_record(outcome) {
            transaction.insert(&answer)?;
        }
        self.store().write(transaction).await
    }

    /// For a request that turned out to change nothing.
    pub async fn finish_unchanged(&self, outcome: Outcome) -> Result<()> {
        let Some(answer) = self.idempotency_record(outcome) else { return Ok(()) };
        self.store().save(None, answer).await.map(drop)
    }

    pub async fn write_file(&self, file: &AllowedLocation, body: Bytes) -> Result<()> {
        self.services.storage.write(file, body, self.deadline()).boxed().await
    }

    pub async fn delete_file(&self, file: &AllowedLocation, deadline: Deadline) -> Result<()> {
        self.services.storage.delete(file, deadline).boxed().await
    }

    pub async fn check_storage(&self, base: &AllowedLocation) -> Vec<CheckStep> {
        self.services.storage.check(base, self.deadline()).boxed().await
    }
}
