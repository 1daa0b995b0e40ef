//! Where a remote catalog is mounted, and the names below that.

use std::sync::Arc;

use serac_model::{
    Address, Catalog, Error, ErrorKind, Kind, Mount, Namespace, NamespacePath, Node, ObjectName,
    Result, Service,
};
use serac_store::{Batch, Key, Stored};

/// A catalog or namespace whose content is a remote catalog's.
pub struct MountPoint {
    pub node: Stored<Node>,
    pub mount: Mount,
}

/// A name at or below a mount. Only the remote knows whether anything has it.
#[derive(Clone)]
pub struct RemoteName {
    pub address: Address,
    pub mount_point: Arc<MountPoint>,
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
        let mut found = Vec::new();
        for address in addresses {
            let mut parent = catalog.node.id;
            for level in address.lineage().iter().filter(|level| level.kind == Kind::Namespace) {
                let seen = batch.get(&Key::<Namespace>::at(level))?;
                let Some(seen) = seen.filter(|it| it.node.parent == parent) else { break };
                parent = seen.node.id;
                if let Some(mount) = seen.value.mount {
                    let node = Stored { value: seen.value.node, revision: seen.revision };
                    found.push(Arc::new(Self { node, mount: *mount }));
                    break;
                }
            }
        }
        Ok(found)
    }

    pub(super) fn holds(&self, address: &Address) -> bool {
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
        self.address == self.mount_point.node.address
    }

    pub fn at(&self, address: &Address) -> Self {
        Self { address: address.clone(), mount_point: self.mount_point.clone() }
    }

    /// The spelling that holds the grants. Hive takes any other for the same name.
    pub fn folded(&self) -> Self {
        let mut folded = self.clone();
        if matches!(self.mount_point.mount.connection.service, Service::Hive { .. }) {
            let below =
                folded.address.path.iter_mut().skip(self.mount_point.node.address.path.len());
            below.for_each(|level| level.make_ascii_lowercase());
        }
        folded
    }

    /// The levels below the mount.
    pub fn below(&self) -> &[String] {
        self.address.path.get(self.mount_point.node.address.path.len()..).unwrap_or_default()
    }

    /// The remote's name for this namespace.
    pub fn path(&self) -> NamespacePath {
        NamespacePath([&self.mount_point.mount.root.0, self.below()].concat())
    }

    /// The remote's name for this table or view.
    pub fn name(&self) -> ObjectName {
        Address { path: self.path().0, ..self.address.clone() }.object_name()
    }
}
