//! Deletes the files that a dropped table's metadata reaches.
//!
//! A file goes only after all that it names has gone. Whatever is left can therefore still be
//! reached, and a file that is missing needs no more work, so a purge may be cut off anywhere.
//! For the same reason, a file that names something that must stay goes only after the progress
//! has been saved with that in its report.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use serac_iceberg::{ListedFiles, SnapshotView, TableMetadata, ViewMetadata};
use serac_model::{
    AllowedLocation, Error, Kind, Leftovers, Location, Pointer, PurgeProgress, Result, Table,
    Warehouse,
};
use serac_store::Key;

use super::job_context::JobContext;
use super::queue::TASK_ALLOWANCE;
use super::read_metadata;
use crate::maintenance::{ROUNDING, all_expiries, is_gc_disabled, is_hidden, read_expired};
use crate::tables::{Claimant, metadata_number};

const PARALLEL_DELETES: usize = 32;
const FILES_PER_STEP: usize = 256;
/// After this many the other tasks get their turn.
const FILES_PER_RUN: usize = 20_000;

pub(super) enum PurgeStatus {
    Finished,
    Paused,
}

struct Purger<'a> {
    context: &'a JobContext,
    warehouse: &'a Arc<Warehouse>,
    table: &'a Table,
    progress: &'a mut PurgeProgress,
    /// The report as it was saved before this turn.
    reported: Leftovers,
    /// Snapshots share most of their manifests.
    manifests_done: HashSet<String>,
    deleted: usize,
}

pub(super) async fn purge_some(
    context: &JobContext,
    warehouse: &Arc<Warehouse>,
    table: &Table,
    erases: bool,
    progress: &mut PurgeProgress,
) -> Result<PurgeStatus> {
    let manifests_done = HashSet::new();
    let reported = progress.left.clone();
    let mut purger =
        Purger { context, warehouse, table, progress, reported, manifests_done, deleted: 0 };
    let current = warehouse.admit(&table.pointer.metadata_location)?;
    if table.node.address.kind == Kind::View {
        let file = read_metadata::<ViewMetadata>(context, warehouse, table).await?;
        purger.progress.left.gc_disabled =
            file.is_some_and(|file| is_gc_disabled(file.metadata.properties()));
    } else if let Some(file) = read_metadata::<TableMetadata>(context, warehouse, table).await? {
        if let PurgeStatus::Paused = purger.purge_contents(&file.metadata).await? {
            return Ok(PurgeStatus::Paused);
        }
    } else if purger.progress.snapshots_done == 0 && !erases {
        purger.progress.left.metadata_missing = true;
    }
    // A view has no other file for `gc.enabled=false` to protect.
    let stays = table.node.address.kind == Kind::View && purger.progress.left.gc_disabled;
    if !stays
        && let PurgeStatus::Paused =
            purger.delete_once_reported(&current.location().to_string()).await?
    {
        return Ok(PurgeStatus::Paused);
    }
    if erases
        && !purger.progress.left.gc_disabled
        && let PurgeStatus::Paused = purger.erase_rest().await?
    {
        return Ok(PurgeStatus::Paused);
    }
    // The last record of the purge takes its report from what was saved.
    Ok(if purger.progress.left == purger.reported {
        PurgeStatus::Finished
    } else {
        PurgeStatus::Paused
    })
}

impl Purger<'_> {
    async fn purge_contents(&mut self, metadata: &TableMetadata) -> Result<PurgeStatus> {
        self.progress.left.gc_disabled = is_gc_disabled(metadata.properties());
        if let PurgeStatus::Paused = self.purge_snapshots(metadata.snapshots().collect(), 0).await?
        {
            return Ok(PurgeStatus::Paused);
        }
        // What maintenance has expired and not yet deleted is the table's too.
        let mut start = metadata.snapshots().count();
        for expiry in all_expiries(&self.context.store(), self.table.node.id).await? {
            let end = start + expiry.snapshots as usize;
            if self.progress.snapshots_done <= end
                && let Some(expired) = read_expired(self.context, self.warehouse, &expiry).await?
            {
                if let PurgeStatus::Paused =
                    self.purge_snapshots(expired.snapshots().collect(), start).await?
                {
                    return Ok(PurgeStatus::Paused);
                }
                self.delete(expired.statistics_files().map(str::to_owned).collect()).await?;
                self.delete(vec![expiry.file.to_string()]).await?;
            }
            start = end;
        }
        let rest = metadata.statistics_files().chain(metadata.previous_files());
        self.delete(rest.map(str::to_owned).collect()).await?;
        self.purge_older_metadata().await
    }

    /// `start` is how many snapshots the purge takes before these.
    async fn purge_snapshots(
        &mut self,
        snapshots: Vec<SnapshotView<'_>>,
        start: usize,
    ) -> Result<PurgeStatus> {
        let done = self.progress.snapshots_done.saturating_sub(start);
        for (index, snapshot) in snapshots.into_iter().enumerate().skip(done) {
            if let PurgeStatus::Paused = self.purge_snapshot(snapshot).await? {
                return Ok(PurgeStatus::Paused);
            }
            self.progress.snapshots_done = start + index + 1;
            if self.must_pause() {
                return Ok(PurgeStatus::Paused);
            }
        }
        Ok(PurgeStatus::Finished)
    }

    /// A maintained table's metadata files wait for a cleanup after they have left its log.
    async fn purge_older_metadata(&mut self) -> Result<PurgeStatus> {
        let Table { node, pointer } = self.table;
        let (Some(folder), Some(current)) =
            (pointer.metadata_location.parent(), metadata_number(pointer.metadata_location.path()))
        else {
            return Ok(PurgeStatus::Finished);
        };
        if self.context.store().get(&Key::table_maintenance(node.id)).await?.is_none()
            || self.progress.left.gc_disabled
            || pointer.registered.is_some()
            || pointer.imported.is_some()
            || Claimant::for_purge(self.context, node)
                .had_other_owner(&pointer.folders, None)
                .await?
        {
            return Ok(PurgeStatus::Finished);
        }
        self.delete_listed(&folder, |key| metadata_number(key).is_some_and(|it| it < current)).await
    }

    /// Deletes the files that no metadata names, and then all old versions in the table's folders. It
    /// leaves whatever may be another's.
    async fn erase_rest(&mut self) -> Result<PurgeStatus> {
        let Pointer { folders, since: Some(since), registered: None, imported: None, .. } =
            &self.table.pointer
        else {
            return Ok(PurgeStatus::Finished);
        };
        for folder in
            folders.iter().filter(|_| self.progress.erased_to.is_none()).collect::<Vec<_>>()
        {
            if let PurgeStatus::Paused =
                self.delete_listed(folder, |key| !is_hidden(folder, key)).await?
            {
                return Ok(PurgeStatus::Paused);
            }
        }
        loop {
            let (index, after) = self.progress.erased_to.clone().unwrap_or_default();
            let Some(folder) = folders.get(index) else { return Ok(PurgeStatus::Finished) };
            if self.must_pause() {
                return Ok(PurgeStatus::Paused);
            }
            let spare = |file: &Location, ended| {
                ended + ROUNDING < *since || is_hidden(folder, file.path())
            };
            let (folder, deadline) = (self.warehouse.admit(folder)?, self.context.deadline());
            let after = Some(&*after).filter(|it| !it.is_empty());
            let page = self.context.erase_old_versions(&folder, after, &spare, deadline).await?;
            self.deleted += page.count as usize + 1;
            self.progress.erased_to =
                Some(page.next.map_or((index + 1, String::new()), |key| (index, key)));
        }
    }

    /// Deletes the `chosen` of the files that came into `folder` while the table owned it.
    async fn delete_listed(
        &mut self,
        folder: &Location,
        chosen: impl Fn(&str) -> bool,
    ) -> Result<PurgeStatus> {
        let (listed, mut after) = (self.warehouse.admit(folder)?, None);
        loop {
            let page = self.context.list_files(&listed, after.as_deref()).await?;
            let since = self.table.pointer.since;
            let owned_for =
                since.map_or(Duration::MAX, |it| it.until(self.context.now() + ROUNDING));
            let own = page.files.iter().filter(|it| it.age <= owned_for && chosen(&it.key));
            let paths = own.map(|it| folder.of_key(&it.key)).collect();
            self.delete(paths).await?;
            match page.next {
                None => return Ok(PurgeStatus::Finished),
                Some(_) if self.must_pause() => return Ok(PurgeStatus::Paused),
                next => after = next,
            }
        }
    }

    async fn purge_snapshot(&mut self, snapshot: SnapshotView<'_>) -> Result<PurgeStatus> {
        let mut manifests: Vec<String> = snapshot.inline_manifests().map(str::to_owned).collect();
        if let Some(list) = snapshot.manifest_list()
            && let Some(avro) = self.read(list).await?
        {
            let listed = ListedFiles::in_manifest_list(&avro)
                .and_then(Iterator::collect::<Result<Vec<_>, _>>);
            manifests.extend(listed.map_err(|error| damaged(list, &error))?);
        }
        for manifest in manifests {
            if self.manifests_done.contains(&manifest) {
                continue;
            }
            if self.must_pause()
                || matches!(self.purge_manifest(&manifest).await?, PurgeStatus::Paused)
            {
                return Ok(PurgeStatus::Paused);
            }
            self.manifests_done.insert(manifest);
        }
        match snapshot.manifest_list() {
            Some(list) => self.delete_once_reported(list).await,
            None => Ok(PurgeStatus::Finished),
        }
    }

    async fn purge_manifest(&mut self, manifest: &str) -> Result<PurgeStatus> {
        let Some(avro) = self.read(manifest).await? else { return Ok(PurgeStatus::Finished) };
        // Other tables may share the data files of one that sets `gc.enabled=false`.
        if !self.progress.left.gc_disabled {
            let open =
                || ListedFiles::in_manifest(&avro).map_err(|error| damaged(manifest, &error));
            let begun = self.progress.manifest.as_ref().filter(|(path, _)| path == manifest);
            let mut done = begun.map_or(0, |(_, done)| *done);
            if done == 0 {
                // No path is trusted from a file that turns out to be damaged further on.
                open()?
                    .try_for_each(|path| path.map(drop))
                    .map_err(|error| damaged(manifest, &error))?;
            }
            let mut paths = open()?.skip(done).peekable();
            while paths.peek().is_some() {
                let step = paths.by_ref().take(FILES_PER_STEP).collect::<Result<Vec<_>, _>>();
                let step = step.map_err(|error| damaged(manifest, &error))?;
                done += step.len();
                self.delete(step).await?;
                self.progress.manifest = Some((manifest.to_owned(), done));
                if paths.peek().is_some() && self.must_pause() {
                    return Ok(PurgeStatus::Paused);
                }
            }
        }
        self.delete_once_reported(manifest).await
    }

    /// For a file that names others.
    async fn delete_once_reported(&mut self, path: &str) -> Result<PurgeStatus> {
        if self.progress.left != self.reported {
            return Ok(PurgeStatus::Paused);
        }
        self.delete(vec![path.to_owned()]).await.map(|()| PurgeStatus::Finished)
    }

    /// Every turn deletes something, so that even short ones finish in the end.
    fn must_pause(&self) -> bool {
        let late = self.context.deadline().remaining() < TASK_ALLOWANCE;
        self.deleted >= FILES_PER_RUN || (late && self.deleted > 0)
    }

    /// `None` for a path that is not the table's to touch, which goes into the report.
    fn own(&mut self, path: &str) -> Result<Option<AllowedLocation>> {
        let file = self.warehouse.admit_table_file(&self.table.pointer.folders, path)?;
        if file.is_none() {
            self.progress.left.add_outside(path);
        }
        Ok(file)
    }

    async fn read(&mut self, path: &str) -> Result<Option<Bytes>> {
        let Some(file) = self.own(path)? else { return Ok(None) };
        let avro = self.context.read_file(&file, serac_model::limits::AVRO_BYTES).await?;
        if avro.as_deref().is_some_and(ListedFiles::is_encrypted) {
            return Err(Error::illegal(format!(
                "{path} is encrypted, and Serac has no key with which to see the files that it \
                 names. Delete the table's files yourself, and the purge will end"
            )));
        }
        Ok(avro)
    }

    async fn delete(&mut self, paths: Vec<String>) -> Result<()> {
        let files = paths.iter().filter_map(|path| self.own(path).transpose());
        let files = files.collect::<Result<Vec<_>>>()?;
        let deletes: Vec<_> = files.iter().map(|file| self.context.erase_file(file)).collect();
        stream::iter(deletes).buffer_unordered(PARALLEL_DELETES).try_collect::<()>().await?;
        self.deleted += files.len();
        Ok(())
    }
}

fn damaged(path: &str, error: &serac_iceberg::Error) -> Error {
    Error::illegal(format!(
        "{path} cannot be read ({error}). Restore it, or delete it to leave behind the files that only it names"
    ))
}
