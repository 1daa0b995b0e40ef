//! The health of tables.

use schemars::JsonSchema;
use serac_core::Caller;
use serac_model::{Address, Kind, MaintenanceRun, NamespacePath, Result, TableSize};
use serac_protocol::{HealthPage, MaintenanceWork, TableHealth};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Tool;
use crate::output::{moment, text};
use crate::paging::PageArguments;

/// Gives the health of one table, or of each table at any depth of a catalog or namespace: its
/// snapshots, files and bytes, its last maintenance run, and which work is due or stuck and why.
/// Where maintenance is not enabled, `due` is what enabling it would do. A figure that the table's
/// writers left out is null. A page has at most 25 tables, and can be empty although another follows.
#[derive(Deserialize, JsonSchema)]
pub struct MaintenanceStatus {
    catalog: String,
    /// The namespace's levels, outermost first. Leave it out for the whole catalog.
    #[serde(default)]
    namespace: Vec<String>,
    /// A table in that namespace. Leave it out for all of them.
    name: Option<String>,
    #[serde(flatten)]
    page: PageArguments,
}

impl Tool for MaintenanceStatus {
    async fn run(self, caller: &Caller) -> Result<Value> {
        let container = Address::namespace(&self.catalog, &NamespacePath(self.namespace));
        let HealthPage { tables, next_page_token } = match &self.name {
            Some(name) => {
                let table = caller.table_health(&container.child(Kind::Table, name)).await?;
                HealthPage { tables: vec![table], next_page_token: None }
            }
            None => caller.list_health(&container, &self.page.paging()).await?,
        };
        let tables: Value = tables.iter().map(health).collect();
        Ok(json!({ "tables": tables, "next_cursor": next_page_token }))
    }
}

fn health(table: &TableHealth) -> Value {
    let work = |all: &[MaintenanceWork]| -> Value {
        all.iter().map(|it| json!({ "step": it.step, "reason": text(&it.reason) })).collect()
    };
    json!({
        "namespace": table.name.namespace,
        "name": table.name.name,
        "enabled": table.settings.enabled,
        "keep_days": table.settings.keep_days,
        "keep_snapshots": table.settings.keep_snapshots,
        "size": size(&table.size),
        "small_files_at_least": table.small_files,
        "reclaimable_bytes_estimate": table.error.is_none().then_some(table.reclaimable_bytes),
        "undoable_snapshots": table.undoable_snapshots,
        "undoable_until": moment(table.undoable_until_ms.map(|it| it.0)),
        "expiry_paused": table.expiry_paused,
        "due": work(&table.due),
        "stuck": work(&table.stuck),
        "error": table.error.as_deref().map(text),
        "last_run": table.last_run.as_ref().map(run),
    })
}

fn run(run: &MaintenanceRun) -> Value {
    json!({
        "time": moment(Some(run.started_at_ms.0)),
        "result": run.done.to_string(),
        "before": size(&run.before),
        "after": size(&run.after),
    })
}

fn size(size: &TableSize) -> Value {
    json!({
        "snapshots": size.snapshots,
        "data_files": size.data_files,
        "delete_files": size.delete_files,
        "data_bytes": size.data_bytes,
        "metadata_bytes": size.metadata_bytes,
    })
}
