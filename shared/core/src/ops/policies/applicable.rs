//! Which policies apply to an entity.

use std::collections::BTreeMap;

use serac_model::{Node, Policy, Result};
use serac_store::{Key, StoreReader, Stored};

/// For each type, the policy that is attached furthest down `lineage`.
pub(crate) async fn nearest_policies(
    store: &StoreReader,
    lineage: &[Stored<Node>],
) -> Result<Vec<Policy>> {
    let attachments = lineage.iter().flat_map(|node| &node.policies);
    let nearest: BTreeMap<_, _> = attachments.map(|(kind, it)| (*kind, it.policy)).collect();
    let places: Vec<_> = nearest.values().copied().map(Key::place).collect();
    let places = store.get_all(places).await?;
    let keys: Vec<_> = places.iter().map(|place| Key::<Policy>::at(&place.address)).collect();
    let policies = store.get_all(keys).await?.into_iter().map(|stored| stored.value);
    // Between the reads, another policy may have taken a dropped one's name.
    Ok(policies.filter(|it| nearest.get(&it.policy_type) == Some(&it.node.id)).collect())
}
