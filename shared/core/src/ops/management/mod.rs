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
pub use credentials::PrincipalWithCredentials;
use serac_model::{
    Address, Error, ErrorKind, Millis, Properties, Result, Version, check_management_name,
    properties,
};
use serac_protocol::{Named, PropertiesUpdate};
use serac_store::{Key, Keys, Listing, Record};

use crate::Caller;
use crate::gate::{Granted, Lookup};

fn check_new(new: &Named) -> Result<()> {
    check_management_name(&new.name)?;
    properties::check_plain(&new.properties)
}

fn check_update(update: &PropertiesUpdate) -> Result<()> {
    properties::check_plain(&update.properties)
}

fn apply_update(
    update: &PropertiesUpdate,
    version: Version,
    now: Millis,
) -> Result<(Properties, Version)> {
    Ok((update.properties.clone(), version.next(update.current_entity_version, now)?))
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
