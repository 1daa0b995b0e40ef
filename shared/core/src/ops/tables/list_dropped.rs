//! Lists the tables and views that were dropped and can still come back.

use std::cmp::Reverse;
use std::collections::HashSet;

use serac_model::{Address, Dropped, Error, ErrorKind, Id, Kind, Node, Realm, Result, Table};
use serac_protocol::{DroppedFilter, DroppedObject, DroppedObjects, PurgeState, UndropObstacle};
use serac_store::{DroppedName, Key, Series, StoreReader, Stored};

use crate::authz::{Caller, Lookup, action};
use crate::ops::paging::Paging;

pub(super) fn dropped_object(dropped: &Dropped, realm: &Realm) -> DroppedObject {
    let Table { node, pointer } = &dropped.table;
    let purge_error = match realm.shares_files && dropped.purge.is_some() {
        true => Some(format!(
            "The realm was restored, and deletes no file until an operator runs: \
                 serac realm own-files {}",
            realm.name
        )),
        false => dropped.progress().and_then(|progress| progress.stopped.clone()),
    };
    DroppedObject {
        id: node.id,
        kind: node.address.kind,
        name: node.address.object_name(),
        metadata_location: pointer.metadata_location.clone(),
        dropped_by: dropped.dropper.clone(),
        dropped_at_ms: dropped.at,
        recoverable_until_ms: dropped.until,
        purge: match (&dropped.purge, dropped.progress(), &purge_error) {
            (None, ..) => PurgeState::None,
            (.., Some(_)) => PurgeState::Stopped,
            (_, None, None) => PurgeState::Scheduled,
            (_, Some(_), None) => PurgeState::Running,
        },
        purge_error,
        purge_leaves: dropped.progress().and_then(|progress| progress.left.describe()),
        rows: None,
        bytes: None,
        obstacle: None,
    }
}

impl Caller {
    /// A page shows only what the caller may list, so it can be short or empty and not the last.
    pub async fn list_dropped(
        &self,
        catalog: &str,
        filter: &DroppedFilter,
        paging: &Paging,
    ) -> Result<DroppedObjects> {
        let address = Address::catalog(catalog);
        let target = self.find::<Node>(&address).await?;
        // To anyone else, where a filtered page ends would tell of names that it may not see.
        let sees_all = !filter.text.is_empty()
            && target.allows(action::LIST_TABLES).await?
            && target.allows(action::LIST_VIEWS).await?;
        let permit = target.permit(action::LIST_DROPPED).await?;
        let (store, id) = (permit.store(), permit.target().id);
        let text = filter.text.trim().to_lowercase();
        let passes = |it: &DroppedName| it.address.to_string().to_lowercase().contains(&text);
        let (mut names, next_page_token) = match filter.newest_first {
            true => newest_first(&store, id, |it| !sees_all || passes(it), paging).await?,
            false => {
                paging.slice(&store, &Series::dropped_in(id), &format!("dropped {id}")).await?
            }
        };
        names.retain(passes);
        let keys: Vec<_> = names.iter().map(|name| Key::dropped(name.table)).collect();
        let addresses: HashSet<&Address> = names.iter().map(|name| &name.address).collect();
        let lookup =
            self.look_up(&Vec::from_iter(addresses.iter().copied().chain([&address]))).await?;

        let mut dropped = Vec::new();
        // One may have come back and been dropped again, under another name.
        for each in store.get_all(keys).await? {
            if addresses.contains(&each.table.node.address) {
                dropped.extend(shown(&lookup, each, self.realm()).await?);
            }
        }
        Ok(DroppedObjects { dropped, next_page_token })
    }
}

/// The index is sorted by name, so each page reads all of it. Its items are small.
async fn newest_first(
    store: &StoreReader,
    catalog: Id,
    passes: impl Fn(&DroppedName) -> bool,
    paging: &Paging,
) -> Result<(Vec<DroppedName>, Option<String>)> {
    let cursor = paging.series_cursor(&format!("dropped {catalog} by time"))?;
    // Only a time, since the token must say nothing of what the caller may not list.
    let before = cursor.after.as_deref().map(str::parse::<i64>).transpose();
    let before = before.map_err(|_| Error::illegal("pageToken did not come from this listing"))?;
    let all =
        store.whole_series(&Series::dropped_in(catalog)).await?.into_iter().map(|it| it.value);
    let mut names: Vec<_> =
        all.filter(|it| before.is_none_or(|at| it.at.0 < at) && passes(it)).collect();
    names.sort_by_key(|it| Reverse(it.at));
    let last = names.get(cursor.size - 1).map(|it| it.at);
    let end = names.partition_point(|it| Some(it.at) >= last);
    let next = last.filter(|_| end < names.len()).and_then(|at| cursor.after(at.0.to_string()));
    names.truncate(end);
    Ok((names, next))
}

async fn shown(
    lookup: &Lookup,
    dropped: Stored<Dropped>,
    realm: &Realm,
) -> Result<Option<DroppedObject>> {
    let address = dropped.table.node.address.clone();
    let action =
        if address.kind == Kind::View { action::VIEW_EXISTS } else { action::TABLE_EXISTS };
    let has_size = dropped.size.is_some();
    let Some(target) = lookup.dropped(dropped)? else { return Ok(None) };
    let shows_size = has_size && target.allows(action::LOAD_TABLE).await?;
    let permit = match target.permit(action).await {
        Err(error) if error.kind == ErrorKind::Forbidden => return Ok(None),
        permit => permit?,
    };
    let size = permit.target().size.filter(|_| shows_size).unwrap_or_default();
    let obstacle = match (lookup.namespace_for(&address), lookup.holder_of(&address)?) {
        (Err(_), _) => Some(UndropObstacle::NamespaceGone),
        (_, holder) => holder.map(|_| UndropObstacle::NameTaken),
    };
    let object = dropped_object(permit.target(), realm);
    Ok(Some(DroppedObject { rows: size.rows, bytes: size.bytes, obstacle, ..object }))
}
