//! Who may do what: principal → principal role → catalog role → grant.

pub mod catalog_role;
mod dropped;
pub mod explain;
pub mod grant;
mod grantee;
mod level;
pub mod listing;
pub mod principal;
pub mod role;

use anyhow::Result;
use serac_client::{Client, Route};
use serde_json::{Value, json};

use crate::output::{Report, cell, items, moment};

fn principals() -> Route {
    Route::management("principals")
}

fn roles() -> Route {
    Route::management("principal-roles")
}

fn roles_of(principal: &str) -> Route {
    principals().at(principal).at("principal-roles")
}

fn catalog_roles_of(role: &str, catalog: &str) -> Route {
    roles().at(role).at("catalog-roles").at(catalog)
}

async fn assign_role(client: &Client, role: &str, principal: &str) -> Result<()> {
    client.put(&roles_of(principal), &json!({ "principalRole": { "name": role } })).await.map(drop)
}

async fn assign_catalog_role(client: &Client, catalog: &str, name: &str, role: &str) -> Result<()> {
    let body = json!({ "catalogRole": { "name": name } });
    client.put(&catalog_roles_of(role, catalog), &body).await.map(drop)
}

/// The names of the entities in the reply's array `field`.
async fn names(client: &Client, route: &Route, field: &str) -> Result<Vec<String>> {
    Ok(items(&client.get(route).await?[field]).iter().map(|it| cell(&it["name"])).collect())
}

async fn list_roles(client: &Client, route: &Route) -> Result<Report> {
    let roles = items(&client.get(route).await?["roles"]).to_vec();
    Ok(Report::listing(roles, ["name", "created"], |it| {
        [cell(&it["name"]), moment(&it["createTimestamp"])]
    }))
}

/// A principal or role, with the names of what it is linked to.
fn show(noun: &str, mut entity: Value, (key, label): (&str, &str), links: Vec<String>) -> Report {
    let facts = [
        (noun, cell(&entity["name"])),
        ("Client id", cell(&entity["clientId"])),
        ("Created", moment(&entity["createTimestamp"])),
        (label, links.join(", ")),
    ];
    let properties = entity["properties"].clone();
    if let Some(fields) = entity.as_object_mut() {
        fields.insert(key.to_owned(), links.into());
    }
    Report::new(entity).facts(facts).properties(&properties)
}
