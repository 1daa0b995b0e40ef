//! `serac history`.

use anyhow::Result;
use clap::Args;
use serac_client::{Client, ObjectName, Route};

use super::Job;
use super::dropped::Which;
use crate::output::{Report, cell, items, moment};

#[derive(Args)]
pub struct History {
    /// CATALOG.NAMESPACE.NAME. Without it, every change in the realm
    name: Option<ObjectName>,
    #[command(flatten)]
    which: Which,
    /// How many changes to show, newest first
    #[arg(long, default_value_t = 50)]
    limit: usize,
}

impl Job for History {
    async fn run(self, client: &Client) -> Result<Report> {
        let mut route = match &self.name {
            Some(name) => self.which.route(name).at("history"),
            None => Route::new("/api/catalog/serac/v1").at("changes"),
        };
        if let Some(id) = &self.which.id {
            route = route.query("id", id);
        }
        let (mut changes, mut token) = (Vec::new(), Some(String::new()));
        while let Some(next) = token.filter(|_| changes.len() < self.limit) {
            let wanted = (self.limit - changes.len()).min(500);
            let page =
                client.get(&route.query("pageToken", next).query("pageSize", wanted)).await?;
            changes.extend_from_slice(items(&page["changes"]));
            token = page["next-page-token"].as_str().map(str::to_owned);
        }
        Ok(Report::listing(
            changes,
            ["time", "principal", "action", "catalog", "detail", "snapshot"],
            |it| {
                let snapshot = format!("{} {}", cell(&it["operation"]), cell(&it["snapshot-id"]));
                let [principal, action, catalog, detail] =
                    ["principal", "action", "catalog", "detail"].map(|field| cell(&it[field]));
                [
                    moment(&it["timestamp-ms"]),
                    principal,
                    action,
                    catalog,
                    detail,
                    snapshot.trim().to_owned(),
                ]
            },
        ))
    }
}
