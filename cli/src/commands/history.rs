//! `serac history`.

use anyhow::Result;
use clap::Args;
use serac_client::{Client, ObjectName, Route, WithJson, cell};
use serac_protocol::{ChangeRecord, Changes};

use super::ApiCommand;
use super::dropped::DroppedSelector;
use crate::output::{Report, moment};

#[derive(Args)]
pub struct History {
    /// CATALOG.NAMESPACE.NAME. Without it, every change in the realm
    name: Option<ObjectName>,
    #[command(flatten)]
    selector: DroppedSelector,
    /// How many changes to show, newest first
    #[arg(long, default_value_t = 50)]
    limit: usize,
}

impl ApiCommand for History {
    async fn run(self, client: &Client) -> Result<Report> {
        let mut route = match &self.name {
            Some(name) => self.selector.route(name).at("history"),
            None => Route::new("/api/catalog/serac/v1").at("changes"),
        };
        if let Some(id) = &self.selector.id {
            route = route.query("id", id);
        }
        let (mut changes, mut token) = (Vec::new(), Some(String::new()));
        while let Some(next) = token.filter(|_| changes.len() < self.limit) {
            let wanted = (self.limit - changes.len()).min(500);
            let page = route.query("pageToken", next).query("pageSize", wanted);
            let page: Changes<WithJson<ChangeRecord>> = client.load(&page).await?;
            changes.extend(page.changes);
            token = page.next_page_token;
        }
        let headings = ["time", "principal", "action", "catalog", "detail", "snapshot"];
        Ok(Report::listing(changes, headings, |it| {
            let snapshot = format!("{} {}", cell(&it.operation), cell(&it.snapshot_id));
            let [principal, action, detail] = [&it.principal, &it.action, &it.detail].map(cell);
            let time = moment(&it.timestamp_ms);
            [time, principal, action, cell(&it.catalog), detail, snapshot.trim().to_owned()]
        }))
    }
}
