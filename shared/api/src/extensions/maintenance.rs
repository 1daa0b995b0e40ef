//! The routes of table maintenance.

use serac_core::Caller;
use serac_model::{Address, Result};

use crate::{Reply, Request};

/// The table, namespace or catalog that the route names.
fn target(request: &Request) -> Result<Address> {
    if request.has_segment("table") {
        request.table_address()
    } else if request.has_segment("namespace") {
        request.namespace_address()
    } else {
        Ok(Address::catalog(&request.catalog()?))
    }
}

pub async fn enable_maintenance(caller: &Caller, request: &Request) -> Result<Reply> {
    let settings = request.optional_json()?.unwrap_or_default();
    Reply::json(&caller.enable_maintenance(&target(request)?, &settings).await?)
}

pub async fn disable_maintenance(caller: &Caller, request: &Request) -> Result<Reply> {
    Reply::json(&caller.disable_maintenance(&target(request)?).await?)
}

pub async fn list_health(caller: &Caller, request: &Request) -> Result<Reply> {
    Reply::json(&caller.list_health(&target(request)?, &request.paging()?).await?)
}

pub async fn table_health(caller: &Caller, request: &Request) -> Result<Reply> {
    Reply::json(&caller.table_health(&request.table_address()?).await?)
}

pub async fn request_maintenance(caller: &Caller, request: &Request) -> Result<Reply> {
    Reply::json(&caller.request_maintenance(&request.table_address()?).await?)
}

pub async fn maintenance_run(caller: &Caller, request: &Request) -> Result<Reply> {
    Reply::json(&caller.maintenance_run(&request.table_address()?).await?)
}

pub async fn undo_maintenance(caller: &Caller, request: &Request) -> Result<Reply> {
    let which = request.optional_json()?.unwrap_or_default();
    Reply::json(&caller.undo_maintenance(&request.table_address()?, &which).await?)
}

pub async fn resume_maintenance(caller: &Caller, request: &Request) -> Result<Reply> {
    caller.resume_maintenance(&request.table_address()?).await.map(|()| Reply::no_content())
}
