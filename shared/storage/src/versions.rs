//! What a bucket with versioning keeps of deleted files: restoring it, and erasing it.
//!
//! Only S3 restores. There a delete adds a marker, and removing the marker brings the file back
//! without a copy.

use std::collections::BTreeMap;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use serac_model::{AllowedLocation, CloudKind, Location, Millis, Result};
use serac_platform::Deadline;

use crate::Storage;
use crate::erase::versions_of;
use crate::listing::Entry;
use crate::object_store::{FileAction, ObjectStore, Operation};
use crate::scope::Purpose;

const PARALLEL_DELETES: usize = 32;

/// A file that a delete has hidden, and whose content the bucket still has.
pub struct DeletedFile {
    version: String,
    /// Oldest first, so that the file stays hidden until the last is removed.
    markers: Vec<String>,
}

/// The work on one page of a folder's versions.
#[derive(Default)]
pub struct VersionPage {
    /// The files that were restored, or the versions that were erased.
    pub count: u64,
    pub bytes: u64,
    /// Where to go on, unless this was the last page.
    pub next: Option<String>,
}

impl Storage {
    /// `None` unless `file` was deleted at or after `since`, and can be restored.
    pub async fn find_deleted(
        &self,
        file: &AllowedLocation,
        since: Millis,
        deadline: Deadline,
    ) -> Result<Option<DeletedFile>> {
        if file.location().cloud() != CloudKind::S3 {
            return Ok(None);
        }
        let versions = self.call(file.warehouse(), deadline).run(&ListVersions, file).await?;
        Ok(DeletedFile::among(&versions, since))
    }

    pub async fn read_deleted(
        &self,
        file: &AllowedLocation,
        deleted: &DeletedFile,
        max_bytes: usize,
        deadline: Deadline,
    ) -> Result<Option<Bytes>> {
        let read = OnVersions(Operation::ReadVersion { id: deleted.version.clone(), max_bytes });
        self.call(file.warehouse(), deadline).run(&read, file).await
    }

    pub async fn restore(
        &self,
        file: &AllowedLocation,
        deleted: &DeletedFile,
        deadline: Deadline,
    ) -> Result<()> {
        for marker in &deleted.markers {
            let remove = OnVersions(Operation::DeleteVersion(marker.clone()));
            self.call(file.warehouse(), deadline).run(&remove, file).await?;
        }
        Ok(())
    }

    /// Restores the files of one page that were deleted at or after `since`.
    pub async fn restore_folder(
        &self,
        folder: &AllowedLocation,
        after: Option<&str>,
        since: Millis,
        deadline: Deadline,
    ) -> Result<VersionPage> {
        if folder.location().cloud() != CloudKind::S3 {
            return Ok(VersionPage::default());
        }
        let choose = |_: &Location, versions: &[Entry], page: &mut VersionPage| {
            let markers = DeletedFile::among(versions, since).map(|it| it.markers);
            page.count += u64::from(markers.is_some());
            markers.unwrap_or_default()
        };
        self.call(folder.warehouse(), deadline).run(&DeleteChosen { after, choose }, folder).await
    }

    /// Erases, on one page, each version that is not its file's current one. It leaves those that it
    /// is to `spare`, which is told the file and when the version was replaced or deleted. If the
    /// store does not say that, it is told when the version was written.
    pub async fn erase_old_versions(
        &self,
        folder: &AllowedLocation,
        after: Option<&str>,
        spare: &(dyn Fn(&Location, Millis) -> bool + Sync),
        deadline: Deadline,
    ) -> Result<VersionPage> {
        // The newest marker stays. It holds no data, and nothing can then take its place.
        let choose = |file: &Location, versions: &[Entry], page: &mut VersionPage| {
            let ended = |it: &Entry| {
                let others = versions.iter().filter(|other| other.version != it.version);
                let next = others.map(|other| other.modified).filter(|at| *at >= it.modified).min();
                Millis(next.unwrap_or(it.modified).map_or(0, |at| at.as_millisecond()))
            };
            let old = versions.iter().filter(|it| !it.is_current && !spare(file, ended(it)));
            let mut ids = Vec::new();
            for (entry, id) in old.filter_map(|it| Some((it, it.version.clone()?))) {
                page.count += u64::from(!entry.is_delete_marker);
                page.bytes += entry.bytes.unwrap_or(0);
                ids.push(id);
            }
            ids
        };
        self.call(folder.warehouse(), deadline).run(&DeleteChosen { after, choose }, folder).await
    }
}

impl DeletedFile {
    /// Some stores list markers apart from versions, and some give times in whole seconds.
    fn among(versions: &[Entry], since: Millis) -> Option<Self> {
        let (markers, contents): (Vec<_>, Vec<_>) =
            versions.iter().partition(|it| it.is_delete_marker);
        markers.iter().find(|it| it.is_current)?;
        let last = contents.iter().rev().max_by_key(|it| it.modified)?;
        let mut markers: Vec<_> =
            markers.iter().filter(|it| it.modified >= last.modified).collect();
        markers.sort_by_key(|it| (it.is_current, it.modified));
        // The first delete counts, or else deleting the file again would make it anyone's.
        markers.first()?.modified.filter(|at| at.as_second() >= since.seconds())?;
        let markers = markers.iter().map(|it| it.version.clone()).collect::<Option<_>>()?;
        Some(Self { version: last.version.clone()?, markers })
    }
}

struct OnVersions(Operation);

impl FileAction for OnVersions {
    type Output = Option<Bytes>;

    const PURPOSE: Purpose = Purpose::Restoring;

    async fn run<S: ObjectStore>(
        &self,
        store: &S,
        key: &S::Key,
        file: &Location,
    ) -> Result<Self::Output> {
        store.perform(key, &self.0, file).await
    }
}

struct ListVersions;

impl FileAction for ListVersions {
    type Output = Vec<Entry>;

    const PURPOSE: Purpose = Purpose::Restoring;

    async fn run<S: ObjectStore>(
        &self,
        store: &S,
        key: &S::Key,
        file: &Location,
    ) -> Result<Self::Output> {
        versions_of(store, key, file).await
    }
}

/// Lists one page of a folder's versions, and deletes those that `choose` gives for each file.
struct DeleteChosen<'a, F> {
    after: Option<&'a str>,
    choose: F,
}

impl<F> FileAction for DeleteChosen<'_, F>
where
    F: Fn(&Location, &[Entry], &mut VersionPage) -> Vec<String>,
{
    type Output = VersionPage;

    const PURPOSE: Purpose = Purpose::Erasing;

    async fn run<S: ObjectStore>(
        &self,
        store: &S,
        key: &S::Key,
        folder: &Location,
    ) -> Result<VersionPage> {
        let listing = Operation::ListFolderVersions(self.after.map(str::to_owned));
        let listed = store.list(key, &listing, folder).await?;
        let mut markers = listed.next.into_iter().flatten();
        let next = markers.find(|(name, _)| *name != "version-id-marker");
        let mut files = BTreeMap::<_, Vec<_>>::new();
        for entry in listed.entries {
            files.entry(entry.name.clone()).or_default().push(entry);
        }
        let mut page = VersionPage::default();
        let mut deletes = Vec::new();
        for (name, mut versions) in files {
            let file = Location::parse_file(&folder.of_key(&name)).ok();
            let Some(file) = file.filter(|it| it.path() == name && folder.contains(it)) else {
                continue;
            };
            // S3's next page starts after this file, some of whose versions did not fit.
            if next.as_ref().is_some_and(|(marker, at)| *marker == "key-marker" && *at == name) {
                versions = versions_of(store, key, &file).await?;
            }
            let ids = (self.choose)(&file, &versions, &mut page);
            deletes.push(delete_in_order(store, key, file, ids));
        }
        stream::iter(deletes).buffer_unordered(PARALLEL_DELETES).try_collect::<()>().await?;
        Ok(VersionPage { next: next.map(|(_, token)| token), ..page })
    }
}

async fn delete_in_order<S: ObjectStore>(
    store: &S,
    key: &S::Key,
    file: Location,
    ids: Vec<String>,
) -> Result<()> {
    for id in ids {
        store.perform(key, &Operation::DeleteVersion(id), &file).await?;
    }
    Ok(())
}
