//! Finds a staged create, in a native namespace or below a mount.

use serac_model::{Address, Id, Result, Staging};
use serac_store::{Key, Stored};

use crate::context::ReadContext;

/// What the caller has staged under this name, if it has not lapsed.
pub(crate) async fn staged(
    context: &ReadContext,
    parent: Id,
    address: &Address,
) -> Result<Option<Stored<Staging>>> {
    let seen = context.store().get(&Key::staging(context.actor().principal_id()?, address)).await?;
    Ok(seen.filter(|staging| staging.is_live(parent, context.now())))
}
