//! Polaris's management API: catalogs, principals, roles and grants.
//!
//! Each fact that decides access lives in one item, and has a [`Link`](serac_store::Link) that
//! leads back to it from the role. The two are written together, and the item decides.

mod administrators;
mod assignments;
mod bindings;
mod catalog_roles;
mod catalogs;
mod credentials;
mod grants;
mod principal_roles;
mod principals;

pub(crate) use administrators::administrators;
pub use catalogs::{CatalogUpdate, NewCatalog};
pub use credentials::{CredentialReset, PrincipalWithCredentials};
pub use grants::{DroppedGrant, DroppedSecurable, Grant, RoleGrants, Securable};
pub use principal_roles::NewPrincipalRole;
use serac_model::{
    Address, Error, ErrorKind, Millis, Properties, Result, Version, check_management_name,
    properties,
};
use serac_store::{Key, Keys, Listing, Record};
use serde::Deserialize;

use crate::Caller;
use crate::gate::{Granted, Lookup};

/// A principal or a role that is to be created.
#[derive(Debug, Clone, Deserialize)]
pub struct Named {
    pub name: String,
    #[serde(default)]
    pub properties: Properties,
}

/// An update of a principal or a role.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PropertiesUpdate {
    pub current_entity_version: i32,
    /// Replaces the whole map.
    pub properties: Properties,
}

impl Named {
    fn check(&self) -> Result<()> {
        check_management_name(&self.name)?;
        properties::check_plain(&self.properties)
    }
}

impl PropertiesUpdate {
    fn check(&self) -> Result<()> {
        properties::check_plain(&self.properties)
    }

    fn applied_to(&self, version: Version, now: Millis) -> Result<(Properties, Version)> {
        Ok((self.properties.clone(), version.next(self.current_entity_version, now)?))
    }
}

impl Caller {
    async fn look_up_one<T>(&self, key: Key<T>) -> Result<Lookup<'_>> {
        self.look_up(&[], Keys::from_iter([key])).await
    }

    async fn look_up_catalog_role(&self, catalog: &str, role: &str) -> Result<Lookup<'_>> {
        let keys = Keys::from_iter([Key::catalog_role(catalog, role)]);
        self.look_up(&[&Address::catalog(catalog)], keys).await
    }
}

/// Everything in `listing`, by name.
async fn load_listed<T: Record>(
    granted: &Granted<'_>,
    listing: Listing,
    key: impl Fn(&str) -> Key<T>,
) -> Result<Vec<T>> {
    let names = granted.store().list(listing, None, None).await?.names;
    load_named(granted, names, key).await
}

async fn load_named<T: Record>(
    granted: &Granted<'_>,
    mut names: Vec<String>,
    key: impl Fn(&str) -> Key<T>,
) -> Result<Vec<T>> {
    names.sort_unstable();
    names.dedup();
    let keys: Vec<_> = names.iter().map(|name| key(name)).collect();
    Ok(granted.store().get_all(keys).await?.into_iter().map(|stored| stored.value).collect())
}

fn name_taken(noun: &str, name: &str) -> Error {
    ErrorKind::AlreadyExists.because(format!("{noun} already exists: {name}"))
}

fn protected(noun: &str, name: &str) -> Error {
    Error::bad_request(format!("{noun} {name} is built in, and cannot be dropped"))
}

/// Nothing new may be linked to a role whose links are being cut.
fn check_not_deleting(deleting: bool, role: &str) -> Result<()> {
    match deleting {
        true => Err(ErrorKind::NotFound.because(format!("Role {role} is being deleted"))),
        false => Ok(()),
    }
}
