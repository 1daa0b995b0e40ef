//! The end of a dropped table: its purge, if one was asked for, and then its last traces.

use std::time::Duration;

use serac_model::{Dropped, ErrorKind, Id, Purge, PurgeProgress, Result};
use serac_store::{DroppedName, Key, Record, Stored};

use super::purge::{Turn, take_turn};
use super::{Next, alarm, catalog_of};
use crate::content::claims::{Claimant, remember_drop};
use crate::content::links::forget_node;
use crate::gate::Steward;

/// Covers the difference between two workers' clocks, and deletes that are still on their way.
const LEASE_MARGIN: Duration = Duration::from_secs(60);
const RETRY_CONTENDED: Duration = Duration::from_secs(30);
const RETRY_SHARED: Duration = Duration::from_secs(3600);
const RETRY_STOPPED: Duration = Duration::from_secs(24 * 3600);
/// A purge that never ends would hold its folders for ever.
const GIVE_UP_AFTER: Duration = Duration::from_secs(30 * 24 * 3600);

pub(super) async fn expire(steward: &Steward<'_>, id: Id) -> Result<Next> {
    let store = steward.store();
    let seen = store.get(&Key::dropped(id)).await?;
    let Some(seen) = seen else { return Ok(Next::Done) };
    if seen.until > steward.now() {
        return Ok(Next::Again(seen.until));
    }
    let Some(purge) = &seen.purge else {
        return remove_tombstone(steward, &seen, "EXPIRE_DROPPED").await;
    };
    if steward.realm().shares_files {
        return Ok(Next::Again(steward.now() + RETRY_SHARED));
    }
    let Some(progress) = &purge.progress else { return begin_purge(steward, &seen).await };
    if progress.leased_until > steward.now() {
        return Ok(Next::Again(progress.leased_until));
    }

    let was_stopped = progress.stopped.is_some();
    let leased_until = steward.now() + steward.deadline().remaining() + LEASE_MARGIN;
    let mut progress = PurgeProgress { leased_until, stopped: None, ..progress.clone() };
    let leased = store.save(Some(&seen), with_progress(&seen, progress.clone())).await?;
    let outcome = async {
        let live = catalog_of(steward, &seen.table).await?.filter(|it| it.node.id == seen.catalog);
        let storage = live.as_ref().map_or(&purge.storage, |catalog| &catalog.storage);
        let warehouse = steward.warehouse(&seen.table.node.address.catalog, storage)?;
        take_turn(steward, &warehouse, &seen.table, &mut progress).await
    };
    let next = match outcome.await {
        Ok(Turn::Finished) => return remove_tombstone(steward, &leased, "FINISH_PURGE").await,
        Ok(Turn::Paused) => Ok(Next::Again(steward.now())),
        Err(error) if error.kind.is_final() => {
            alarm(
                steward,
                &format!("The purge of {} has stopped", seen.table.node.address),
                &error,
            );
            if was_stopped && seen.until + GIVE_UP_AFTER <= steward.now() {
                return remove_tombstone(steward, &leased, "ABANDON_PURGE").await;
            }
            progress.stopped = Some(error.message.chars().take(2_000).collect());
            Ok(Next::Again(steward.now() + RETRY_STOPPED))
        }
        Err(error) => Err(error),
    };
    progress.leased_until = steward.now();
    store.save(Some(&leased), with_progress(&seen, progress)).await?;
    next
}

/// Turns the tombstone and the claims together, so that an undrop or a register either comes
/// first and cancels the purge, or comes second and is refused.
async fn begin_purge(steward: &Steward<'_>, seen: &Stored<Dropped>) -> Result<Next> {
    let table = &seen.table;
    let claimant = Claimant::for_purge(steward.store(), steward.now(), &table.node);
    let reservation = match claimant.seize(&table.pointer.folders).await {
        Ok(Some(reservation)) => reservation,
        Ok(None) => return remove_tombstone(steward, seen, "CANCEL_PURGE").await,
        // A request has asked for the folder, and has yet to get it or be refused.
        Err(error) if error.kind == ErrorKind::Contended => {
            return Ok(Next::Again(steward.now() + RETRY_CONTENDED));
        }
        Err(error) => return Err(error),
    };
    let progress = PurgeProgress {
        leased_until: steward.now(),
        snapshots_done: 0,
        manifest: None,
        stopped: None,
        left: Default::default(),
    };
    let mut transaction = steward.begin("BEGIN_PURGE", table, seen.revision)?;
    transaction.replace(seen, &with_progress(seen, progress))?;
    reservation.confirm(&mut transaction)?;
    steward.store().write(transaction).await.map(|()| Next::Again(steward.now()))
}

async fn remove_tombstone(
    steward: &Steward<'_>,
    seen: &Stored<Dropped>,
    action: &str,
) -> Result<Next> {
    let (store, table) = (steward.store(), &seen.table);
    remember_drop(&store, seen).await?;
    let claimant = Claimant::for_purge(steward.store(), steward.now(), &table.node);
    let left = seen.progress().and_then(|progress| progress.left.describe());
    let remark = left.map(|left| format!(", leaving {left}")).unwrap_or_default();
    let mut transaction = steward.begin_with_remark(action, table, seen.revision, &remark)?;
    transaction.remove(seen);
    transaction.delete(DroppedName::from(&seen.value).key());
    transaction.delete(Key::maintenance_state(table.node.id));
    claimant.reserve(&table.pointer.folders, &[]).await?.confirm(&mut transaction)?;
    store.write(transaction).await?;
    forget_node(&store, &table.node).await;
    Ok(Next::Done)
}

fn with_progress(dropped: &Dropped, progress: PurgeProgress) -> Dropped {
    let purge = dropped.purge.clone().map(|purge| Purge { progress: Some(progress), ..purge });
    Dropped { purge, ..dropped.clone() }
}
