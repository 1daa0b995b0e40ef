//! Commits to one table, or to several at once.

use std::sync::Arc;

use futures_util::future::join_all;
use serac_iceberg::{TableChange, TableMetadata, TableUpdate};
use serac_model::{
    Address, Error, ErrorKind, Id, Kind, Outcome, Result, Switch, Table, limits, properties,
};
use serac_store::{Keys, Stored, Transaction};

use super::creates::{change_with_catalog_properties, creation};
use super::staging::staged;
use super::{Loaded, check_internal, forwarded};
use crate::Caller;
use crate::content::commit::{PendingCommit, land};
use crate::content::layout::{LocationRules, check_client_may_place};
use crate::content::metadata::{MetadataFile, refusal};
use crate::gate::{Lookup, Permit, Target, action};

/// One part of a transaction.
pub struct TableCommit {
    pub table: Address,
    pub change: TableChange,
}

type TablePermit<'c> = Permit<'c, Stored<Table>>;

/// What a table's changes come to.
enum Applied {
    Unchanged(Arc<MetadataFile<TableMetadata>>),
    Changed(Box<PendingCommit<TableMetadata>>),
}

impl Caller {
    pub async fn commit_table(&self, address: &Address, change: &TableChange) -> Result<Loaded> {
        check_keys(change)?;
        let committed = self.retrying(|| self.commit_one(address, change)).await;
        self.or_replay::<TableMetadata>(address, committed.map_err(gave_up)).await
    }

    /// Changes every table or none. Several changes to one table apply in order.
    pub async fn commit_transaction(&self, commits: &[TableCommit]) -> Result<()> {
        let mut tables: Vec<(&Address, Vec<&TableChange>)> = Vec::new();
        for TableCommit { table, change } in commits {
            check_keys(change)?;
            if change.is_create() && commits.len() > 1 {
                return Err(Error::bad_request(format!(
                    "Unsupported operation: a transaction cannot create {table} along with other changes"
                )));
            }
            match tables.iter_mut().find(|(address, _)| *address == table) {
                Some((_, changes)) => changes.push(change),
                None => tables.push((table, vec![change])),
            }
            if tables.len() > limits::TABLES_PER_TRANSACTION {
                let limit = limits::TABLES_PER_TRANSACTION;
                return Err(Error::illegal(format!(
                    "A transaction may change at most {limit} tables"
                )));
            }
        }
        let committed = match commits {
            [] => return Err(Error::illegal("Invalid table changes: empty")),
            [only] => self.retrying(|| self.commit_one(&only.table, &only.change)).await.map(drop),
            _ => self.retrying(|| self.commit_many(&tables)).await,
        };
        let Err(error) = committed else { return Ok(()) };
        // Whatever outcome was recorded, the reply to a transaction has no body.
        self.replay_or_record(gave_up(error)).await.map(drop)
    }

    async fn commit_one(&self, address: &Address, change: &TableChange) -> Result<Loaded> {
        let lookup = self.look_up(&[address], Keys::default()).await?;
        if change.is_create() {
            return commit_staged(&lookup, address, change).await;
        }
        if let Some(target) = lookup.remote(address)? {
            let permit = permit_updates(&lookup, target, &[change]).await?;
            return Box::pin(forwarded::commits::commit_table(permit, change)).await;
        }
        let permit = permit_changes(&lookup, address, &[change]).await?;
        match apply(&permit, permit.new_id(), &[change]).await? {
            Applied::Unchanged(file) => {
                permit.finish_unchanged(file.outcome(permit.target.node.id)).await?;
                Ok(Loaded::after_change(&permit, &file))
            }
            Applied::Changed(pending) => {
                let transaction = Transaction::commit(&permit.target, &pending.table.pointer)?;
                land(&permit, std::slice::from_ref(&*pending), transaction, pending.outcome())
                    .await?;
                Ok(Loaded::after_change(&permit, &pending.file))
            }
        }
    }

    async fn commit_many(&self, tables: &[(&Address, Vec<&TableChange>)]) -> Result<()> {
        let addresses: Vec<&Address> = tables.iter().map(|(address, _)| *address).collect();
        let lookup = self.look_up(&addresses, Keys::default()).await?;
        let mut permits = Vec::new();
        for (address, changes) in tables {
            permits.push(permit_changes(&lookup, address, changes).await?);
        }
        let granted =
            permits.first().ok_or_else(|| Error::internal("A transaction has no table"))?;
        let id = granted.new_id();
        let applying: Vec<_> =
            permits.iter().zip(tables).map(|(it, (_, changes))| apply(it, id, changes)).collect();

        let (mut changed, mut pendings, mut unchanged, mut failure) =
            (vec![], vec![], vec![], None);
        for (permit, applied) in permits.iter().zip(join_all(applying).await) {
            match applied {
                Ok(Applied::Unchanged(_)) => unchanged.push(&permit.target),
                Ok(Applied::Changed(pending)) => {
                    changed.push(&permit.target);
                    pendings.push(*pending);
                }
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        if let Some(error) = failure {
            for pending in &pendings {
                pending.withdraw(granted).await;
            }
            return Err(error);
        }

        let mut swaps = changed.iter().zip(pendings.iter().map(|pending| &pending.table.pointer));
        let Some((first, next)) = swaps.next() else {
            return granted.finish_unchanged(Outcome::Done).await;
        };
        let mut transaction = Transaction::commit(first, next)?;
        for (table, next) in swaps {
            transaction.swap(table, next)?;
        }
        // Their requirements must still hold at the moment of the commit.
        unchanged.into_iter().for_each(|table| transaction.require_pointer(table));
        land(granted, &pendings, transaction, Outcome::Done).await
    }
}

async fn permit_changes<'c>(
    lookup: &Lookup<'c>,
    address: &Address,
    changes: &[&TableChange],
) -> Result<TablePermit<'c>> {
    if lookup.check_native(address).is_err() {
        return Err(Error::bad_request(format!(
            "Unsupported operation: a remote catalog owns {address}, so a transaction cannot \
             change it along with anything else"
        )));
    }
    let permit = permit_updates(lookup, lookup.find::<Table>(address)?, changes).await?;
    check_internal(&permit, "update table")?;
    let moves = sets_location(changes);
    check_client_may_place(&permit, moves, changes.iter().flat_map(|change| keys_set(change)))?;
    Ok(permit)
}

async fn permit_updates<'c, T>(
    lookup: &Lookup<'c>,
    table: Target<'c, T>,
    changes: &[&TableChange],
) -> Result<Permit<'c, T>> {
    let mut actions = Vec::new();
    if lookup.is_on(Switch::FineGrainedCommits) {
        for action in updates(changes).map(action::for_update) {
            if !actions.contains(&action) {
                actions.push(action);
            }
        }
    }
    let (first, others) = actions.split_first().unwrap_or((&action::UPDATE_TABLE, &[]));
    table.permit_all(*first, others).await
}

async fn apply(permit: &TablePermit<'_>, id: Id, changes: &[&TableChange]) -> Result<Applied> {
    let table = &permit.target.value;
    let current = MetadataFile::<TableMetadata>::current(permit, &permit.target).await?;
    let next = current.metadata.commit(changes, &current.location.to_string(), permit.now().0);
    let Some(next) = next.map_err(refusal)? else { return Ok(Applied::Unchanged(current)) };
    let references: Vec<&str> = updates(changes).flat_map(TableUpdate::referenced_files).collect();
    let rules = LocationRules::of_table(permit, &table.pointer)?;
    let pending =
        PendingCommit::commit(permit, id, (table, current), next, &references, rules).await?;
    Ok(Applied::Changed(Box::new(pending)))
}

async fn commit_staged(
    lookup: &Lookup<'_>,
    address: &Address,
    change: &TableChange,
) -> Result<Loaded> {
    address.object_name().check_new()?;
    if let Some(home) = lookup.remote_home(address)? {
        return Box::pin(forwarded::commits::commit_staged(home, address, change)).await;
    }
    let permit = lookup.home_of(address)?.permit(action::UPDATE_TABLE_FOR_STAGED_CREATE).await?;
    check_internal(&permit, "update table")?;
    if lookup.holder_of(address)? == Some(Kind::Table) {
        return Err(ErrorKind::CommitFailed.because("Requirement failed: table already exists"));
    }
    lookup.check_free(address)?;
    let staging = match sets_location(&[change]) {
        true => None,
        false => staged(&permit, &permit.target.node, address).await?,
    };
    let staged_at = staging.map(|staging| staging.location.to_string());
    let fallback = permit.location_or_default(address, staged_at.as_deref())?;
    let change = change_with_catalog_properties(&permit, change)?;
    let metadata =
        TableMetadata::create_from_change(&change, permit.new_uuid(), &fallback, permit.now().0);
    let (node, rules) = (permit.new_node(address), permit.rules()?);
    let pending = PendingCommit::create(&permit, node, metadata.map_err(refusal)?, rules).await?;
    let transaction = creation(&permit, &pending)?;
    land(&permit, std::slice::from_ref(&pending), transaction, pending.outcome()).await?;
    Ok(Loaded::after_change(&permit, &pending.file))
}

/// A commit that lost every race did not land, and engines know how to retry a 409.
pub(super) fn gave_up(error: Error) -> Error {
    match error.kind {
        ErrorKind::Contended => ErrorKind::CommitFailed
            .because(format!("Cannot commit: other commits kept coming first. {error}")),
        _ => error,
    }
}

fn updates<'a>(changes: &[&'a TableChange]) -> impl Iterator<Item = &'a TableUpdate> {
    changes.iter().flat_map(|change| &change.updates)
}

fn sets_location(changes: &[&TableChange]) -> bool {
    updates(changes).any(|update| matches!(update, TableUpdate::SetLocation { .. }))
}

fn keys_set(change: &TableChange) -> Vec<&String> {
    let sets = change.updates.iter().filter_map(|update| match update {
        TableUpdate::SetProperties { updates } => Some(updates.keys()),
        _ => None,
    });
    sets.flatten().collect()
}

fn check_keys(change: &TableChange) -> Result<()> {
    properties::check_content_keys(keys_set(change))?;
    change.updates.iter().try_for_each(|update| match update {
        TableUpdate::RemoveProperties { removals } => properties::check_unreserved(removals),
        _ => Ok(()),
    })
}
