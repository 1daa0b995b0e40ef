//! Creates, stages and registers tables in a remote catalog.

use std::time::Duration;

use serac_federation::Writer;
use serac_iceberg::{NewTable, TableMetadata};
use serac_model::{Address, Error, ErrorKind, Result, Staging};
use serac_store::{Key, Stored};

use super::load::storage_access;
use crate::authz::Permit;
use crate::context::{Document, ReadContext, RemoteName};
use crate::mounts::{
    Remote, RemoteLocationRules, RemoteWriter, unusable, vends_for_mounts, with_local_name,
};
use crate::ops::loaded::{LoadedMetadata, Snapshots};
use crate::ops::tables::catalog_properties::with_catalog_properties;
use crate::ops::tables::messages::{LoadedTable, Registration, TableDefinition};
use crate::ops::tables::storage_access::{RequestedAccess, StorageAccess};
use crate::tables::{Metadata, MetadataFile, TableFiles, TableLocations, api_error};

/// A staged create holds no claim here, so it can outlast any job.
const STAGING_LIFE: Duration = Duration::from_secs(48 * 3600);

pub async fn create_table(
    permit: Permit<RemoteName>,
    address: &Address,
    definition: &TableDefinition,
    delegation: RequestedAccess,
) -> Result<LoadedTable> {
    let remote_name = &permit.target().at(address);
    let remote = RemoteWriter::open(&permit, remote_name).await?;
    let create = async {
        let new = new_table(&permit, &remote, remote_name, definition).await?;
        match remote.catalog().writer() {
            Writer::Remote(rest) => {
                let entry = with_local_name(
                    remote_name,
                    rest.create_table(&remote_name.name(), &new, false).await,
                )?;
                remote.accepted(remote_name, entry).await
            }
            Writer::Serac(metastore) => {
                remote.publish(metastore, remote_name, None, first_version(&permit, new)?).await
            }
        }
    };
    let file = remote.change(remote_name, create).await?;
    with_access(&permit, &remote, remote_name, &file, delegation).await
}

pub async fn stage_table(
    permit: Permit<RemoteName>,
    address: &Address,
    definition: &TableDefinition,
    delegation: RequestedAccess,
) -> Result<LoadedTable> {
    let remote_name = &permit.target().at(address);
    let remote = RemoteWriter::open(&permit, remote_name).await?;
    let mut new = new_table(&permit, &remote, remote_name, definition).await?;
    let seen = permit.store().get(&Key::staging(permit.principal().id, address)).await?;
    // Staging a name again keeps its folder, so that the first job can still commit.
    if let Some(live) = seen.as_ref().filter(|it| is_live(it, &permit, remote_name))
        && definition.location.is_none()
    {
        new.location = live.location.to_string();
    }
    let metadata = match remote.catalog().writer() {
        Writer::Remote(rest) => {
            let entry = with_local_name(
                remote_name,
                rest.create_table(&remote_name.name(), &new, true).await,
            )?;
            let json = entry.metadata.unwrap_or_default();
            TableMetadata::parse_for_clients(&json).map_err(|error| unusable(api_error(error)))?
        }
        Writer::Serac(_) => match remote.entry(remote_name, false).await {
            Ok(_) => return Err(address.taken_by(address.kind)),
            Err(error) if error.kind == ErrorKind::NoSuchTable => first_version(&permit, new)?,
            Err(error) => return Err(error),
        },
    };
    let mut access = StorageAccess::none();
    if !matches!(remote.rules, RemoteLocationRules::Anywhere) {
        let locations = TableLocations::of(&metadata)?;
        remote.rules.check_paths(&locations.location, metadata.properties())?;
        if vends_for_mounts(&permit)? {
            let data = permit.data_for(TableFiles::in_locations(address, &locations, None))?;
            access = StorageAccess::new(&data, delegation).await?;
        }
        let TableLocations { location, folders, metadata_folder, .. } = locations;
        let (principal, until) = (permit.principal().id, permit.now() + STAGING_LIFE);
        let (address, parent) = (address.clone(), remote_name.mount_point.node.id);
        let metadata_folder = Some(metadata_folder);
        let staging =
            Staging { principal, address, parent, location, folders, metadata_folder, until };
        permit.store().save(seen.as_ref(), staging).await?;
    }
    let loaded =
        LoadedMetadata { metadata_location: None, document: Document::new(metadata.to_json()) };
    Ok(LoadedTable::new(loaded, access, Snapshots::All))
}

pub async fn register_table(
    permit: Permit<RemoteName>,
    address: &Address,
    registration: &Registration,
    delegation: RequestedAccess,
) -> Result<LoadedTable> {
    if registration.overwrite {
        return Err(Error::bad_request("Cannot register with overwrite in a remote catalog"));
    }
    let remote_name = &permit.target().at(address);
    let remote = RemoteWriter::open(&permit, remote_name).await?;
    let register = async {
        let file = &registration.metadata_location;
        match (remote.examine::<TableMetadata>(file).await?, remote.catalog().writer()) {
            (_, Writer::Remote(rest)) => {
                let entry = with_local_name(
                    remote_name,
                    rest.register(address.kind, &remote_name.name(), file).await,
                )?;
                remote.accepted(remote_name, entry).await
            }
            (Some(file), Writer::Serac(metastore)) => {
                remote.point(metastore, remote_name, None, file).await
            }
            (None, Writer::Serac(_)) => Err(Error::internal("A metastore's file was not read")),
        }
    };
    let file = remote.change(remote_name, register).await?;
    with_access(&permit, &remote, remote_name, &file, delegation).await
}

/// What the caller has staged under this name, if it has not lapsed.
pub(crate) async fn staged_in_mount(
    context: &ReadContext,
    remote_name: &RemoteName,
) -> Result<Option<Stored<Staging>>> {
    let seen = context
        .store()
        .get(&Key::staging(context.actor().principal_id()?, &remote_name.address))
        .await?;
    Ok(seen.filter(|staging| is_live(staging, context, remote_name)))
}

fn is_live(staging: &Staging, context: &ReadContext, remote_name: &RemoteName) -> bool {
    staging.parent == remote_name.mount_point.node.id && staging.until > context.now()
}

async fn new_table(
    context: &ReadContext,
    remote: &Remote<'_>,
    remote_name: &RemoteName,
    definition: &TableDefinition,
) -> Result<NewTable> {
    let TableDefinition { schema, partition_spec, write_order, location, properties } =
        definition.clone();
    let properties = with_catalog_properties(context, properties, "table")?;
    let location = remote.choose_location(remote_name, location, &properties).await?;
    Ok(NewTable { schema, partition_spec, write_order, location, properties })
}

fn first_version(context: &ReadContext, new: NewTable) -> Result<TableMetadata> {
    TableMetadata::create(new, context.new_uuid(), context.now().0).map_err(api_error)
}

async fn with_access(
    permit: &Permit<RemoteName>,
    remote: &Remote<'_>,
    remote_name: &RemoteName,
    file: &MetadataFile<TableMetadata>,
    wanted: RequestedAccess,
) -> Result<LoadedTable> {
    // The table exists, so the reply must not be a refusal. The next load will say why.
    let access =
        storage_access(permit, remote, remote_name, file, wanted).await.unwrap_or_else(|error| {
            tracing::warn!(%error, "A new remote table got no credentials");
            StorageAccess::none()
        });
    Ok(LoadedTable::new(LoadedMetadata::after_change(permit, file), access, Snapshots::All))
}
