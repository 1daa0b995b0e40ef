//! Loads a remote catalog's tables, and gives access to their files.

use serac_iceberg::TableMetadata;
use serac_model::{Error, ErrorKind, Result};

use super::create::staged_in_mount;
use crate::authz::action::{Mode, Read};
use crate::authz::{DataPermit, Permit};
use crate::context::RemoteName;
use crate::mounts::{Remote, vends_for_mounts};
use crate::ops::loaded::{LoadedMetadata, Snapshots};
use crate::ops::tables::messages::{LoadOptions, LoadedTable};
use crate::ops::tables::storage_access::{RequestedAccess, StorageAccess};
use crate::tables::{MetadataFile, TableFiles};

pub async fn load_table(
    permit: Permit<RemoteName, Read>,
    load: &LoadOptions,
) -> Result<LoadedTable> {
    let remote = Remote::open(&permit, permit.target()).await?;
    let file = remote.current(permit.target(), load.snapshots == Snapshots::All).await?;
    let access = storage_access(&permit, &remote, permit.target(), &file, load.delegation).await?;
    Ok(LoadedTable::new(
        LoadedMetadata::on_request(&permit, &file, load.snapshots)?,
        access,
        load.snapshots,
    ))
}

/// For the table, or else for the caller's staged create of its name.
pub async fn data_permit(permit: Permit<RemoteName, Read>) -> Result<DataPermit> {
    if !vends_for_mounts(&permit)? {
        return Err(Error::forbidden(
            "Access Delegation is not enabled for this catalog's remote tables: see \
             polaris.config.allow-federated-catalogs-credential-vending",
        ));
    }
    let remote_name = permit.target();
    let remote = Remote::open(&permit, remote_name).await?;
    let files = match remote.current::<TableMetadata>(remote_name, false).await {
        Err(missing) if missing.kind == ErrorKind::NoSuchTable => {
            TableFiles::staged(&staged_in_mount(&permit, remote_name).await?.ok_or(missing)?.value)?
        }
        file => verified_files(&remote, remote_name, &*file?)?,
    };
    files.folders().iter().try_for_each(|folder| remote.rules.admit(folder))?;
    permit.data_for(files)
}

pub(super) async fn storage_access<M: Mode>(
    permit: &Permit<RemoteName, M>,
    remote: &Remote<'_>,
    remote_name: &RemoteName,
    file: &MetadataFile<TableMetadata>,
    wanted: RequestedAccess,
) -> Result<StorageAccess> {
    if !vends_for_mounts(permit.reader())? {
        return Ok(StorageAccess::none());
    }
    if !permit.includes_data() {
        return Ok(StorageAccess::config_only(&*permit.reader().warehouse()?));
    }
    StorageAccess::new(&permit.data_for(verified_files(remote, remote_name, file)?)?, wanted).await
}

fn verified_files(
    remote: &Remote<'_>,
    remote_name: &RemoteName,
    file: &MetadataFile<TableMetadata>,
) -> Result<TableFiles> {
    let locations = remote.rules.verified_locations(file)?;
    Ok(TableFiles::in_locations(&remote_name.address, &locations, Some(&file.location)))
}
