//! Who changed what, and when.

mod search;
mod sight;

use serac_model::{Address, Change, Difference, Error, ErrorKind, Id, Kind, Node, Result};
use serac_protocol::{ChangeFilter, ChangeRecord, Changes};
use serac_store::{Keys, Series};

use self::search::{Search, Source};
use super::paging::Paging;
use crate::authz::{Caller, DroppedRef, action};
use crate::context::ReadContext;
use crate::history::ChangeTopic;

/// A page token has a place in the history of each, and must stay short.
const MOST_INHERITED: usize = 24;

impl Caller {
    /// The changes to the table or view of this name, or else to the last one dropped under it.
    /// An `id` chooses among the dropped. Grants and revocations name roles, so they are left
    /// out for a caller who may not list its grants.
    pub async fn history(
        &self,
        address: &Address,
        id: Option<Id>,
        filter: &ChangeFilter,
        paging: &Paging,
    ) -> Result<Changes> {
        let (action, of_grants) = sight::history_actions(address.kind);
        let which = match id {
            Some(id) => DroppedRef::Id { catalog: address.catalog.clone(), id },
            None => match self.find::<Node>(address).await {
                Ok(target) => {
                    let with_grants = target.allows(of_grants).await?;
                    let permit = target.permit(action).await?;
                    let above = permit.namespaces_above(address)?;
                    let id = permit.target().id;
                    return history_of(&permit, id, above, with_grants, filter, paging).await;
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
        let (node, above) = (&permit.target().table.node, permit.target().namespaces.clone());
        if node.address != *address {
            return Err(address.missing());
        }
        history_of(&permit, node.id, above, with_grants, filter, paging).await
    }

    /// The realm's changes, or those in one catalog or namespace.
    ///
    /// An administrator of the realm gets them all, but what a commit changed only for a table that it
    /// may load. Anyone else gets what the histories of the tables there would show it.
    pub async fn changes(
        &self,
        scope: Option<&Address>,
        filter: &ChangeFilter,
        paging: &Paging,
    ) -> Result<Changes> {
        let lookup = self.look_up(scope.as_slice()).await?;
        let (context, is_admin) =
            match (lookup.root().permit(action::LIST_REALM_CHANGES).await, scope) {
                (Ok(permit), _) => (permit.reader().clone(), true),
                (Err(error), Some(scope)) if error.kind == ErrorKind::Forbidden => {
                    let permit =
                        lookup.container(scope)?.permit(action::LIST_NAMESPACE_HISTORY).await?;
                    (permit.reader().clone(), false)
                }
                (Err(error), _) => return Err(error),
            };
        let is_wanted = |change: &Change| scope.is_none_or(|it| is_within(it, change, is_admin));
        let series = Series::journal(filter.until, search::needs_writes(filter));
        let sources = vec![Source::new(series, &is_wanted)];
        let listing = format!("journal {}", self.realm().id);
        let (changes, next) = Search::new(&context, filter, sources).page(paging, &listing).await?;
        Ok(page(self.as_seen(changes, is_admin).await?, next))
    }
}

async fn history_of(
    context: &ReadContext,
    entity: Id,
    mut above: Vec<Id>,
    with_grants: bool,
    filter: &ChangeFilter,
    paging: &Paging,
) -> Result<Changes> {
    if filter.inherited && !with_grants {
        return Err(Error::forbidden("The grants above a table take the right to list its grants"));
    }
    above.truncate(MOST_INHERITED);
    above.push(context.catalog()?.node.id);
    above.retain(|_| filter.inherited);
    let is_grant = |change: &Change| ChangeTopic::of(change) == ChangeTopic::Grants;
    let is_shown = |change: &Change| with_grants || !is_grant(change);
    let own = match search::needs_writes(filter) {
        true => Series::history(entity),
        false => Series::history_without_writes(entity),
    };
    let own = match filter.until {
        Some(until) => context.store().history_until(own, until + search::CLOCK_SKEW).await?,
        None => own,
    };
    let mut sources = vec![Source::new(own, &is_shown)];
    sources
        .extend(above.iter().map(|id| Source::new(Series::history_without_writes(*id), &is_grant)));
    let listing = format!("history {entity} {above:?}");
    let (changes, next) = Search::new(context, filter, sources).page(paging, &listing).await?;
    Ok(page(changes, next))
}

/// Where a table has moved to is only an administrator's to learn from the namespace that it left.
fn is_within(scope: &Address, change: &Change, with_exits: bool) -> bool {
    let has_left = |it: &Difference| match it {
        Difference::Renamed { from, .. } => {
            scope.holds(&Address::object(Kind::Table, &scope.catalog, from))
        }
        _ => false,
    };
    change.catalog.as_ref() == Some(&scope.catalog)
        && (scope.kind == Kind::Catalog
            || change.address().is_some_and(|it| scope.holds(it))
            || with_exits && change.differences.iter().any(has_left))
}

fn page(changes: Vec<Change>, next_page_token: Option<String>) -> Changes {
    Changes { changes: changes.into_iter().map(ChangeRecord::from).collect(), next_page_token }
}
