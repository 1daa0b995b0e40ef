//! The routes of dropped tables and views.

use serac_core::{Caller, DroppedRef};
use serac_model::{Address, Result};
use serac_protocol::{RevokeDroppedRequest, UndropRequest};

use super::id;
use crate::{Reply, Request};

pub async fn list_dropped(caller: &Caller, request: &Request) -> Result<Reply> {
    Reply::json(&caller.list_dropped(&request.catalog()?, &request.paging()?).await?)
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
