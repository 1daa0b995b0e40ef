//! Which principal roles hold which catalog roles.

use std::collections::BTreeSet;

use serac_model::{Address, Binding, CatalogRole, ErrorKind, Id, Node, PrincipalRole, Result};
use serac_store::{Key, Keys, Link, LinkKind, Record, Stored};

use super::administrators::{Administrator, Guard, check_catalog_keeps_one};
use super::catalog_roles::roles_of_catalog;
use crate::authz::action::{self, Action};
use crate::authz::{Caller, Permit};
use crate::context::Context;
use crate::ops::management::{check_not_deleting, load_named};

impl Caller {
    pub async fn list_catalog_roles_of(
        &self,
        principal_role: &str,
        catalog: &str,
    ) -> Result<Vec<CatalogRole>> {
        let address = Address::catalog(catalog);
        let keys = Keys::from_iter([Key::principal_role(principal_role)]);
        let lookup = self.look_up_with(&[&address], keys).await?;
        lookup.find::<Node>(&address)?;
        let holder = lookup.principal_role(principal_role)?;
        let permit = holder.permit(action::LIST_CATALOG_ROLES_FOR_PRINCIPAL_ROLE).await?;
        let binding = permit.store().get(&Key::binding(permit.target().id, catalog)).await?;
        let Some(binding) = binding else { return Ok(Vec::new()) };
        // Every request reads bindings, so they hold ids alone, and this rare call pays for that.
        let mut roles = roles_of_catalog(&permit).await?;
        roles.retain(|role| binding.roles.contains(&role.id));
        Ok(roles)
    }

    pub async fn list_holders_of_catalog_role(
        &self,
        catalog: &str,
        role: &str,
    ) -> Result<Vec<PrincipalRole>> {
        let action = action::LIST_ASSIGNEE_PRINCIPAL_ROLES_FOR_CATALOG_ROLE;
        let permit = self.permit_on_catalog_role(catalog, role, action).await?;
        let links = permit.store().links(permit.target().id, LinkKind::Holder).await?;
        let (ids, names): (BTreeSet<Id>, _) = links.into_iter().unzip();
        let mut holders = load_named(&permit, names, Key::principal_role).await?;
        holders.retain(|holder| ids.contains(&holder.id));
        Ok(holders)
    }

    pub async fn assign_catalog_role(
        &self,
        principal_role: &str,
        catalog: &str,
        role: &str,
    ) -> Result<()> {
        self.retrying(|| async {
            let action = action::ASSIGN_CATALOG_ROLE_TO_PRINCIPAL_ROLE;
            let permit = self.permit_on_binding(principal_role, catalog, role, action).await?;
            let (role, holder) = permit.target();
            check_not_deleting(role.deleting, &role.name)?;
            check_not_deleting(holder.deleting, &holder.name)?;

            let seen = permit.store().get(&Key::binding(holder.id, catalog)).await?;
            // An earlier catalog of the same name may have left one behind.
            let current = seen.as_ref().filter(|seen| seen.catalog_id == role.catalog_id);
            let mut binding = Binding {
                principal_role: holder.id,
                catalog: catalog.to_owned(),
                catalog_id: role.catalog_id,
                roles: current.map(|seen| seen.roles.clone()).unwrap_or_default(),
            };
            if !binding.roles.insert(role.id) {
                return Ok(());
            }
            let detail = format!("{} to {principal_role}", role.name);
            let mut transaction = permit.begin(role.id, Some(role.revision), detail)?;
            transaction.require_unchanged(role);
            transaction.require_unchanged(holder);
            transaction.insert_or_replace(seen.as_ref(), &binding)?;
            transaction.put(&Link::named(role.id, LinkKind::Holder, holder.id, &holder.name))?;
            transaction.put(&catalog_link(&binding))?;
            permit.store().write(transaction).await
        })
        .await
    }

    pub async fn revoke_catalog_role(
        &self,
        principal_role: &str,
        catalog: &str,
        role: &str,
    ) -> Result<()> {
        self.retrying(|| async {
            let action = action::REVOKE_CATALOG_ROLE_FROM_PRINCIPAL_ROLE;
            let permit = self.permit_on_binding(principal_role, catalog, role, action).await?;
            let (held, holder) = permit.target();
            let removes =
                |it: &Administrator| it.principal_role == holder.id && it.catalog_role == held.id;
            let guard = check_catalog_keeps_one(&permit, catalog, removes).await?;
            if unbind(&permit, holder.id, &holder.name, held, Some(guard)).await? {
                return Ok(());
            }
            Err(ErrorKind::GrantNotFound.because(format!(
                "Principal role {principal_role} does not hold the catalog role {role}"
            )))
        })
        .await
    }

    async fn permit_on_binding(
        &self,
        principal_role: &str,
        catalog: &str,
        role: &str,
        action: Action,
    ) -> Result<Permit<(Stored<CatalogRole>, Stored<PrincipalRole>)>> {
        let mut keys = Keys::from_iter([Key::principal_role(principal_role)]);
        keys.add(&Key::catalog_role(catalog, role));
        let lookup = self.look_up_with(&[&Address::catalog(catalog)], keys).await?;
        let role = lookup.catalog_role(catalog, role)?;
        role.permit_with(action, lookup.principal_role(principal_role)?).await
    }
}

/// Returns whether the principal role held the catalog role.
pub(crate) async fn unbind(
    context: &Context,
    holder: Id,
    holder_name: &str,
    role: &CatalogRole,
    guard: Option<Guard>,
) -> Result<bool> {
    let seen = context.store().get(&Key::binding(holder, &role.catalog)).await?;
    let Some(seen) = seen.filter(|seen| seen.roles.contains(&role.id)) else { return Ok(false) };
    let mut binding = seen.value.clone();
    binding.roles.remove(&role.id);

    let detail = format!("{} from {holder_name}", role.name);
    let mut transaction = context.begin(role.id, None, detail)?;
    transaction.delete(Link::named(role.id, LinkKind::Holder, holder, holder_name).key());
    if binding.roles.is_empty() {
        transaction.remove(&seen);
        transaction.delete(catalog_link(&binding).key());
    } else {
        transaction.replace(&seen, &binding)?;
    }
    guard.map_or(Ok(()), |it| it.add_to(&mut transaction))?;
    context.store().write(transaction).await.map(|()| true)
}

fn catalog_link(binding: &Binding) -> Link {
    Link::named(binding.principal_role, LinkKind::Catalog, binding.catalog_id, &binding.catalog)
}
