//! Operations on a view below a mount.

use serac_iceberg::{NewView, ViewChange, ViewMetadata, ViewUpdate};
use serac_model::{Address, Result};

use super::ViewDefinition;
use crate::authz::Permit;
use crate::authz::action::Read;
use crate::context::RemoteName;
use crate::mounts::{Remote, RemoteLocationRules, RemoteWriter, with_local_name};
use crate::ops::loaded::{LoadedMetadata, Snapshots};
use crate::ops::tables::catalog_properties::with_catalog_properties;

pub async fn load_view(permit: Permit<RemoteName, Read>) -> Result<LoadedMetadata> {
    let remote = Remote::open(&permit, permit.target()).await?;
    let file = remote.current::<ViewMetadata>(permit.target(), true).await?;
    LoadedMetadata::on_request(&permit, &file, Snapshots::All)
}

pub async fn create_view(
    permit: Permit<RemoteName>,
    address: &Address,
    definition: &ViewDefinition,
) -> Result<LoadedMetadata> {
    let remote_name = &permit.target().at(address);
    let remote = RemoteWriter::open(&permit, remote_name).await?;
    let create = async {
        let rest = remote.view_writer()?;
        let ViewDefinition { schema, version, location, properties } = definition.clone();
        let properties = with_catalog_properties(&permit, properties, "view")?;
        let location = remote.choose_location(remote_name, location, &properties).await?;
        let new = NewView { schema, version, location, properties };
        let entry =
            with_local_name(remote_name, rest.create_view(&remote_name.name(), &new).await)?;
        remote.accepted::<ViewMetadata>(remote_name, entry).await
    };
    Ok(LoadedMetadata::after_change(&permit, &*remote.change(remote_name, create).await?))
}

pub async fn register_view(
    permit: Permit<RemoteName>,
    address: &Address,
    file: &str,
) -> Result<LoadedMetadata> {
    let remote_name = &permit.target().at(address);
    let remote = RemoteWriter::open(&permit, remote_name).await?;
    let register = async {
        let rest = remote.view_writer()?;
        remote.examine::<ViewMetadata>(file).await?;
        let entry = with_local_name(
            remote_name,
            rest.register(address.kind, &remote_name.name(), file).await,
        )?;
        remote.accepted::<ViewMetadata>(remote_name, entry).await
    };
    Ok(LoadedMetadata::after_change(&permit, &*remote.change(remote_name, register).await?))
}

pub async fn replace_view(
    permit: Permit<RemoteName>,
    change: &ViewChange,
) -> Result<LoadedMetadata> {
    let remote_name = permit.target();
    let remote = RemoteWriter::open(&permit, remote_name).await?;
    let commit = async {
        let rest = remote.view_writer()?;
        if !matches!(remote.rules, RemoteLocationRules::Anywhere) {
            let current = remote.current::<ViewMetadata>(remote_name, true).await?;
            let own = remote.rules.verified_locations(&current)?.location;
            change.updates.iter().try_for_each(|update| match update {
                ViewUpdate::SetLocation { location } => remote.rules.check_same(&own, location),
                ViewUpdate::SetProperties { updates } => remote.rules.check_paths(&own, updates),
                _ => Ok(()),
            })?;
        }
        let entry =
            with_local_name(remote_name, rest.commit_view(&remote_name.name(), change).await)?;
        remote.accepted::<ViewMetadata>(remote_name, entry).await
    };
    Ok(LoadedMetadata::after_change(&permit, &*remote.change(remote_name, commit).await?))
}
