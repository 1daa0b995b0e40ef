//! Reads and changes a table's maintenance item, and queues its runs.

use std::time::Duration;

use serac_model::{Id, Job, Millis, Result, TableMaintenance, Task};
use serac_store::{Key, Stored};

use crate::context::{Context, ReadContext};

/// Runs that are due at nearly the same time are one.
const SOON_ENOUGH: Duration = Duration::from_secs(60);

/// A table that was never maintained has no item, and gets an empty state.
pub(crate) async fn read_state(context: &ReadContext, table: Id) -> Result<TableMaintenance> {
    let seen = context.store().get(&Key::table_maintenance(table)).await?;
    Ok(seen.map_or_else(|| TableMaintenance::new(table), |it| it.value))
}

/// Applies `edit` to the item as it is, again if another write comes between.
pub(crate) async fn update_state(
    context: &Context,
    table: Id,
    edit: impl Fn(&mut TableMaintenance) -> Result<()>,
) -> Result<Stored<TableMaintenance>> {
    let store = context.store();
    let attempt = || async {
        let seen = store.get(&Key::table_maintenance(table)).await?;
        let mut next =
            seen.as_ref().map_or_else(|| TableMaintenance::new(table), |it| it.value.clone());
        edit(&mut next)?;
        match seen {
            Some(seen) if seen.value == next => Ok(seen),
            seen => store.save(seen.as_ref(), next).await,
        }
    };
    context.retrying(attempt).await
}

/// Makes sure that a run of the table starts by about `due`.
pub(crate) async fn queue_run(
    context: &Context,
    state: &TableMaintenance,
    due: Millis,
) -> Result<()> {
    if state.next_run.is_some_and(|queued| context.now() < queued && queued <= due + SOON_ENOUGH) {
        return Ok(());
    }
    let table = state.table;
    context.store().put(&Task::new(due, Job::Maintain { table, requested: false })).await?;
    let note = |state: &mut TableMaintenance| {
        state.next_run = Some(due);
        Ok(())
    };
    update_state(context, table, note).await.map(drop)
}
