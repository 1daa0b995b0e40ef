//! Which policies apply to an entity.

use std::collections::BTreeMap;

use serac_model::{Kind, MaintenanceSwitch, Node, Policy, PolicySetting, PolicyType, Result};
use serac_store::{Key, StoreReader, Stored};
use serde_json::json;

use super::settings::MILLIS_PER_DAY;

const BUILT_IN: &str = "serac-maintenance";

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

/// What `switch` means, as one policy of each type. They lie in `owner`'s catalog, in no namespace.
pub(crate) fn built_in_policies(owner: &Node, switch: MaintenanceSwitch) -> [Policy; 4] {
    use PolicyType::*;
    let address =
        serac_model::Address::catalog(&owner.address.catalog).child(Kind::Policy, BUILT_IN);
    [DataCompaction, MetadataCompaction, OrphanFileRemoval, SnapshotExpiry].map(|policy_type| {
        let mut content = json!({ "enable": true });
        if policy_type == SnapshotExpiry {
            content["config"] = json!({
                PolicySetting::MaxSnapshotAgeDays.key(): switch.keep_ms as f64 / MILLIS_PER_DAY,
                PolicySetting::MinSnapshotToKeep.key(): switch.keep_snapshots,
            });
        }
        Policy {
            node: Node::new(owner.id, owner.parent, address.clone()),
            policy_type,
            description: Some("Serac runs this itself. Change it with: serac maintenance".into()),
            content: content.to_string(),
            version: 0,
            deleting: false,
        }
    })
}
