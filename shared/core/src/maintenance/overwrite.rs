//! Keeps a register with `overwrite` apart from a cleanup, since the registered file may name what
//! the cleanup deletes.

use serac_model::{Error, Result, TableMaintenance};
use serac_store::{Key, Transaction};

use super::expiries::{all_expiries, read_expired};
use crate::context::Context;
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
