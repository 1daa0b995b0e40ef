//! Which principals hold which principal roles.

use serac_model::{Error, ErrorKind, Id, Principal, PrincipalRole, Result, limits};
use serac_store::{Key, Keys, Link, LinkKind, Record, Stored};

use super::administrators::{Guard, check_realm_keeps_one};
use crate::authz::action::{self, Action};
use crate::authz::{Caller, Permit};
use crate::context::Context;
use crate::ops::management::{check_not_deleting, load_named};

impl Caller {
    pub async fn list_roles_of_principal(&self, principal: &str) -> Result<Vec<PrincipalRole>> {
        let action = action::LIST_PRINCIPAL_ROLES_ASSIGNED;
        let permit = self.permit_on_principal(principal, action).await?;
        let held = &permit.target().roles;
        let mut roles =
            load_named(&permit, held.values().cloned().collect(), Key::principal_role).await?;
        roles.retain(|role| held.contains_key(&role.id));
        Ok(roles)
    }

    pub async fn list_holders_of_principal_role(&self, role: &str) -> Result<Vec<Principal>> {
        let action = action::LIST_ASSIGNEE_PRINCIPALS_FOR_PRINCIPAL_ROLE;
        let permit = self.permit_on_principal_role(role, action).await?;
        let id = permit.target().id;
        let links = permit.store().links(id, LinkKind::Holder).await?;
        let names = links.into_iter().map(|(_, name)| name).collect();
        let mut holders = load_named(&permit, names, Key::principal).await?;
        holders.retain(|holder| holder.roles.contains_key(&id));
        Ok(holders)
    }

    pub async fn assign_principal_role(&self, principal: &str, role: &str) -> Result<()> {
        self.retrying(|| async {
            let action = action::ASSIGN_PRINCIPAL_ROLE;
            let permit = self.permit_on_assignment(principal, role, action).await?;
            let (role, seen) = permit.target();
            check_not_deleting(role.deleting, &role.name)?;
            let mut holder = seen.value.clone();
            if holder.roles.insert(role.id, role.name.clone()).is_some() {
                return Ok(());
            }
            if holder.roles.len() > limits::ROLES_PER_PRINCIPAL {
                return Err(Error::illegal(format!(
                    "A principal may hold at most {} principal roles",
                    limits::ROLES_PER_PRINCIPAL
                )));
            }
            let detail = format!("{} to {principal}", role.name);
            let mut transaction = permit.begin(seen.id, Some(seen.revision), detail)?;
            transaction.require_unchanged(role);
            transaction.replace(seen, &holder)?;
            transaction.put(&Link::named(role.id, LinkKind::Holder, seen.id, principal))?;
            permit.store().write(transaction).await
        })
        .await
    }

    pub async fn revoke_principal_role(&self, principal: &str, role: &str) -> Result<()> {
        self.retrying(|| async {
            let action = action::REVOKE_PRINCIPAL_ROLE;
            let permit = self.permit_on_assignment(principal, role, action).await?;
            let (held, holder) = permit.target();
            let guard = match held.id == self.realm().service_admin {
                true => check_realm_keeps_one(&permit, holder).await?,
                false => None,
            };
            if unassign(&permit, holder, held.id, guard).await? {
                return Ok(());
            }
            Err(ErrorKind::GrantNotFound
                .because(format!("Principal {principal} does not hold the role {role}")))
        })
        .await
    }

    async fn permit_on_assignment(
        &self,
        principal: &str,
        role: &str,
        action: Action,
    ) -> Result<Permit<(Stored<PrincipalRole>, Stored<Principal>)>> {
        let mut keys = Keys::from_iter([Key::principal(principal)]);
        keys.add(&Key::principal_role(role));
        let lookup = self.look_up_with(&[], keys).await?;
        let holder = lookup.principal(principal)?;
        let permit = lookup.principal_role(role)?.permit_with(action, holder).await?;
        if permit.target().0.federated {
            return Err(ErrorKind::Validation.because(format!(
                "Cannot assign or revoke the federated role {role}: its identity provider does"
            )));
        }
        Ok(permit)
    }
}

/// Returns whether the principal held the role.
pub(crate) async fn unassign(
    context: &Context,
    seen: &Stored<Principal>,
    role: Id,
    guard: Option<Guard>,
) -> Result<bool> {
    let mut holder = seen.value.clone();
    let Some(name) = holder.roles.remove(&role) else { return Ok(false) };
    let detail = format!("{name} from {}", seen.name);
    let mut transaction = context.begin(seen.id, Some(seen.revision), detail)?;
    transaction.replace(seen, &holder)?;
    transaction.delete(Link::named(role, LinkKind::Holder, seen.id, &seen.name).key());
    guard.map_or(Ok(()), |it| it.add_to(&mut transaction))?;
    context.store().write(transaction).await.map(|()| true)
}
