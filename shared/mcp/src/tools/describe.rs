//! What a table or view is like now.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serac_core::{Caller, Loaded};
use serac_model::{Kind, Result};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::past::current_snapshot;
use super::{Named, Tool, metadata};
use crate::output::{clipped, entries, id, items, moment, redacted, text};
use crate::paging::Page;

const SQL_CHARS: usize = 20_000;
const DIALECTS: usize = 4;
/// Of a partition spec or a sort order.
const TERMS: usize = 50;

/// Describes a table: its columns, partitioning, sort order, size, branches, tags and properties.
/// Only the columns are paged. Nested ones have dotted names. A total that is not known exactly
/// comes as _at_least and _at_most, or not at all.
#[derive(Deserialize, JsonSchema)]
pub struct DescribeTable {
    #[serde(flatten)]
    table: Named,
    #[serde(flatten)]
    page: Page,
}

impl Tool for DescribeTable {
    async fn run(self, caller: &Caller) -> Result<Value> {
        let loaded = self.table.load_table(caller).await?;
        let table = without_history(&loaded)?;
        let current = |list: &str, key, chosen: &str| find(&table[list], key, &table[chosen]);
        let columns = columns(current("schemas", "schema-id", "current-schema-id"));
        let terms = |of: &Value| -> Value {
            items(&of["fields"]).iter().take(TERMS).map(|it| term(&columns, it)).collect()
        };
        let (snapshot_id, snapshot) = current_snapshot(&loaded)?.unzip();
        let reference = |_: &str, it: &Value| json!({ "type": text(&it["type"]), "snapshot_id": id(it["snapshot-id"].as_i64()) });
        let own = json!({
            "format_version": table["format-version"],
            "updated": moment(table["last-updated-ms"].as_i64()),
            "partitioned_by": terms(current("partition-specs", "spec-id", "default-spec-id")),
            "sorted_by": terms(current("sort-orders", "order-id", "default-sort-order-id")),
            "current_snapshot_id": id(snapshot_id),
            "current_snapshot": snapshot,
            "refs": entries(&table["refs"], reference),
        });
        described(own, &loaded, &table, &columns, &self.page)
    }
}

/// A long history would take many times its size as a `Value`.
fn without_history(loaded: &Loaded) -> Result<Value> {
    let mut fields: BTreeMap<String, &RawValue> = metadata(loaded)?;
    fields.retain(|key, _| !["snapshots", "snapshot-log", "metadata-log"].contains(&key.as_str()));
    let parsed = |raw: &RawValue| raw.get().parse::<Value>().unwrap_or_default();
    Ok(fields.into_iter().map(|(key, raw)| (key, parsed(raw))).collect())
}

/// Describes a view: its SQL in each dialect, its columns and its properties. Only the columns are
/// paged.
#[derive(Deserialize, JsonSchema)]
pub struct DescribeView {
    #[serde(flatten)]
    view: Named,
    #[serde(flatten)]
    page: Page,
}

impl Tool for DescribeView {
    async fn run(self, caller: &Caller) -> Result<Value> {
        let loaded = caller.load_view(&self.view.address(Kind::View)).await?;
        let view: Value = metadata(&loaded)?;
        let version = find(&view["versions"], "version-id", &view["current-version-id"]);
        let definitions = items(&version["representations"]).iter().take(DIALECTS).map(|it| {
            let sql = it["sql"].as_str().map(|sql| clipped(sql, SQL_CHARS));
            json!({ "dialect": text(&it["dialect"]), "sql": sql })
        });
        let own = json!({
            "updated": moment(version["timestamp-ms"].as_i64()),
            "definitions": definitions.collect::<Value>(),
        });
        let columns = columns(find(&view["schemas"], "schema-id", &version["schema-id"]));
        described(own, &loaded, &view, &columns, &self.page)
    }
}

/// Adds what tables and views share. A later page has only the columns.
fn described(
    mut own: Value,
    loaded: &Loaded,
    metadata: &Value,
    columns: &[Column],
    page: &Page,
) -> Result<Value> {
    if page.position::<usize>()?.is_some() {
        own = json!({});
    } else {
        own["location"] = text(&metadata["location"]);
        own["metadata_location"] = json!(loaded.metadata_location);
        own["properties"] = redacted(&metadata["properties"]);
    }
    let (shown, next) = page.of(columns.iter().enumerate())?;
    own["column_count"] = columns.len().into();
    own["columns"] = shown.into_iter().map(Column::shown).collect();
    own["next_cursor"] = next.into();
    Ok(own)
}

struct Column<'a> {
    id: &'a Value,
    name: String,
    kind: &'a Value,
    required: bool,
    doc: &'a Value,
}

impl Column<'_> {
    fn shown(&self) -> Value {
        let kind = text(self.kind.get("type").unwrap_or(self.kind));
        let mut shown = json!({ "name": self.name, "type": kind, "required": self.required });
        if self.doc.is_string() {
            shown["doc"] = text(self.doc);
        }
        shown
    }
}

/// Every field at every depth, each before those inside it.
fn columns(schema: &Value) -> Vec<Column<'_>> {
    let (mut all, mut pending) = (Vec::new(), inside(schema, ""));
    while let Some(column) = pending.pop() {
        pending.extend(inside(column.kind, &format!("{}.", column.name)));
        all.push(column);
    }
    all
}

/// Last first.
fn inside<'a>(kind: &'a Value, prefix: &str) -> Vec<Column<'a>> {
    const NAME_CHARS: usize = 300;
    let named = |name: &str| clipped(&format!("{prefix}{name}"), NAME_CHARS);
    let fields = items(&kind["fields"]).iter().map(|field| Column {
        id: &field["id"],
        name: named(field["name"].as_str().unwrap_or_default()),
        kind: &field["type"],
        required: field["required"] == true,
        doc: &field["doc"],
    });
    let parts = ["element", "key", "value"].into_iter().filter_map(|part| {
        Some(Column {
            kind: kind.get(part)?,
            id: &kind[format!("{part}-id")],
            name: named(part),
            required: part == "key" || kind[format!("{part}-required")] == true,
            doc: &Value::Null,
        })
    });
    fields.chain(parts).rev().collect()
}

/// A partition field or a sort field.
fn term(columns: &[Column], field: &Value) -> Value {
    let source = field.get("source-id").unwrap_or(&field["source-ids"][0]);
    let column = columns.iter().find(|column| column.id == source).map(|column| &column.name);
    let mut term = json!({ "column": column, "transform": text(&field["transform"]) });
    if field["direction"].is_string() {
        term["direction"] = text(&field["direction"]);
    }
    term
}

/// The element of `list` whose `key` is `id`, or null.
fn find<'a>(list: &'a Value, key: &str, id: &Value) -> &'a Value {
    items(list).iter().find(|item| item[key] == *id).unwrap_or(&Value::Null)
}
