//! The routes of dropped tables and views.

use serac_core::{Caller, DroppedRef};
use serac_model::{Address, Error, Result};
use serac_protocol::{DroppedFilter, RevokeDroppedRequest, UndropRequest};

use super::id;
use crate::{Reply, Request};

pub async fn list_dropped(caller: &Caller, request: &Request) -> Result<Reply> {
    let newest_first = match request.given("order") {
        None | Some("name") => false,
        Some("newest") => true,
        Some(other) => {
            return Err(Error::illegal(format!("order must be name or newest, not {other:?}")));
        }
    };
    let filter =
        DroppedFilter { text: request.query("filter").unwrap_or_default().into(), newest_first };
    Reply::json(&caller.list_dropped(&request.catalog()?, &filter, &request.paging()?).await?)
}

pub async fn purge_dropped(caller: &Caller, request: &Request) -> Result<Reply> {
    let which = DroppedRef::Id { catalog: request.catalog()?, id: id(&request.segment("id")?)? };
    Reply::json(&caller.purge_dropped(&which).await?)
}

pub async fn revoke_dropped(caller: &Caller, request: &Request) -> Result<Reply> {
    let RevokeDroppedRequest { catalog_role, privilege } = request.json()?;
    let which = DroppedRef::Id { catalog: request.catalog()?, id: id(&request.segment("id")?)? };
    caller.revoke_dropped(&which, &catalog_role, privilege).await.map(|()| Reply::no_content())
}

pub async fn undrop_table(caller: &Caller, request: &Request) -> Result<Reply> {
    undrop(caller, request, request.table_address()?).await
}

pub async fn undrop_view(caller: &Caller, request: &Request) -> Result<Reply> {
    undrop(caller, request, request.view_address()?).await
}

async fn undrop(caller: &Caller, request: &Request, from: Address) -> Result<Reply> {
    let UndropRequest { id, destination } = request.optional_json()?.unwrap_or_default();
    let to = destination.map(|name| Address::object(from.kind, &from.catalog, &name));
    Reply::json(&caller.undrop(&from, id, to.as_ref().unwrap_or(&from)).await?)
}
