//! The six namespace calls.

use std::collections::BTreeSet;

use serac_model::{
    Address, Error, ErrorKind, Id, Kind, Location, Namespace, NamespacePath, Node, Outcome,
    Properties, Result, Stub, Switch, folder, properties,
};
use serac_store::{Key, Keys, Stored};
use serde::Serialize;

use super::forwarded;
use super::replay::recorded;
use crate::content::claims::Claimant;
use crate::content::links;
use crate::gate::Granted;
use crate::gate::action::{self, Action};
use crate::{Call, Listed, Paging};

pub(crate) const LOCATION: &str = "location";

#[derive(Debug, Serialize)]
pub struct LoadedNamespace {
    pub namespace: Vec<String>,
    pub properties: Properties,
}

impl LoadedNamespace {
    /// A caller who may not read the properties gets only the location, where engines put tables.
    pub(super) fn limited_unless(mut self, whole: bool) -> Self {
        self.properties.retain(|key, _| whole || key == LOCATION);
        self
    }
}

/// What became of each key that an update named.
#[derive(Debug, Serialize)]
pub struct PropertyChanges {
    pub updated: Vec<String>,
    pub removed: Vec<String>,
    pub missing: Vec<String>,
}

impl Call {
    pub async fn list_namespaces(&self, parent: &Address, paging: &Paging) -> Result<Listed> {
        self.list_children(parent, Kind::Namespace, action::LIST_NAMESPACES, paging).await
    }

    pub async fn load_namespace(&self, address: &Address) -> Result<LoadedNamespace> {
        self.read_namespace(address, action::LOAD_NAMESPACE_METADATA).await
    }

    pub async fn namespace_exists(&self, address: &Address) -> Result<()> {
        self.read_namespace(address, action::NAMESPACE_EXISTS).await.map(drop)
    }

    async fn read_namespace(&self, address: &Address, action: Action) -> Result<LoadedNamespace> {
        let lookup = self.look_up(&[address], Keys::default()).await?;
        if let Some(target) = lookup.remote(address)? {
            return Box::pin(forwarded::namespaces::load(target, action)).await;
        }
        let (permit, whole) = lookup.find::<Namespace>(address)?.permit_if_listed(action).await?;
        Ok(shown(&permit.target).limited_unless(whole))
    }

    pub async fn create_namespace(
        &self,
        address: &Address,
        given: &Properties,
    ) -> Result<LoadedNamespace> {
        let parent = address.parent().ok_or_else(|| {
            ErrorKind::AlreadyExists.because("Cannot create the root namespace: it already exists")
        })?;
        NamespacePath(address.path.clone()).check_new()?;
        properties::check_namespace_keys(given.keys())?;
        properties::check_storable(given)?;
        self.retrying(|| async {
            let lookup = self.look_up(&[address], Keys::default()).await?;
            if let Some(home) = lookup.remote_home(address)? {
                let created = Box::pin(forwarded::namespaces::create(home, address, given)).await;
                // Only the remote knows whether the name is taken.
                let is_refused = created.as_ref().is_err_and(|it| it.kind == ErrorKind::Forbidden);
                return match is_refused && self.namespace_exists(address).await.is_ok() {
                    true => Err(address.taken_by(address.kind)),
                    false => created,
                };
            }
            lookup.check_not_visibly_taken(address).await?;
            let permit = lookup.container(&parent)?.permit(action::CREATE_NAMESPACE).await?;
            if let Some(holder) = lookup.holder_of(address)? {
                return Err(address.taken_by(holder));
            }
            make_namespace(&permit, permit.target.id, address, given).await
        })
        .await
    }

    pub async fn update_namespace(
        &self,
        address: &Address,
        updates: &Properties,
        removals: &BTreeSet<String>,
    ) -> Result<PropertyChanges> {
        if let Some(key) = removals.iter().find(|key| updates.contains_key(*key)) {
            return Err(ErrorKind::Unprocessable
                .because(format!("Invalid namespace update, cannot both set and remove: {key}")));
        }
        if removals.contains(LOCATION) {
            return Err(Error::illegal("A namespace's location can be set, but not removed"));
        }
        properties::check_namespace_keys(updates.keys())?;
        properties::check_unreserved(removals)?;
        self.retrying(|| async {
            let lookup = self.look_up(&[address], Keys::default()).await?;
            if let Some(target) = lookup.remote(address)? {
                return Box::pin(forwarded::namespaces::update(target, updates, removals)).await;
            }
            let target = lookup.find::<Namespace>(address)?;
            let permit = target.permit(action::UPDATE_NAMESPACE_PROPERTIES).await?;
            let seen = &permit.target;
            let mut next = seen.value.clone();
            let (removed, missing) =
                removals.iter().cloned().partition(|key| next.properties.remove(key).is_some());
            next.properties.extend(updates.clone());
            if let Some(wanted) = next.properties.remove(LOCATION)
                && Location::parse(&wanted)? != seen.location
            {
                next.location = place(&permit, address, Some(&wanted))?;
            }
            properties::check_storable(&next.properties)?;
            let (owns, wants) = ([seen.location.clone()], [next.location.clone()]);
            let reservation = Claimant::new(&permit, &seen.node).reserve(&owns, &wants).await?;

            let mut transaction = permit.begin(seen.node.id, Some(seen.revision), address)?;
            transaction.replace(seen, &next)?;
            reservation.confirm(&mut transaction)?;
            let reply =
                PropertyChanges { updated: updates.keys().cloned().collect(), removed, missing };
            permit.finish(transaction, recorded(&reply)?).await.map(|()| reply)
        })
        .await
    }

    pub async fn drop_namespace(&self, address: &Address) -> Result<()> {
        self.retrying(|| async {
            let lookup = self.look_up(&[address], Keys::default()).await?;
            if let Some(target) = lookup.remote(address)? {
                return Box::pin(forwarded::namespaces::drop(target)).await;
            }
            let permit = lookup.find::<Namespace>(address)?.permit(action::DROP_NAMESPACE).await?;
            let seen = &permit.target;
            if permit.store().has_children(seen.node.id).await? {
                return Err(ErrorKind::NamespaceNotEmpty
                    .because(format!("Namespace {address} is not empty")));
            }
            let owns = [seen.location.clone()];
            let reservation = Claimant::new(&permit, &seen.node).reserve(&owns, &[]).await?;
            let mut transaction = permit.begin(seen.node.id, Some(seen.revision), address)?;
            transaction.destroy(seen);
            reservation.confirm(&mut transaction)?;
            permit.finish(transaction, Outcome::Done).await?;
            links::forget_node(&permit.store(), &seen.node).await;
            Ok(())
        })
        .await
    }
}

pub(crate) async fn make_namespace(
    granted: &Granted<'_>,
    parent: Id,
    address: &Address,
    given: &Properties,
) -> Result<LoadedNamespace> {
    let node = Node::new(granted.new_id(), parent, address.clone());
    make_namespace_over(granted, None, node, given).await
}

/// `stub` is what has held the `node` so far, if anything has.
pub(crate) async fn make_namespace_over(
    granted: &Granted<'_>,
    stub: Option<&Stored<Stub>>,
    node: Node,
    given: &Properties,
) -> Result<LoadedNamespace> {
    let mut properties = given.clone();
    let location = place(granted, &node.address, properties.remove(LOCATION).as_deref())?;
    let claimant = Claimant::new(granted, &node);
    let reservation = claimant.reserve(&[], std::slice::from_ref(&location)).await?;

    let namespace = Namespace { node, location, properties, mount: None };
    let Node { id, address, .. } = &namespace.node;
    let mut transaction = granted.begin(*id, stub.map(|stub| stub.revision), address)?;
    transaction.create_over(stub, &namespace)?;
    reservation.confirm(&mut transaction)?;
    let reply = shown(&namespace);
    granted.finish(transaction, recorded(&reply)?).await.map(|()| reply)
}

/// Polaris shows the location as a property, with a slash at its end.
fn shown(namespace: &Namespace) -> LoadedNamespace {
    let mut properties = namespace.properties.clone();
    properties.insert(LOCATION.to_owned(), format!("{}/", namespace.location));
    LoadedNamespace { namespace: namespace.node.address.path.clone(), properties }
}

/// The namespace's folder: its default, or the `wanted` one if the catalog permits that.
pub(crate) fn place(
    granted: &Granted<'_>,
    address: &Address,
    wanted: Option<&str>,
) -> Result<Location> {
    let warehouse = granted.warehouse()?;
    let parents = match address.parent().filter(|parent| parent.kind == Kind::Namespace) {
        Some(parent) => {
            let seen = granted.seen(&Key::<Namespace>::at(&parent))?;
            vec![seen.ok_or_else(|| parent.missing())?.value.location]
        }
        None => [&[granted.catalog()?.base_location()?], warehouse.allowed()].concat(),
    };
    let default = folder::for_namespace(&parents[0], address.name())?;
    let location = wanted.map_or(Ok(default.clone()), Location::parse_folder)?;
    let named_after_it = |parent: &Location| {
        parent.join(address.name()).is_ok_and(|expected| expected.same_place(&location))
    };
    if !location.same_place(&default)
        && !parents.iter().any(named_after_it)
        && !granted.is_on(Switch::CustomNamespaceLocations)
    {
        return Err(Error::illegal(format!(
            "Namespace {address} has a custom location, {location}. Expected {default}, unless \
             the catalog sets polaris.config.namespace-custom-location.enabled"
        )));
    }
    warehouse.admit(&location)?;
    Ok(location)
}
