//! The items that follow from a realm's sources.

use std::collections::BTreeMap;

use serac_model::{Binding, CATALOG_ADMIN, Claim, ClientId, Holder, HolderState, Id, Result};
use serde_json::{Value, json};

use super::scan::Inventory;
use super::source::Source;
use crate::item::{fields, json};
use crate::key::RawKey;
use crate::transaction::{CHILDREN, count_shards, list_entry};
use crate::{DroppedName, Link, LinkKind, Place, Record};

pub(crate) struct Expected<'a> {
    pub attributes: Value,
    pub sources: Vec<&'a RawKey>,
}

/// The derived items that the sources call for, except any that would name a missing entity.
pub(crate) fn derive(inventory: &Inventory) -> Result<BTreeMap<RawKey, Expected<'_>>> {
    let mut sources: Vec<_> = inventory.sources.iter().collect();
    // If a rename was seen by halves, the place follows the later half.
    sources.sort_by_key(|(_, source)| source.revision.rev);
    let by_id: BTreeMap<Id, &Source> =
        sources.iter().filter_map(|(_, it)| Some((it.id()?, &it.value))).collect();

    let mut expected = BTreeMap::new();
    let mut claims = BTreeMap::<RawKey, (Claim, Vec<&RawKey>)>::new();
    for (from, source) in &sources {
        for (key, attributes) in own_items(source, &by_id)? {
            expected.insert(key, Expected { attributes, sources: vec![from] });
        }
        for (space, role, folder) in source.folders() {
            let claim = Claim { space, folder, holders: Vec::new() };
            let (claim, owners) = claims.entry(claim.key().raw).or_insert((claim, Vec::new()));
            let holder =
                source.id().map(|entity| Holder { entity, role, state: HolderState::Owned });
            claim.holders.extend(holder.filter(|holder| !claim.holders.contains(holder)));
            owners.push(from);
        }
    }
    for (claim, sources) in claims.into_values() {
        let (key, attributes) = item(&claim)?;
        expected.insert(key, Expected { attributes, sources });
    }
    for (_, source) in sources {
        let built_in = matches!(&source.value, Source::CatalogRole(it) if it.name == CATALOG_ADMIN);
        if let Some((parent, child)) = source.parent().zip(source.id()).filter(|_| !built_in)
            && let Some(shard) = expected.get_mut(&RawKey::count_of_child(parent, child))
        {
            let count = &mut shard.attributes[CHILDREN];
            *count = json!(count.as_u64().unwrap_or(0) + 1);
        }
    }
    Ok(expected)
}

/// The items that follow from `source` alone. Its counts start at zero.
fn own_items(source: &Source, by_id: &BTreeMap<Id, &Source>) -> Result<Vec<(RawKey, Value)>> {
    let edges = source.edges().into_iter().filter(|id| by_id.contains_key(id));
    let listed = match source {
        Source::Principal(it) => list_entry(it),
        Source::PrincipalRole(it) => list_entry(it),
        Source::CatalogRole(it) => list_entry(it),
        Source::Catalog(it) => list_entry(&**it),
        Source::Namespace(it) => list_entry(it),
        Source::Table(it) => list_entry(&**it),
        Source::GenericTable(it) => list_entry(it),
        Source::Policy(it) => list_entry(it),
        Source::Stub(it) => list_entry(it),
        Source::Dropped(it) if by_id.contains_key(&it.table.node.id) => return Ok(Vec::new()),
        Source::Dropped(it) => {
            // Deleting an owner cuts its links to what is dropped, and leaves the edges.
            let owners = edges.filter(|owner| !by_id[owner].is_being_deleted());
            let links = owners.map(|owner| item(&Link::target(owner, it.table.node.id)));
            return links.chain([item(&DroppedName::from(&**it))]).collect();
        }
        Source::Binding(it) => return links_of(it, by_id).iter().map(item).collect(),
    };
    let mut items = vec![(listed, json!({}))];
    if let Source::Principal(it) = source {
        items
            .push(item(&ClientId { client_id: it.client_id.clone(), principal: it.name.clone() })?);
        for role in edges {
            items.push(item(&Link::named(role, LinkKind::Holder, it.id, &it.name))?);
        }
    } else if let Some(node) = source.node() {
        items.push(item(&Place { id: node.id, address: node.address.clone() })?);
        items.extend(count_shards(node).map(|shard| (shard, json!({ CHILDREN: 0 }))));
        for owner in edges {
            items.push(item(&Link::target(owner, node.id))?);
        }
    }
    Ok(items)
}

fn links_of(binding: &Binding, by_id: &BTreeMap<Id, &Source>) -> Vec<Link> {
    let Some(Source::PrincipalRole(holder)) = by_id.get(&binding.principal_role) else {
        return Vec::new();
    };
    let held = binding.roles.iter().filter(|role| by_id.contains_key(role));
    let mut links: Vec<_> =
        held.map(|role| Link::named(*role, LinkKind::Holder, holder.id, &holder.name)).collect();
    if links.is_empty() {
        return links;
    }
    // Deleting the holder takes these away before the binding.
    if holder.deleting {
        links.clear();
    }
    links.push(Link::named(holder.id, LinkKind::Catalog, binding.catalog_id, &binding.catalog));
    links
}

fn item(record: &impl Record) -> Result<(RawKey, Value)> {
    Ok((record.key().raw, json(fields(record)?)))
}
