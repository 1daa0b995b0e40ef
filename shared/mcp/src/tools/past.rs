//! Snapshots, changes and dropped tables.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serac_core::{Caller, Loaded};
use serac_iceberg::{TableTotals, Totals};
use serac_model::{Kind, Result};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::{Named, Tool, metadata};
use crate::output::{id, moment, text};
use crate::paging::Page;

/// A summary can hold anything else that its writer chose.
const CHANGES: [&str; 3] = ["added-records", "added-data-files", "deleted-data-files"];

/// Lists a table's snapshots, newest first: when each was made, by which operation, and its rows,
/// files and bytes. A total that is not known exactly comes as _at_least and _at_most, or not at all.
#[derive(Deserialize, JsonSchema)]
pub struct ListSnapshots {
    #[serde(flatten)]
    table: Named,
    #[serde(flatten)]
    page: Page,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Table<'a> {
    current_snapshot_id: Option<i64>,
    #[serde(borrow)]
    snapshots: Option<Vec<Snapshot<'a>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Snapshot<'a> {
    snapshot_id: i64,
    parent_snapshot_id: Option<i64>,
    sequence_number: Option<i64>,
    timestamp_ms: i64,
    /// Parsed only if it is on the page.
    #[serde(borrow)]
    summary: Option<&'a RawValue>,
}

impl Tool for ListSnapshots {
    async fn run(self, caller: &Caller) -> Result<Value> {
        let loaded = self.table.load_table(caller).await?;
        let Table { current_snapshot_id, snapshots } = metadata(&loaded)?;
        let (all, totals): (_, TableTotals) = (snapshots.unwrap_or_default(), metadata(&loaded)?);
        let age = |it: &Snapshot| Reverse((it.sequence_number, it.timestamp_ms, it.snapshot_id));
        let (page, next) = self.page.of(all.iter().map(|it| (age(it), it)))?;
        let shown = page.into_iter().map(|snapshot| {
            json!({
                "snapshot_id": id(Some(snapshot.snapshot_id)),
                "parent_id": id(snapshot.parent_snapshot_id),
                "is_current": Some(snapshot.snapshot_id) == current_snapshot_id,
                "time": moment(Some(snapshot.timestamp_ms)),
                "summary": snapshot.summary(&totals),
            })
        });
        let shown: Value = shown.collect();
        Ok(json!({ "snapshot_count": all.len(), "snapshots": shown, "next_cursor": next }))
    }
}

/// The id and the summary of the table's current snapshot.
pub fn current_snapshot(loaded: &Loaded) -> Result<Option<(i64, Value)>> {
    let (table, totals): (Table, TableTotals) = (metadata(loaded)?, metadata(loaded)?);
    let mut all = table.snapshots.iter().flatten();
    let current = all.find(|it| Some(it.snapshot_id) == table.current_snapshot_id);
    Ok(current.map(|it| (it.snapshot_id, it.summary(&totals))))
}

impl Snapshot<'_> {
    fn summary(&self, totals: &TableTotals) -> Value {
        let summary: Value = self.summary.and_then(|it| it.get().parse().ok()).unwrap_or_default();
        let Some(operation) = summary.get("operation") else { return Value::Null };
        let Totals { rows, data_files, delete_files, bytes, deleted_rows, .. } =
            totals.of(Some(self.snapshot_id));
        let mut shown = Map::from_iter([("operation".to_owned(), text(operation))]);
        let mut show =
            |key: String, count: Option<u64>| shown.extend(count.map(|it| (key, it.into())));
        for key in CHANGES {
            show(key.replace('-', "_"), summary[key].as_str().and_then(|it| it.parse().ok()));
        }
        show("deleted_records".to_owned(), deleted_rows);
        for (key, figure) in [
            ("total_records", rows),
            ("total_data_files", data_files),
            ("total_delete_files", delete_files),
            ("total_files_size", bytes),
        ] {
            show(key.to_owned(), figure.exact());
            if figure.exact().is_none() {
                show(format!("{key}_at_least"), Some(figure.min).filter(|min| *min > 0));
                show(format!("{key}_at_most"), figure.max);
            }
        }
        shown.into()
    }
}

/// Lists who changed a table and when, newest first: commits, renames, grants and drops. A commit
/// can take a few seconds to appear.
#[derive(Deserialize, JsonSchema)]
pub struct ListHistory {
    #[serde(flatten)]
    table: Named,
    /// Whether the name is a view's.
    #[serde(default)]
    is_view: bool,
    #[serde(flatten)]
    page: Page,
}

impl Tool for ListHistory {
    async fn run(self, caller: &Caller) -> Result<Value> {
        let address = self.table.address(if self.is_view { Kind::View } else { Kind::Table });
        let history = caller.history(&address, None, &self.page.paging()).await?;
        let changes = history.changes.into_iter().map(|change| {
            json!({
                "time": moment(Some(change.timestamp_ms.0)),
                "principal": change.principal,
                "action": change.action,
                "detail": text(&change.detail.into()),
                "snapshot_id": id(change.snapshot_id),
                "operation": change.operation,
            })
        });
        Ok(json!({ "changes": changes.collect::<Value>(), "next_cursor": history.next_page_token }))
    }
}

/// Lists a catalog's dropped tables and views that can still be brought back. A page can be empty
/// although another follows.
#[derive(Deserialize, JsonSchema)]
pub struct ListDropped {
    catalog: String,
    #[serde(flatten)]
    page: Page,
}

impl Tool for ListDropped {
    async fn run(self, caller: &Caller) -> Result<Value> {
        let listed = caller.list_dropped(&self.catalog, &self.page.paging()).await?;
        let dropped = listed.dropped.into_iter().map(|it| {
            json!({
                "kind": it.kind,
                "namespace": it.name.namespace,
                "name": it.name.name,
                "dropped_by": it.dropped_by,
                "dropped_at": moment(Some(it.dropped_at_ms.0)),
                "recoverable_until": moment(Some(it.recoverable_until_ms.0)),
                "purge": it.purge,
            })
        });
        Ok(json!({ "dropped": dropped.collect::<Value>(), "next_cursor": listed.next_page_token }))
    }
}
