//! Decides whether a name is native, or belongs to a mounted remote catalog.
//!
//! An operation locates its target once, authorizes it once, and then matches on the result.

use serac_model::{Address, Namespace, Node, Privileges, Result};
use serac_store::{Key, Record, Stored};

use super::caller::Caller;
use super::lookup::{Lookup, Target};
use crate::context::RemoteName;

/// Something that is either in Serac's own store or below a mount.
pub enum Located<N, R = RemoteName> {
    Native(N),
    Mounted(R),
}

impl Caller {
    /// Looks up and locates a single entity.
    pub(crate) async fn locate<T: Record + AsRef<Node>>(
        &self,
        address: &Address,
    ) -> Result<Target<Located<Stored<T>>>> {
        self.look_up(&[address]).await?.locate(address)
    }
}

impl Lookup {
    /// [`Self::find`], or the name below a mount.
    pub fn locate<T: Record + AsRef<Node>>(
        &self,
        address: &Address,
    ) -> Result<Target<Located<Stored<T>>>> {
        mounted_or(self.mounted(address)?, || self.find(address))
    }

    /// [`Self::container`], or the name below a mount.
    pub fn locate_container(&self, address: &Address) -> Result<Target<Located<Stored<Node>>>> {
        mounted_or(self.mounted(address)?, || self.container(address))
    }

    /// [`Self::namespace_for`], or the name below a mount.
    pub fn locate_namespace_for(
        &self,
        address: &Address,
    ) -> Result<Target<Located<Stored<Namespace>>>> {
        mounted_or(self.mounted_namespace_for(address)?, || self.namespace_for(address))
    }

    /// `None` unless `address` is a mount or lies below one. The grants on its stubs count.
    pub fn mounted(&self, address: &Address) -> Result<Option<Target<RemoteName>>> {
        let Some(owner) = self.context.mount_above(address) else { return Ok(None) };
        let mut resource = self.root().resource;
        let mut parent = Some(self.caller.realm.id.0);
        for level in address.lineage() {
            let node = self.context.seen(&Key::<Node>::at(&level))?;
            let node = node.filter(|it| Some(it.parent) == parent && it.address == level);
            let held = node.as_ref().map_or_else(Privileges::default, |node| self.held_on(node));
            resource = resource.child(level.kind.into(), level.name(), held);
            parent = node.map(|node| node.id);
        }
        resource.label = format!("{} {address}", address.kind);
        Ok(Some(
            self.target(
                RemoteName { address: address.clone(), mount_point: owner.clone() },
                resource,
            ),
        ))
    }

    /// [`Self::mounted`] for the namespace in which `address` is to be made.
    pub fn mounted_namespace_for(&self, address: &Address) -> Result<Option<Target<RemoteName>>> {
        address.parent().map_or(Ok(None), |parent| self.mounted(&parent))
    }
}

fn mounted_or<T>(
    mounted: Option<Target<RemoteName>>,
    native: impl FnOnce() -> Result<Target<T>>,
) -> Result<Target<Located<T>>> {
    match mounted {
        Some(Target { lookup, entity, resource }) => {
            Ok(Target { lookup, entity: Located::Mounted(entity), resource })
        }
        None => native().map(|it| it.lookup.target(Located::Native(it.entity), it.resource)),
    }
}
