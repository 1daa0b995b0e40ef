//! `serac dropped` and `serac undrop`.

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use serac_client::{Client, FullName, ObjectName, Route, WithJson, cell};
use serac_protocol::DroppedObject;
use serde_json::json;

use super::ApiCommand;
use crate::output::{Report, moment};

#[derive(Subcommand)]
pub enum Action {
    /// List the dropped tables and views that Serac still keeps, or is purging
    List { catalog: String },
    /// Take a role's grants off something dropped, so that they do not come back with it
    Revoke {
        catalog: String,
        /// As `serac dropped list` shows it
        #[arg(allow_hyphen_values = true)]
        id: String,
        #[arg(long, value_name = "NAME")]
        catalog_role: String,
        /// Only this one
        #[arg(long)]
        privilege: Option<String>,
    },
}

#[derive(Args)]
pub struct Undrop {
    /// CATALOG.NAMESPACE.NAME, as it was when it was dropped
    name: ObjectName,
    /// Bring it back under this name
    #[arg(long = "as", value_name = "NAME")]
    destination: Option<ObjectName>,
    #[command(flatten)]
    selector: DroppedSelector,
}

/// Chooses among the things that have had one name.
#[derive(Args)]
pub struct DroppedSelector {
    /// It is a view
    #[arg(long)]
    view: bool,
    /// One that `serac dropped list` shows, in place of the latest
    #[arg(long, allow_hyphen_values = true)]
    pub id: Option<String>,
}

impl DroppedSelector {
    pub fn route(&self, name: &ObjectName) -> Route {
        name.own(if self.view { "views" } else { "tables" })
    }
}

impl ApiCommand for Action {
    async fn run(self, client: &Client) -> Result<Report> {
        match self {
            Self::List { catalog } => {
                let dropped = client.list(&Route::serac(&catalog).at("dropped"), "dropped").await?;
                let headings = ["name", "kind", "id", "dropped", "by", "until", "purge"];
                Ok(Report::listing(dropped, headings, |it: &WithJson<DroppedObject>| {
                    let purge = it.purge_error.as_ref().map(|why| format!("stopped: {why}"));
                    let leaves = it.purge_leaves.as_ref().map(|it| format!(", leaving {it}"));
                    [
                        FullName::of_identifier(&catalog, &it.name).to_string(),
                        cell(&it.kind),
                        cell(&it.id),
                        moment(&it.dropped_at_ms),
                        cell(&it.dropped_by),
                        moment(&it.recoverable_until_ms),
                        purge.unwrap_or_else(|| cell(&it.purge)) + &leaves.unwrap_or_default(),
                    ]
                }))
            }
            Self::Revoke { catalog, id, catalog_role, privilege } => {
                // As typed, so that the server names a privilege that it does not know.
                let body = json!({ "catalog-role": catalog_role, "privilege": privilege });
                let route = Route::serac(&catalog).at("dropped").at(&id).at("revoke");
                client.post(&route, &body).await?;
                Ok(Report::done(format!("Revoked from {catalog_role}.")))
            }
        }
    }
}

impl ApiCommand for Undrop {
    async fn run(self, client: &Client) -> Result<Report> {
        let to = self.destination.as_ref().unwrap_or(&self.name);
        ensure!(
            to.catalog == self.name.catalog,
            "it must stay in its catalog, {}",
            self.name.catalog
        );
        // The id goes as typed, for the server to judge.
        let body = json!({ "id": self.selector.id, "destination": to.identifier() });
        let restored = client.post(&self.selector.route(&self.name).at("undrop"), &body).await?;
        Ok(Report::new(restored).text(format!("Brought back {to}.")))
    }
}
