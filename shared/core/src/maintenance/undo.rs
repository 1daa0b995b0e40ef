//! Puts expired snapshots back.
//!
//! A cleanup raises `deleted_through` in the table's maintenance item before it deletes a file. An
//! undo commits only if that item is unchanged since it found its expiries above that mark. So
//! either the undo is refused, or it comes first and removes the checkpoint that the cleanup needs.

use std::collections::HashSet;

use futures_util::{StreamExt, TryStreamExt, stream};
use serac_iceberg::{ExpiredSnapshots, SnapshotView, TableMetadata};
use serac_model::{Error, ErrorKind, Expiry, Millis, Result, Table};
use serac_protocol::MaintenanceUndone;
use serac_store::{Key, Stored};

use super::expiries::{all_expiries, read_expired};
use super::state::read_state;
use crate::context::Context;
use crate::tables::{MetadataFile, TableWriter};

/// More would not fit a table's metadata.
const MOST_SNAPSHOTS: u64 = 50_000;
const PARALLEL_READS: usize = 8;
const PARALLEL_PROBES: usize = 64;

/// The snapshots to put back. Finding them is slow, so it is not repeated after a lost race.
pub struct Undo {
    /// Newest first.
    expiries: Vec<Expiry>,
    /// Of those whose files could be read, with their numbers in the same order.
    expired: Vec<ExpiredSnapshots>,
    numbers: Vec<u64>,
    /// The snapshots whose manifest lists are still there.
    whole: HashSet<i64>,
    latest_expiry: u64,
}

impl Undo {
    pub async fn prepare(context: &Context, table: &Table, since: Option<Millis>) -> Result<Self> {
        let state = read_state(context, table.node.id).await?;
        let mut expiries = all_expiries(&context.store(), table.node.id).await?;
        expiries.retain(|it| state.can_undo(it) && Some(it.at) >= since);
        if expiries.is_empty() {
            return Err(ErrorKind::CommitConflict.because(format!(
                "There is nothing to undo: maintenance has expired no snapshot of {}{}, or their \
                 files have been deleted since",
                table.node.address,
                if since.is_some() { " since that time" } else { "" }
            )));
        }
        if expiries.len() > 1
            && expiries.iter().map(|it| it.snapshots).sum::<u64>() > MOST_SNAPSHOTS
        {
            let too_many = format!("One undo takes at most {MOST_SNAPSHOTS} snapshots");
            return Err(suggest_since(ErrorKind::TooLarge.because(too_many)));
        }
        let warehouse = &context.warehouse()?;
        let reads: Vec<_> =
            expiries.iter().map(|it| read_expired(context, warehouse, it)).collect();
        let expired: Vec<_> = stream::iter(reads).buffered(PARALLEL_READS).try_collect().await?;
        let readable =
            expiries.iter().zip(expired).filter_map(|(it, read)| Some((it.number, read?)));
        let (numbers, expired): (Vec<_>, Vec<ExpiredSnapshots>) = readable.unzip();
        let snapshots = expired.iter().flat_map(ExpiredSnapshots::snapshots);
        let probes: Vec<_> = snapshots.map(|it| id_if_whole(context, table, it)).collect();
        let whole: Vec<_> =
            stream::iter(probes).buffer_unordered(PARALLEL_PROBES).try_collect().await?;
        let whole = whole.into_iter().flatten().collect();
        Ok(Self { expiries, expired, numbers, whole, latest_expiry: state.expiries })
    }

    /// Restores the snapshots and pauses the table's expiry, in one transaction.
    pub async fn commit(
        &self,
        context: &Context,
        table: &Stored<Table>,
        writer: TableWriter<'_>,
    ) -> Result<MaintenanceUndone> {
        let seen = context.store().get(&Key::table_maintenance(table.node.id)).await?;
        let seen = seen.filter(|state| {
            let is_open = |it: &Expiry| it.table == table.node.id && state.can_undo(it);
            state.expiries == self.latest_expiry && self.expiries.iter().all(is_open)
        });
        let seen = seen.ok_or_else(|| {
            ErrorKind::CommitConflict.because(
                "An expiry, a cleanup or another undo came first, and nothing was changed. Try again",
            )
        })?;
        let current = MetadataFile::<TableMetadata>::current(context, table).await?;
        let (file, now) = (current.location.to_string(), context.now());
        let is_whole = |it: SnapshotView<'_>| self.whole.contains(&it.id());
        let next = current.metadata.restore(&self.expired, is_whole, &file, now.0).ok_or_else(|| {
            Error::bad_request(
                "No expired snapshot can come back. Something other than Serac has expired snapshots \
                 or deleted files since, or the table was overwritten with other metadata",
            )
        })?;
        let restored = (next.snapshots().count() - current.metadata.snapshots().count()) as u64;
        let expired: u64 = self.expiries.iter().map(|it| it.snapshots).sum();

        let mut state = seen.value.clone();
        state.expiry_paused = Some(now);
        state.restart_window();
        for (number, expired) in self.numbers.iter().zip(&self.expired) {
            if expired.snapshots().all(|it| next.snapshot(it.id()).is_some()) {
                state.undone.insert(*number);
            }
        }
        let mut pending = writer.prepare(current, next).await.map_err(suggest_since)?;
        pending.table.pointer.added = None;
        let detail = format!("{}: restored {restored} snapshots", table.node.address);
        let mut transaction = writer.begin_recorded(&pending, detail)?;
        transaction.replace(&seen, &state)?;
        Ok(MaintenanceUndone {
            restored_snapshots: restored,
            lost_snapshots: expired.saturating_sub(restored),
            metadata_location: pending.commit(context, transaction).await?.location.clone(),
        })
    }
}

async fn id_if_whole(
    context: &Context,
    table: &Table,
    snapshot: SnapshotView<'_>,
) -> Result<Option<i64>> {
    let warehouse = context.warehouse()?;
    let paths: Vec<_> =
        snapshot.manifest_list().into_iter().chain(snapshot.inline_manifests()).collect();
    for path in paths {
        match warehouse.admit_table_file(&table.pointer.folders, path)? {
            Some(file) if context.file_exists(&file).await? => {}
            _ => return Ok(None),
        }
    }
    Ok(Some(snapshot.id()))
}

fn suggest_since(error: Error) -> Error {
    match error.kind {
        ErrorKind::TooLarge => error.kind.because(format!(
            "The expired snapshots do not all fit. Undo only the later expiries, with --since. {error}"
        )),
        _ => error,
    }
}
