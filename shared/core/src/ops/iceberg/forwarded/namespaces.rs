//! A remote's namespaces.

use std::collections::BTreeSet;

use crate::ops::iceberg::namespaces::limited_unless;
use serac_model::{Address, Error, Properties, Result};
use serac_protocol::{LoadedNamespace, PropertyChanges};

use super::removals::end_grants;
use super::{Remote, named};
use crate::gate::action::{self, Action};
use crate::gate::{RemoteName, Target};
use crate::ops::iceberg::{LOCATION, recorded};

pub async fn load(target: Target<'_, RemoteName>, action: Action) -> Result<LoadedNamespace> {
    let (permit, whole) = target.permit_if_listed(action).await?;
    let (remote_name, path) = (&permit.target, permit.target.path());
    let properties = match path.is_root() {
        true => Properties::new(),
        false => named(
            remote_name,
            permit.connect(&remote_name.owner.mount).await?.namespace(&path).await,
        )?,
    };
    Ok(limited_unless(
        whole,
        LoadedNamespace { namespace: remote_name.address.path.clone(), properties },
    ))
}

pub async fn create(
    home: Target<'_, RemoteName>,
    address: &Address,
    properties: &Properties,
) -> Result<LoadedNamespace> {
    let permit = home.permit(action::CREATE_NAMESPACE).await?;
    let remote_name = &permit.target.at(address);
    let remote = Remote::open(&permit, remote_name).await?;
    remote.check_location(properties)?;
    let create = async {
        named(remote_name, remote.catalog.create_namespace(&remote_name.path(), properties).await)?;
        let (namespace, properties) = (address.path.clone(), properties.clone());
        let reply = LoadedNamespace { namespace, properties };
        recorded(&reply).map(|outcome| (reply, outcome))
    };
    permit.forward(remote_name, create).await
}

pub async fn update(
    target: Target<'_, RemoteName>,
    updates: &Properties,
    removals: &BTreeSet<String>,
) -> Result<PropertyChanges> {
    let permit = target.permit(action::UPDATE_NAMESPACE_PROPERTIES).await?;
    let (remote_name, path) = (&permit.target, permit.target.path());
    if path.is_root() {
        return Err(remote_name.owner.refusal());
    }
    let remote = Remote::open(&permit, remote_name).await?;
    remote.check_location(updates)?;
    let update = async {
        let before = named(remote_name, remote.catalog.namespace(&path).await)?;
        named(remote_name, remote.catalog.update_namespace(&path, updates, removals).await)?;
        let (removed, missing) = removals.iter().cloned().partition(|key| before.contains_key(key));
        let reply =
            PropertyChanges { updated: updates.keys().cloned().collect(), removed, missing };
        recorded(&reply).map(|outcome| (reply, outcome))
    };
    permit.forward(remote_name, update).await
}

pub async fn drop(target: Target<'_, RemoteName>) -> Result<()> {
    let permit = target.permit(action::DROP_NAMESPACE).await?;
    let remote_name = &permit.target;
    if remote_name.is_mount_point() {
        return Err(Error::bad_request(format!(
            "Namespace {} is a mount. An administrator can remove it with: serac mount delete",
            remote_name.address
        )));
    }
    let catalog = permit.connect(&remote_name.owner.mount).await?;
    let drop = async {
        named(remote_name, catalog.drop_namespace(&remote_name.path()).await)?;
        end_grants(&permit, remote_name).await
    };
    permit.forward(remote_name, drop).await
}

impl Remote<'_> {
    fn check_location(&self, properties: &Properties) -> Result<()> {
        let Some(location) = properties.get(LOCATION) else { return Ok(()) };
        self.rules.admit_text(location)?;
        // It could lie in a table's folder, whose credentials would then reach its new tables.
        self.rules.check_trusting("choose a namespace's location")
    }
}
