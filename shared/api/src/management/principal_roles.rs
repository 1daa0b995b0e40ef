use serac_core::Caller;
use serac_model::Result;
use serac_protocol::{Reference, RoleInfo};

use super::{CATALOG, CATALOG_ROLE, PRINCIPAL_ROLE, created_empty, principal_list, role_list};
use crate::Base::Management;
use crate::{Reply, Request, Route};

pub fn routes() -> Vec<Route> {
    let holders = "/principal-roles/{principalRoleName}/principals";
    let held = "/principal-roles/{principalRoleName}/catalog-roles/{catalogName}/{catalogRoleName}";
    let in_catalog = "/principal-roles/{principalRoleName}/catalog-roles/{catalogName}";
    vec![
        Management.get("/principal-roles", list_principal_roles),
        Management.post("/principal-roles", create_principal_role),
        Management.get("/principal-roles/{principalRoleName}", get_principal_role),
        Management.put("/principal-roles/{principalRoleName}", update_principal_role),
        Management.delete("/principal-roles/{principalRoleName}", delete_principal_role),
        Management.get(holders, list_holders_of_principal_role),
        Management.get(in_catalog, list_catalog_roles_of),
        Management.put(in_catalog, assign_catalog_role),
        Management.delete(held, revoke_catalog_role),
    ]
}

async fn list_principal_roles(caller: &Caller, _: &Request) -> Result<Reply> {
    role_list(&caller.list_principal_roles().await?)
}

async fn create_principal_role(caller: &Caller, request: &Request) -> Result<Reply> {
    let new = request.wrapped_json("principalRole")?;
    Reply::created(&RoleInfo::from(&caller.create_principal_role(&new).await?))
}

async fn get_principal_role(caller: &Caller, request: &Request) -> Result<Reply> {
    let name = request.segment(PRINCIPAL_ROLE)?;
    Reply::json(&RoleInfo::from(&caller.get_principal_role(&name).await?))
}

async fn update_principal_role(caller: &Caller, request: &Request) -> Result<Reply> {
    let (name, update) = (request.segment(PRINCIPAL_ROLE)?, request.lenient_json()?);
    Reply::json(&RoleInfo::from(&caller.update_principal_role(&name, &update).await?))
}

async fn delete_principal_role(caller: &Caller, request: &Request) -> Result<Reply> {
    caller.delete_principal_role(&request.segment(PRINCIPAL_ROLE)?).await?;
    Ok(Reply::no_content())
}

async fn list_holders_of_principal_role(caller: &Caller, request: &Request) -> Result<Reply> {
    let role = request.segment(PRINCIPAL_ROLE)?;
    principal_list(&caller.list_holders_of_principal_role(&role).await?)
}

async fn list_catalog_roles_of(caller: &Caller, request: &Request) -> Result<Reply> {
    let (holder, catalog) = (request.segment(PRINCIPAL_ROLE)?, request.segment(CATALOG)?);
    role_list(&caller.list_catalog_roles_of(&holder, &catalog).await?)
}

async fn assign_catalog_role(caller: &Caller, request: &Request) -> Result<Reply> {
    let (holder, catalog) = (request.segment(PRINCIPAL_ROLE)?, request.segment(CATALOG)?);
    let role: Reference = request.wrapped_json("catalogRole")?;
    caller.assign_catalog_role(&holder, &catalog, &role.name).await?;
    Ok(created_empty())
}

async fn revoke_catalog_role(caller: &Caller, request: &Request) -> Result<Reply> {
    let (holder, catalog) = (request.segment(PRINCIPAL_ROLE)?, request.segment(CATALOG)?);
    caller.revoke_catalog_role(&holder, &catalog, &request.segment(CATALOG_ROLE)?).await?;
    Ok(Reply::no_content())
}
