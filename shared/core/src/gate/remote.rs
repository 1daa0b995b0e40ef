//! Finds out whether a remote catalog owns a name, and which grants bear on it if so.

use std::sync::Arc;

use serac_model::{
    Address, Catalog, Error, ErrorKind, Kind, Mount, Namespace, NamespacePath, Node, ObjectName,
    Privileges, Result, Service,
};
use serac_store::{Batch, Key, Keys, Stored};

use super::{Caller, Lookup, Target, lineage};

/// A catalog or namespace whose content is a remote catalog's.
pub(crate) struct MountPoint {
    pub node: Stored<Node>,
    pub mount: Mount,
}

/// A name at or below a mount. Only the remote knows whether anything has it.
#[derive(Clone)]
pub(crate) struct RemoteName {
    pub address: Address,
    pub owner: Arc<MountPoint>,
}

impl MountPoint {
    pub(super) fn all_of(
        batch: &Batch,
        catalog: Option<&Stored<Catalog>>,
        addresses: &[&Address],
    ) -> Result<Vec<Arc<Self>>> {
        let Some(catalog) = catalog else { return Ok(Vec::new()) };
        if let Some(mount) = &catalog.mount {
            let node = Stored { value: catalog.node.clone(), revision: catalog.revision };
            return Ok(vec![Arc::new(Self { node, mount: (**mount).clone() })]);
        }
        let mut owners = Vec::new();
        for address in addresses {
            let mut parent = catalog.node.id;
            for level in lineage(address).iter().filter(|level| level.kind == Kind::Namespace) {
                let seen = batch.get(&Key::<Namespace>::at(level))?;
                let Some(seen) = seen.filter(|it| it.node.parent == parent) else { break };
                parent = seen.node.id;
                if let Some(mount) = seen.value.mount {
                    let node = Stored { value: seen.value.node, revision: seen.revision };
                    owners.push(Arc::new(Self { node, mount: *mount }));
                    break;
                }
            }
        }
        Ok(owners)
    }

    fn holds(&self, address: &Address) -> bool {
        // A table beside the mount may have its name.
        let own = &self.node.address;
        own == address
            || (address.path.len() > own.path.len() && address.path.starts_with(&own.path))
    }

    pub fn refusal(&self) -> Error {
        let address = &self.node.address;
        ErrorKind::Unsupported.because(format!(
            "{} {address} belongs to a remote catalog, and this request cannot be forwarded",
            address.kind.noun()
        ))
    }
}

impl RemoteName {
    pub fn is_mount_point(&self) -> bool {
        self.address == self.owner.node.address
    }

    pub fn at(&self, address: &Address) -> Self {
        Self { address: address.clone(), owner: self.owner.clone() }
    }

    /// The spelling that holds the grants. Hive takes any other for the same name.
    pub fn folded(&self) -> Self {
        let mut folded = self.clone();
        if matches!(self.owner.mount.connection.service, Service::Hive { .. }) {
            let below = folded.address.path.iter_mut().skip(self.owner.node.address.path.len());
            below.for_each(|level| level.make_ascii_lowercase());
        }
        folded
    }

    /// The levels below the mount.
    pub fn below(&self) -> &[String] {
        self.address.path.get(self.owner.node.address.path.len()..).unwrap_or_default()
    }

    /// The remote's name for this namespace.
    pub fn path(&self) -> NamespacePath {
        NamespacePath([&self.owner.mount.root.0, self.below()].concat())
    }

    /// The remote's name for this table or view.
    pub fn name(&self) -> ObjectName {
        Address { path: self.path().0, ..self.address.clone() }.object_name()
    }
}

impl Caller {
    /// For an action that asks only about grants and policies, which are ours wherever the
    /// entity is.
    pub(crate) async fn find_anywhere(&self, address: &Address) -> Result<Target<'_, ()>> {
        let lookup = self.look_up(&[address], Keys::default()).await?;
        let resource = match lookup.remote(address)? {
            Some(target) => target.resource,
            None => lookup.find::<Node>(address)?.resource,
        };
        Ok(lookup.target((), resource))
    }
}

impl<'c> Lookup<'c> {
    pub(super) fn mount_above(&self, address: &Address) -> Option<&Arc<MountPoint>> {
        self.read.owners.iter().find(|owner| owner.holds(address))
    }

    /// For a catalog or namespace that is to get a native child.
    pub fn check_native(&self, container: &Address) -> Result<()> {
        self.mount_above(container).map_or(Ok(()), |owner| Err(owner.refusal()))
    }

    /// `None` unless `address` is a mount or lies below one. The grants on its stubs count.
    pub fn remote(&self, address: &Address) -> Result<Option<Target<'c, RemoteName>>> {
        let Some(owner) = self.mount_above(address) else { return Ok(None) };
        let mut resource = self.root().resource;
        let mut parent = Some(self.caller.realm.id.0);
        for level in lineage(address) {
            let node = self.read.batch.get(&Key::<Node>::at(&level))?;
            let node = node.filter(|it| Some(it.parent) == parent && it.address == level);
            let held = node.as_ref().map_or_else(Privileges::default, |node| self.held_on(node));
            resource = resource.child(level.kind.into(), level.name(), held);
            parent = node.map(|node| node.id);
        }
        resource.label = format!("{} {address}", address.kind.noun().to_lowercase());
        Ok(Some(
            self.target(RemoteName { address: address.clone(), owner: owner.clone() }, resource),
        ))
    }

    /// [`Self::remote`] for the namespace in which `address` is to be made.
    pub fn remote_home(&self, address: &Address) -> Result<Option<Target<'c, RemoteName>>> {
        address.parent().map_or(Ok(None), |parent| self.remote(&parent))
    }
}
