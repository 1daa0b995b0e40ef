//! What a cleanup does in addition when it is an erasure.

use std::collections::HashSet;

use serac_iceberg::{SnapshotView, TableMetadata};
use serac_model::{ErrorKind, Result};

use super::cleanup::{Finished, SNAPSHOTS_PER_BATCH, delete_snapshots};
use super::deleter::Deleter;
use crate::tables::MetadataFile;

/// Deletes what only these earlier metadata files reach. An engine that expires
/// snapshots may leave their files, and a rollback would bring them back.
pub(super) async fn delete_reached_by(
    deleter: &mut Deleter<'_>,
    files: Vec<String>,
) -> Result<Finished> {
    let (context, current) = (deleter.view.open.context.clone(), deleter.view.file.clone());
    let mut known: HashSet<_> = current.metadata.snapshots().map(SnapshotView::id).collect();
    for path in &files {
        let folders = &deleter.view.table.pointer.folders;
        let Some(file) = context.warehouse()?.admit_table_file(folders, path)? else { continue };
        let earlier = match MetadataFile::<TableMetadata>::read(&context, file.location()).await {
            Err(error) if error.kind == ErrorKind::NotFound => continue,
            earlier => earlier?.metadata,
        };
        let expired: Vec<_> = earlier.snapshots().filter(|it| known.insert(it.id())).collect();
        for snapshots in expired.chunks(SNAPSHOTS_PER_BATCH) {
            if deleter.must_pause() || !delete_snapshots(deleter, snapshots).await? {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

pub(super) async fn erase_versions(deleter: &mut Deleter<'_>) -> Result<Finished> {
    loop {
        let (folder, after) = deleter.progress.erased_to.clone().unwrap_or_default();
        if folder >= deleter.view.table.pointer.folders.len() {
            return Ok(true);
        }
        if deleter.must_pause() {
            return Ok(false);
        }
        deleter.erase_old_versions(folder, Some(&*after).filter(|it| !it.is_empty())).await?;
    }
}
