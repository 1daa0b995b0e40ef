//! `serac grants`: follows a grantee's roles down to their grants.

use anyhow::{Context, Result};
use clap::Args;
use serac_client::{Client, FullName, Route};
use serde_json::{Value, json};

use super::grantee::{Grantee, GranteeArgs};
use super::{catalog_roles_of, names, roles_of};
use crate::commands::Job;
use crate::output::{Report, cell, items};

#[derive(Args)]
pub struct Grants {
    /// Look in this catalog only
    catalog: Option<String>,
    #[command(flatten)]
    grantee: GranteeArgs,
}

impl Job for Grants {
    async fn run(self, client: &Client) -> Result<Report> {
        let mut found = Vec::new();
        let roles = match self.grantee.one()? {
            Grantee::Principal(name) => names(client, &roles_of(&name), "roles").await?,
            Grantee::Role(name) => vec![name],
            Grantee::CatalogRole(name) => {
                let catalog = self.catalog.as_ref().context("--catalog-role needs a CATALOG")?;
                found = grants_of(client, catalog, &name, None).await?;
                Vec::new()
            }
        };
        let catalogs = match self.catalog {
            Some(catalog) => vec![catalog],
            None => names(client, &Route::management("catalogs"), "catalogs").await?,
        };
        for catalog in &catalogs {
            for role in &roles {
                for name in names(client, &catalog_roles_of(role, catalog), "roles").await? {
                    found.extend(grants_of(client, catalog, &name, Some(role)).await?);
                }
            }
        }
        Ok(Report::listing(found, ["privilege", "on", "name", "catalog role", "role"], row))
    }
}

async fn grants_of(
    client: &Client,
    catalog: &str,
    name: &str,
    through: Option<&str>,
) -> Result<Vec<Value>> {
    let reply = client.get(&Route::catalog_roles(catalog).at(name).at("grants")).await?;
    let placed =
        |grant| json!({ "catalog": catalog, "catalogRole": name, "role": through, "grant": grant });
    Ok(items(&reply["grants"]).iter().chain(items(&reply["droppedGrants"])).map(placed).collect())
}

/// The full name of what a grant is on.
pub(super) fn name_in(catalog: &str, grant: &Value) -> FullName {
    let mut name = FullName::of(catalog, &grant["namespace"]);
    name.path.extend(grant[format!("{}Name", cell(&grant["type"]))].as_str().map(str::to_owned));
    name
}

fn row(found: &Value) -> [String; 5] {
    let grant = &found["grant"];
    let (kind, name) = (cell(&grant["type"]), name_in(&cell(&found["catalog"]), grant));
    let (kind, name) = match grant.get("dropped") {
        Some(dropped) => (format!("dropped {kind}"), format!("{name} ({})", cell(&dropped["id"]))),
        None => (kind, name.to_string()),
    };
    let (catalog_role, role) = (cell(&found["catalogRole"]), cell(&found["role"]));
    [cell(&grant["privilege"]), kind, name, catalog_role, role]
}
