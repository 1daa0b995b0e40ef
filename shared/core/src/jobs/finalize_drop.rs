//! The end of a dropped table: its purge, if one was asked for, and then its last traces.

use std::time::Duration;

use serac_model::{Dropped, ErrorKind, Id, Node, Purge, PurgeProgress, Result, Warehouse};
use serac_store::{DroppedName, Key, Record, Stored};

use super::job_context::JobContext;
use super::purge::{PurgeStatus, purge_some};
use super::{TaskOutcome, alarm, catalog_of};
use crate::history::exit_of;
use crate::links::forget_node;
use crate::maintenance::forget_maintenance;
use crate::tables::{Claimant, remember_drop};

/// Covers the difference between two workers' clocks, and deletes that are still on their way.
const LEASE_MARGIN: Duration = Duration::from_secs(60);
const RETRY_CONTENDED: Duration = Duration::from_secs(30);
const RETRY_SHARED: Duration = Duration::from_secs(3600);
const RETRY_STOPPED: Duration = Duration::from_secs(24 * 3600);
/// A purge that never ends would hold its folders for ever.
const GIVE_UP_AFTER: Duration = Duration::from_secs(30 * 24 * 3600);

pub(super) async fn finalize_drop(context: &JobContext, id: Id) -> Result<TaskOutcome> {
    let store = context.store();
    let seen = store.get(&Key::dropped(id)).await?;
    let Some(seen) = seen else { return Ok(TaskOutcome::Done) };
    if seen.until > context.now() {
        return Ok(TaskOutcome::Again(seen.until));
    }
    let Some(purge) = &seen.purge else {
        return remove_tombstone(context, &seen, "EXPIRE_DROPPED").await;
    };
    if context.realm().shares_files {
        return Ok(TaskOutcome::Again(context.now() + RETRY_SHARED));
    }
    let Some(progress) = &purge.progress else { return begin_purge(context, &seen).await };
    if progress.leased_until > context.now() {
        return Ok(TaskOutcome::Again(progress.leased_until));
    }

    let was_stopped = progress.stopped.is_some();
    let leased_until = context.now() + context.deadline().remaining() + LEASE_MARGIN;
    let mut progress = PurgeProgress { leased_until, stopped: None, ..progress.clone() };
    let leased = store.save(Some(&seen), with_progress(&seen, progress.clone())).await?;
    let outcome = async {
        let live = catalog_of(context, &seen.table).await?.filter(|it| it.node.id == seen.catalog);
        let storage = live.as_ref().map_or(&purge.storage, |catalog| &catalog.storage);
        let warehouse =
            Warehouse::open(context.realm().clone(), &seen.table.node.address.catalog, storage)?;
        purge_some(context, &warehouse, &seen.table, purge.erases, &mut progress).await
    };
    let next = match outcome.await {
        Ok(PurgeStatus::Finished) => {
            return remove_tombstone(context, &leased, "FINISH_PURGE").await;
        }
        Ok(PurgeStatus::Paused) => Ok(TaskOutcome::Again(context.now())),
        Err(error) if error.kind.is_final() => {
            alarm(
                context,
                &format!("The purge of {} has stopped", seen.table.node.address),
                &error,
            );
            if was_stopped && seen.until + GIVE_UP_AFTER <= context.now() {
                return remove_tombstone(context, &leased, "ABANDON_PURGE").await;
            }
            progress.stopped = Some(error.message.chars().take(2_000).collect());
            Ok(TaskOutcome::Again(context.now() + RETRY_STOPPED))
        }
        Err(error) => Err(error),
    };
    progress.leased_until = context.now();
    store.save(Some(&leased), with_progress(&seen, progress)).await?;
    next
}

/// Turns the tombstone and the claims together, so that an undrop or a register either comes
/// first and cancels the purge, or comes second and is refused.
async fn begin_purge(context: &JobContext, seen: &Stored<Dropped>) -> Result<TaskOutcome> {
    let table = &seen.table;
    let is_holder = |it: &Stored<Node>| it.id == seen.catalog || seen.namespaces.contains(&it.id);
    let above = context.reading(&table.node.address).await?.lineage(&table.node.address)?;
    if above.iter().any(|it| is_holder(it) && it.protected == Some(true)) {
        return Ok(TaskOutcome::Again(context.now() + RETRY_SHARED));
    }
    let claimant = Claimant::for_purge(context, &table.node);
    let reservation = match claimant.reserve_for_purge(&table.pointer.folders).await {
        Ok(Some(reservation)) => reservation,
        Ok(None) => return remove_tombstone(context, seen, "CANCEL_PURGE").await,
        // A request has asked for the folder, and has yet to get it or be refused.
        Err(error) if error.kind == ErrorKind::Contended => {
            return Ok(TaskOutcome::Again(context.now() + RETRY_CONTENDED));
        }
        Err(error) => return Err(error),
    };
    let progress = PurgeProgress {
        leased_until: context.now(),
        snapshots_done: 0,
        manifest: None,
        stopped: None,
        left: Default::default(),
        erased_to: None,
    };
    let mut transaction = context.recorded_as("BEGIN_PURGE").begin_on(
        Some(table),
        table,
        Some(seen.revision),
        &table.node.address,
    )?;
    transaction.replace(seen, &with_progress(seen, progress))?;
    reservation.confirm(&mut transaction)?;
    context.store().write(transaction).await.map(|()| TaskOutcome::Again(context.now()))
}

async fn remove_tombstone(
    context: &JobContext,
    seen: &Stored<Dropped>,
    action: &'static str,
) -> Result<TaskOutcome> {
    let (store, table) = (context.store(), &seen.table);
    remember_drop(&store, seen).await?;
    let claimant = Claimant::for_purge(context, &table.node);
    let left = seen.progress().and_then(|progress| progress.left.describe());
    let remark = left.map(|left| format!(", leaving {left}")).unwrap_or_default();
    let detail = format!("{}{remark}", table.node.address);
    let mut transaction =
        context.recorded_as(action).begin_on(Some(table), table, Some(seen.revision), detail)?;
    transaction.put(&exit_of(context, seen.catalog, &table.node, seen.at))?;
    transaction.remove(seen);
    transaction.delete(DroppedName::from(&seen.value).key());
    transaction.delete(Key::maintenance_state(table.node.id));
    claimant.reserve(&table.pointer.folders, &[]).await?.confirm(&mut transaction)?;
    store.write(transaction).await?;
    forget_node(&store, &table.node).await;
    // Only now, since an undrop could have come first and would need them.
    if let Err(error) = forget_maintenance(&store, table.node.id).await {
        tracing::warn!(%error, "A dropped table's maintenance items were left behind");
    }
    Ok(TaskOutcome::Done)
}

fn with_progress(dropped: &Dropped, progress: PurgeProgress) -> Dropped {
    let purge = dropped.purge.clone().map(|purge| Purge { progress: Some(progress), ..purge });
    Dropped { purge, ..dropped.clone() }
}
