//! Goes through all the tables and views in a catalog or namespace, a batch at a time.

use futures_util::future::try_join_all;
use serac_model::{Address, Id, Kind, Namespace, Node, Result, Table};
use serac_store::{Key, Listing, StoreReader, Stored};

const PARALLEL_LISTINGS: usize = 12;
const NAMES_PER_LISTING: usize = 300;

pub struct TableWalk {
    store: StoreReader,
    is_deep: bool,
    unread: Vec<Unread>,
    /// The mounted namespaces that it has passed.
    pub mounts: Vec<Address>,
}

/// The rest of one listing.
struct Unread {
    parent: (Id, Address),
    kind: Kind,
    after: Option<String>,
}

#[derive(Default)]
struct Listed {
    tables: Vec<Stored<Table>>,
    namespaces: Vec<Stored<Namespace>>,
    rest: Option<Unread>,
}

impl TableWalk {
    /// It enters the namespaces below `root` only if it `is_deep`.
    pub fn new(store: StoreReader, root: &Node, is_deep: bool) -> Self {
        let mut walk = Self { store, is_deep, unread: Vec::new(), mounts: Vec::new() };
        walk.enter(root);
        walk
    }

    /// `None` at the end. A batch can be empty before that.
    pub async fn next_batch(&mut self) -> Result<Option<Vec<Stored<Table>>>> {
        if self.unread.is_empty() {
            return Ok(None);
        }
        let taken = self.unread.split_off(self.unread.len().saturating_sub(PARALLEL_LISTINGS));
        let reads: Vec<_> = taken.into_iter().map(|it| list(&self.store, it)).collect();
        let mut tables = Vec::new();
        for listed in try_join_all(reads).await? {
            tables.extend(listed.tables);
            self.unread.extend(listed.rest);
            for namespace in listed.namespaces {
                match namespace.mount {
                    Some(_) => self.mounts.push(namespace.value.node.address),
                    None => self.enter(&namespace.node),
                }
            }
        }
        Ok(Some(tables))
    }

    fn enter(&mut self, node: &Node) {
        let kinds =
            [Kind::Table, Kind::View].into_iter().chain(self.is_deep.then_some(Kind::Namespace));
        let unread = |kind| Unread { parent: (node.id, node.address.clone()), kind, after: None };
        self.unread.extend(kinds.map(unread));
    }
}

async fn list(store: &StoreReader, unread: Unread) -> Result<Listed> {
    let Unread { parent: (parent, address), kind, after } = &unread;
    let listing = Listing::Children { parent: *parent, kind: *kind };
    let page = store.list(listing, after.as_deref(), Some(NAMES_PER_LISTING)).await?;
    let children: Vec<_> = page.names.iter().map(|name| address.child(*kind, name)).collect();
    let mut listed = Listed::default();
    match kind {
        Kind::Namespace => {
            listed.namespaces = store.get_all(Vec::from_iter(children.iter().map(Key::at))).await?;
        }
        _ => listed.tables = store.get_all(Vec::from_iter(children.iter().map(Key::at))).await?,
    }
    listed.rest = page.more.then(|| Unread { after: page.names.last().cloned(), ..unread });
    Ok(listed)
}
