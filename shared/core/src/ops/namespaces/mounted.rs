//! A remote's namespaces.

use std::collections::BTreeSet;

use serac_model::{Address, Error, Properties, Result};
use serac_protocol::{LoadedNamespace, PropertyChanges};

use crate::authz::Permit;
use crate::context::RemoteName;
use crate::mounts::stubs::end_grants;
use crate::mounts::{RemoteLocationRules, RemoteWriter, with_local_name};
use crate::ops::replay::reply_outcome;
use crate::tables::LOCATION;

pub async fn create(
    permit: Permit<RemoteName>,
    address: &Address,
    properties: &Properties,
) -> Result<LoadedNamespace> {
    let remote_name = &permit.target().at(address);
    let remote = RemoteWriter::open(&permit, remote_name).await?;
    check_location(&remote.rules, properties)?;
    let create = async {
        with_local_name(
            remote_name,
            remote.catalog().create_namespace(&remote_name.path(), properties).await,
        )?;
        let (namespace, properties) = (address.path.clone(), properties.clone());
        let reply = LoadedNamespace { namespace, properties };
        reply_outcome(&reply).map(|outcome| (reply, outcome))
    };
    permit.forward(remote_name, create).await
}

pub async fn update(
    permit: Permit<RemoteName>,
    updates: &Properties,
    removals: &BTreeSet<String>,
) -> Result<PropertyChanges> {
    let (remote_name, path) = (permit.target(), permit.target().path());
    if path.is_root() {
        return Err(remote_name.mount_point.refusal());
    }
    let remote = RemoteWriter::open(&permit, remote_name).await?;
    check_location(&remote.rules, updates)?;
    let update = async {
        let before = with_local_name(remote_name, remote.catalog().namespace(&path).await)?;
        with_local_name(
            remote_name,
            remote.catalog().update_namespace(&path, updates, removals).await,
        )?;
        let (removed, missing) = removals.iter().cloned().partition(|key| before.contains_key(key));
        let reply =
            PropertyChanges { updated: updates.keys().cloned().collect(), removed, missing };
        reply_outcome(&reply).map(|outcome| (reply, outcome))
    };
    permit.forward(remote_name, update).await
}

pub async fn drop(permit: Permit<RemoteName>) -> Result<()> {
    let remote_name = permit.target();
    if remote_name.is_mount_point() {
        return Err(Error::bad_request(format!(
            "Namespace {} is a mount. An administrator can remove it with: serac mount delete",
            remote_name.address
        )));
    }
    let catalog = permit.connect(&remote_name.mount_point.mount).await?;
    let drop = async {
        with_local_name(remote_name, catalog.drop_namespace(&remote_name.path()).await)?;
        end_grants(&permit, remote_name).await
    };
    permit.forward(remote_name, drop).await
}

fn check_location(rules: &RemoteLocationRules, properties: &Properties) -> Result<()> {
    let Some(location) = properties.get(LOCATION) else { return Ok(()) };
    rules.admit_text(location)?;
    // It could lie in a table's folder, whose credentials would then reach its new tables.
    rules.refuse_if_strict("choose a namespace's location")
}
