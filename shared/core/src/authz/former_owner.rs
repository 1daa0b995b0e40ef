//! Whether a caller may have the files that a table left in a folder.

use futures_util::future::BoxFuture;
use serac_model::{Address, FormerOwner, Kind, Node, Privileges, Result};
use serac_store::Key;

use super::action::{self, Action, Read};
use super::authorizer::Resource;
use super::lookup::Lookup;
use crate::context::FormerOwnerRights;

impl FormerOwnerRights for Lookup {
    fn manages_content(&self) -> BoxFuture<'_, Result<bool>> {
        Box::pin(async {
            self.find::<Node>(&self.context.catalog()?.node.address)?
                .allows(action::REUSE_ANY_LOCATION)
                .await
        })
    }

    fn may_take_files_of<'a>(
        &'a self,
        owner: &'a FormerOwner,
        successor: &'a Address,
    ) -> BoxFuture<'a, Result<bool>> {
        Box::pin(self.could_reach(owner, successor))
    }
}

/// An import, a mount or an adoption may reuse any folder. Only an access manager may make those,
/// and it could grant itself any other right.
pub(super) fn is_administrative(action: &str) -> bool {
    use action::{ADOPT_MOUNT, IMPORT_TABLE, IMPORT_VIEW, MOUNT_NAMESPACE};
    [IMPORT_TABLE, IMPORT_VIEW, MOUNT_NAMESPACE, ADOPT_MOUNT].iter().any(|it| it.name == action)
}

impl Lookup {
    /// True if the caller could write `owner`'s data. Also true if it could drop `owner`, and so
    /// rename it, provided that it has no more access to the data of `successor` than to `owner`'s.
    async fn could_reach(&self, owner: &FormerOwner, successor: &Address) -> Result<bool> {
        if owner.catalog != self.context.catalog()?.node.id {
            return Ok(false);
        }
        let store = self.context.store();
        let node = match store.get(&Key::dropped(owner.id)).await? {
            Some(dropped) => Some(dropped.value.table.node),
            None => store.nodes(&[owner.id]).await?.pop().map(|node| node.value),
        };
        let lookup = self.caller.look_up(&[&owner.address, successor]).await?;
        let was = lookup.former_resource(owner, node.as_ref())?;
        if owner.address.kind == Kind::View {
            return Ok(lookup.allows(action::DROP_VIEW, &was).await?
                || lookup.allows(action::REPLACE_VIEW, &was).await?);
        }
        let (read, write) =
            (action::LOAD_TABLE_WITH_READ_DELEGATION, action::LOAD_TABLE_WITH_WRITE_DELEGATION);
        if lookup.allows(write, &was).await? {
            return Ok(true);
        }
        let will_be = lookup.resource_at(successor, |_| true)?;
        let gains = async |access: Action<Read>| -> Result<bool> {
            Ok(successor.kind != Kind::View
                && lookup.allows(access, &will_be).await?
                && !lookup.allows(access, &was).await?)
        };
        Ok(lookup.allows(action::DROP_TABLE_WITHOUT_PURGE, &was).await?
            && !gains(write).await?
            && !gains(read).await?)
    }

    /// `owner` where it was. The grants that count are those on its own `node`, if that is still
    /// kept, and today's on the very same namespaces: a new one of an old name gives no rights.
    pub(super) fn former_resource(
        &self,
        owner: &FormerOwner,
        node: Option<&Node>,
    ) -> Result<Resource> {
        let is_same = |it: &Node| it.id == owner.catalog || owner.namespaces.contains(&it.id);
        let mut resource = self.resource_at(&owner.address, is_same)?;
        resource.held = resource.held.union(node.map(|it| self.held_on(it)).unwrap_or_default());
        Ok(resource)
    }

    /// `address`, whether or not anything is there, with the grants on the nodes that `counts`.
    fn resource_at(&self, address: &Address, counts: impl Fn(&Node) -> bool) -> Result<Resource> {
        let mut resource = self.root().resource;
        for level in address.lineage() {
            let node = self.context.seen(&Key::<Node>::at(&level))?.filter(|it| counts(it));
            let held = node.map_or_else(Privileges::default, |node| self.held_on(&node));
            resource = resource.child(level.kind.into(), level.name(), held);
        }
        Ok(resource)
    }
}
