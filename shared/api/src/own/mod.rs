//! Serac's own routes, as `docs/openapi.yaml` describes them.

mod import;
mod mounts;

use serac_core::{Caller, DroppedRef};
use serac_model::{Address, Error, Id, ObjectName, Privilege, Result};
use serde::Deserialize;
use serde_json::json;

use crate::{Base, Reply, Request, Route};

#[rustfmt::skip]
pub fn routes() -> Vec<Route> {
    let api = Base::Catalog;
    vec![
        api.get("/serac/v1/changes", list_realm_changes),
        api.post("/serac/v1/{prefix}/check", check_catalog_storage),
        api.get("/serac/v1/{prefix}/dropped", list_dropped),
        api.post("/serac/v1/{prefix}/dropped/{id}/revoke", revoke_dropped),
        api.post("/serac/v1/{prefix}/import", import::import),
        api.put("/serac/v1/{prefix}/namespaces/{namespace}/mount", mounts::put_mount),
        api.get("/serac/v1/{prefix}/namespaces/{namespace}/mount", mounts::get_mount),
        api.delete("/serac/v1/{prefix}/namespaces/{namespace}/mount", mounts::delete_mount),
        api.post("/serac/v1/{prefix}/namespaces/{namespace}/mount/adoption", mounts::adopt_mount),
        api.delete("/serac/v1/{prefix}/namespaces/{namespace}/mount/adoption", mounts::cancel_adoption),
        api.post("/serac/v1/{prefix}/namespaces/{namespace}/tables/{table}/undrop", undrop_table).idempotent(),
        api.get("/serac/v1/{prefix}/namespaces/{namespace}/tables/{table}/history", table_history),
        api.get("/serac/v1/{prefix}/namespaces/{namespace}/tables/{table}/access", explain_access),
        api.get("/serac/v1/{prefix}/namespaces/{namespace}/tables/{table}/readers", list_readers),
        api.post("/serac/v1/{prefix}/namespaces/{namespace}/views/{view}/undrop", undrop_view).idempotent(),
        api.get("/serac/v1/{prefix}/namespaces/{namespace}/views/{view}/history", view_history),
    ]
}

/// A misspelt field must not bring back the wrong table, or under the wrong name.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct UndropRequest {
    id: Option<Id>,
    destination: Option<ObjectName>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct RevokeRequest {
    catalog_role: String,
    privilege: Option<Privilege>,
}

async fn check_catalog_storage(caller: &Caller, request: &Request) -> Result<Reply> {
    Reply::json(&json!({ "steps": caller.check_catalog_storage(&request.catalog()?).await? }))
}

async fn list_dropped(caller: &Caller, request: &Request) -> Result<Reply> {
    Reply::json(&caller.list_dropped(&request.catalog()?, &request.paging()?).await?)
}

async fn revoke_dropped(caller: &Caller, request: &Request) -> Result<Reply> {
    let RevokeRequest { catalog_role, privilege } = request.json()?;
    let which = DroppedRef::Id { catalog: request.catalog()?, id: id(&request.segment("id")?)? };
    caller.revoke_dropped(&which, &catalog_role, privilege).await.map(|()| Reply::no_content())
}

async fn undrop_table(caller: &Caller, request: &Request) -> Result<Reply> {
    undrop(caller, request, request.table_address()?).await
}

async fn undrop_view(caller: &Caller, request: &Request) -> Result<Reply> {
    undrop(caller, request, request.view_address()?).await
}

async fn undrop(caller: &Caller, request: &Request, from: Address) -> Result<Reply> {
    let UndropRequest { id, destination } = request.optional_json()?.unwrap_or_default();
    let to = destination.map(|name| Address::object(from.kind, &from.catalog, &name));
    Reply::json(&caller.undrop(&from, id, to.as_ref().unwrap_or(&from)).await?)
}

async fn table_history(caller: &Caller, request: &Request) -> Result<Reply> {
    history(caller, request, request.table_address()?).await
}

async fn view_history(caller: &Caller, request: &Request) -> Result<Reply> {
    history(caller, request, request.view_address()?).await
}

async fn history(caller: &Caller, request: &Request, address: Address) -> Result<Reply> {
    let dropped = request.query("id").map(id).transpose()?;
    Reply::json(&caller.history(&address, dropped, &request.paging()?).await?)
}

async fn list_realm_changes(caller: &Caller, request: &Request) -> Result<Reply> {
    Reply::json(&caller.realm_changes(&request.paging()?).await?)
}

async fn explain_access(caller: &Caller, request: &Request) -> Result<Reply> {
    let (table, principal) = (request.table_address()?, request.query("principal"));
    Reply::json(&caller.explain_access(&table, principal, privilege(request)?).await?)
}

async fn list_readers(caller: &Caller, request: &Request) -> Result<Reply> {
    Reply::json(&caller.table_readers(&request.table_address()?, privilege(request)?).await?)
}

fn privilege(request: &Request) -> Result<Privilege> {
    let Some(name) = request.query("privilege") else { return Ok(Privilege::TableReadData) };
    serde_json::from_value(name.into())
        .map_err(|_| Error::illegal(format!("Unknown privilege: {name}")))
}

fn id(text: &str) -> Result<Id> {
    text.parse().map_err(|_| {
        Error::illegal(format!("An id has 16 characters of base64url, and is not {text:?}"))
    })
}
