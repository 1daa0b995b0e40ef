//! `serac view`.

use anyhow::Result;
use clap::Subcommand;
use serac_client::{Client, FullName, ObjectName, Route};
use serde_json::Value;

use super::ApiCommand;
use super::namespace::list_objects;
use super::table::describe::{find, with_columns};
use super::table::rename;
use crate::output::{Report, cell, items, moment};

#[derive(Subcommand)]
pub enum Action {
    /// List the views in a namespace, or in a whole catalog
    List {
        /// CATALOG or CATALOG.NAMESPACE
        place: FullName,
    },
    /// Show a view's columns and SQL
    Show {
        /// CATALOG.NAMESPACE.VIEW
        name: ObjectName,
    },
    /// Rename a view, or move it to another namespace of its catalog
    Rename { from: ObjectName, to: ObjectName },
    /// Drop a view
    #[command(visible_alias = "drop")]
    Delete {
        /// CATALOG.NAMESPACE.VIEW
        name: ObjectName,
    },
}

impl ApiCommand for Action {
    async fn run(self, client: &Client) -> Result<Report> {
        match self {
            Self::List { place } => {
                let api = Route::iceberg(&place.catalog);
                list_objects(client, &place, "view", |it| api.namespace(it).at("views")).await
            }
            Self::Show { name } => Ok(show(&name, &client.get(&name.view()).await?)),
            Self::Rename { from, to } => rename(client, "views", &from, &to).await,
            Self::Delete { name } => {
                client.delete(&name.view()).await?;
                Ok(Report::done(format!("Dropped view {name}.")))
            }
        }
    }
}

fn show(name: &ObjectName, reply: &Value) -> Report {
    let metadata = &reply["metadata"];
    let version = find(&metadata["versions"], "version-id", &metadata["current-version-id"]);
    let report = Report::new(reply.clone()).facts([
        ("View", name.to_string()),
        ("Location", cell(&metadata["location"])),
        ("Version", cell(&version["version-id"])),
        ("Updated", moment(&version["timestamp-ms"])),
    ]);
    let schema = find(&metadata["schemas"], "schema-id", &version["schema-id"]);
    let mut report = with_columns(report, schema).properties(&metadata["properties"]);
    for text in items(&version["representations"]) {
        report = report.text(format!("-- {}\n{}", cell(&text["dialect"]), cell(&text["sql"])));
    }
    report
}
