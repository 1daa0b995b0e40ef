//! Snapshots, changes and dropped tables.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serac_core::Caller;
use serac_iceberg::Totals;
use serac_model::{Kind, Result};
use serac_protocol::display::{Snapshot, Table};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{ObjectArguments, Tool, readable};
use crate::output::{id, moment, text};
use crate::paging::PageArguments;

/// Lists a table's snapshots, newest first: when each was made, by which operation, and its rows,
/// files and bytes. A total that is not known exactly comes as _at_least and _at_most, or not at all.
#[derive(Deserialize, JsonSchema)]
pub struct ListSnapshots {
    #[serde(flatten)]
    table: ObjectArguments,
    #[serde(flatten)]
    page: PageArguments,
}

impl Tool for ListSnapshots {
    async fn run(self, caller: &Caller) -> Result<Value> {
        let loaded = self.table.load_table(caller).await?;
        let table = readable(Table::with_totals(loaded.document.json()))?;
        let (all, current_snapshot_id) = (&table.snapshots, table.current_snapshot_id);
        let age = |it: &Snapshot| Reverse((it.sequence_number, it.timestamp_ms, it.snapshot_id));
        let (page, next) = self.page.of(all.iter().map(|it| (age(it), it)))?;
        let shown = page.into_iter().map(|snapshot| {
            json!({
                "snapshot_id": id(Some(snapshot.snapshot_id)),
                "parent_id": id(snapshot.parent_snapshot_id),
                "is_current": Some(snapshot.snapshot_id) == current_snapshot_id,
                "time": moment(Some(snapshot.timestamp_ms)),
                "summary": summary(snapshot),
            })
        });
        let shown: Value = shown.collect();
        Ok(json!({ "snapshot_count": all.len(), "snapshots": shown, "next_cursor": next }))
    }
}

/// What a snapshot did and holds. Whatever else its writer put in the summary is left out.
pub fn summary(Snapshot { summary, totals, .. }: &Snapshot) -> Value {
    let Some(operation) = &summary.operation else { return Value::Null };
    let Totals { rows, data_files, delete_files, bytes, deleted_rows, .. } = *totals;
    let mut shown = Map::from_iter([("operation".to_owned(), text(operation))]);
    let mut show = |key: String, count: Option<u64>| shown.extend(count.map(|it| (key, it.into())));
    show("added_records".to_owned(), summary.added_records.0);
    show("added_data_files".to_owned(), summary.added_data_files.0);
    show("deleted_data_files".to_owned(), summary.deleted_data_files.0);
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

/// Lists who changed a table and when, newest first: commits, renames, grants and drops. A commit
/// can take a few seconds to appear.
#[derive(Deserialize, JsonSchema)]
pub struct ListHistory {
    #[serde(flatten)]
    table: ObjectArguments,
    /// Whether the name is a view's.
    #[serde(default)]
    is_view: bool,
    #[serde(flatten)]
    page: PageArguments,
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
                "detail": text(&change.detail),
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
    page: PageArguments,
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
