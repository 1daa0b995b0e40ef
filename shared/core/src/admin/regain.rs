//! The way back into a catalog that has lost its last administrator.

use serac_model::{
    Binding, CATALOG_ADMIN, Catalog, Error, Privilege, Realm, Result, SERVICE_ADMIN,
};
use serac_store::{Key, Link, LinkKind, Stored};

use super::Admin;
use crate::ops::roles::administrators::administrators;

impl Admin {
    /// In each catalog with no administrator, gives `catalog_admin` the right to manage access,
    /// and gives that role to `service_admin`. Returns the names of those catalogs.
    pub async fn regain_catalogs(&self, name: &str) -> Result<Vec<String>> {
        let realm = self.live(name).await?;
        let mut regained = Vec::new();
        for catalog in self.catalogs(&realm).await? {
            if administrators(&self.store(&realm), &catalog).await?.is_empty() {
                self.regain(&realm, &catalog).await?;
                regained.push(catalog.name().to_owned());
            }
        }
        Ok(regained)
    }

    async fn regain(&self, realm: &Realm, catalog: &Stored<Catalog>) -> Result<()> {
        let (store, name, id) = (self.store(realm), catalog.name(), catalog.node.id);
        let role = store.get(&Key::catalog_role(name, CATALOG_ADMIN)).await?;
        let role =
            role.ok_or_else(|| Error::contended(format!("Catalog {name} is being deleted")))?;
        let mut granted = catalog.value.clone();
        let held = granted.node.grants.entry(role.id).or_default();
        *held = held.with(Privilege::CatalogManageAccess);

        let holder = realm.service_admin;
        let seen = store.get(&Key::binding(holder, name)).await?;
        // An earlier catalog of the same name may have left one behind.
        let current = seen.as_ref().filter(|seen| seen.catalog_id == id);
        let roles = current.into_iter().flat_map(|it| it.roles.clone()).chain([role.id]).collect();
        let binding =
            Binding { principal_role: holder, catalog: name.into(), catalog_id: id, roles };

        let after = Some(catalog.revision);
        let mut transaction = self.begin(realm, id, after, "RESTORE_CATALOG_ADMIN", name)?;
        transaction.replace(catalog, &granted)?;
        transaction.insert_or_replace(seen.as_ref(), &binding)?;
        transaction.put(&Link::target(role.id, id))?;
        transaction.put(&Link::named(role.id, LinkKind::Holder, holder, SERVICE_ADMIN))?;
        transaction.put(&Link::named(holder, LinkKind::Catalog, id, name))?;
        store.write(transaction).await
    }
}
