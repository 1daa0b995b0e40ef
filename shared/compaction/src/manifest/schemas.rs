//! The Avro schemas of manifest lists and manifests.

use std::collections::HashSet;

use serac_iceberg::avro::ids::*;
use serde_json::{Value as Json, json};

use crate::stop::{Result, ensure};
use crate::table::{Primitive, Spec, sanitize};

/// Each field with the first and the last format version that has it.
type Fields = Vec<(u8, u8, Json)>;

/// A writer's fields that this crate does not know, which a rewrite carries along.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Extras {
    top: Vec<Json>,
    data_file: Vec<Json>,
}

impl Extras {
    pub fn of_list(schema: &Json) -> Self {
        Self { top: unknown(schema, |id| (500..=520).contains(&id)), data_file: Vec::new() }
    }

    pub fn of_manifest(schema: &Json) -> Self {
        let mut fields = schema["fields"].as_array().into_iter().flatten();
        let data_file = fields.find(|field| field["field-id"] == DATA_FILE);
        let known = |id| {
            matches!(id, 100..=105 | 108..=110 | 125 | 128 | 131 | 132 | 134 | 135 | 137 | 140)
                || (142..=145).contains(&id)
        };
        Self {
            top: unknown(schema, |id| (0..=4).contains(&id)),
            data_file: data_file.map(|field| unknown(&field["type"], known)).unwrap_or_default(),
        }
    }
}

/// They become optional, because new entries have no value for them.
fn unknown(record: &Json, is_known: impl Fn(i64) -> bool) -> Vec<Json> {
    let fields = record["fields"].as_array().into_iter().flatten();
    fields
        .filter_map(|field| {
            let id = field["field-id"].as_i64().filter(|id| !is_known(*id))?;
            let kind = match field["type"].as_array() {
                Some(union) => union.iter().find(|variant| *variant != "null")?,
                None => &field["type"],
            };
            Some(optional(id as i32, &sanitize(field["name"].as_str()?), kind.clone()))
        })
        .collect()
}

pub fn list(version: u8, extras: &Extras) -> Result<Json> {
    let summary = json!({ "type": "record", "name": "r508", "fields": [
        required(CONTAINS_NULL, "contains_null", "boolean"),
        optional(CONTAINS_NAN, "contains_nan", "boolean"),
        optional(LOWER_BOUND, "lower_bound", "bytes"),
        optional(UPPER_BOUND, "upper_bound", "bytes"),
    ]});
    let count = |id, name, kind| match version {
        1 => optional(id, name, kind),
        _ => required(id, name, kind),
    };
    let fields = vec![
        (1, 3, required(MANIFEST_PATH, "manifest_path", "string")),
        (1, 3, required(MANIFEST_LENGTH, "manifest_length", "long")),
        (1, 3, required(SPEC_ID, "partition_spec_id", "int")),
        (2, 3, required(MANIFEST_CONTENT, "content", "int")),
        (2, 3, required(MANIFEST_SEQUENCE_NUMBER, "sequence_number", "long")),
        (2, 3, required(MIN_SEQUENCE_NUMBER, "min_sequence_number", "long")),
        (1, 3, required(ADDED_SNAPSHOT_ID, "added_snapshot_id", "long")),
        (1, 3, count(ADDED_FILES, "added_files_count", "int")),
        (1, 3, count(EXISTING_FILES, "existing_files_count", "int")),
        (1, 3, count(DELETED_FILES, "deleted_files_count", "int")),
        (1, 3, count(ADDED_ROWS, "added_rows_count", "long")),
        (1, 3, count(EXISTING_ROWS, "existing_rows_count", "long")),
        (1, 3, count(DELETED_ROWS, "deleted_rows_count", "long")),
        (1, 3, optional(PARTITIONS, "partitions", array(508, summary))),
        (1, 3, optional(MANIFEST_KEY_METADATA, "key_metadata", "bytes")),
        (3, 3, optional(MANIFEST_FIRST_ROW_ID, "first_row_id", "long")),
    ];
    record("manifest_file", version, fields, &extras.top)
}

pub fn manifest(version: u8, spec: &Spec, extras: &Extras) -> Result<Json> {
    let partition = (spec.fields.iter().zip(spec.types()?)).map(|(field, kind)| {
        (1, 3, optional(field.id, &sanitize(&field.name), of(kind, field.id)))
    });
    let partition = record("r102", version, partition.collect(), &[])?;
    let data_file = vec![
        (2, 3, required(CONTENT, "content", "int")),
        (1, 3, required(FILE_PATH, "file_path", "string")),
        (1, 3, required(FILE_FORMAT, "file_format", "string")),
        (1, 3, required(PARTITION, "partition", partition)),
        (1, 3, required(RECORD_COUNT, "record_count", "long")),
        (1, 3, required(FILE_SIZE, "file_size_in_bytes", "long")),
        (1, 1, required(BLOCK_SIZE, "block_size_in_bytes", "long")),
        (1, 3, metric(COLUMN_SIZES, "column_sizes", "long")),
        (1, 3, metric(VALUE_COUNTS, "value_counts", "long")),
        (1, 3, metric(NULL_COUNTS, "null_value_counts", "long")),
        (1, 3, metric(NAN_COUNTS, "nan_value_counts", "long")),
        (1, 3, metric(LOWER_BOUNDS, "lower_bounds", "bytes")),
        (1, 3, metric(UPPER_BOUNDS, "upper_bounds", "bytes")),
        (1, 3, optional(KEY_METADATA, "key_metadata", "bytes")),
        (1, 3, optional(SPLIT_OFFSETS, "split_offsets", array(133, "long"))),
        (2, 3, optional(EQUALITY_IDS, "equality_ids", array(136, "int"))),
        (1, 3, optional(SORT_ORDER_ID, "sort_order_id", "int")),
        (3, 3, optional(FIRST_ROW_ID, "first_row_id", "long")),
        (2, 3, optional(REFERENCED_DATA_FILE, "referenced_data_file", "string")),
        (3, 3, optional(CONTENT_OFFSET, "content_offset", "long")),
        (3, 3, optional(CONTENT_SIZE, "content_size_in_bytes", "long")),
    ];
    let data_file = record("r2", version, data_file, &extras.data_file)?;
    let entry = vec![
        (1, 3, required(STATUS, "status", "int")),
        (1, 1, required(SNAPSHOT_ID, "snapshot_id", "long")),
        (2, 3, optional(SNAPSHOT_ID, "snapshot_id", "long")),
        (2, 3, optional(SEQUENCE_NUMBER, "sequence_number", "long")),
        (2, 3, optional(FILE_SEQUENCE_NUMBER, "file_sequence_number", "long")),
        (1, 3, required(DATA_FILE, "data_file", data_file)),
    ];
    record("manifest_entry", version, entry, &extras.top)
}

fn record(name: &str, version: u8, fields: Fields, extras: &[Json]) -> Result<Json> {
    let fields = fields.into_iter().filter(|(first, last, _)| (*first..=*last).contains(&version));
    let fields: Vec<Json> = fields.map(|(.., field)| field).chain(extras.iter().cloned()).collect();
    let names: HashSet<_> = fields.iter().map(|field| field["name"].as_str()).collect();
    ensure!(names.len() == fields.len(), "Two fields of a manifest would have the same name");
    Ok(json!({ "type": "record", "name": name, "fields": fields }))
}

fn required(id: i32, name: &str, kind: impl Into<Json>) -> Json {
    json!({ "name": name, "type": kind.into(), "field-id": id })
}

fn optional(id: i32, name: &str, kind: impl Into<Json>) -> Json {
    json!({ "name": name, "type": ["null", kind.into()], "default": null, "field-id": id })
}

fn array(element_id: i32, items: impl Into<Json>) -> Json {
    json!({ "type": "array", "items": items.into(), "element-id": element_id })
}

fn metric(Metric { id, key }: Metric, name: &str, kind: &str) -> Json {
    let fields = [required(key, "key", "int"), required(key + 1, "value", kind)];
    let pair =
        json!({ "type": "record", "name": format!("k{key}_v{}", key + 1), "fields": fields });
    optional(id, name, json!({ "type": "array", "items": pair, "logicalType": "map" }))
}

fn of(kind: Primitive, field_id: i32) -> Json {
    let name = format!("fixed_of_{field_id}");
    match kind {
        Primitive::Boolean => json!("boolean"),
        Primitive::Int => json!("int"),
        Primitive::Long => json!("long"),
        Primitive::Float => json!("float"),
        Primitive::Double => json!("double"),
        Primitive::String => json!("string"),
        Primitive::Binary => json!("bytes"),
        Primitive::Date => json!({ "type": "int", "logicalType": "date" }),
        Primitive::Time => json!({ "type": "long", "logicalType": "time-micros" }),
        Primitive::Timestamp { utc, nanos } => {
            let logical = if nanos { "timestamp-nanos" } else { "timestamp-micros" };
            json!({ "type": "long", "logicalType": logical, "adjust-to-utc": utc })
        }
        Primitive::Fixed(size) => json!({ "type": "fixed", "name": name, "size": size }),
        Primitive::Uuid => {
            json!({ "type": "fixed", "name": name, "size": 16, "logicalType": "uuid" })
        }
        Primitive::Decimal { precision, scale } => json!({
            "type": "fixed", "name": name, "size": Primitive::decimal_bytes(precision),
            "logicalType": "decimal", "precision": precision, "scale": scale,
        }),
    }
}
