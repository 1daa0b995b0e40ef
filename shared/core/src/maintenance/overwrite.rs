//! Keeps a register with `overwrite` and a rollback apart from a cleanup, since their files may name
//! what the cleanup deletes.

use serac_model::{Error, ErrorKind, Id, Result, Table, TableMaintenance};
use serac_store::{Key, Stored, Transaction};

use super::expiries::{all_expiries, read_expired};
use super::state::read_state;
use crate::context::{Context, ReadContext};
use crate::tables::{
    Metadata, PendingCommit, TableWriter, check_current_snapshot, cleanup_under_way,
};

/// The transaction of the overwrite. It also starts the undrop window again for all the table's files.
pub(crate) async fn begin_overwrite<M: Metadata>(
    context: &Context,
    writer: TableWriter<'_>,
    pending: &PendingCommit<M>,
) -> Result<Transaction> {
    let mut transaction = writer.begin_overwrite(pending)?;
    let key = Key::table_maintenance(pending.table.node.id);
    let Some(seen) = context.store().get(&key).await? else {
        transaction.require_absent(key);
        return Ok(transaction);
    };
    if let Err(error) = check_untouched(context, &seen, pending).await {
        pending.withdraw(context).await;
        return Err(error);
    }
    let mut state = seen.value.clone();
    state.restart_window();
    state.unproven = None;
    transaction.replace(&seen, &state).map(|()| transaction)
}

async fn check_untouched<M: Metadata>(
    context: &Context,
    state: &TableMaintenance,
    pending: &PendingCommit<M>,
) -> Result<()> {
    if state.deleting_until > Some(context.now()) {
        return Err(cleanup_under_way());
    }
    // A cleanup that stopped half way has left manifest lists whose data files are gone.
    let needed = pending.file.metadata.current_snapshot_files();
    let expiries = all_expiries(&context.store(), state.table).await?;
    for expiry in expiries.iter().filter(|it| it.number <= state.deleted_through) {
        let Some(expired) = read_expired(context, &context.warehouse()?, expiry).await? else {
            continue;
        };
        if expired.snapshots().filter_map(|it| it.manifest_list()).any(|it| needed.contains(&it)) {
            return Err(Error::bad_request(format!(
                "Cannot replace the table with {}: its current snapshot has expired, and maintenance \
                 has begun to delete its files. Choose a later file",
                pending.file.location
            )));
        }
    }
    // A whole cleanup may have come and gone since the file was first checked.
    check_current_snapshot(context, &pending.file, &pending.table.pointer.folders).await
}

/// For a rollback that is about to check its files: how many batches of deletes have begun. `None`
/// while one is under way.
pub(crate) async fn batches_so_far(context: &ReadContext, table: Id) -> Result<Option<u64>> {
    let state = read_state(context, table).await?;
    Ok((state.deleting_until <= Some(context.now())).then_some(state.batches))
}

/// Makes a rollback's `transaction` depend on there having been no batch since, and starts the undrop
/// window again.
pub(crate) fn exclude_cleanup(
    transaction: &mut Transaction,
    table: &Table,
    state: Option<&Stored<TableMaintenance>>,
    batches: Option<u64>,
) -> Result<()> {
    let Some(seen) = state else {
        transaction.require_absent(Key::table_maintenance(table.node.id));
        return Ok(());
    };
    if Some(seen.batches) != batches {
        return Err(ErrorKind::CommitConflict.because(format!(
            "Maintenance has deleted files of {} since they were checked. Go on with the plan to check again",
            table.node.address
        )));
    }
    let mut state = seen.value.clone();
    state.restart_window();
    transaction.replace(seen, &state)
}
