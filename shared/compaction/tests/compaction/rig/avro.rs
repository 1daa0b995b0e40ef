//! Manifests and their lists as JSON, through `apache-avro`.

use std::cell::RefCell;
use std::collections::HashMap;

use apache_avro::types::Value;
use apache_avro::{Codec, Reader, Schema, Writer};
use serde_json::{Value as Json, json};

/// It remembers each file, as the tests would otherwise spend most of their time here.
pub fn read(file: &[u8]) -> Vec<Json> {
    thread_local!(static READ: RefCell<HashMap<Vec<u8>, Vec<Json>>> = RefCell::default());
    let decode = || Reader::new(file).unwrap().map(|it| it.unwrap().try_into().unwrap()).collect();
    READ.with_borrow_mut(|read| read.entry(file.to_vec()).or_insert_with(decode).clone())
}

pub fn write(schema: &Json, records: &[Json], codec: Codec) -> Vec<u8> {
    let schema = Schema::parse(schema.clone()).unwrap();
    let mut writer = Writer::with_codec(&schema, Vec::new(), codec).unwrap();
    for record in records {
        let value = Value::try_from(record.clone()).unwrap();
        writer.append_value(value.resolve(&schema).unwrap()).unwrap();
    }
    writer.into_inner().unwrap()
}

fn required(id: i32, name: &str, kind: impl Into<Json>) -> Json {
    json!({ "field-id": id, "name": name, "type": kind.into() })
}

pub fn optional(id: i32, name: &str, kind: impl Into<Json>) -> Json {
    json!({ "field-id": id, "name": name, "type": ["null", kind.into()], "default": null })
}

fn record(name: &str, fields: impl IntoIterator<Item = Json>) -> Json {
    json!({ "type": "record", "name": name, "fields": Json::from_iter(fields) })
}

fn map(id: i32, name: &str, key_id: i32, kind: &str) -> Json {
    let pair = record(name, [required(key_id, "key", "int"), required(key_id + 1, "value", kind)]);
    optional(id, name, json!({ "type": "array", "items": pair }))
}

pub fn list_schema(version: u64) -> Json {
    let summary = [
        required(509, "contains_null", "boolean"),
        optional(518, "contains_nan", "boolean"),
        optional(510, "lower_bound", "bytes"),
        optional(511, "upper_bound", "bytes"),
    ];
    let mut fields = vec![
        required(500, "manifest_path", "string"),
        required(501, "manifest_length", "long"),
        required(502, "partition_spec_id", "int"),
        required(503, "added_snapshot_id", "long"),
        required(504, "added_files_count", "int"),
        required(505, "existing_files_count", "int"),
        required(506, "deleted_files_count", "int"),
        required(512, "added_rows_count", "long"),
        required(513, "existing_rows_count", "long"),
        required(514, "deleted_rows_count", "long"),
        optional(507, "partitions", json!({ "type": "array", "items": record("r508", summary) })),
        optional(900, "list_note", "string"),
    ];
    if version >= 2 {
        fields.push(required(517, "content", "int"));
        fields.push(required(515, "sequence_number", "long"));
        fields.push(required(516, "min_sequence_number", "long"));
    }
    if version >= 3 {
        fields.push(optional(520, "first_row_id", "long"));
    }
    record("manifest_file", fields)
}

pub fn manifest_schema(version: u64, partition: &[Json], extra: &[Json]) -> Json {
    let mut file = vec![
        required(100, "file_path", "string"),
        required(101, "file_format", "string"),
        required(102, "partition", record("r102", partition.to_vec())),
        required(103, "record_count", "long"),
        required(104, "file_size_in_bytes", "long"),
        map(109, "value_counts", 119, "long"),
        map(125, "lower_bounds", 126, "bytes"),
        map(128, "upper_bounds", 129, "bytes"),
        optional(131, "key_metadata", "bytes"),
    ];
    let mut entry = vec![required(0, "status", "int"), optional(1, "snapshot_id", "long")];
    if version >= 2 {
        file.push(required(134, "content", "int"));
        file.push(optional(135, "equality_ids", json!({ "type": "array", "items": "int" })));
        file.push(optional(143, "referenced_data_file", "string"));
        entry.push(optional(3, "sequence_number", "long"));
        entry.push(optional(4, "file_sequence_number", "long"));
    }
    if version >= 3 {
        file.push(optional(142, "first_row_id", "long"));
        file.push(optional(144, "content_offset", "long"));
        file.push(optional(145, "content_size_in_bytes", "long"));
    }
    file.extend_from_slice(extra);
    entry.push(required(2, "data_file", record("r2", file)));
    record("manifest_entry", entry)
}
