//! Deleting a file for good, with all that a versioned bucket keeps of it.

use serac_model::{AllowedLocation, Location, Result};
use serac_platform::Deadline;

use crate::Storage;
use crate::listing::{Entry, Marker};
use crate::object_store::{Erasure, FileAction, ObjectStore, Operation};
use crate::scope::Purpose;

impl Storage {
    /// Deletes a file with all its versions and delete markers, also if it is missing already.
    pub async fn erase(&self, file: &AllowedLocation, deadline: Deadline) -> Result<Erasure> {
        self.call(file.warehouse(), deadline).run(&Erase, file).await
    }
}

struct Erase;

impl FileAction for Erase {
    type Output = Erasure;

    const PURPOSE: Purpose = Purpose::Erasing;

    async fn run<S: ObjectStore>(
        &self,
        store: &S,
        key: &S::Key,
        file: &Location,
    ) -> Result<Erasure> {
        store.erase(key, file).await
    }
}

pub(crate) async fn delete_versions<S: ObjectStore>(
    store: &S,
    key: &S::Key,
    file: &Location,
) -> Result<Erasure> {
    delete_each(store, key, file, versions_of(store, key, file).await).await
}

/// Deletes the `listed` versions. A refusal of that or of the listing gives `VersionsKept`, not an
/// error: a role that may only delete files must still get through a purge.
pub(crate) async fn delete_each<S: ObjectStore>(
    store: &S,
    key: &S::Key,
    file: &Location,
    listed: Result<Vec<Entry>>,
) -> Result<Erasure> {
    let deleted: Result<()> = async {
        let mut versions = listed?;
        // In this order no old version becomes the current one, wherever the work is cut off.
        versions.sort_by_key(|entry| (entry.is_delete_marker, entry.is_current));
        let ids: Vec<_> = versions.into_iter().filter_map(|entry| entry.version).collect();
        for id in ids {
            store.perform(key, &Operation::DeleteVersion(id), file).await?;
        }
        Ok(())
    }
    .await;
    match deleted {
        Ok(()) => Ok(Erasure::Complete),
        Err(error) if error.kind.is_final() => Ok(Erasure::VersionsKept(error)),
        Err(error) => Err(error),
    }
}

pub(crate) async fn versions_of<S: ObjectStore>(
    store: &S,
    key: &S::Key,
    file: &Location,
) -> Result<Vec<Entry>> {
    let (mut versions, mut next) = (Vec::new(), Some(Marker::new()));
    while let Some(marker) = next {
        let page = store.list(key, &Operation::ListVersions(marker), file).await?;
        // The file's name is only a prefix to the store, and sorts before all that it begins.
        let (own, longer): (Vec<_>, Vec<_>) =
            page.entries.into_iter().partition(|entry| entry.name == file.path());
        versions.extend(own);
        next = page.next.filter(|_| longer.is_empty());
    }
    Ok(versions)
}
