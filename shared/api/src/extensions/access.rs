//! The routes that explain who can use a table.

use serac_core::Caller;
use serac_model::{Error, Privilege, Result};

use crate::{Reply, Request};

pub async fn explain_access(caller: &Caller, request: &Request) -> Result<Reply> {
    let (table, principal) = (request.table_address()?, request.query("principal"));
    Reply::json(&caller.explain_access(&table, principal, privilege(request)?).await?)
}

pub async fn list_readers(caller: &Caller, request: &Request) -> Result<Reply> {
    Reply::json(&caller.table_readers(&request.table_address()?, privilege(request)?).await?)
}

fn privilege(request: &Request) -> Result<Privilege> {
    let Some(name) = request.query("privilege") else { return Ok(Privilege::TableReadData) };
    serde_json::from_value(name.into())
        .map_err(|_| Error::illegal(format!("Unknown privilege: {name}")))
}
