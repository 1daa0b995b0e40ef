//! The health of one table, or of all that the caller may load in a catalog or namespace.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use futures_util::{StreamExt, TryStreamExt, stream};
use serac_model::{Address, Error, ErrorKind, Kind, Result, Table, limits};
use serac_protocol::{HealthPage, TableHealth};
use serac_store::Listing;
use serde::{Deserialize, Serialize};

use crate::authz::{Caller, Located, Visible, action};
use crate::maintenance::table_health;
use crate::ops::paging::Paging;

/// Each table takes a read of its metadata.
const TABLES_PER_PAGE: usize = 25;
const NAMESPACES_PER_PAGE: usize = 50;
const PARALLEL_TABLES: usize = 5;

/// Where a walk goes on: in this namespace, after this table. Namespaces are walked in the order of
/// their paths.
#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    namespace: Vec<String>,
    after: Option<String>,
}

impl Caller {
    pub async fn table_health(&self, address: &Address) -> Result<TableHealth> {
        self.retrying(|| async {
            let permit = self.find::<Table>(address).await?.permit(action::GET_MAINTENANCE).await?;
            table_health(&permit, permit.target()).await
        })
        .await
    }

    /// A page can be short or empty although another follows. Mounted tables are left out.
    pub async fn list_health(&self, container: &Address, paging: &Paging) -> Result<HealthPage> {
        let size = match paging.size.map(usize::try_from) {
            None => TABLES_PER_PAGE,
            Some(Ok(size @ 1..)) => size.min(TABLES_PER_PAGE),
            Some(_) => return Err(Error::illegal("pageSize must be at least 1")),
        };
        let start = Cursor::decode(paging.token.as_deref().unwrap_or_default())?;
        let (addresses, next) = self.tables_below(container, &start, size).await?;
        let reads: Vec<_> = addresses.iter().map(|it| self.table_health(it)).collect();
        let reads = stream::iter(reads).buffered(PARALLEL_TABLES).map(unless_hidden);
        let tables: Vec<Option<TableHealth>> = reads.try_collect().await?;
        let next_page_token = next.and_then(|next| next.encode());
        Ok(HealthPage { tables: tables.into_iter().flatten().collect(), next_page_token })
    }

    async fn tables_below(
        &self,
        container: &Address,
        start: &Cursor,
        size: usize,
    ) -> Result<(Vec<Address>, Option<Cursor>)> {
        let (mut tables, mut unvisited, mut visited) = (Vec::new(), vec![container.clone()], 0);
        let mut refusal = None;
        while let Some(here) = unvisited.pop() {
            let cursor = |after| Some(Cursor { namespace: here.path.clone(), after });
            if here.kind == Kind::Namespace && here.path >= start.namespace {
                if visited == NAMESPACES_PER_PAGE {
                    return Ok((tables, cursor(None)));
                }
                visited += 1;
                let after = start.after.as_deref().filter(|_| here.path == start.namespace);
                let names =
                    self.visible_names(&here, Kind::Table, after, Some(size - tables.len())).await;
                if here == *container {
                    refusal = names.as_ref().err().cloned();
                }
                let names = unless_hidden(names)?.unwrap_or_default();
                tables.extend(names.iter().map(|name| here.child(Kind::Table, name)));
                if tables.len() == size {
                    return Ok((tables, cursor(names.last().cloned())));
                }
            }
            let children = match self.visible_names(&here, Kind::Namespace, None, None).await {
                // The caller may list nothing at all in what it asked for.
                Err(error)
                    if here == *container && (refusal.is_some() || here.kind == Kind::Catalog) =>
                {
                    return Err(error);
                }
                children => unless_hidden(children)?.unwrap_or_default(),
            };
            let children = children.iter().rev().map(|name| here.child(Kind::Namespace, name));
            let is_ahead =
                |it: &Address| it.path >= start.namespace || start.namespace.starts_with(&it.path);
            unvisited.extend(children.filter(is_ahead));
        }
        Ok((tables, None))
    }

    /// In order, from just past `after`.
    async fn visible_names(
        &self,
        container: &Address,
        kind: Kind,
        after: Option<&str>,
        limit: Option<usize>,
    ) -> Result<Vec<String>> {
        let action =
            if kind == Kind::Table { action::LIST_TABLES } else { action::LIST_NAMESPACES };
        let lookup = self.look_up(&[container]).await?;
        let (permit, visible) =
            lookup.locate_container(container)?.permit_listing(action, kind).await?;
        let Located::Native(parent) = permit.target() else { return Ok(Vec::new()) };
        Ok(match visible {
            Visible::All => {
                let listing = Listing::Children { parent: parent.id, kind };
                permit.store().list(listing, after, limit).await?.names
            }
            Visible::Only(names) => {
                let rest = names.into_iter().filter(|name| Some(name.as_str()) > after);
                rest.take(limit.unwrap_or(usize::MAX)).collect()
            }
        })
    }
}

/// `None` for what the caller may not see, or what was dropped during the walk.
fn unless_hidden<T>(result: Result<T>) -> Result<Option<T>> {
    use ErrorKind::{Forbidden, NoSuchNamespace, NoSuchTable};
    match result {
        Err(error) if matches!(error.kind, Forbidden | NoSuchNamespace | NoSuchTable) => Ok(None),
        other => other.map(Some),
    }
}

impl Cursor {
    fn decode(token: &str) -> Result<Self> {
        if token.is_empty() {
            return Ok(Self::default());
        }
        let cursor = URL_SAFE_NO_PAD.decode(token).ok();
        let cursor = cursor.and_then(|json| serde_json::from_slice::<Self>(&json).ok());
        let is_name = |name: &String| (1..=limits::NAME_BYTES).contains(&name.len());
        let cursor = cursor.filter(|it| it.after.as_ref().is_none_or(is_name));
        cursor.ok_or_else(|| Error::illegal("pageToken did not come from this listing"))
    }

    fn encode(&self) -> Option<String> {
        serde_json::to_vec(self).ok().map(|json| URL_SAFE_NO_PAD.encode(json))
    }
}
