//! Finds the files that have been unreachable for the undrop window, for the deleter.
//!
//! It starts from the newest checkpoint that is as old as the window. Whatever that checkpoint, a
//! later one, a later expiry or the table itself reaches is kept.

use std::collections::HashSet;
use std::mem::take;
use std::time::Duration;

use futures_util::StreamExt;
use serac_iceberg::{
    ExpiredSnapshots, ListedFile, SnapshotView, TableChange, TableMetadata, TableUpdate,
};
use serac_model::{
    Checkpoint, CleanupProgress, ErrorKind, Expiry, Location, MaintenanceStep, Result,
};
use serac_storage::ListedFile as StoredFile;
use serac_store::Record;

use super::deleter::{Candidate, Deleter, SHARED};
use super::erasure::{delete_reached_by, erase_versions};
use super::reachable::{
    AvroFile, IfMissing, PARALLEL_LISTS, Reachable, manifests_at_once, read_each,
};
use super::run::{Run, StepOutcome, View};
use crate::maintenance::{Hold, ROUNDING, all_expiries, is_hidden, read_expired};
use crate::tables::{Claimant, MetadataFile, TableLocations, metadata_number};

const FILES_PER_BATCH: usize = 1_000;
pub(super) const SNAPSHOTS_PER_BATCH: usize = 1_000;
const FORMER_OWNER: &str = "Another table had the folder before, and another catalog may still use \
    its files, so orphans and old metadata files stay. An administrator can say that none does: \
    serac maintenance enable NAME --only-catalog";
const ERASURE_CUT_SHORT: &str =
    "A rollback, an undo or an overwrite came in the middle of the erasure. Erase again";

/// Whether a part of the cleanup came to its end in this turn.
pub(super) type Finished = bool;

pub(super) async fn clean_up(
    run: &Run<'_>,
    mut view: View,
    requested: bool,
) -> Result<StepOutcome> {
    let resumed = view.state.running.as_ref().and_then(|it| it.cleanup.clone());
    if resumed.is_none() && (requested || view.next_checkpoint() <= view.now) {
        take_checkpoint(run).await?;
        view = run.look().await?;
    }
    let cut_short = match view.state.is_erasing() {
        true => StepOutcome::Stuck(None, ERASURE_CUT_SHORT.into()),
        false => StepOutcome::Ended(None),
    };
    let Some(checkpoint) = view.ripe_checkpoint().cloned() else { return Ok(cut_short) };
    let outcome = clean_up_to(run, view, checkpoint.clone(), resumed).await;
    // After an undo or an overwrite the window starts again, which is no failure.
    if outcome.is_err() && !run.state().await?.checkpoints.contains(&checkpoint) {
        return Ok(cut_short);
    }
    outcome
}

async fn clean_up_to(
    run: &Run<'_>,
    view: View,
    checkpoint: Checkpoint,
    resumed: Option<CleanupProgress>,
) -> Result<StepOutcome> {
    let fresh = CleanupProgress {
        cutoff: checkpoint.at,
        manifest: None,
        folders_done: Vec::new(),
        page: None,
        erased_to: None,
    };
    let progress = resumed.filter(|it| it.cutoff == checkpoint.at).unwrap_or(fresh);
    let (claimant, folders) =
        (Claimant::for_purge(run.job, &view.table.node), &view.table.pointer.folders);
    if !run.job.retrying(|| claimant.is_alone(folders)).await? {
        return Ok(StepOutcome::Stuck(None, SHARED.into()));
    }
    let had_other_owner = claimant.had_other_owner(folders, view.settings.only_catalog).await?;

    let expiries = all_expiries(&run.job.store(), run.table).await?;
    let (ripe, later): (Vec<_>, Vec<_>) =
        expiries.into_iter().partition(|it| it.number <= checkpoint.expiries);
    let (reachable, base) = mark(&view, &checkpoint, &later).await?;
    let mut deleter = Deleter::new(run, view, reachable, checkpoint, progress);
    if let Some(base) = &base {
        for expiry in ripe.iter().rev() {
            if !delete_expired(&mut deleter, expiry).await? {
                return Ok(StepOutcome::Paused);
            }
        }
        let erases = deleter.view.state.is_erasing();
        let logged = deleter.view.metadata().previous_files().map(str::to_owned).collect();
        if erases && !delete_reached_by(&mut deleter, logged).await?
            || !had_other_owner && !delete_unnamed(&mut deleter).await?
            || erases && !had_other_owner && !erase_versions(&mut deleter).await?
        {
            return deleter.save().await.map(|()| StepOutcome::Paused);
        }
        remove_unused_definitions(&mut deleter, base).await?;
    } else if deleter.view.state.is_erasing() {
        return Ok(StepOutcome::Stuck(None, ERASURE_CUT_SHORT.into()));
    } else {
        // Without the checkpoint's file, nothing says since when a file has been unreachable. The
        // files of its expiries are left to a later cleanup, as orphans.
        deleter.save().await?;
        run.job.store().erase(ripe.iter().map(Record::key).collect()).await?;
    }
    let orphans_stuck = match deleter.view.hold_on(MaintenanceStep::OrphanRemoval) {
        Some(Hold::Because(reason)) => Some(reason),
        _ => had_other_owner.then(|| FORMER_OWNER.to_owned()),
    };
    let ending = run.update(|state| {
        state.checkpoints.retain(|it| it.at > deleter.checkpoint.at);
        state.failures.remove(&MaintenanceStep::OrphanRemoval);
        state.failures.extend(orphans_stuck.clone().map(|it| (MaintenanceStep::OrphanRemoval, it)));
    });
    ending.await.map(|_| StepOutcome::Ended(None))
}

async fn take_checkpoint(run: &Run<'_>) -> Result<()> {
    // Before the table is read, so that an undo or an overwrite after that read shows.
    let restarts = run.state().await?.restarts;
    let view = run.look().await?;
    let (file, checksum) = (view.file.location.clone(), view.file.checksum().clone());
    let checkpoint = Checkpoint { at: view.now, file, checksum, expiries: view.state.expiries };
    // A cleanup that is stuck would let them pile up, and needs only the newest ripe one.
    let needed_from = view.ripe_checkpoint().map(|it| it.at);
    let taking = run.update(|state| {
        if state.restarts != restarts {
            return;
        }
        state.checkpoints.retain(|it| Some(it.at) >= needed_from && it.at < checkpoint.at);
        // Runs that users ask for can come often, and each checkpoint costs a cleanup a read.
        if let [.., before, _] = &state.checkpoints[..]
            && checkpoint.at <= before.at + view.checkpoint_interval()
        {
            state.checkpoints.pop();
        }
        state.checkpoints.push(checkpoint.clone());
        state.checkpointed = Some((checkpoint.at, view.table.pointer.commit));
    });
    taking.await.map(drop)
}

/// All that must stay, and the metadata at `checkpoint` if its file is still there.
async fn mark(
    view: &View,
    checkpoint: &Checkpoint,
    later: &[Expiry],
) -> Result<(Reachable, Option<TableMetadata>)> {
    let (open, mut reachable, mut base) = (&view.open, Reachable::default(), None);
    reachable.add_metadata(open, &view.file.location, view.metadata(), IfMissing::Stop).await?;
    for kept in view.state.checkpoints.iter().filter(|it| it.at >= checkpoint.at) {
        let read = MetadataFile::<TableMetadata>::read_expecting(
            &open.context,
            &kept.file,
            Some(&kept.checksum),
        );
        let file = match read.await {
            Err(error) if matches!(error.kind, ErrorKind::NotFound | ErrorKind::Unprocessable) => {
                continue;
            }
            file => file?,
        };
        reachable.add_metadata(open, &kept.file, &file.metadata, IfMissing::Skip).await?;
        if kept.at == checkpoint.at {
            base = Some(file.metadata);
        }
    }
    for expiry in later {
        reachable.add(&expiry.file.to_string())?;
        if let Some(expired) =
            read_expired(&open.context, &open.context.warehouse()?, expiry).await?
        {
            reachable.add_expired(open, &expired).await?;
        }
    }
    Ok((reachable, base))
}

/// Deletes what only one expiry's snapshots reach. A file goes after all that it names, so
/// whatever a turn leaves can still be found.
async fn delete_expired(deleter: &mut Deleter<'_>, expiry: &Expiry) -> Result<Finished> {
    let context = deleter.view.open.context.clone();
    let expired = read_expired(&context, &context.warehouse()?, expiry).await?;
    let snapshots: Vec<_> = expired.iter().flat_map(ExpiredSnapshots::snapshots).collect();
    for snapshots in snapshots.chunks(SNAPSHOTS_PER_BATCH) {
        if deleter.must_pause() || !delete_snapshots(deleter, snapshots).await? {
            return Ok(false);
        }
    }
    let statistics = expired.iter().flat_map(ExpiredSnapshots::statistics_files);
    let statistics = statistics.map(|path| unsized_file(path.to_owned())).collect();
    let own = expired.iter().map(|_| unsized_file(expiry.file.to_string())).collect();
    deleter.delete(vec![statistics, own], |_| ()).await?;
    // If there was nothing to delete, this is what closes the undo before the record goes.
    deleter.save().await?;
    context.store().erase([expiry.key()].into_iter().collect()).await.map(|()| true)
}

pub(super) async fn delete_snapshots(
    deleter: &mut Deleter<'_>,
    snapshots: &[SnapshotView<'_>],
) -> Result<Finished> {
    let (open, skip) = (deleter.view.open.clone(), IfMissing::SkipEvenIfDamaged);
    let inline = snapshots.iter().flat_map(|it| it.inline_manifests());
    let mut manifests: Vec<_> = inline.map(|path| unsized_file(path.to_owned())).collect();
    let mut known: HashSet<String> = manifests.iter().map(|it| it.path.clone()).collect();
    let lists = snapshots
        .iter()
        .filter_map(|it| it.manifest_list())
        .filter(|it| is_unreachable(deleter, it));
    let lists: Vec<String> = lists.map(str::to_owned).collect();
    let mut read = read_each(&open, lists, AvroFile::ManifestList, skip, PARALLEL_LISTS);
    let mut lists = Vec::new();
    while let Some((list, entries)) = read.next().await {
        let Some(entries) = entries? else { continue };
        let is_new = |it: &ListedFile| !known.contains(&it.path) && known.insert(it.path.clone());
        manifests.extend(entries.into_iter().filter(is_new).map(candidate));
        lists.push(unsized_file(list));
    }
    manifests.retain(|it| is_unreachable(deleter, &it.path));

    let paths = manifests.iter().map(|it| it.path.clone()).collect();
    let at_once = manifests_at_once(manifests.iter().map(|it| it.bytes));
    let mut read = read_each(&open, paths, AvroFile::Manifest, skip, at_once);
    let (mut files, mut emptied, mut queued) = (Vec::new(), Vec::new(), HashSet::new());
    for manifest in manifests {
        let Some(entries) = read.next().await.map(|(_, entries)| entries).transpose()?.flatten()
        else {
            continue;
        };
        let begun = deleter.progress.manifest.as_ref().filter(|(path, _)| *path == manifest.path);
        for (index, file) in
            entries.into_iter().enumerate().skip(begun.map_or(0, |(_, done)| *done))
        {
            if !file.is_removed
                && is_unreachable(deleter, &file.path)
                && queued.insert(file.path.clone())
            {
                files.push(candidate(file));
            }
            if files.len() >= FILES_PER_BATCH {
                let reached = Some((manifest.path.clone(), index + 1));
                deleter
                    .delete(vec![take(&mut files), take(&mut emptied)], |it| it.manifest = reached)
                    .await?;
                queued.clear();
                if deleter.must_pause() {
                    return Ok(false);
                }
            }
        }
        emptied.push(manifest);
    }
    deleter.delete(vec![files, emptied, lists], |_| ()).await.map(|()| true)
}

/// Lists the table's folders for old metadata files and orphans.
async fn delete_unnamed(deleter: &mut Deleter<'_>) -> Result<Finished> {
    // A table that is younger than an orphan must be has none.
    let (view, before) = (&deleter.view, deleter.checkpoint.at + ROUNDING + ROUNDING);
    let may_have_orphans = view.owns_files_from() <= Some(before - view.settings.orphan_age());
    let folders = match may_have_orphans && view.allows(MaintenanceStep::OrphanRemoval) {
        true => deleter.view.table.pointer.folders.clone(),
        false => vec![TableLocations::of(deleter.view.metadata())?.metadata_folder],
    };
    while let Some(folder) = folders.iter().find(|it| !deleter.progress.folders_done.contains(it)) {
        let context = &deleter.view.open.context;
        let after = deleter.progress.page.as_ref().filter(|(begun, _)| begun == folder);
        let (listed, before) = (context.warehouse()?.admit(folder)?, context.now());
        let page = context.list_files(&listed, after.map(|(_, token)| token.as_str())).await?;
        // Each is taken on the side of the listing that makes a slow one delete less.
        let ages = Ages {
            checkpoint: deleter.checkpoint.at.until(context.now()),
            ownership: deleter.view.owns_files_from().map_or(Duration::MAX, |it| it.until(before)),
        };
        let mut found: Vec<_> =
            page.files.iter().filter(|it| is_garbage(deleter, folder, it, &ages)).collect();
        if deleter.view.state.is_erasing() {
            let is_metadata = |file: &StoredFile| metadata_number(&file.key).is_some();
            // A young one may be that of a commit that failed, whose writer will send its files again.
            found.retain(|it| !is_metadata(it) || it.age >= deleter.view.settings.orphan_age());
            let earlier =
                found.iter().filter(|it| is_metadata(it)).map(|it| folder.of_key(&it.key));
            if !delete_reached_by(deleter, earlier.collect()).await? {
                return Ok(false);
            }
        }
        let found = found
            .iter()
            .map(|it| Candidate { path: folder.of_key(&it.key), bytes: it.bytes })
            .collect();
        let advance = |progress: &mut CleanupProgress| {
            progress.folders_done.extend(page.next.is_none().then(|| folder.clone()));
            progress.page = page.next.map(|token| (folder.clone(), token));
        };
        deleter.delete(vec![found], advance).await?;
        if deleter.is_late() {
            return Ok(folders.iter().all(|it| deleter.progress.folders_done.contains(it)));
        }
    }
    Ok(true)
}

/// How long ago two things were. A file's age is by the store's clock, so only spans are compared.
struct Ages {
    checkpoint: Duration,
    /// Of the table's claim on its folders. A file that was there before may be anyone's.
    ownership: Duration,
}

fn is_garbage(deleter: &Deleter<'_>, folder: &Location, file: &StoredFile, ages: &Ages) -> bool {
    let view = &deleter.view;
    let Some(below) = file.key.strip_prefix(&folder.prefix()) else { return false };
    let is_foreign =
        is_hidden(folder, &file.key) || file.age > ages.ownership.saturating_add(ROUNDING);
    // A commit that is under way writes a higher number than any that has been current.
    let current =
        [&deleter.checkpoint.file, &view.file.location].map(|it| metadata_number(it.path()));
    let is_old_metadata =
        metadata_number(below).is_some_and(|number| current.iter().all(|it| Some(number) < *it));
    let is_old_enough = match is_old_metadata {
        true => file.age + ROUNDING >= ages.checkpoint,
        false => {
            view.allows(MaintenanceStep::OrphanRemoval)
                && file.age >= ages.checkpoint.saturating_add(view.settings.orphan_age())
        }
    };
    // Some stores and clients show a folder as an empty file.
    is_old_enough
        && !is_foreign
        && file.bytes > 0
        && is_unreachable(deleter, &folder.of_key(&file.key))
}

/// Removes the schemas and partition specs that nothing has used since `base` was current.
async fn remove_unused_definitions(deleter: &mut Deleter<'_>, base: &TableMetadata) -> Result<()> {
    if base.earlier_schema_ids().chain(base.earlier_spec_ids()).next().is_none() {
        return Ok(());
    }
    deleter.refresh().await?;
    let (view, used) = (&deleter.view, &deleter.reachable);
    let unused = |before: Vec<i32>, now: Vec<i32>, used: &HashSet<Option<i32>>| -> Vec<i32> {
        let is_unused =
            |id: &i32| now.contains(id) && !used.contains(&Some(*id)) && !used.contains(&None);
        before.into_iter().filter(is_unused).collect()
    };
    let table = view.metadata();
    let spec_ids =
        unused(base.earlier_spec_ids().collect(), table.earlier_spec_ids().collect(), &used.specs);
    let mut schema_ids = unused(
        base.earlier_schema_ids().collect(),
        table.earlier_schema_ids().collect(),
        &used.schemas,
    );
    // An equality delete or an earlier spec can name a dropped column, which only an old schema has.
    if used.has_deletes || table.earlier_spec_ids().any(|id| !spec_ids.contains(&id)) {
        schema_ids.clear();
    }
    if !view.allows(MaintenanceStep::SnapshotExpiry) || spec_ids.len() + schema_ids.len() == 0 {
        return Ok(());
    }
    // The undo is closed first, since the snapshots of the checkpoint's expiries may need them.
    deleter.save().await?;
    let updates = vec![
        TableUpdate::RemovePartitionSpecs { spec_ids },
        TableUpdate::RemoveSchemas { schema_ids },
    ];
    match view.open.writer().commit(&TableChange { requirements: Vec::new(), updates }).await {
        // The commit that came first may use them. The next cleanup looks again.
        Err(error) if error.kind == ErrorKind::Contended => Ok(()),
        outcome => outcome.map(drop),
    }
}

fn is_unreachable(deleter: &Deleter<'_>, path: &str) -> bool {
    Location::parse_file(path).is_ok_and(|file| !deleter.reachable.contains(&file))
}

fn candidate(file: ListedFile) -> Candidate {
    Candidate { path: file.path, bytes: file.bytes }
}

/// For a file whose size no metadata gives.
fn unsized_file(path: String) -> Candidate {
    Candidate { path, bytes: 0 }
}
