//! Dropping and renaming a remote's tables and views. Their grants follow.

use serac_federation::Writer;
use serac_model::{Address, Error, ErrorKind, Outcome, Result};

use super::named;
use crate::content::confines::Confines;
use crate::content::stubs;
use crate::gate::action::Action;
use crate::gate::{Far, Granted, Target};
use crate::ops::iceberg::removals::check_may_purge;

pub async fn drop_object(target: Target<'_, Far>, action: Action, purge: bool) -> Result<()> {
    let permit = target.permit(action).await?;
    let far = &permit.target;
    let catalog = permit.connect(&far.owner.mount).await?;
    if purge {
        check_may_purge(&permit)?;
        let realm = permit.call().realm();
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
        Confines::of(&permit, &far.owner)?.check_trusting("purge")?;
    }
    let drop = async {
        named(far, catalog.drop_object(far.address.kind, &far.name(), purge).await)?;
        end_grants(&permit, far).await
    };
    permit.forward(far, drop).await
}

pub async fn rename(
    source: Option<Target<'_, Far>>,
    home: Option<Target<'_, Far>>,
    to: &Address,
    action: Action,
) -> Result<()> {
    let apart = || Error::bad_request("Cannot rename into or out of a remote catalog's namespace");
    let (source, home) = source.zip(home).ok_or_else(apart)?;
    let permit = source.permit_with(action, home).await?;
    let (from, to) = (&permit.target.0, &permit.target.1.at(to));
    if from.owner.node.id != to.owner.node.id {
        return Err(apart());
    }
    if from.folded().address == to.folded().address {
        return Err(to.address.taken_by(to.address.kind));
    }
    let catalog = permit.connect(&from.owner.mount).await?;
    let rename = async {
        catalog.rename(from.address.kind, &from.name(), &to.name()).await?;
        afterwards(from, stubs::rename(&permit, &from.folded(), &to.folded()).await)
    };
    permit.forward(from, rename).await
}

/// For a name that the remote has just given up.
pub(super) async fn end_grants(granted: &Granted<'_>, far: &Far) -> Result<((), Outcome)> {
    afterwards(far, stubs::remove(granted, &far.folded().address).await)
}

/// The remote has acted, so no error may say that nothing happened.
fn afterwards(far: &Far, stubs: Result<()>) -> Result<((), Outcome)> {
    stubs.map(|()| ((), Outcome::Done)).map_err(|cause| {
        ErrorKind::OutcomeUnknown.because(format!(
            "The remote catalog made the change, but grants may remain on {}: {cause}",
            far.address
        ))
    })
}
