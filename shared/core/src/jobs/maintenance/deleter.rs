//! The only place where maintenance deletes a file that was ever committed.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use serac_model::{
    AllowedLocation, Checkpoint, CleanupProgress, Error, ErrorKind, Id, Location, MaintenanceStep,
    Millis, Result, Table, TableMaintenance,
};
use serac_platform::Deadline;
use serac_storage::VersionPage;

use super::reachable::{IfMissing, Reachable};
use super::run::{LEASE_MARGIN, Run, View};
use crate::maintenance::{ROUNDING, is_hidden};
use crate::tables::Claimant;

/// From claiming the folders to the end of a batch's last delete.
const BATCH_TIME: Duration = Duration::from_secs(60);
const PARALLEL_ERASES: usize = 32;
pub(super) const SHARED: &str = "Another table, which may be a dropped one, has a share in the table's folders, and may use its files";

/// A file that was unreachable when it was found.
pub(super) struct Candidate {
    pub path: String,
    pub bytes: u64,
}

/// The folders that are claimed for one batch of deletes, and until when.
struct Batch {
    folders: Vec<Location>,
    deadline: Deadline,
    until: Millis,
}

pub(super) struct Deleter<'a> {
    run: &'a Run<'a>,
    /// The table as it was last read.
    pub view: View,
    pub reachable: Reachable,
    pub checkpoint: Checkpoint,
    pub progress: CleanupProgress,
    /// The commit whose files `reachable` has.
    marked: Id,
    has_deleted: bool,
}

impl<'a> Deleter<'a> {
    /// `reachable` has the files of `view`, and all that were reachable since `checkpoint`.
    pub fn new(
        run: &'a Run<'a>,
        view: View,
        reachable: Reachable,
        checkpoint: Checkpoint,
        progress: CleanupProgress,
    ) -> Self {
        let marked = view.table.pointer.commit;
        Self { run, view, reachable, checkpoint, progress, marked, has_deleted: false }
    }

    pub fn is_late(&self) -> bool {
        self.run.turn.remaining().is_zero()
    }

    /// Every turn deletes something, so that even short ones finish in the end.
    pub fn must_pause(&self) -> bool {
        self.has_deleted && self.is_late()
    }

    /// Saves the progress. From its first call, the checkpoint's expiries cannot be undone.
    pub async fn save(&self) -> Result<()> {
        self.save_with(|_| ()).await
    }

    /// Fails if an undo or an overwrite has removed the checkpoint.
    async fn save_with(&self, edit: impl Fn(&mut TableMaintenance)) -> Result<()> {
        let saving = self.run.update(|state| {
            if state.checkpoints.contains(&self.checkpoint) {
                state.deleted_through = state.deleted_through.max(self.checkpoint.expiries);
                state.undone.retain(|number| *number > self.checkpoint.expiries);
                state.running.iter_mut().for_each(|it| it.cleanup = Some(self.progress.clone()));
                edit(state);
            }
        });
        match saving.await?.checkpoints.contains(&self.checkpoint) {
            true => Ok(()),
            false => Err(ErrorKind::CommitConflict.because("An undo or an overwrite came first")),
        }
    }

    /// Reads the table again, and adds what it has come to reach.
    pub async fn refresh(&mut self) -> Result<()> {
        let view = self.run.look().await?;
        if !view.allows(MaintenanceStep::FileCleanup)
            || view.settings.window > self.view.settings.window
        {
            return Err(Error::illegal(
                "The table's settings changed during the cleanup, which has stopped",
            ));
        }
        if view.table.pointer.commit != self.marked {
            let (file, metadata) = (&view.file.location, view.metadata());
            self.reachable.add_metadata(&view.open, file, metadata, IfMissing::Stop).await?;
            self.marked = view.table.pointer.commit;
        }
        self.view = view;
        Ok(())
    }

    /// Deletes those of the files that are still unreachable, one group after the other. Then it
    /// moves the progress on with `advance`, and saves it.
    pub async fn delete(
        &mut self,
        groups: Vec<Vec<Candidate>>,
        advance: impl FnOnce(&mut CleanupProgress),
    ) -> Result<()> {
        if groups.iter().all(Vec::is_empty) {
            advance(&mut self.progress);
            return Ok(());
        }
        let batch = self.begin_batch().await?;
        let deleted = self.delete_claimed(groups, &batch).await?;
        self.end_batch(batch, deleted, advance).await
    }

    /// Erases one page of the old versions in the folder with this index, of files that are not
    /// reachable.
    pub async fn erase_old_versions(&mut self, folder: usize, after: Option<&str>) -> Result<()> {
        let batch = self.begin_batch().await?;
        let owned = &self.view.table.pointer.folders;
        let mut page = VersionPage::default();
        if let Some(folder) = batch.folders.get(folder).filter(|it| owned.contains(it)) {
            let spare = |file: &Location, ended: Millis| {
                let is_foreign = Some(ended + ROUNDING) < self.view.owns_files_from();
                is_foreign || is_hidden(folder, file.path()) || self.reachable.contains(file)
            };
            let folder = self.view.open.context.warehouse()?.admit(folder)?;
            page = self.run.job.erase_old_versions(&folder, after, &spare, batch.deadline).await?;
        }
        let place = page.next.map_or((folder + 1, String::new()), |key| (folder, key));
        self.end_batch(batch, (page.count, page.bytes), |it| it.erased_to = Some(place)).await
    }

    /// Keeps out all that could make a file reachable, and then reads the table again. After an error
    /// the guards are left to lapse, since deletes may still be on their way.
    async fn begin_batch(&mut self) -> Result<Batch> {
        let (job, Table { node, pointer }) = (self.run.job, self.view.table.clone());
        let (deadline, until) =
            (job.deadline().at_most(BATCH_TIME), job.now() + BATCH_TIME + LEASE_MARGIN);
        self.save_with(|state| {
            state.deleting_until = Some(until);
            state.batches += 1;
        })
        .await?;
        let (claimant, folders) = (Claimant::for_purge(job, &node), pointer.folders);
        if !job.retrying(|| claimant.begin_deletion(&folders, until)).await? {
            job.retrying(|| claimant.end_deletion(&folders, until)).await?;
            return self.run.open().await.and(Err(Error::illegal(SHARED)));
        }
        self.refresh().await?;
        Ok(Batch { folders, deadline, until })
    }

    async fn end_batch(
        &mut self,
        batch: Batch,
        (files, bytes): (u64, u64),
        advance: impl FnOnce(&mut CleanupProgress),
    ) -> Result<()> {
        let (job, node) = (self.run.job, self.view.table.node.clone());
        let claimant = Claimant::for_purge(job, &node);
        job.retrying(|| claimant.end_deletion(&batch.folders, batch.until)).await?;
        self.has_deleted = true;
        advance(&mut self.progress);
        let count = self.save_with(|state| {
            state.deleting_until = None;
            if let Some(done) = state.running.as_mut().map(|it| &mut it.run.done) {
                done.files_deleted += files;
                done.bytes_deleted = done.bytes_deleted.saturating_add(bytes);
            }
        });
        count.await
    }

    async fn delete_claimed(
        &self,
        groups: Vec<Vec<Candidate>>,
        batch: &Batch,
    ) -> Result<(u64, u64)> {
        let context = &self.view.open.context;
        let (warehouse, owned) = (context.warehouse()?, &self.view.table.pointer.folders);
        let (mut count, mut total) = (0, 0_u64);
        for group in groups {
            let mut files: Vec<AllowedLocation> = Vec::new();
            for Candidate { path, bytes } in group {
                let Some(file) = warehouse.admit_table_file(&batch.folders, &path)? else {
                    continue;
                };
                if !self.reachable.contains(file.location())
                    && owned.iter().any(|it| it.contains(file.location()))
                {
                    files.push(file);
                    total = total.saturating_add(bytes);
                }
            }
            match self.view.state.is_erasing() {
                true => self.erase(&files, batch.deadline).await?,
                false => context.delete_files(&files, batch.deadline).await?,
            }
            count += files.len() as u64;
        }
        Ok((count, total))
    }

    async fn erase(&self, files: &[AllowedLocation], deadline: Deadline) -> Result<()> {
        let each: Vec<_> = files.iter().map(|file| self.run.job.erase_file(file)).collect();
        let erased =
            deadline.limit(stream::iter(each).buffer_unordered(PARALLEL_ERASES).try_collect());
        erased.await.unwrap_or_else(|| Err(ErrorKind::Unavailable.because("Storage is too slow")))
    }
}
