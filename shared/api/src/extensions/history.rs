//! The routes that say who changed what.

use serac_core::Caller;
use serac_model::{Address, Result};

use super::id;
use crate::{Reply, Request};

pub async fn table_history(caller: &Caller, request: &Request) -> Result<Reply> {
    history(caller, request, request.table_address()?).await
}

pub async fn view_history(caller: &Caller, request: &Request) -> Result<Reply> {
    history(caller, request, request.view_address()?).await
}

pub async fn list_realm_changes(caller: &Caller, request: &Request) -> Result<Reply> {
    Reply::json(&caller.realm_changes(&request.paging()?).await?)
}

async fn history(caller: &Caller, request: &Request, address: Address) -> Result<Reply> {
    let dropped = request.query("id").map(id).transpose()?;
    Reply::json(&caller.history(&address, dropped, &request.paging()?).await?)
}
