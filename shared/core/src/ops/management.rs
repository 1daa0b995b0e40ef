//! What the operations on catalogs, principals and roles share.

use serac_model::{
    Address, Error, ErrorKind, Millis, Node, Properties, Result, Version, check_management_name,
    properties,
};
use serac_protocol::{Named, PropertiesUpdate};
use serac_store::{Key, Keys, Listing, Record, Stored};

use crate::authz::action::{Action, Mode};
use crate::authz::{Caller, Lookup, Permit};
use crate::context::ReadContext;

pub(crate) fn check_named(new: &Named) -> Result<()> {
    check_management_name(&new.name)?;
    properties::check_plain(&new.properties)
}

pub(crate) fn check_update(update: &PropertiesUpdate) -> Result<()> {
    properties::check_plain(&update.properties)
}

pub(crate) fn apply_update(
    update: &PropertiesUpdate,
    version: Version,
    now: Millis,
) -> Result<(Properties, Version)> {
    Ok((update.properties.clone(), version.next(update.current_entity_version, now)?))
}

impl Caller {
    /// Looks up `address`, and asks for `action` on its whole catalog. Mounts, imports and
    /// notifications need that, since they can name any of its storage.
    pub(crate) async fn permit_on_catalog<M: Mode>(
        &self,
        address: &Address,
        action: Action<M>,
    ) -> Result<(Lookup, Permit<Stored<Node>, M>)> {
        let lookup = self.look_up(&[address]).await?;
        let permit =
            lookup.find::<Node>(&Address::catalog(&address.catalog))?.permit(action).await?;
        Ok((lookup, permit))
    }

    pub(crate) async fn look_up_one<T>(&self, key: Key<T>) -> Result<Lookup> {
        self.look_up_with(&[], Keys::from_iter([key])).await
    }

    pub(crate) async fn look_up_catalog_role(&self, catalog: &str, role: &str) -> Result<Lookup> {
        let keys = Keys::from_iter([Key::catalog_role(catalog, role)]);
        self.look_up_with(&[&Address::catalog(catalog)], keys).await
    }
}

/// Everything in `listing`, by name.
pub(crate) async fn load_listed<T: Record>(
    context: &ReadContext,
    listing: Listing,
    key: impl Fn(&str) -> Key<T>,
) -> Result<Vec<T>> {
    let names = context.store().list(listing, None, None).await?.names;
    load_named(context, names, key).await
}

pub(crate) async fn load_named<T: Record>(
    context: &ReadContext,
    mut names: Vec<String>,
    key: impl Fn(&str) -> Key<T>,
) -> Result<Vec<T>> {
    names.sort_unstable();
    names.dedup();
    let keys: Vec<_> = names.iter().map(|name| key(name)).collect();
    Ok(context.store().get_all(keys).await?.into_iter().map(|stored| stored.value).collect())
}

pub(crate) fn name_taken(noun: &str, name: &str) -> Error {
    ErrorKind::AlreadyExists.because(format!("{noun} already exists: {name}"))
}

pub(crate) fn protected(noun: &str, name: &str) -> Error {
    Error::bad_request(format!("{noun} {name} is built in, and cannot be dropped"))
}

/// Nothing new may be linked to a role whose links are being cut.
pub(crate) fn check_not_deleting(deleting: bool, role: &str) -> Result<()> {
    match deleting {
        true => Err(ErrorKind::NotFound.because(format!("Role {role} is being deleted"))),
        false => Ok(()),
    }
}
