//! A remote's namespaces.

use std::collections::BTreeSet;

use serac_model::{Address, Error, Properties, Result};

use super::removals::end_grants;
use super::{Remote, named};
use crate::gate::action::{self, Action};
use crate::gate::{Far, Target};
use crate::ops::iceberg::{LOCATION, LoadedNamespace, PropertyChanges, recorded};

pub async fn load(target: Target<'_, Far>, action: Action) -> Result<LoadedNamespace> {
    let (permit, whole) = target.permit_if_listed(action).await?;
    let (far, path) = (&permit.target, permit.target.path());
    let properties = match path.is_root() {
        true => Properties::new(),
        false => named(far, permit.connect(&far.owner.mount).await?.namespace(&path).await)?,
    };
    Ok(LoadedNamespace { namespace: far.address.path.clone(), properties }.limited_unless(whole))
}

pub async fn create(
    home: Target<'_, Far>,
    address: &Address,
    properties: &Properties,
) -> Result<LoadedNamespace> {
    let permit = home.permit(action::CREATE_NAMESPACE).await?;
    let far = &permit.target.at(address);
    let remote = Remote::open(&permit, far).await?;
    remote.check_location(properties)?;
    let create = async {
        named(far, remote.catalog.create_namespace(&far.path(), properties).await)?;
        let (namespace, properties) = (address.path.clone(), properties.clone());
        let reply = LoadedNamespace { namespace, properties };
        recorded(&reply).map(|outcome| (reply, outcome))
    };
    permit.forward(far, create).await
}

pub async fn update(
    target: Target<'_, Far>,
    updates: &Properties,
    removals: &BTreeSet<String>,
) -> Result<PropertyChanges> {
    let permit = target.permit(action::UPDATE_NAMESPACE_PROPERTIES).await?;
    let (far, path) = (&permit.target, permit.target.path());
    if path.is_root() {
        return Err(far.owner.refusal());
    }
    let remote = Remote::open(&permit, far).await?;
    remote.check_location(updates)?;
    let update = async {
        let before = named(far, remote.catalog.namespace(&path).await)?;
        named(far, remote.catalog.update_namespace(&path, updates, removals).await)?;
        let (removed, missing) = removals.iter().cloned().partition(|key| before.contains_key(key));
        let reply =
            PropertyChanges { updated: updates.keys().cloned().collect(), removed, missing };
        recorded(&reply).map(|outcome| (reply, outcome))
    };
    permit.forward(far, update).await
}

pub async fn drop(target: Target<'_, Far>) -> Result<()> {
    let permit = target.permit(action::DROP_NAMESPACE).await?;
    let far = &permit.target;
    if far.is_mount_point() {
        return Err(Error::bad_request(format!(
            "Namespace {} is a mount. An administrator can remove it with: serac mount delete",
            far.address
        )));
    }
    let catalog = permit.connect(&far.owner.mount).await?;
    let drop = async {
        named(far, catalog.drop_namespace(&far.path()).await)?;
        end_grants(&permit, far).await
    };
    permit.forward(far, drop).await
}

impl Remote<'_> {
    fn check_location(&self, properties: &Properties) -> Result<()> {
        let Some(location) = properties.get(LOCATION) else { return Ok(()) };
        self.confines.admit_text(location)?;
        // It could lie in a table's folder, whose credentials would then reach its new tables.
        self.confines.check_trusting("choose a namespace's location")
    }
}
