//! Who changed what, and when.

use serac_model::{Address, Change, Id, Kind, Node, Result};
use serac_protocol::{ChangeRecord, Changes};
use serac_store::{Keys, Series};

use super::paging::Paging;
use crate::authz::action::{self, ChangeTopic};
use crate::authz::{Caller, DroppedRef};
use crate::context::ReadContext;

impl Caller {
    /// The changes to the table or view of this name, or else to the last one dropped under it.
    /// An `id` chooses among the dropped. Grants and revocations name roles, so they are left
    /// out for a caller who may not list its grants.
    pub async fn history(
        &self,
        address: &Address,
        id: Option<Id>,
        paging: &Paging,
    ) -> Result<Changes> {
        let (action, of_grants) = if address.kind == Kind::View {
            (action::LIST_VIEW_HISTORY, action::LIST_VIEW_GRANT_HISTORY)
        } else {
            (action::LIST_TABLE_HISTORY, action::LIST_TABLE_GRANT_HISTORY)
        };
        let which = match id {
            Some(id) => DroppedRef::Id { catalog: address.catalog.clone(), id },
            None => match self.find::<Node>(address).await {
                Ok(target) => {
                    let with_grants = target.allows(of_grants).await?;
                    let permit = target.permit(action).await?;
                    return history_of(&permit, permit.target().id, with_grants, paging).await;
                }
                Err(error) if error.kind == address.missing().kind => {
                    DroppedRef::Latest(address.clone())
                }
                Err(error) => return Err(error),
            },
        };
        let target = self.find_dropped(&which, &[], Keys::default()).await?.1;
        let with_grants = target.allows(of_grants).await?;
        let permit = target.permit(action).await?;
        match &permit.target().table.node {
            node if node.address == *address => {
                history_of(&permit, node.id, with_grants, paging).await
            }
            _ => Err(address.missing()),
        }
    }

    pub async fn realm_changes(&self, paging: &Paging) -> Result<Changes> {
        let root = self.look_up(&[]).await?.root();
        let permit = root.permit(action::LIST_REALM_CHANGES).await?;
        let listing = format!("journal {}", self.realm().id);
        let (entries, next) = paging.slice(&permit.store(), &Series::journal(), &listing).await?;
        Ok(page(&permit, entries.into_iter().map(|entry| entry.change), next))
    }
}

async fn history_of(
    context: &ReadContext,
    entity: Id,
    with_grants: bool,
    paging: &Paging,
) -> Result<Changes> {
    let listing = format!("history {entity}");
    let (changes, next) =
        paging.slice(&context.store(), &Series::history(entity), &listing).await?;
    let is_grant = |change: &Change| ChangeTopic::of(change) == ChangeTopic::Grants;
    Ok(page(context, changes.into_iter().filter(|it| with_grants || !is_grant(it)), next))
}

/// DynamoDB takes days to remove what has expired.
fn page(
    context: &ReadContext,
    changes: impl Iterator<Item = Change>,
    next: Option<String>,
) -> Changes {
    let (now, retention) = (context.now(), context.realm().history_retention());
    let kept = changes.filter(|change| now < change.until.min(change.at + retention));
    Changes { changes: kept.map(ChangeRecord::from).collect(), next_page_token: next }
}
