//! Makes the manifest list of an append that is moved onto another parent.

use apache_avro::types::Value;
use apache_avro::{Codec, Schema, Writer};

use crate::Result;
use crate::avro::{self, not_avro};
use crate::error::{ensure, invalid};
use crate::manifest::number;

/// The fields of a manifest list's entry. Version 1 had other names for three of them.
const FIELDS: [&str; 23] = [
    "manifest_path",
    "manifest_length",
    "partition_spec_id",
    "content",
    "sequence_number",
    "min_sequence_number",
    "added_snapshot_id",
    "added_files_count",
    "existing_files_count",
    "deleted_files_count",
    "added_data_files_count",
    "existing_data_files_count",
    "deleted_data_files_count",
    "added_rows_count",
    "existing_rows_count",
    "deleted_rows_count",
    "partitions",
    "contains_null",
    "contains_nan",
    "lower_bound",
    "upper_bound",
    "key_metadata",
    "first_row_id",
];

/// Where an append now stands in its table.
pub struct Position {
    pub snapshot_id: i64,
    pub parent_id: i64,
    pub sequence_number: i64,
    pub first_row_id: Option<i64>,
    /// How far its row ids have moved.
    pub row_id_shift: i64,
}

/// `parent`, followed by the manifests that the snapshot added in its `own` list. It fails unless
/// those hold new data files and nothing else.
pub fn append_manifests(parent: &[u8], own: &[u8], position: &Position) -> Result<Vec<u8>> {
    let (mut header, rest) = avro::read_header(parent)?;
    let text = |key: &str| match header.get(key) {
        Some(Value::Bytes(text)) => str::from_utf8(text).ok(),
        _ => None,
    };
    let schema = Schema::parse_str(text("avro.schema").unwrap_or_default()).map_err(not_avro)?;
    let codec: Codec = text("avro.codec").unwrap_or("null").parse().map_err(not_avro)?;
    let marker = *rest.first_chunk().ok_or_else(|| not_avro("it has no sync marker"))?;
    for (key, value) in [
        ("snapshot-id", Some(position.snapshot_id)),
        ("parent-snapshot-id", Some(position.parent_id)),
        ("sequence-number", Some(position.sequence_number)),
        ("first-row-id", position.first_row_id),
    ] {
        if let Some((entry, value)) = header.get_mut(key).zip(value) {
            *entry = Value::Bytes(value.to_string().into_bytes());
        }
    }
    let file = [&avro::write_header(header)?, rest].concat();
    let mut writer =
        Writer::append_to_with_codec(&schema, file, codec, marker).map_err(not_avro)?;
    let mut added = 0;
    for entry in avro::open(own, &FIELDS)? {
        let entry = entry.map_err(not_avro)?;
        let owner = number(&entry, &["added_snapshot_id"]);
        if owner.ok_or_else(|| invalid!("a manifest names no snapshot"))? == position.snapshot_id {
            writer
                .append_value(moved(entry, position)?.resolve(&schema).map_err(not_avro)?)
                .map_err(not_avro)?;
            added += 1;
        }
    }
    ensure!(added > 0, "the snapshot added no manifest");
    writer.into_inner().map_err(not_avro)
}

/// The manifest's files inherit their sequence number and their row ids from this entry.
fn moved(entry: Value, position: &Position) -> Result<Value> {
    let Value::Record(mut fields) = entry else { return Err(invalid!("an entry is no record")) };
    for (name, value) in &mut fields {
        *name = name.replace("_data_files_", "_files_");
        match (name.as_str(), long(value)) {
            ("sequence_number", _) => *value = Value::Long(position.sequence_number),
            ("first_row_id", Some(first)) => {
                *value = Value::Long(first.saturating_add(position.row_id_shift));
            }
            _ => {}
        }
    }
    let entry = Value::Record(fields);
    let is_zero = |name| number(&entry, &[name]) == Some(0);
    ensure!(
        number(&entry, &["content"]).unwrap_or(0) == 0
            && is_zero("existing_files_count")
            && is_zero("deleted_files_count"),
        "a manifest holds more than new data files"
    );
    Ok(entry)
}

fn long(value: &Value) -> Option<i64> {
    match value {
        Value::Union(_, value) => long(value),
        Value::Long(number) => Some(*number),
        _ => None,
    }
}
