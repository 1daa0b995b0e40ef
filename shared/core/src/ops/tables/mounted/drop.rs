//! Dropping and renaming a remote's tables and views. Their grants follow.

use serac_federation::Writer;
use serac_model::{Address, Error, Result};

use crate::authz::action::Action;
use crate::authz::{Permit, Target};
use crate::context::RemoteName;
use crate::mounts::RemoteLocationRules;
use crate::mounts::stubs::{self, after_remote_change, end_grants};
use crate::ops::tables::catalog_properties::check_may_purge;

pub async fn drop_object(permit: Permit<RemoteName>, purge: bool) -> Result<()> {
    let target = permit.target();
    permit.check_unprotected("drop", &target.address)?;
    let catalog = permit.connect(&target.mount_point.mount).await?;
    if purge {
        check_may_purge(&permit)?;
        let realm = permit.realm();
        if realm.shares_files {
            return Err(Error::forbidden(format!(
                "Cannot purge: the realm was restored, and its original may still need the files. \
                 Drop without purge, or once the original is gone run: serac realm own-files {}",
                realm.name
            )));
        }
    }
    if purge && matches!(catalog.writer(), Writer::Remote(_)) {
        // The remote would delete whatever the table's manifests name, in any folder.
        RemoteLocationRules::of(&permit, &target.mount_point)?.refuse_if_strict("purge")?;
    }
    let drop = async {
        target.localize(catalog.drop_object(target.address.kind, &target.name(), purge).await)?;
        end_grants(&permit, target).await
    };
    permit.forward(target, drop).await
}

pub async fn rename(
    source: Option<Target<RemoteName>>,
    home: Option<Target<RemoteName>>,
    to: &Address,
    action: Action,
) -> Result<()> {
    let apart = || Error::bad_request("Cannot rename into or out of a remote catalog's namespace");
    let (source, home) = source.zip(home).ok_or_else(apart)?;
    let permit = source.permit_with(action, home).await?;
    let (from, to) = (&permit.target().0, &permit.target().1.at(to));
    permit.check_unprotected("rename", &from.address)?;
    if from.mount_point.node.id != to.mount_point.node.id {
        return Err(apart());
    }
    if from.folded().address == to.folded().address {
        return Err(to.address.taken_by(to.address.kind));
    }
    let catalog = permit.connect(&from.mount_point.mount).await?;
    let rename = async {
        catalog.rename(from.address.kind, &from.name(), &to.name()).await?;
        after_remote_change(from, stubs::rename(&permit, &from.folded(), &to.folded()).await)
    };
    permit.forward(from, rename).await
}
