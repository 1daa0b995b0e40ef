//! Works out what a new metadata file changed, by reading it and the one before it. The request that
//! made the change pays nothing for this.

use std::time::Duration;

use serac_model::{
    Change, ChangedTable, Difference, Dropped, DroppedSize, Error, ErrorKind, Kind, Location,
    PreviousFile, Result, is_client_setting,
};
use serac_protocol::display::{self, Table, View, table_differences, view_differences};
use serac_store::Key;

use super::job_context::JobContext;
use crate::context::ReadContext;
use crate::history::Step;
use crate::tables::read_json;

/// A metadata log has each file's time by the clock of the instance that wrote it. A commit's time can
/// be later by as much as clocks differ.
const CLOCK_SKEW: Duration = Duration::from_secs(300);
/// Changing the item of a drop that is about to end would only get in the purge's way.
const LEAST_TIME_LEFT: Duration = Duration::from_secs(60);

/// Adds them to `change`. A file that is gone by now leaves it as it is.
pub(super) async fn add_differences(context: &ReadContext, change: &mut Change) -> Result<()> {
    let is_commit = Step::of(change) == Some(Step::Commit);
    let Some(changed) = &mut change.table else { return Ok(()) };
    let read = read_json(context, &changed.metadata_location, changed.checksum.as_ref());
    let Some(json) = read.await? else { return Ok(()) };
    let differences = match changed.address.kind {
        Kind::View => of_view(context, changed, &json).await?,
        _ => of_table(context, changed, &json, is_commit).await?,
    };
    change.differences.extend(differences);
    Ok(())
}

async fn of_table(
    context: &ReadContext,
    changed: &mut ChangedTable,
    json: &[u8],
    is_commit: bool,
) -> Result<Vec<Difference>> {
    let after = table(json)?;
    if is_commit {
        let logged =
            after.metadata_log.last().ok_or_else(|| Error::illegal("The file has no log"))?;
        let file = Location::parse_metadata_file(&logged.metadata_file)?;
        changed.before =
            Some(PreviousFile { file, committed_by: logged.timestamp_ms + CLOCK_SKEW });
    }
    let Some(before) = &changed.before else { return Ok(table_differences(None, &after)) };
    Ok(match read_json(context, &before.file, None).await? {
        Some(json) => table_differences(Some(&table(&json)?), &after),
        None => Vec::new(),
    })
}

async fn of_view(
    context: &ReadContext,
    changed: &ChangedTable,
    json: &[u8],
) -> Result<Vec<Difference>> {
    let Some(before) = &changed.before else { return Ok(Vec::new()) };
    Ok(match read_json(context, &before.file, None).await? {
        Some(before) => view_differences(&view(&before)?, &view(json)?),
        None => Vec::new(),
    })
}

/// Notes a dropped table's rows and bytes in its item, for the list of what was dropped.
pub(super) async fn measure_dropped(
    job: &JobContext,
    context: &ReadContext,
    change: &Change,
) -> Result<()> {
    let seen = job.store().get(&Key::dropped(change.entity)).await?;
    let is_wanted = |it: &Dropped| it.size.is_none() && it.until > job.now() + LEAST_TIME_LEFT;
    let Some(seen) = seen.filter(|it| is_wanted(it)) else { return Ok(()) };
    let pointer = &seen.table.pointer;
    let read = read_json(context, &pointer.metadata_location, pointer.checksum().as_ref()).await?;
    let Some(json) = read else { return Ok(()) };
    let totals = table(&json)?.totals;
    let size = Some(DroppedSize { rows: totals.rows.exact(), bytes: totals.bytes.exact() });
    match job.store().save(Some(&seen), Dropped { size, ..seen.value.clone() }).await {
        // It has come back, or lost a grant.
        Err(error) if error.kind == ErrorKind::Contended => Ok(()),
        saved => saved.map(drop),
    }
}

/// Both leave out the properties that a load withholds.
fn table(json: &[u8]) -> Result<Table<'_>> {
    let mut table = Table::with_totals(json).map_err(unreadable)?;
    table.properties.retain(|key, _| !is_client_setting(key));
    Ok(table)
}

fn view(json: &[u8]) -> Result<View<'_>> {
    let mut view: View = display::parse(json).map_err(unreadable)?;
    view.properties.retain(|key, _| !is_client_setting(key));
    Ok(view)
}

fn unreadable(error: serde_json::Error) -> Error {
    Error::illegal(format!("The metadata cannot be read: {error}"))
}
