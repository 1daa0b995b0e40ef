//! Keeps a realm and each of its catalogs from losing their last administrator.
//!
//! Two removals that race can each count on what the other removes. `services realm reset-root` is
//! the way back from that.

use serac_model::{
    Address, Binding, Catalog, Error, Id, Principal, PrincipalRole, Privilege, Result,
    SERVICE_ADMIN,
};
use serac_store::{Key, LinkKind, StoreReader};

use crate::context::ReadContext;

/// A principal role that may manage a catalog's access, and the catalog role that lets it.
#[derive(Clone, Copy)]
pub struct Administrator {
    pub principal_role: Id,
    pub catalog_role: Id,
}

/// `service_admin` can take up any of these roles, so a catalog that has one is not lost.
pub(crate) async fn administrators(
    store: &StoreReader,
    catalog: &Catalog,
) -> Result<Vec<Administrator>> {
    let mut found = Vec::new();
    let grants = catalog.node.grants.iter();
    for (catalog_role, _) in grants.filter(|it| it.1.contains(Privilege::CatalogManageAccess)) {
        let links = store.links(*catalog_role, LinkKind::Holder).await?;
        let keys: Vec<_> = links.iter().map(|(_, name)| Key::principal_role(name)).collect();
        let holders = store.get_all(keys).await?;
        let is_usable = |it: &&PrincipalRole| !it.deleting && !it.federated;
        let usable = holders.iter().map(|it| &it.value).filter(is_usable);
        let keys: Vec<_> = usable.map(|it| Key::binding(it.id, catalog.name())).collect();
        let binds = |it: &&Binding| it.roles.contains(catalog_role);
        let bindings = store.get_all(keys).await?;
        found.extend(bindings.iter().map(|it| &it.value).filter(binds).map(|binding| {
            Administrator { principal_role: binding.principal_role, catalog_role: *catalog_role }
        }));
    }
    Ok(found)
}

/// Refuses a change that `removes` every administrator that `catalog` has.
pub(crate) async fn check_catalog_keeps_one(
    context: &ReadContext,
    catalog: &Catalog,
    removes: impl Fn(&Administrator) -> bool,
) -> Result<()> {
    let administrators = administrators(&context.store(), catalog).await?;
    if administrators.is_empty() || !administrators.iter().all(removes) {
        return Ok(());
    }
    Err(Error::bad_request(format!(
        "That would leave catalog {} with no administrator. First give another principal role a \
         catalog role that has CATALOG_MANAGE_ACCESS on it",
        catalog.name()
    )))
}

/// For a principal role that is to be deleted.
pub(crate) async fn check_catalogs_keep_one(context: &ReadContext, role: Id) -> Result<()> {
    let links = context.store().links(role, LinkKind::Catalog).await?;
    let keys: Vec<_> = links.iter().map(|(_, name)| Key::at(&Address::catalog(name))).collect();
    for catalog in context.store().get_all::<Catalog>(keys).await? {
        check_catalog_keeps_one(context, &catalog, |it| it.principal_role == role).await?;
    }
    Ok(())
}

/// For a principal that is to be deleted, or to lose `service_admin`.
pub(crate) async fn check_realm_keeps_one(
    context: &ReadContext,
    leaving: &Principal,
) -> Result<()> {
    let (store, role) = (context.store(), context.realm().service_admin);
    if !leaving.roles.contains_key(&role) {
        return Ok(());
    }
    let links = store.links(role, LinkKind::Holder).await?;
    let keys: Vec<_> = links.iter().map(|(_, name)| Key::principal(name)).collect();
    let holders = store.get_all(keys).await?;
    if holders.iter().any(|it| it.id != leaving.id && it.roles.contains_key(&role)) {
        return Ok(());
    }
    Err(Error::bad_request(format!(
        "{} is the last principal that holds {SERVICE_ADMIN}. First assign it to another",
        leaving.name
    )))
}
