//! A remote's namespaces.

use std::collections::BTreeSet;

use serac_model::{Address, Error, Properties, Result};
use serac_protocol::{LoadedNamespace, PropertyChanges};

use crate::authz::Permit;
use crate::context::RemoteName;
use crate::mounts::stubs::end_grants;
use crate::mounts::{RemoteLocationRules, RemoteWriter};
use crate::ops::replay::reply_outcome;
use crate::tables::LOCATION;

pub async fn create(
    permit: Permit<RemoteName>,
    address: &Address,
    properties: &Properties,
) -> Result<LoadedNamespace> {
    let target = &permit.target().at(address);
    let remote = RemoteWriter::open(&permit, target).await?;
    check_location(&remote.rules, properties)?;
    let create = async {
        target.localize(remote.catalog().create_namespace(&target.path(), properties).await)?;
        let (namespace, properties) = (address.path.clone(), properties.clone());
        let reply = LoadedNamespace { namespace, properties };
        reply_outcome(&reply).map(|outcome| (reply, outcome))
    };
    permit.forward(target, create).await
}

pub async fn update(
    permit: Permit<RemoteName>,
    updates: &Properties,
    removals: &BTreeSet<String>,
) -> Result<PropertyChanges> {
    let (target, path) = (permit.target(), permit.target().path());
    if path.is_root() {
        return Err(target.mount_point.refusal());
    }
    let remote = RemoteWriter::open(&permit, target).await?;
    check_location(&remote.rules, updates)?;
    let update = async {
        let before = target.localize(remote.catalog().namespace(&path).await)?;
        target.localize(remote.catalog().update_namespace(&path, updates, removals).await)?;
        let (removed, missing) = removals.iter().cloned().partition(|key| before.contains_key(key));
        let reply =
            PropertyChanges { updated: updates.keys().cloned().collect(), removed, missing };
        reply_outcome(&reply).map(|outcome| (reply, outcome))
    };
    permit.forward(target, update).await
}

pub async fn drop(permit: Permit<RemoteName>) -> Result<()> {
    let target = permit.target();
    if target.is_mount_point() {
        return Err(Error::bad_request(format!(
            "Namespace {} is a mount. An administrator can remove it with: serac mount delete",
            target.address
        )));
    }
    let catalog = permit.connect(&target.mount_point.mount).await?;
    let drop = async {
        target.localize(catalog.drop_namespace(&target.path()).await)?;
        end_grants(&permit, target).await
    };
    permit.forward(target, drop).await
}

fn check_location(rules: &RemoteLocationRules, properties: &Properties) -> Result<()> {
    let Some(location) = properties.get(LOCATION) else { return Ok(()) };
    rules.admit_text(location)?;
    // It could lie in a table's folder, whose credentials would then reach its new tables.
    rules.refuse_if_strict("choose a namespace's location")
}
