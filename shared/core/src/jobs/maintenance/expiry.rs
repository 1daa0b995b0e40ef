//! Expires snapshots. It deletes nothing: the snapshots go into a file of their own first, and the
//! commit records where that is.

use futures_util::future::try_join;
use serac_iceberg::ExpiryPlan;
use serac_model::{Checksum, Error, ErrorKind, Expiry, Location, MaintenanceStep, Result};
use tokio::sync::Mutex;

use super::run::{Run, StepOutcome, View};
use crate::tables::{TableLocations, api_error, delete_unused};

/// A file of expired snapshots that an attempt has written. A later attempt uses it again if it
/// can, so that it is quick enough to get between the commits of a busy writer.
struct Saved {
    plan: ExpiryPlan,
    file: Location,
    checksum: Checksum,
}

pub(super) async fn expire(run: &Run<'_>) -> Result<StepOutcome> {
    let saved = Mutex::new(None);
    let outcome = run.job.retrying(|| async { attempt(run, &mut *saved.lock().await).await }).await;
    let may_be_used =
        outcome.as_ref().map_or_else(|it| it.kind == ErrorKind::OutcomeUnknown, |it| *it);
    if let Some(Saved { file, .. }) = saved.into_inner().filter(|_| !may_be_used) {
        delete_unused(&run.open().await?.context, vec![file]).await;
    }
    outcome.map(|_| StepOutcome::Ended(None))
}

/// Returns whether it committed.
async fn attempt(run: &Run<'_>, saved: &mut Option<Saved>) -> Result<bool> {
    let (view, seen) = try_join(run.look_once(), run.leased_state()).await?;
    // An undo changes the item, so a pause that comes after this check fails the transaction.
    if view.state != seen.value {
        return Err(Error::contended("The table's maintenance item has just changed"));
    }
    let plan = view.expiry_plan()?;
    if plan.is_empty() || !view.allows(MaintenanceStep::SnapshotExpiry) {
        return Ok(false);
    }
    let earlier = saved.as_ref().map(|it| it.plan.clone());
    let plan = earlier.filter(|earlier| plan.includes(earlier)).unwrap_or(plan);
    let (next, expired) = (view.metadata())
        .expire(&plan, &view.file.location.to_string(), view.now.0)
        .map_err(api_error)?;
    let json = serde_json::to_vec(&expired).map_err(|error| Error::internal(error.to_string()))?;
    let (snapshots, bytes) = (plan.snapshots.len() as u64, view.bytes_freed_by(&plan));
    let Saved { file, checksum, .. } = save(&view, saved, plan, json).await?;

    let mut state = seen.value.clone();
    state.expiries += 1;
    state.running.iter_mut().for_each(|it| it.run.done.snapshots_expired += snapshots);
    let (file, checksum) = (file.clone(), checksum.clone());
    let expiry = Expiry {
        table: run.table,
        number: state.expiries,
        at: view.now,
        file,
        checksum,
        snapshots,
        bytes,
    };
    let writer = view.open.writer();
    let pending = writer.prepare(view.file.clone(), next).await?;
    let mut transaction = writer.begin(&pending)?;
    transaction.replace(&seen, &state)?;
    transaction.put(&expiry)?;
    pending.commit(&view.open.context, transaction).await.map(|_| true)
}

async fn save<'a>(
    view: &View,
    saved: &'a mut Option<Saved>,
    plan: ExpiryPlan,
    json: Vec<u8>,
) -> Result<&'a Saved> {
    let (context, checksum) = (&view.open.context, Checksum::of(&json));
    match saved.take() {
        Some(same) if same.checksum == checksum => return Ok(saved.insert(same)),
        other => delete_unused(context, other.into_iter().map(|it| it.file).collect()).await,
    }
    let folder = TableLocations::of(view.metadata())?.metadata_folder;
    let file = folder.join(&format!("expired-{}.json", context.new_uuid()))?;
    context.write_file(&context.warehouse()?.admit(&file)?, json.into()).await?;
    Ok(saved.insert(Saved { plan, file, checksum }))
}
