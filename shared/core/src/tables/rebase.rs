//! Saves an append from a conflict with one of Serac's own compactions.

use bytes::Bytes;
use serac_iceberg::{SnapshotView, TableChange, TableMetadata};
use serac_model::{AllowedLocation, Error, Pointer, Result};

use super::metadata::api_error;
use crate::context::Context;

/// A list of about 50,000 manifests. The writer of a larger one has to retry.
const LIST_BYTES: usize = 8 * 1024 * 1024;

/// `change` on top of the compactions, with its new manifest lists written. `None` if it cannot be
/// moved, and the writer gets its conflict. The lists that end up unused are left to the cleanup.
pub(super) async fn rebase(
    context: &Context,
    pointer: &Pointer,
    metadata: &TableMetadata,
    change: &TableChange,
) -> Option<TableChange> {
    let mut rebase = metadata.rebase(change)?;
    let moving = async {
        let mut head_list = read(context, &list_of(context, pointer, rebase.head())?).await?;
        while let Some(append) = rebase.next_append() {
            let own_list = read(context, &list_of(context, pointer, append)?).await?;
            let folder = pointer.metadata_location.parent().unwrap_or(pointer.location.clone());
            let name = format!("snap-{}-rebased-{}.avro", append.id(), context.new_uuid());
            let file = context.warehouse()?.admit(&folder.join(&name)?)?;
            let path = file.location().to_string();
            head_list = rebase.move_append(&head_list, &own_list, &path).map_err(api_error)?;
            context.write_file(&file, head_list.clone()).await?;
        }
        Ok::<_, Error>(())
    };
    match moving.await {
        Ok(()) => Some(rebase.into_change()),
        Err(error) => {
            tracing::warn!(%error, "An append was not moved on top of a compaction");
            None
        }
    }
}

fn list_of(
    context: &Context,
    pointer: &Pointer,
    snapshot: SnapshotView<'_>,
) -> Result<AllowedLocation> {
    let path = snapshot.manifest_list().unwrap_or_default();
    let file = context.warehouse()?.admit_table_file(&pointer.folders, path)?;
    file.ok_or_else(|| Error::illegal(format!("{path:?} is not in the table's folders")))
}

async fn read(context: &Context, list: &AllowedLocation) -> Result<Bytes> {
    let missing = || Error::illegal(format!("{} does not exist", list.location()));
    context.read_file(list, LIST_BYTES).await?.ok_or_else(missing)
}
