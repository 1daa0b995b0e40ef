//! Checks that a table can be read: its metadata file, and the manifest list and manifests of its
//! current snapshot. Data files are too many to look for.

use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use serac_iceberg::{ListedFiles, TableMetadata};
use serac_model::{Checksum, Error, Kind, Location, Result, Table, Warehouse, limits};
use serac_platform::Deadline;
use serac_storage::Storage;
use serac_store::{Finding, Problem, Record, Store};

use super::BUDGET;
use crate::tables::MetadataFile;

const PARALLEL_LOOKS: usize = 8;

/// What is wrong with a table's file, as the end of a sentence that names the file.
type Fault = (Problem, String);

pub(super) async fn check_files(
    store: &Store,
    storage: &Storage,
    warehouse: &Result<Arc<Warehouse>>,
    table: &Table,
) -> Result<Option<Finding>> {
    let Table { node, pointer } = table;
    let found = async { first_fault(storage, &warehouse.clone()?, table).await };
    let (problem, cause) = match found.await {
        Ok(None) => return Ok(None),
        Ok(Some(fault)) => fault,
        Err(error) if !error.kind.is_final() => return Err(error),
        Err(error) => (Problem::Unreadable, format!("which cannot be read: {error}")),
    };
    // Later commits may have pruned it since the scan.
    if store.get(&table.key()).await?.is_none_or(|now| now.pointer.commit != pointer.commit) {
        return Ok(None);
    }
    let (address, file) = (&node.address, &pointer.metadata_location);
    let detail = format!("{}.{address} points at {file}, {cause}", address.catalog);
    Ok(Some(Finding { problem, detail, repaired: false }))
}

async fn first_fault(
    storage: &Storage,
    warehouse: &Arc<Warehouse>,
    Table { node, pointer }: &Table,
) -> Result<Option<Fault>> {
    let location = &pointer.metadata_location;
    let file = warehouse.admit(location)?;
    let Some(stored) = storage.read(&file, limits::METADATA_BYTES, Deadline::after(BUDGET)).await?
    else {
        return Ok(Some((Problem::MissingFile, "which does not exist".into())));
    };
    if pointer.checksum().is_some_and(|committed| committed != Checksum::of(&stored)) {
        let cause = "which has been overwritten since it was committed";
        return Ok(Some((Problem::OverwrittenFile, cause.into())));
    }
    if node.address.kind != Kind::Table {
        return Ok(None);
    }
    let metadata = MetadataFile::<TableMetadata>::from_stored(location, stored, None)?.metadata;
    let missing = missing_snapshot_file(storage, warehouse, &pointer.folders, &metadata).await?;
    let cause = |path| format!("whose current snapshot needs {path}, which does not exist");
    Ok(missing.map(|path| (Problem::MissingFile, cause(path))))
}

async fn missing_snapshot_file(
    storage: &Storage,
    warehouse: &Arc<Warehouse>,
    folders: &[Location],
    metadata: &TableMetadata,
) -> Result<Option<String>> {
    let Some(snapshot) = metadata.current_snapshot_id().and_then(|id| metadata.snapshot(id)) else {
        return Ok(None);
    };
    let own = |path: &str| warehouse.admit_table_file(folders, path);
    let mut manifests: Vec<String> = snapshot.inline_manifests().map(str::to_owned).collect();
    if let Some(path) = snapshot.manifest_list()
        && let Some(list) = own(path)?
    {
        let read = storage.read(&list, limits::AVRO_BYTES, Deadline::after(BUDGET)).await?;
        let Some(avro) = read else { return Ok(Some(path.to_owned())) };
        if !ListedFiles::is_encrypted(&avro) {
            let listed = ListedFiles::in_manifest_list(&avro)
                .and_then(Iterator::collect::<Result<Vec<_>, _>>);
            manifests.extend(listed.map_err(|error| Error::illegal(format!("{path}: {error}")))?);
        }
    }
    let look = |path: String| async move {
        let Some(file) = own(&path)? else { return Ok::<_, Error>(None) };
        Ok((!storage.exists(&file, Deadline::after(BUDGET)).await?).then_some(path))
    };
    let looks: Vec<_> = manifests.into_iter().map(look).collect();
    let missing: Vec<_> = stream::iter(looks).buffered(PARALLEL_LOOKS).try_collect().await?;
    Ok(missing.into_iter().flatten().next())
}
