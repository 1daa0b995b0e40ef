//! The routes that neither Iceberg nor Polaris has, as `docs/openapi.yaml` describes them.

mod access;
mod dropped;
mod history;
mod import;
mod maintenance;
mod mounts;
mod protection;
mod rollback;

use serac_core::Caller;
use serac_model::{Error, Id, Result};
use serac_protocol::StorageCheck;

use crate::{Base, Reply, Request, Route};

#[rustfmt::skip]
pub fn routes() -> Vec<Route> {
    let api = Base::Catalog;
    vec![
        api.get("/serac/v1/changes", history::list_realm_changes),
        api.post("/serac/v1/{prefix}/check", check_catalog_storage),
        api.get("/serac/v1/{prefix}/dropped", dropped::list_dropped),
        api.post("/serac/v1/{prefix}/dropped/{id}/purge", dropped::purge_dropped),
        api.post("/serac/v1/{prefix}/dropped/{id}/revoke", dropped::revoke_dropped),
        api.post("/serac/v1/{prefix}/import", import::import),
        api.get("/serac/v1/{prefix}/protection", protection::get_protection),
        api.put("/serac/v1/{prefix}/protection", protection::protect),
        api.delete("/serac/v1/{prefix}/protection", protection::unprotect),
        api.post("/serac/v1/{prefix}/rollbacks", rollback::plan_rollback),
        api.get("/serac/v1/{prefix}/rollbacks/{id}", rollback::get_rollback),
        api.post("/serac/v1/{prefix}/rollbacks/{id}/plan", rollback::continue_rollback_plan),
        api.post("/serac/v1/{prefix}/rollbacks/{id}/apply", rollback::apply_rollback),
        api.put("/serac/v1/{prefix}/namespaces/{namespace}/mount", mounts::put_mount),
        api.get("/serac/v1/{prefix}/namespaces/{namespace}/mount", mounts::get_mount),
        api.delete("/serac/v1/{prefix}/namespaces/{namespace}/mount", mounts::delete_mount),
        api.post("/serac/v1/{prefix}/namespaces/{namespace}/mount/adoption", mounts::adopt_mount),
        api.delete("/serac/v1/{prefix}/namespaces/{namespace}/mount/adoption", mounts::cancel_adoption),
        api.post("/serac/v1/{prefix}/namespaces/{namespace}/tables/{table}/undrop", dropped::undrop_table).idempotent(),
        api.post("/serac/v1/{prefix}/namespaces/{namespace}/tables/{table}/erase", protection::erase_table),
        api.get("/serac/v1/{prefix}/namespaces/{namespace}/tables/{table}/erase", protection::get_erasure),
        api.get("/serac/v1/{prefix}/namespaces/{namespace}/tables/{table}/history", history::table_history),
        api.get("/serac/v1/{prefix}/namespaces/{namespace}/tables/{table}/access", access::explain_access),
        api.get("/serac/v1/{prefix}/namespaces/{namespace}/tables/{table}/readers", access::list_readers),
        api.post("/serac/v1/{prefix}/namespaces/{namespace}/views/{view}/undrop", dropped::undrop_view).idempotent(),
        api.get("/serac/v1/{prefix}/namespaces/{namespace}/views/{view}/history", history::view_history),
        api.get("/serac/v1/{prefix}/maintenance", maintenance::list_health),
        api.put("/serac/v1/{prefix}/maintenance", maintenance::enable_maintenance),
        api.delete("/serac/v1/{prefix}/maintenance", maintenance::disable_maintenance),
        api.get("/serac/v1/{prefix}/namespaces/{namespace}/maintenance", maintenance::list_health),
        api.put("/serac/v1/{prefix}/namespaces/{namespace}/maintenance", maintenance::enable_maintenance),
        api.delete("/serac/v1/{prefix}/namespaces/{namespace}/maintenance", maintenance::disable_maintenance),
        api.get("/serac/v1/{prefix}/namespaces/{namespace}/tables/{table}/maintenance", maintenance::table_health),
        api.put("/serac/v1/{prefix}/namespaces/{namespace}/tables/{table}/maintenance", maintenance::enable_maintenance),
        api.delete("/serac/v1/{prefix}/namespaces/{namespace}/tables/{table}/maintenance", maintenance::disable_maintenance),
        api.post("/serac/v1/{prefix}/namespaces/{namespace}/tables/{table}/maintenance/run", maintenance::request_maintenance),
        api.get("/serac/v1/{prefix}/namespaces/{namespace}/tables/{table}/maintenance/run", maintenance::maintenance_run),
        api.post("/serac/v1/{prefix}/namespaces/{namespace}/tables/{table}/maintenance/undo", maintenance::undo_maintenance),
        api.post("/serac/v1/{prefix}/namespaces/{namespace}/tables/{table}/maintenance/resume", maintenance::resume_maintenance),
    ]
}

async fn check_catalog_storage(caller: &Caller, request: &Request) -> Result<Reply> {
    Reply::json(&StorageCheck { steps: caller.check_catalog_storage(&request.catalog()?).await? })
}

fn id(text: &str) -> Result<Id> {
    text.parse().map_err(|_| {
        Error::illegal(format!("An id has 16 characters of base64url, and is not {text:?}"))
    })
}
