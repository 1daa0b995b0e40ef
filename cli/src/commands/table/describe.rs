//! Iceberg metadata as text.

use anyhow::{Context, Result};
use serac_client::ObjectName;
use serac_iceberg::{Figure, TableTotals};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::output::{Report, cell, items, moment};

pub fn table(name: &ObjectName, reply: &Value) -> Result<Report> {
    let metadata = &reply["metadata"];
    let current = |list: &str, id: &str, chosen: &str| find(&metadata[list], id, &metadata[chosen]);
    let schema = current("schemas", "schema-id", "current-schema-id");
    let snapshot = current("snapshots", "snapshot-id", "current-snapshot-id");
    let terms = |of: &Value| {
        items(&of["fields"]).iter().map(|it| term(schema, it)).collect::<Vec<_>>().join(", ")
    };
    let totals = totals_of(metadata)?.of(snapshot["snapshot-id"].as_i64());
    let mut json = reply.clone();
    json["totals"] = json!(totals);
    let report = Report::new(json).facts([
        ("Table", name.to_string()),
        ("Location", cell(&metadata["location"])),
        ("Metadata", cell(&reply["metadata-location"])),
        ("Format version", cell(&metadata["format-version"])),
        ("Updated", moment(&metadata["last-updated-ms"])),
        ("Partitioned by", terms(current("partition-specs", "spec-id", "default-spec-id"))),
        ("Sorted by", terms(current("sort-orders", "order-id", "default-sort-order-id"))),
        ("Snapshot", cell(&snapshot["snapshot-id"])),
        ("Records", figure(totals.rows)),
        ("Data files", figure(totals.data_files)),
        ("Delete files", figure(totals.delete_files)),
        ("Bytes", figure(totals.bytes)),
    ]);
    Ok(with_columns(report, schema).properties(&metadata["properties"]))
}

pub fn snapshots(metadata: &Value) -> Result<Report> {
    let all = totals_of(metadata)?;
    let totals = |snapshot: &Value| all.of(snapshot["snapshot-id"].as_i64());
    let mut snapshots = items(&metadata["snapshots"]).to_vec();
    snapshots.sort_by_key(|it| (it["sequence-number"].as_i64(), it["timestamp-ms"].as_i64()));
    for snapshot in &mut snapshots {
        snapshot["totals"] = json!(totals(snapshot));
    }
    let headings = [
        "snapshot",
        "committed",
        "operation",
        "added",
        "deleted",
        "records",
        "delete files",
        "refs",
    ];
    Ok(Report::listing(snapshots, headings, |it| {
        let refs = metadata["refs"].as_object().into_iter().flatten();
        let refs = refs.filter(|(_, target)| target["snapshot-id"] == it["snapshot-id"]);
        let summary = |key: &str| cell(&it["summary"][key]);
        [
            cell(&it["snapshot-id"]),
            moment(&it["timestamp-ms"]),
            summary("operation"),
            summary("added-records"),
            totals(it).deleted_rows.map(|rows| rows.to_string()).unwrap_or_default(),
            figure(totals(it).rows),
            figure(totals(it).delete_files),
            refs.map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", "),
        ]
    }))
}

fn totals_of(metadata: &Value) -> Result<TableTotals> {
    TableTotals::deserialize(metadata).context("the table's snapshots cannot be read")
}

fn figure(figure: Figure) -> String {
    figure.words(|number| number.to_string())
}

pub fn with_columns(report: Report, schema: &Value) -> Report {
    let rows = items(&schema["fields"]).iter().map(|field| {
        let required = if field["required"] == true { "yes" } else { "no" };
        [cell(&field["name"]), type_name(&field["type"]), required.into(), cell(&field["doc"])]
    });
    report.table(["column", "type", "required", "comment"], rows)
}

/// The element of `list` whose `key` is `id`, or null.
pub fn find<'a>(list: &'a Value, key: &str, id: &Value) -> &'a Value {
    items(list).iter().find(|item| item[key] == *id).unwrap_or(&Value::Null)
}

fn type_name(kind: &Value) -> String {
    match kind["type"].as_str() {
        Some("list") => format!("list<{}>", type_name(&kind["element"])),
        Some("map") => format!("map<{}, {}>", type_name(&kind["key"]), type_name(&kind["value"])),
        Some("struct") => {
            let field = |it: &Value| format!("{}: {}", cell(&it["name"]), type_name(&it["type"]));
            let fields: Vec<_> = items(&kind["fields"]).iter().map(field).collect();
            format!("struct<{}>", fields.join(", "))
        }
        _ => cell(kind),
    }
}

/// A partition or sort field, such as `day(ts)` or `id desc`.
fn term(schema: &Value, field: &Value) -> String {
    let sources = match field.get("source-id") {
        Some(id) => std::slice::from_ref(id),
        None => items(&field["source-ids"]),
    };
    let name = |id| column_name(schema, id).unwrap_or_else(|| format!("field {id}"));
    let columns = sources.iter().map(name).collect::<Vec<_>>().join(", ");
    let order = if field["direction"] == "desc" { " desc" } else { "" };
    match cell(&field["transform"]).as_str() {
        "identity" => format!("{columns}{order}"),
        transform => format!("{transform}({columns}){order}"),
    }
}

fn column_name(record: &Value, id: &Value) -> Option<String> {
    items(&record["fields"]).iter().find_map(|field| match field["id"] == *id {
        true => Some(cell(&field["name"])),
        false => Some(format!("{}.{}", cell(&field["name"]), column_name(&field["type"], id)?)),
    })
}
