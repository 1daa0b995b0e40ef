//! The routes that keep things from being deleted, and the one that deletes for good.

use serac_core::Caller;
use serac_model::{Address, Error, Kind, NamespacePath, Result};

use crate::{Reply, Request};

pub async fn get_protection(caller: &Caller, request: &Request) -> Result<Reply> {
    Reply::json(&caller.protection(&target(request)?).await?)
}

pub async fn protect(caller: &Caller, request: &Request) -> Result<Reply> {
    Reply::json(&caller.set_protection(&target(request)?, true).await?)
}

pub async fn unprotect(caller: &Caller, request: &Request) -> Result<Reply> {
    Reply::json(&caller.set_protection(&target(request)?, false).await?)
}

pub async fn erase_table(caller: &Caller, request: &Request) -> Result<Reply> {
    Reply::json(&caller.erase_table(&request.table_address()?).await?)
}

pub async fn get_erasure(caller: &Caller, request: &Request) -> Result<Reply> {
    Reply::json(&caller.erasure_status(&request.table_address()?).await?)
}

/// What the query names. A misspelt or empty parameter must not turn that into the whole catalog.
fn target(request: &Request) -> Result<Address> {
    let is_known = |name| ["namespace", "table", "view"].contains(&name);
    if let Some((name, _)) = request.queries().find(|(name, it)| !is_known(name) || it.is_empty()) {
        return Err(Error::illegal(format!("The parameter {name:?} is unknown or empty")));
    }
    let levels = request.query("namespace").map(NamespacePath::split).unwrap_or_default();
    let container = Address::namespace(&request.catalog()?, &levels);
    match (request.query("table"), request.query("view"), levels.is_root()) {
        (None, None, _) => Ok(container),
        (Some(name), None, false) => Ok(container.child(Kind::Table, name)),
        (None, Some(name), false) => Ok(container.child(Kind::View, name)),
        _ => Err(Error::illegal("Name one table or one view, with its namespace")),
    }
}
