//! The routes of rollbacks.

use serac_core::Caller;
use serac_model::Result;

use super::id;
use crate::{Reply, Request};

pub async fn plan_rollback(caller: &Caller, request: &Request) -> Result<Reply> {
    Reply::json(&caller.plan_rollback(&request.catalog()?, &request.json()?).await?)
}

pub async fn get_rollback(caller: &Caller, request: &Request) -> Result<Reply> {
    let (catalog, id) = (request.catalog()?, id(&request.segment("id")?)?);
    Reply::json(&caller.rollback_plan(&catalog, id, &request.paging()?).await?)
}

pub async fn continue_rollback_plan(caller: &Caller, request: &Request) -> Result<Reply> {
    let (catalog, id) = (request.catalog()?, id(&request.segment("id")?)?);
    Reply::json(&caller.continue_rollback_plan(&catalog, id).await?)
}

pub async fn apply_rollback(caller: &Caller, request: &Request) -> Result<Reply> {
    let (catalog, id) = (request.catalog()?, id(&request.segment("id")?)?);
    let consent = request.optional_json()?.unwrap_or_default();
    Reply::json(&caller.apply_rollback(&catalog, id, consent).await?)
}
