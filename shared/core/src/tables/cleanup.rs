//! Deletes metadata files that no table points at.

use std::collections::HashSet;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use serac_model::{Error, ErrorKind, Location};

use super::metadata::{Metadata, MetadataFile};
use crate::context::Context;

const DELETE_AFTER_COMMIT: &str = "write.metadata.delete-after-commit.enabled";

/// Deleting files is a courtesy, and must not hold up a reply for long.
const CLEAN_UP_TIME: Duration = Duration::from_secs(2);

const PARALLEL_DELETES: usize = 16;

/// The files in `folders` that fell off the metadata log, if the table asks to have them deleted.
pub(crate) fn outdated_files<M: Metadata>(
    before: &MetadataFile<M>,
    after: &MetadataFile<M>,
    folders: &[Location],
) -> Vec<Location> {
    let enabled = after.metadata.properties().get(DELETE_AFTER_COMMIT);
    if !enabled.is_some_and(|enabled| enabled.eq_ignore_ascii_case("true")) {
        return Vec::new();
    }
    let kept: HashSet<&str> = after.metadata.previous_files().collect();
    let outdated = before.metadata.previous_files().filter(|file| !kept.contains(file));
    // A registered or remote file can have any path in its log.
    let is_ours = |file: &Location| {
        file.path().trim_end_matches(".gz").ends_with(".metadata.json")
            && !file.same_place(&before.location)
            && folders.iter().any(|folder| folder.contains(file))
    };
    outdated.filter_map(|file| Location::parse_metadata_file(file).ok()).filter(is_ours).collect()
}

/// The number of a metadata file that is named as Serac and Iceberg's Java library name them.
pub(crate) fn metadata_number(path: &str) -> Option<u32> {
    let name = path.rsplit('/').next()?.trim_end_matches(".gz").strip_suffix(".metadata.json")?;
    name.split_once('-')?.0.parse().ok()
}

/// The refusal of a request that could make a file reachable while it is being deleted.
pub(crate) fn cleanup_under_way() -> Error {
    ErrorKind::CommitConflict.because(
        "Maintenance is deleting old files in the table's folder. Try again in a few minutes",
    )
}

/// Deletes files that were once committed, unless another realm may still point at them.
pub(crate) async fn prune(context: &Context, files: Vec<Location>) {
    if !context.realm().shares_files {
        delete_unused(context, files).await;
    }
}

/// Deletes files that nothing has ever pointed at.
pub(crate) async fn delete_unused(context: &Context, files: Vec<Location>) {
    let deadline = context.deadline().at_most(CLEAN_UP_TIME);
    let delete = |file: Location| async move {
        let deleted =
            async { context.delete_file(&context.warehouse()?.admit(&file)?, deadline).await };
        if let Err(error) = deleted.await {
            tracing::warn!(%file, %error, "An unused metadata file was left behind");
        }
    };
    stream::iter(files).for_each_concurrent(PARALLEL_DELETES, delete).await;
}
