//! Checks that a table's files are there, and restores those that an engine deleted from a bucket
//! with versioning.
//!
//! Only what was deleted while the table owned its folders comes back. A writer chooses the paths in
//! a manifest, and could otherwise name the deleted files of an earlier owner.

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use serac_iceberg::{ListedFile, ListedFiles, SnapshotView, TableMetadata};
use serac_model::{
    AllowedLocation, Checksum, Dropped, Error, ErrorKind, FileCheck, Kind, Location, Millis,
    Pointer, Result, RollbackTarget, Table, limits,
};
use serac_platform::Deadline;
use serac_storage::DeletedFile;
use serac_store::Stored;

use super::claims::Claimant;
use super::metadata::{Metadata, MetadataFile};
use crate::context::{Context, ReadContext};

const PARALLEL_PROBES: usize = 16;
const FEW_MANIFESTS: usize = 8;
const SMALL_MANIFEST_BYTES: u64 = 256 << 10;
const FILES_PER_ROUND: usize = 500;
/// Some engines delete the files first, and drop the table then.
const BEFORE_DROP: Duration = Duration::from_secs(60);

/// Reads one table's files, also those that are deleted and can be restored.
pub struct FileFinder<'a> {
    context: &'a ReadContext,
    pointer: &'a Pointer,
    /// With it, each deleted file that is found is restored.
    restorer: Option<&'a Context>,
    /// The table is known to have had its folders from then on.
    since: Millis,
}

impl<'a> FileFinder<'a> {
    pub fn new(context: &'a ReadContext, pointer: &'a Pointer) -> Self {
        Self { context, pointer, restorer: None, since: owned_since(pointer) }
    }

    pub fn restoring(context: &'a Context, pointer: &'a Pointer) -> Self {
        Self { restorer: Some(context), ..Self::new(context, pointer) }
    }

    pub fn only_reading(&self) -> Self {
        Self { restorer: None, ..*self }
    }

    /// For a table that history shows to have existed at the target's moment.
    pub fn back_to(self, target: RollbackTarget) -> Self {
        match (self.pointer.since, target) {
            (None, RollbackTarget::Moment(moment)) => {
                Self { since: self.since.min(moment), ..self }
            }
            _ => self,
        }
    }

    /// Also says whether the file had been deleted.
    pub async fn metadata<M: Metadata>(
        &self,
        location: &Location,
        checksum: Option<&Checksum>,
    ) -> Result<(MetadataFile<M>, bool)> {
        let file = self.context.warehouse()?.admit(location)?;
        let (stored, is_deleted) = self.read(&file, limits::METADATA_BYTES).await?;
        Ok((MetadataFile::from_stored(location, stored, checksum)?, is_deleted))
    }

    /// Restores one metadata file, if it was deleted.
    pub async fn restore(&self, location: &Location) -> Result<()> {
        let file = self.context.warehouse()?.admit(location)?;
        match self.context.file_exists(&file).await? {
            true => Ok(()),
            false => self.deleted(&file).await.map(drop),
        }
    }

    /// Goes on with `check` until all the files of the snapshots are found, and then returns `true`.
    /// It returns `false` if `turn` ends first, and fails at a file that is gone for good. In a large
    /// table it takes on trust the manifests of the snapshot that is `in_use`.
    pub async fn find_all(
        &self,
        snapshots: Vec<SnapshotView<'_>>,
        in_use: Option<SnapshotView<'_>>,
        check: &mut FileCheck,
        turn: Deadline,
    ) -> Result<bool> {
        let inline = snapshots.iter().flat_map(|it| it.inline_manifests());
        let mut manifests: BTreeSet<String> = inline.map(str::to_owned).collect();
        let lists = snapshots.iter().filter_map(|it| it.manifest_list());
        let reads: Vec<_> =
            lists.map(|it| self.entries(it, ListedFiles::in_manifest_list)).collect();
        let (mut reads, mut largest) = (stream::iter(reads).buffer_unordered(PARALLEL_PROBES), 0);
        while let Some((listed, is_deleted)) = reads.try_next().await? {
            largest = listed.iter().map(|it| it.bytes).fold(largest, Ord::max);
            manifests.extend(listed.into_iter().map(|it| it.path));
            check.deleted += u64::from(is_deleted && check.done == (0, 0));
        }
        if let Some(list) = in_use
            .and_then(|it| it.manifest_list())
            .filter(|_| manifests.len() > FEW_MANIFESTS || largest > SMALL_MANIFEST_BYTES)
        {
            match FileFinder::new(self.context, self.pointer)
                .entries(list, ListedFiles::in_manifest_list)
                .await
            {
                Ok((listed, false)) => {
                    manifests = &manifests - &listed.into_iter().map(|it| it.path).collect();
                }
                Err(error) if !error.kind.is_final() => return Err(error),
                _ => {}
            }
        }
        let rest = manifests.iter().skip(check.done.0);
        let reads: Vec<_> = rest.map(|it| self.entries(it, ListedFiles::in_manifest)).collect();
        let at_once = if largest > SMALL_MANIFEST_BYTES { 1 } else { FEW_MANIFESTS };
        let mut reads = stream::iter(reads).buffered(at_once);
        while let Some((files, is_deleted)) = reads.try_next().await? {
            check.deleted += u64::from(is_deleted && check.done.1 == 0);
            for round in files.get(check.done.1..).unwrap_or_default().chunks(FILES_PER_ROUND) {
                let live = round.iter().filter(|it| !it.is_removed);
                let probes: Vec<_> = live.map(|it| self.probe(&it.path)).collect();
                let found: Vec<bool> =
                    stream::iter(probes).buffer_unordered(PARALLEL_PROBES).try_collect().await?;
                check.deleted += found.into_iter().filter(|is_deleted| *is_deleted).count() as u64;
                check.done.1 += round.len();
                if turn.remaining().is_zero() && check.done.1 < files.len() {
                    return Ok(false);
                }
            }
            check.done = (check.done.0 + 1, 0);
            if turn.remaining().is_zero() {
                break;
            }
        }
        Ok(check.done.0 >= manifests.len())
    }

    /// An encrypted file has no entries that Serac can see.
    async fn entries(
        &self,
        path: &str,
        open: fn(&Bytes) -> serac_iceberg::Result<ListedFiles>,
    ) -> Result<(Vec<ListedFile>, bool)> {
        let file = self.own(path)?.ok_or_else(|| {
            Error::bad_request(format!("It needs {path}, which lies outside its folders"))
        })?;
        let (avro, is_deleted) = self.read(&file, limits::AVRO_BYTES).await?;
        if ListedFiles::is_encrypted(&avro) {
            return Ok((Vec::new(), is_deleted));
        }
        let entries = open(&avro).and_then(|it| it.in_detail().collect::<Result<_, _>>());
        let damaged = |error| Error::bad_request(format!("{path} cannot be read: {error}"));
        Ok((entries.map_err(damaged)?, is_deleted))
    }

    /// Whether the file had been deleted. One outside the table's folders is not Serac's to look for.
    async fn probe(&self, path: &str) -> Result<bool> {
        match self.own(path)? {
            Some(file) if !self.context.file_exists(&file).await? => {
                self.deleted(&file).await.map(|_| true)
            }
            _ => Ok(false),
        }
    }

    async fn read(&self, file: &AllowedLocation, max_bytes: usize) -> Result<(Bytes, bool)> {
        if let Some(stored) = self.context.read_file(file, max_bytes).await? {
            return Ok((stored, false));
        }
        let stored = match self.deleted(file).await? {
            Some(deleted) => self.context.read_deleted(file, &deleted, max_bytes).await?,
            None => self.context.read_file(file, max_bytes).await?,
        };
        Ok((stored.ok_or_else(|| missing(file, ""))?, true))
    }

    /// `None` if the file is there again, as when two snapshots share it and one has restored it.
    async fn deleted(&self, file: &AllowedLocation) -> Result<Option<DeletedFile>> {
        let deleted = match self.context.find_deleted(file, self.since).await {
            Ok(Some(deleted)) => deleted,
            Ok(None) if self.context.file_exists(file).await? => return Ok(None),
            Ok(None) => return Err(missing(file, "")),
            Err(error) if error.kind.is_final() => {
                return Err(missing(file, &format!(". {error}")));
            }
            Err(error) => return Err(error),
        };
        if let Some(restorer) = self.restorer {
            restorer.restore_file(file, &deleted).await?;
        }
        Ok(Some(deleted))
    }

    fn own(&self, path: &str) -> Result<Option<AllowedLocation>> {
        self.context.warehouse()?.admit_table_file(&self.pointer.folders, path)
    }
}

/// A table that an older Serac made has no record of that, but it had its folders at its last commit.
fn owned_since(pointer: &Pointer) -> Millis {
    pointer.since.unwrap_or(pointer.committed)
}

fn missing(file: &AllowedLocation, more: &str) -> Error {
    let what =
        if file.location().path().contains(".metadata.json") { "Metadata file" } else { "File" };
    ErrorKind::NotFound.because(format!("{what} does not exist: {}{more}", file.location()))
}

/// Restores what was deleted from a dropped table's folders with its drop, and returns how many files
/// that was. The caller has reserved the folders. It fails as `Unfinished` once `turn` has ended.
///
/// Unless it is known that files `are_deleted`, it gives up after a first page that has none.
pub(crate) async fn restore_after_drop(
    context: &Context,
    dropped: &Stored<Dropped>,
    mut are_deleted: bool,
    turn: Deadline,
) -> Result<u64> {
    let (node, pointer) = (&dropped.table.node, &dropped.table.pointer);
    let claimant = Claimant::for_purge(context, node);
    if claimant.had_other_owner(&pointer.folders, Some(dropped.at)).await? {
        return Ok(0);
    }
    let since = (dropped.at - BEFORE_DROP).max(owned_since(pointer));
    let (first, mut after) = dropped.restored_to.clone().map_or((0, None), |it| (it.0, Some(it.1)));
    are_deleted |= after.is_some();
    let mut restored = 0;
    for (index, folder) in pointer.folders.iter().enumerate().skip(first) {
        let folder = context.warehouse()?.admit(folder)?;
        loop {
            let page = match context.restore_folder(&folder, after.as_deref(), since).await {
                // The role need not have any right to versions.
                Err(error) if error.kind.is_final() && !are_deleted => break,
                page => page?,
            };
            restored += page.count;
            are_deleted |= page.count > 0;
            after = page.next.filter(|_| are_deleted);
            let Some(key) = after.clone() else { break };
            if turn.remaining().is_zero() {
                let noted = Dropped { restored_to: Some((index, key)), ..dropped.value.clone() };
                return unfinished(context, dropped, noted).await;
            }
        }
    }
    Ok(restored)
}

/// Follows [`restore_after_drop`], for an engine that began to delete long before its drop: restores
/// what the current snapshot still lacks. Returns how many files that was, and why it had to stop.
pub(crate) async fn restore_current(
    context: &Context,
    dropped: &Stored<Dropped>,
    turn: Deadline,
) -> Result<(u64, Option<String>)> {
    let Table { node, pointer } = &dropped.table;
    if Claimant::for_purge(context, node)
        .had_other_owner(&pointer.folders, Some(dropped.at))
        .await?
    {
        return Ok((0, None));
    }
    let finder = FileFinder::restoring(context, pointer);
    let mut check =
        FileCheck { done: dropped.checked_to.unwrap_or_default(), ..FileCheck::default() };
    let finding = async {
        let (file, checksum) = (&pointer.metadata_location, pointer.checksum());
        if node.address.kind == Kind::View {
            return finder.restore(file).await.map(|()| true);
        }
        let (file, is_deleted) = finder.metadata::<TableMetadata>(file, checksum.as_ref()).await?;
        check.deleted += u64::from(is_deleted);
        let current = file.metadata.current_snapshot_id().and_then(|id| file.metadata.snapshot(id));
        finder.find_all(Vec::from_iter(current), None, &mut check, turn).await
    };
    match finding.await {
        Ok(true) => Ok((check.deleted, None)),
        Ok(false) => {
            let restored_to = Some((pointer.folders.len(), String::new()));
            let noted =
                Dropped { restored_to, checked_to: Some(check.done), ..dropped.value.clone() };
            unfinished(context, dropped, noted).await
        }
        Err(error) if error.kind.is_final() => Ok((check.deleted, Some(error.message))),
        Err(error) => Err(error),
    }
}

async fn unfinished<T>(context: &Context, seen: &Stored<Dropped>, noted: Dropped) -> Result<T> {
    context.store().save(Some(seen), noted).await?;
    Err(ErrorKind::Unfinished.because(format!(
        "Some deleted files of {} are restored, and there may be more. Send the request again",
        seen.table.node.address
    )))
}
