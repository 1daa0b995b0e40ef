//! The only place where maintenance deletes a file that was ever committed.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use serac_model::{
    AllowedLocation, Checkpoint, CleanupProgress, Error, ErrorKind, Id, Location, MaintenanceStep,
    Result, TableMaintenance,
};
use serac_platform::Deadline;

use super::reachable::{IfMissing, Reachable};
use super::run::{LEASE_MARGIN, Run, View};
use crate::tables::Claimant;

const PARALLEL_DELETES: usize = 64;
/// From claiming the folders to the end of a batch's last delete.
const BATCH_TIME: Duration = Duration::from_secs(60);
pub(super) const SHARED: &str = "Another table, which may be a dropped one, has a share in the table's folders, and may use its files";

/// A file that was unreachable when it was found.
pub(super) struct Candidate {
    pub path: String,
    pub bytes: u64,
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
        let (job, table) = (self.run.job, self.view.table.clone());
        let (claimant, folders) = (Claimant::for_purge(job, &table.node), &table.pointer.folders);
        let (deadline, until) =
            (job.deadline().at_most(BATCH_TIME), job.now() + BATCH_TIME + LEASE_MARGIN);
        // Both come before the table is read again, so that nothing which they exclude lands unseen.
        // After an error they are left to lapse, since deletes may still be on their way.
        self.save_with(|state| state.deleting_until = Some(until)).await?;
        let deleted = match job.retrying(|| claimant.begin_deletion(folders, until)).await? {
            true => Some(self.delete_claimed(groups, folders, deadline).await?),
            false => None,
        };
        job.retrying(|| claimant.end_deletion(folders, until)).await?;
        let Some((files, bytes)) = deleted else {
            return self.run.open().await.and(Err(Error::illegal(SHARED)));
        };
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
        &mut self,
        groups: Vec<Vec<Candidate>>,
        claimed: &[Location],
        deadline: Deadline,
    ) -> Result<(u64, u64)> {
        self.refresh().await?;
        let context = &self.view.open.context;
        let (warehouse, owned) = (context.warehouse()?, &self.view.table.pointer.folders);
        let (mut count, mut total) = (0, 0_u64);
        for group in groups {
            let mut files: Vec<AllowedLocation> = Vec::new();
            for Candidate { path, bytes } in group {
                let Some(file) = warehouse.admit_table_file(claimed, &path)? else { continue };
                if !self.reachable.contains(file.location())
                    && owned.iter().any(|it| it.contains(file.location()))
                {
                    files.push(file);
                    total = total.saturating_add(bytes);
                }
            }
            let deletes: Vec<_> =
                files.iter().map(|file| context.delete_file(file, deadline)).collect();
            stream::iter(deletes).buffer_unordered(PARALLEL_DELETES).try_collect::<()>().await?;
            count += files.len() as u64;
        }
        Ok((count, total))
    }
}
