use serac_core::Caller;
use serac_model::Result;
use serde::Deserialize;

use super::shapes::{Shown, list};
use super::{PRINCIPAL, PRINCIPAL_ROLE, created_empty};
use crate::Base::Management;
use crate::web::lenient::{Body, Reference};
use crate::{Reply, Request, Route};

pub fn routes() -> Vec<Route> {
    vec![
        Management.get("/principals", list_principals),
        Management.post("/principals", create_principal),
        Management.get("/principals/{principalName}", get_principal),
        Management.put("/principals/{principalName}", update_principal),
        Management.delete("/principals/{principalName}", delete_principal),
        Management.post("/principals/{principalName}/rotate", rotate_credentials),
        Management.post("/principals/{principalName}/reset", reset_credentials),
        Management.get("/principals/{principalName}/principal-roles", list_roles_of_principal),
        Management.put("/principals/{principalName}/principal-roles", assign_principal_role),
        Management.delete(
            "/principals/{principalName}/principal-roles/{principalRoleName}",
            revoke_principal_role,
        ),
    ]
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CreateOptions {
    #[serde(default)]
    credential_rotation_required: bool,
}

async fn list_principals(caller: &Caller, _: &Request) -> Result<Reply> {
    list("principals", &caller.list_principals().await?)
}

async fn create_principal(caller: &Caller, request: &Request) -> Result<Reply> {
    let body = Body::of(request)?;
    let (new, options) = (body.unwrapped("principal")?, body.whole::<CreateOptions>()?);
    Reply::created(
        &caller.create_principal(&new, options.credential_rotation_required).await?.shown(),
    )
}

async fn get_principal(caller: &Caller, request: &Request) -> Result<Reply> {
    Reply::json(&caller.get_principal(&request.segment(PRINCIPAL)?).await?.shown())
}

async fn update_principal(caller: &Caller, request: &Request) -> Result<Reply> {
    let update = Body::of(request)?.whole()?;
    Reply::json(&caller.update_principal(&request.segment(PRINCIPAL)?, &update).await?.shown())
}

async fn delete_principal(caller: &Caller, request: &Request) -> Result<Reply> {
    caller.delete_principal(&request.segment(PRINCIPAL)?).await?;
    Ok(Reply::no_content())
}

async fn rotate_credentials(caller: &Caller, request: &Request) -> Result<Reply> {
    Reply::json(&caller.rotate_credentials(&request.segment(PRINCIPAL)?).await?.shown())
}

async fn reset_credentials(caller: &Caller, request: &Request) -> Result<Reply> {
    let reset = request.optional_json()?.unwrap_or_default();
    Reply::json(&caller.reset_credentials(&request.segment(PRINCIPAL)?, &reset).await?.shown())
}

async fn list_roles_of_principal(caller: &Caller, request: &Request) -> Result<Reply> {
    list("roles", &caller.list_roles_of_principal(&request.segment(PRINCIPAL)?).await?)
}

async fn assign_principal_role(caller: &Caller, request: &Request) -> Result<Reply> {
    let role: Reference = Body::of(request)?.unwrapped("principalRole")?;
    caller.assign_principal_role(&request.segment(PRINCIPAL)?, &role.name).await?;
    Ok(created_empty())
}

async fn revoke_principal_role(caller: &Caller, request: &Request) -> Result<Reply> {
    let (principal, role) = (request.segment(PRINCIPAL)?, request.segment(PRINCIPAL_ROLE)?);
    caller.revoke_principal_role(&principal, &role).await?;
    Ok(Reply::no_content())
}
