//! Which policies apply where. An attachment lives on the item of its target, like a grant.

use serac_model::{
    Address, Attachment, ErrorKind, Node, Policy, PolicyType, Properties, Result, Switch,
    properties,
};
use serac_protocol::{PolicyTarget, TargetKind};
use serac_store::{Link, Record, Stored};

use crate::authz::action::{self, Action, Read};
use crate::authz::{Caller, Permit};
use crate::maintenance::{built_in_policies, nearest_policies};

pub struct ApplicablePolicy {
    pub policy: Policy,
    /// It is attached further up, and not to the target itself.
    pub inherited: bool,
}

struct Actions {
    attach: Action,
    detach: Action,
    list: Action<Read>,
}

impl Caller {
    /// Makes a policy apply to a catalog, a namespace or a table.
    ///
    /// A target holds one policy of each type. Attaching that one again replaces its parameters.
    pub async fn attach_policy(
        &self,
        address: &Address,
        target: &PolicyTarget,
        parameters: &Properties,
    ) -> Result<()> {
        properties::check_storable(parameters)?;
        self.retrying(|| async {
            let permit =
                self.permit_on_attachment(address, target, actions_on(target).attach).await?;
            let (policy, seen) = permit.target();
            if policy.deleting {
                return Err(address.missing());
            }
            let attachment = Attachment { policy: policy.node.id, parameters: parameters.clone() };
            let mut node = seen.value.clone();
            let before = node.policies.insert(policy.policy_type, attachment);
            if before.is_some_and(|before| before.policy != policy.node.id) {
                return Err(ErrorKind::PolicyMappingExists.because(format!(
                    "{} {} already has another policy of the same type. Detach that first",
                    seen.address.kind.noun(),
                    seen.address
                )));
            }
            let detail = format!("{address} to {}", seen.address);
            let mut transaction = permit.begin_at(seen, Some(seen.revision), detail)?;
            transaction.replace(seen, &node)?;
            transaction.put(&Link::target(policy.node.id, seen.id))?;
            // A drop that has found the policy unused must look again.
            transaction.replace(policy, &policy.value)?;
            permit.store().write(transaction).await
        })
        .await
    }

    /// Detaching a policy that is not attached changes nothing, and succeeds.
    pub async fn detach_policy(&self, address: &Address, target: &PolicyTarget) -> Result<()> {
        self.retrying(|| async {
            let permit =
                self.permit_on_attachment(address, target, actions_on(target).detach).await?;
            let (policy, seen) = permit.target();
            let mut node = seen.value.clone();
            if !policy.detach_from(&mut node) {
                return Ok(());
            }
            let detail = format!("{address} from {}", seen.address);
            let mut transaction = permit.begin_at(seen, Some(seen.revision), detail)?;
            transaction.replace(seen, &node)?;
            transaction.delete(Link::target(policy.node.id, seen.id).key());
            permit.store().write(transaction).await
        })
        .await
    }

    /// For each type, the policy that is attached nearest to the target.
    pub async fn applicable_policies(
        &self,
        catalog: &str,
        target: &PolicyTarget,
        only: Option<PolicyType>,
    ) -> Result<Vec<ApplicablePolicy>> {
        let address = target.address_in(catalog)?;
        let permit = self.locate::<Node>(&address).await?.permit(actions_on(target).list).await?;
        permit.require_on(Switch::Policies)?;

        let above = permit.lineage(&address)?;
        let own = above.last().filter(|node| node.address == address);
        let applicable = |policy: Policy| ApplicablePolicy {
            inherited: !own.is_some_and(|node| policy.is_attached_to(node)),
            policy,
        };
        let attached = nearest_policies(&permit.store(), &above).await?;
        let mut policies: Vec<_> = attached.into_iter().map(applicable).collect();
        if let Some((owner, switch)) = permit.maintenance_switch(&address)?.filter(|it| it.1.on) {
            for policy in built_in_policies(&owner, switch) {
                if policies.iter().all(|it| it.policy.policy_type != policy.policy_type) {
                    policies.push(ApplicablePolicy { policy, inherited: owner.address != address });
                }
            }
        }
        policies.retain(|it| only.is_none_or(|only| only == it.policy.policy_type));
        Ok(policies)
    }

    async fn permit_on_attachment(
        &self,
        policy: &Address,
        target: &PolicyTarget,
        action: Action,
    ) -> Result<Permit<(Stored<Policy>, Stored<Node>)>> {
        let target = target.address_in(&policy.catalog)?;
        let lookup = self.look_up(&[policy, &target]).await?;
        let permit = lookup.find(policy)?.permit_with(action, lookup.find(&target)?).await?;
        permit.require_on(Switch::Policies).map(|()| permit)
    }
}

fn actions_on(target: &PolicyTarget) -> Actions {
    match target.kind {
        TargetKind::Catalog => Actions {
            attach: action::ATTACH_POLICY_TO_CATALOG,
            detach: action::DETACH_POLICY_FROM_CATALOG,
            list: action::GET_APPLICABLE_POLICIES_ON_CATALOG,
        },
        TargetKind::Namespace => Actions {
            attach: action::ATTACH_POLICY_TO_NAMESPACE,
            detach: action::DETACH_POLICY_FROM_NAMESPACE,
            list: action::GET_APPLICABLE_POLICIES_ON_NAMESPACE,
        },
        TargetKind::TableLike => Actions {
            attach: action::ATTACH_POLICY_TO_TABLE,
            detach: action::DETACH_POLICY_FROM_TABLE,
            list: action::GET_APPLICABLE_POLICIES_ON_TABLE,
        },
    }
}
