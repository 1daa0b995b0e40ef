//! Finds a table or view that was dropped, and the grants that still bear on it.

use serac_model::{Address, Dropped, ErrorKind, FormerOwner, Id, Kind, Result};
use serac_store::{Key, Keys, Series, Stored};

use super::caller::Caller;
use super::lookup::{Lookup, Target};

/// One of the things that a catalog has dropped.
#[derive(Debug, Clone)]
pub enum DroppedRef {
    /// The last one that had this name.
    Latest(Address),
    Id {
        catalog: String,
        id: Id,
    },
}

impl Caller {
    /// Also looks up `others` and `keys`, for an action on two entities.
    pub(crate) async fn find_dropped(
        &self,
        which: &DroppedRef,
        others: &[&Address],
        keys: Keys,
    ) -> Result<(Lookup, Target<Stored<Dropped>>)> {
        let (catalog, missing) = match which {
            DroppedRef::Latest(address) => (&address.catalog, address.missing()),
            DroppedRef::Id { catalog, id } => (
                catalog,
                ErrorKind::NotFound.because(format!("Nothing with the id {id} was dropped")),
            ),
        };
        let first = self.look_up(&[&Address::catalog(catalog)]).await?;
        let catalog = first.context.catalog().ok().ok_or_else(|| missing.clone())?.node.id;
        let store = self.store();
        let id = match which {
            DroppedRef::Id { id, .. } => *id,
            DroppedRef::Latest(address) => {
                let names = store.slice(&Series::dropped_as(catalog, address), None, 1).await?;
                names.items.first().ok_or_else(|| missing.clone())?.table
            }
        };
        let dropped = store.get(&Key::dropped(id)).await?.ok_or_else(|| missing.clone())?;
        let address = dropped.table.node.address.clone();
        let lookup = self.look_up_with(&[&[&address], others].concat(), keys).await?;
        let target = lookup.dropped(dropped)?.ok_or(missing)?;
        Ok((lookup, target))
    }
}

impl Lookup {
    /// [`Self::dropped`], if its key was in the batch read too.
    pub fn dropped_by_id(&self, id: Id) -> Result<Option<Target<Stored<Dropped>>>> {
        self.context.seen(&Key::dropped(id))?.map_or(Ok(None), |it| self.dropped(it))
    }

    /// Its address must have been looked up. `None` if it was another catalog's.
    pub fn dropped(&self, dropped: Stored<Dropped>) -> Result<Option<Target<Stored<Dropped>>>> {
        if self.context.catalog().ok().is_none_or(|catalog| catalog.node.id != dropped.catalog) {
            return Ok(None);
        }
        let node = &dropped.table.node;
        let mut resource = self.former_resource(&FormerOwner::from(&dropped.value), Some(node))?;
        resource.label = format!("dropped {} {}", node.address.kind, node.address);
        Ok(Some(self.target(dropped, resource)))
    }
}

impl Target<Stored<Dropped>> {
    /// Whether it was a table or a view. Any caller may learn that much.
    pub fn kind(&self) -> Kind {
        self.entity.table.node.address.kind
    }
}
