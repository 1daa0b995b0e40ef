//! Reading a remote's tables and views.

use serac_iceberg::{TableMetadata, ViewMetadata};
use serac_model::{Error, ErrorKind, Result};
use serac_storage::MetadataFiles;

use super::Remote;
use super::creates::staged;
use crate::content::confines::vends;
use crate::content::metadata::MetadataFile;
use crate::gate::action::{self, Action};
use crate::gate::{Permit, RemoteName, Target};
use crate::ops::iceberg::delegation::Files;
use crate::ops::iceberg::staging::metadata_files_of;
use crate::ops::iceberg::{Delegation, Load, Loaded, LoadedTable, Snapshots, StorageAccess};

pub async fn exists(target: Target<'_, RemoteName>, action: Action) -> Result<()> {
    let permit = target.permit(action).await?;
    let catalog = permit.connect(&permit.target.owner.mount).await?;
    catalog.load(permit.target.address.kind, &permit.target.name(), false).await.map(drop)
}

pub async fn load_table(target: Target<'_, RemoteName>, load: &Load) -> Result<LoadedTable> {
    let permit = target.permit_widest(action::LOAD, load.delegation.is_wanted()).await?;
    let remote = Remote::open(&permit, &permit.target).await?;
    let file = remote.current(&permit.target, load.snapshots == Snapshots::All).await?;
    let access = remote.access(&permit, &permit.target, &file, load.delegation).await?;
    Ok(LoadedTable::new(
        Loaded::on_request(&permit, &file, load.snapshots)?,
        access,
        load.snapshots,
    ))
}

pub async fn load_view(target: Target<'_, RemoteName>) -> Result<Loaded> {
    let permit = target.permit(action::LOAD_VIEW).await?;
    let remote = Remote::open(&permit, &permit.target).await?;
    let file = remote.current::<ViewMetadata>(&permit.target, true).await?;
    Loaded::on_request(&permit, &file, Snapshots::All)
}

pub(in crate::ops::iceberg) async fn files(target: Target<'_, RemoteName>) -> Result<Files<'_>> {
    let (remote_name, permit) = target.permit_data(action::LOAD).await?;
    let granted = permit.granted();
    if !vends(granted)? {
        return Err(Error::forbidden(
            "Access Delegation is not enabled for this catalog's remote tables: see \
             polaris.config.allow-federated-catalogs-credential-vending",
        ));
    }
    let remote = Remote::open(granted, &remote_name).await?;
    let (metadata, location, folders) =
        match remote.current::<TableMetadata>(&remote_name, false).await {
            Err(missing) if missing.kind == ErrorKind::NoSuchTable => {
                let staging = staged(granted, &remote_name).await?.ok_or(missing)?.value;
                (metadata_files_of(&staging)?, staging.location, staging.folders)
            }
            file => {
                let file = file?;
                let locations = remote.rules.proven(&file)?;
                (MetadataFiles::around(&file.location), locations.location, locations.folders)
            }
        };
    folders.iter().try_for_each(|folder| remote.rules.admit(folder))?;
    drop(remote);
    Ok(Files { permit, location, folders, metadata })
}

impl Remote<'_> {
    pub(super) async fn access<T>(
        &self,
        permit: &Permit<'_, T>,
        remote_name: &RemoteName,
        file: &MetadataFile<TableMetadata>,
        wanted: Delegation,
    ) -> Result<StorageAccess> {
        if !vends(permit)? {
            return Ok(StorageAccess::none());
        }
        let (location, folders) = match permit.data {
            Some(_) => self.rules.proven(file).map(|it| (it.location, it.folders))?,
            None => (file.location.clone(), Vec::new()),
        };
        let metadata = MetadataFiles::around(&file.location);
        StorageAccess::to_folders(
            permit,
            &remote_name.address,
            &location,
            &folders,
            &metadata,
            wanted,
        )
        .await
    }
}
