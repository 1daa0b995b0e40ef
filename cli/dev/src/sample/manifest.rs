//! Manifests and manifest lists of format version 2, with the fields that it requires.

use anyhow::Result;
use apache_avro::{Codec, Schema, Writer};
use serde_json::{Value, json};

pub const PARTITION_FIELD_ID: i32 = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Existing = 0,
    Added = 1,
    Deleted = 2,
}

#[derive(Clone)]
pub struct ManifestEntry {
    pub status: Status,
    /// The snapshot that added the file, or that deleted it.
    pub snapshot: i64,
    pub sequence_number: i64,
    pub path: String,
    pub partition: Option<&'static str>,
    pub rows: usize,
    pub bytes: usize,
}

/// `spec` has the partition spec's fields: none, or the identity of one string column.
pub fn manifest(schema: &Value, spec: &[Value], entries: &[ManifestEntry]) -> Result<Vec<u8>> {
    let names = || spec.iter().filter_map(|field| field["name"].as_str());
    let optional = |kind: &str| json!(["null", kind]);
    let partition = names().map(|name| (PARTITION_FIELD_ID, name, optional("string")));
    let file = [
        (134, "content", json!("int")),
        (100, "file_path", json!("string")),
        (101, "file_format", json!("string")),
        (102, "partition", record("r102", partition)),
        (103, "record_count", json!("long")),
        (104, "file_size_in_bytes", json!("long")),
    ];
    let fields = [
        (0, "status", json!("int")),
        (1, "snapshot_id", optional("long")),
        (3, "sequence_number", optional("long")),
        (4, "file_sequence_number", optional("long")),
        (2, "data_file", record("r2", file)),
    ];
    let entries = entries.iter().map(|entry| {
        json!({
            "status": entry.status as i32,
            "snapshot_id": entry.snapshot,
            "sequence_number": entry.sequence_number,
            "file_sequence_number": entry.sequence_number,
            "data_file": {
                "content": 0,
                "file_path": entry.path,
                "file_format": "PARQUET",
                "partition": Value::from_iter(names().map(|name| (name, entry.partition))),
                "record_count": entry.rows,
                "file_size_in_bytes": entry.bytes,
            },
        })
    });
    let header = [
        ("schema", schema.to_string()),
        ("schema-id", schema["schema-id"].to_string()),
        ("partition-spec", json!(spec).to_string()),
        ("partition-spec-id", "0".into()),
        ("content", "data".into()),
    ];
    write(&record("manifest_entry", fields), &header, entries)
}

/// For a snapshot that has written all of its `entries` to one manifest.
pub fn list(
    (snapshot, sequence_number): (i64, i64),
    (path, bytes): (&str, usize),
    entries: &[ManifestEntry],
) -> Result<Vec<u8>> {
    let with = |status| entries.iter().filter(move |entry| entry.status == status);
    let files = |status| json!(with(status).count());
    let rows = |status| json!(with(status).map(|entry| entry.rows).sum::<usize>());
    let live = entries.iter().filter(|entry| entry.status != Status::Deleted);
    let oldest = live.map(|entry| entry.sequence_number).min().unwrap_or(sequence_number);
    let fields = [
        (500, "manifest_path", "string", json!(path)),
        (501, "manifest_length", "long", json!(bytes)),
        (502, "partition_spec_id", "int", json!(0)),
        (517, "content", "int", json!(0)),
        (515, "sequence_number", "long", json!(sequence_number)),
        (516, "min_sequence_number", "long", json!(oldest)),
        (503, "added_snapshot_id", "long", json!(snapshot)),
        (504, "added_files_count", "int", files(Status::Added)),
        (505, "existing_files_count", "int", files(Status::Existing)),
        (506, "deleted_files_count", "int", files(Status::Deleted)),
        (512, "added_rows_count", "long", rows(Status::Added)),
        (513, "existing_rows_count", "long", rows(Status::Existing)),
        (514, "deleted_rows_count", "long", rows(Status::Deleted)),
    ];
    let schema = fields.iter().map(|(id, name, kind, _)| (*id, *name, json!(kind)));
    let row = Value::from_iter(fields.iter().map(|(_, name, _, value)| (*name, value.clone())));
    let header =
        [("snapshot-id", snapshot.to_string()), ("sequence-number", sequence_number.to_string())];
    write(&record("manifest_file", schema), &header, [row].into_iter())
}

fn record<'a>(name: &str, fields: impl IntoIterator<Item = (i32, &'a str, Value)>) -> Value {
    let field = |(id, name, kind)| json!({ "name": name, "type": kind, "field-id": id });
    json!({ "type": "record", "name": name, "fields": Value::from_iter(fields.into_iter().map(field)) })
}

fn write(
    schema: &Value,
    header: &[(&str, String)],
    records: impl Iterator<Item = Value>,
) -> Result<Vec<u8>> {
    let schema = Schema::parse_str(&schema.to_string())?;
    // With no codec the header names none, which PyIceberg cannot read.
    let mut writer = Writer::with_codec(&schema, Vec::new(), Codec::Deflate(Default::default()))?;
    for (key, value) in header.iter().chain(&[("format-version", "2".into())]) {
        writer.add_user_metadata((*key).to_owned(), value)?;
    }
    for record in records {
        writer.append_value(apache_avro::types::Value::try_from(record)?.resolve(&schema)?)?;
    }
    Ok(writer.into_inner()?)
}
