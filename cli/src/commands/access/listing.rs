//! `serac grants`: follows a grantee's roles down to their grants.

use anyhow::{Context, Result};
use clap::Args;
use serac_client::{Client, FullName, Route, WithJson, cell};
use serac_protocol::{DroppedSecurable, Grant, RoleGrants};
use serde::{Deserialize, Serialize};

use super::grantee::{Grantee, GranteeArgs};
use super::{catalog_roles_of, role_names, roles_of};
use crate::commands::ApiCommand;
use crate::output::Report;

#[derive(Args)]
pub struct Grants {
    /// Look in this catalog only
    catalog: Option<String>,
    #[command(flatten)]
    grantee: GranteeArgs,
}

impl ApiCommand for Grants {
    async fn run(self, client: &Client) -> Result<Report> {
        let mut found = Vec::new();
        let roles = match self.grantee.one()? {
            Grantee::Principal(name) => role_names(client, &roles_of(&name)).await?,
            Grantee::Role(name) => vec![name],
            Grantee::CatalogRole(name) => {
                let catalog = self.catalog.as_ref().context("--catalog-role needs a CATALOG")?;
                found = grants_of(client, catalog, &name, None).await?;
                Vec::new()
            }
        };
        let catalogs = match self.catalog {
            Some(catalog) => vec![catalog],
            None => client.catalog_names().await?,
        };
        for catalog in &catalogs {
            for role in &roles {
                for name in role_names(client, &catalog_roles_of(role, catalog)).await? {
                    found.extend(grants_of(client, catalog, &name, Some(role)).await?);
                }
            }
        }
        Ok(Report::listing(found, ["privilege", "on", "name", "catalog role", "role"], row))
    }
}

/// A grant, and the roles through which the grantee has it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct HeldGrant {
    catalog: String,
    catalog_role: String,
    role: Option<String>,
    grant: WithJson<ListedGrant>,
}

/// A grant on something that exists or on something that was dropped.
#[derive(Deserialize)]
struct ListedGrant {
    #[serde(flatten)]
    grant: Grant,
    dropped: Option<DroppedSecurable>,
}

async fn grants_of(
    client: &Client,
    catalog: &str,
    name: &str,
    through: Option<&str>,
) -> Result<Vec<HeldGrant>> {
    let route = Route::catalog_roles(catalog).at(name).at("grants");
    let RoleGrants { grants, dropped_grants } = client.load(&route).await?;
    let held = |grant| HeldGrant {
        catalog: catalog.into(),
        catalog_role: name.into(),
        role: through.map(str::to_owned),
        grant,
    };
    Ok(grants.into_iter().chain(dropped_grants).map(held).collect())
}

fn row(held: &HeldGrant) -> [String; 5] {
    let ListedGrant { grant, dropped } = &held.grant.value;
    let (kind, name) = (cell(&grant.on.kind()), FullName::new(&held.catalog, &grant.on.path()));
    let (kind, name) = match dropped {
        Some(dropped) => (format!("dropped {kind}"), format!("{name} ({})", cell(&dropped.id))),
        None => (kind, name.to_string()),
    };
    [cell(&grant.privilege), kind, name, held.catalog_role.clone(), cell(&held.role)]
}
