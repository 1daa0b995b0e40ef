//! One batch read that authenticates the caller, finds the entities that a request names,
//! and gathers the grants on the way down to them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serac_model::{
    Address, Catalog, CatalogRole, Error, ErrorKind, Id, Kind, NamespacePath, Node, Principal,
    PrincipalRole, Privilege, Privileges, Result, limits,
};
use serac_store::{Batch, Key, Keys, Record, Stored};

use super::authorizer::{Resource, ResourceKind};
use super::{Caller, MountPoint};

/// What one request read. It shows its entities only as [`Target`]s.
#[derive(Clone)]
pub(crate) struct Lookup<'c> {
    pub(super) caller: &'c Caller,
    pub(super) read: Arc<Read>,
}

pub(super) struct Read {
    pub batch: Batch,
    pub principal: Principal,
    /// The principal roles that the token may use.
    pub roles: BTreeMap<Id, String>,
    pub catalog: Option<Stored<Catalog>>,
    /// The catalog roles that those hold in `catalog`.
    pub catalog_roles: BTreeSet<Id>,
    /// The mounts at or above the addresses.
    pub owners: Vec<Arc<MountPoint>>,
}

/// An entity that exists, and that stays hidden until an action on it is permitted.
pub(crate) struct Target<'c, T> {
    pub(super) lookup: Lookup<'c>,
    pub(super) entity: T,
    pub(super) resource: Resource,
}

impl Caller {
    /// Reads the caller, `addresses` (all in one catalog) with their ancestors, and `keys`.
    pub(crate) async fn look_up(
        &self,
        addresses: &[&Address],
        mut keys: Keys,
    ) -> Result<Lookup<'_>> {
        let catalog_name = addresses.first().map(|address| address.catalog.as_str());
        for address in addresses {
            lineage(address).iter().for_each(|level| keys.add(&Key::<Node>::at(level)));
        }
        let principal_key = Key::principal(&self.identity.principal);
        keys.add(&principal_key);
        self.identity.add_session_key(&mut keys);
        let hinted_id = self.identity.issued_to.map(|(id, _)| id);
        self.add_caller_keys(&mut keys, hinted_id, &self.identity.role_hint, catalog_name);
        let store = self.store();
        let mut batch = store.read(keys).await?;
        self.identity.check_signed_in(&batch)?;

        let principal = batch.get(&principal_key)?.filter(|it| self.identity.belongs_to(it));
        let principal = principal.map(|it| it.value).ok_or_else(|| {
            ErrorKind::NotAuthenticated
                .because("The token's principal does not exist, or its credentials were reset")
        })?;
        // First, so that a lost role cannot turn the repeat of a success into a refusal.
        self.principal.get_or_init(|| principal.id);
        let roles = self.identity.scope.active_roles(&principal)?;

        // A stale hint costs a second read. A complete one leaves no keys for it.
        let mut missed = Keys::default();
        let unhinted: Vec<Id> =
            roles.keys().copied().filter(|role| !self.identity.role_hint.contains(role)).collect();
        let unhinted_id = hinted_id.is_none().then_some(principal.id);
        self.add_caller_keys(&mut missed, unhinted_id, &unhinted, catalog_name);
        batch.merge(store.read(missed).await?);

        if let Some(idempotency) = &self.options.idempotency
            && let Some(answer) =
                batch.get(&Key::idempotency_record(principal.id, &idempotency.key))?
            && self.answered.set(answer.value).is_ok()
        {
            return Err(Error::internal("Stopped so that `Call::conclude` replays the answer"));
        }

        let catalog = catalog_name.map(|name| batch.get(&Key::at(&Address::catalog(name))));
        let catalog: Option<Stored<Catalog>> = catalog.transpose()?.flatten();
        let mut catalog_roles = BTreeSet::new();
        if let Some(catalog) = &catalog {
            for role in roles.keys() {
                let binding = batch.get(&Key::binding(*role, catalog.name()))?;
                let binding = binding.filter(|binding| binding.catalog_id == catalog.node.id);
                catalog_roles.extend(binding.into_iter().flat_map(|binding| binding.value.roles));
            }
        }
        let owners = MountPoint::all_of(&batch, catalog.as_ref(), addresses)?;
        let read = Arc::new(Read { batch, principal, roles, catalog, catalog_roles, owners });
        let lookup = Lookup { caller: self, read };
        catalog_name.map_or(Ok(()), |name| lookup.check_holds_role(name))?;
        Ok(lookup)
    }

    /// Looks up and finds a single entity.
    pub(crate) async fn find<T>(&self, address: &Address) -> Result<Target<'_, Stored<T>>>
    where
        T: Record + AsRef<Node>,
    {
        self.look_up(&[address], Keys::default()).await?.find(address)
    }

    fn add_caller_keys(
        &self,
        keys: &mut Keys,
        id: Option<Id>,
        roles: &[Id],
        catalog: Option<&str>,
    ) {
        if let Some((id, idempotency)) = id.zip(self.options.idempotency.as_ref()) {
            keys.add(&Key::idempotency_record(id, &idempotency.key));
        }
        if let Some(catalog) = catalog {
            roles.iter().for_each(|role| keys.add(&Key::binding(*role, catalog)));
        }
    }
}

/// The catalog, then each namespace, then the entity. Cut short where nothing can exist.
pub(crate) fn lineage(address: &Address) -> Vec<Address> {
    let depth = address.path.len().min(limits::NAMESPACE_DEPTH + 1);
    let ancestors = (0..depth).map(|depth| {
        let levels = address.path.iter().take(depth).cloned().collect();
        Address::namespace(&address.catalog, &NamespacePath(levels))
    });
    ancestors.chain([address.clone()]).collect()
}

impl<'c> Lookup<'c> {
    /// The realm itself, on which only `service_admin` has rights.
    pub fn root(&self) -> Target<'c, ()> {
        let is_admin = self.read.roles.contains_key(&self.caller.realm.service_admin);
        let held = is_admin.then_some(Privilege::ServiceManageAccess).into_iter().collect();
        self.target((), Resource::root(held))
    }

    /// A caller with no role in a catalog gets one answer whatever it names there, and whether
    /// or not the catalog exists. Roles say nothing under OPA, and a replay must not be refused.
    fn check_holds_role(&self, catalog: &str) -> Result<()> {
        let Caller { realm, answered, .. } = self.caller;
        if self.holds_role() || realm.settings.opa.is_some() || answered.get().is_some() {
            return Ok(());
        }
        Err(Error::forbidden(format!(
            "Principal '{}' is not authorized: it holds no role in a catalog named '{catalog}'",
            self.read.principal.name
        )))
    }

    /// Whether the caller holds a role in the catalog, or administers the realm.
    pub fn holds_role(&self) -> bool {
        !self.read.catalog_roles.is_empty()
            || self.read.roles.contains_key(&self.caller.realm.service_admin)
    }

    /// The kind of entity that has this name. Any caller may learn that much.
    pub fn holder_of(&self, address: &Address) -> Result<Option<Kind>> {
        Ok(self.read.batch.get(&Key::<Node>::at(address))?.map(|node| node.address.kind))
    }

    /// A 404 has the type of the entity that was asked for, whichever ancestor is missing.
    /// Nothing is found below a mount: that takes [`Self::remote`].
    pub fn find<T>(&self, address: &Address) -> Result<Target<'c, Stored<T>>>
    where
        T: Record + AsRef<Node>,
    {
        if let Some(owner) = self.mount_above(address).filter(|it| it.node.address != *address) {
            return Err(match address.kind {
                Kind::GenericTable | Kind::Policy => address.missing(),
                _ => owner.refusal(),
            });
        }
        let mut resource = self.root().resource;
        let mut parent = self.caller.realm.id.0;
        for level in lineage(address) {
            let node = self.read.batch.get(&Key::<Node>::at(&level))?;
            let node = node.filter(|node| node.parent == parent && node.address.kind == level.kind);
            let node = node.ok_or_else(|| address.missing())?;
            resource = resource.child(level.kind.into(), level.name(), self.held_on(&node));
            parent = node.id;
        }
        resource.label = format!("{} {address}", address.kind.noun().to_lowercase());
        let entity = self.read.batch.get(&Key::at(address))?.ok_or_else(|| address.missing())?;
        Ok(self.target(entity, resource))
    }

    /// The namespace or catalog in which something is listed or created.
    pub fn container(&self, address: &Address) -> Result<Target<'c, Stored<Node>>> {
        self.check_native(address)?;
        self.find(address).map_err(|error| match error.kind {
            ErrorKind::NotFound => Error { kind: ErrorKind::NoSuchNamespace, ..error },
            _ => error,
        })
    }

    pub fn principal(&self, name: &str) -> Result<Target<'c, Stored<Principal>>> {
        self.below(self.root().resource, ResourceKind::Principal, name, &Key::principal(name))
    }

    pub fn principal_role(&self, name: &str) -> Result<Target<'c, Stored<PrincipalRole>>> {
        let key = Key::principal_role(name);
        self.below(self.root().resource, ResourceKind::PrincipalRole, name, &key)
    }

    pub fn catalog_role(
        &self,
        catalog: &str,
        name: &str,
    ) -> Result<Target<'c, Stored<CatalogRole>>> {
        let owner = self.find::<Node>(&Address::catalog(catalog))?;
        let key = Key::catalog_role(catalog, name);
        let role = self.below(owner.resource, ResourceKind::CatalogRole, name, &key)?;
        if role.entity.catalog_id != owner.entity.id {
            return Err(ResourceKind::CatalogRole.missing(name));
        }
        Ok(role)
    }

    fn below<T: Record>(
        &self,
        parent: Resource,
        kind: ResourceKind,
        name: &str,
        key: &Key<T>,
    ) -> Result<Target<'c, Stored<T>>> {
        let entity = self.read.batch.get(key)?.ok_or_else(|| kind.missing(name))?;
        Ok(self.target(entity, parent.child(kind, name, Privileges::default())))
    }

    pub(super) fn held_on(&self, node: &Node) -> Privileges {
        let grants = self.read.catalog_roles.iter().filter_map(|role| node.grants.get(role));
        grants.copied().fold(Privileges::default(), Privileges::union)
    }

    pub(super) fn target<T>(&self, entity: T, resource: Resource) -> Target<'c, T> {
        Target { lookup: self.clone(), entity, resource }
    }
}
