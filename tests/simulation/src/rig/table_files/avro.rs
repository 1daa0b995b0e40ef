//! Manifests and manifest lists, with the fields that format version 2 requires.

use std::sync::LazyLock;

use apache_avro::{Reader, Schema, Writer};
use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// The values of an entry's `status`.
pub const EXISTING: i32 = 0;
pub const ADDED: i32 = 1;
pub const REMOVED: i32 = 2;

/// The values of a file's `content`.
pub const DATA: i32 = 0;
pub const POSITION_DELETES: i32 = 1;
pub const EQUALITY_DELETES: i32 = 2;

/// A manifest, as a manifest list describes it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Manifest {
    pub manifest_path: String,
    pub manifest_length: usize,
    pub partition_spec_id: i32,
    pub content: i32,
    pub sequence_number: i64,
    pub min_sequence_number: i64,
    pub added_snapshot_id: i64,
    pub added_files_count: usize,
    pub existing_files_count: usize,
    pub deleted_files_count: usize,
    pub added_rows_count: usize,
    pub existing_rows_count: usize,
    pub deleted_rows_count: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub status: i32,
    pub snapshot_id: Option<i64>,
    pub sequence_number: Option<i64>,
    pub file_sequence_number: Option<i64>,
    pub data_file: DataFile,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct DataFile {
    pub content: i32,
    pub file_path: String,
    pub file_format: String,
    pub partition: Map<String, Value>,
    pub record_count: usize,
    pub file_size_in_bytes: usize,
    pub equality_ids: Option<Vec<i32>>,
}

static LIST: LazyLock<Schema> = LazyLock::new(|| {
    let fields = [
        required(500, "manifest_path", "string"),
        required(501, "manifest_length", "long"),
        required(502, "partition_spec_id", "int"),
        required(517, "content", "int"),
        required(515, "sequence_number", "long"),
        required(516, "min_sequence_number", "long"),
        required(503, "added_snapshot_id", "long"),
        required(504, "added_files_count", "int"),
        required(505, "existing_files_count", "int"),
        required(506, "deleted_files_count", "int"),
        required(512, "added_rows_count", "long"),
        required(513, "existing_rows_count", "long"),
        required(514, "deleted_rows_count", "long"),
    ];
    schema("manifest_file", &fields)
});

static MANIFEST: LazyLock<Schema> = LazyLock::new(|| {
    let file = [
        required(134, "content", "int"),
        required(100, "file_path", "string"),
        required(101, "file_format", "string"),
        required(102, "partition", record("r102", &[])),
        required(103, "record_count", "long"),
        required(104, "file_size_in_bytes", "long"),
        optional(135, "equality_ids", json!({ "type": "array", "items": "int" })),
    ];
    let fields = [
        required(0, "status", "int"),
        optional(1, "snapshot_id", "long"),
        optional(3, "sequence_number", "long"),
        optional(4, "file_sequence_number", "long"),
        required(2, "data_file", record("r2", &file)),
    ];
    schema("manifest_entry", &fields)
});

impl Entry {
    /// It inherits its snapshot and its sequence numbers from its manifest.
    pub fn added(content: i32, file_path: String, rows: usize, bytes: usize) -> Self {
        let data_file = DataFile {
            content,
            file_path,
            file_format: "PARQUET".into(),
            partition: Map::new(),
            record_count: rows,
            file_size_in_bytes: bytes,
            equality_ids: (content == EQUALITY_DELETES).then(|| vec![1]),
        };
        let (snapshot_id, sequence_number, file_sequence_number) = (None, None, None);
        Self { status: ADDED, snapshot_id, sequence_number, file_sequence_number, data_file }
    }
}

/// The file, and its record for a manifest list.
pub fn manifest(path: &str, snapshot: i64, sequence: i64, entries: &[Entry]) -> (Bytes, Manifest) {
    let file = write(&MANIFEST, entries);
    let with = |status| entries.iter().filter(move |it| it.status == status);
    let rows = |status| with(status).map(|it| it.data_file.record_count).sum();
    let numbers = with(EXISTING).filter_map(|it| it.sequence_number);
    let record = Manifest {
        manifest_path: path.to_owned(),
        manifest_length: file.len(),
        partition_spec_id: 0,
        content: entries.iter().any(|it| it.data_file.content != DATA).into(),
        sequence_number: sequence,
        min_sequence_number: numbers.min().unwrap_or(sequence),
        added_snapshot_id: snapshot,
        added_files_count: with(ADDED).count(),
        existing_files_count: with(EXISTING).count(),
        deleted_files_count: with(REMOVED).count(),
        added_rows_count: rows(ADDED),
        existing_rows_count: rows(EXISTING),
        deleted_rows_count: rows(REMOVED),
    };
    (file, record)
}

pub fn manifest_list(manifests: &[Manifest]) -> Bytes {
    write(&LIST, manifests)
}

pub(super) fn read<T: DeserializeOwned>(file: Bytes) -> Vec<T> {
    let decode = || -> anyhow::Result<Vec<T>> {
        let records = Reader::new(&file[..])?;
        records.map(|it| Ok(serde_json::from_value(Value::try_from(it?)?)?)).collect()
    };
    decode().expect("the Avro file is sound")
}

fn write(schema: &Schema, records: &[impl Serialize]) -> Bytes {
    let encode = || -> anyhow::Result<Vec<u8>> {
        let mut writer = Writer::new(schema, Vec::new())?;
        for record in records {
            let value = apache_avro::types::Value::try_from(serde_json::to_value(record)?)?;
            writer.append_value(value.resolve(schema)?)?;
        }
        Ok(writer.into_inner()?)
    };
    encode().expect("the records fit the schema").into()
}

fn schema(name: &str, fields: &[Value]) -> Schema {
    Schema::parse_str(&record(name, fields).to_string()).expect("the schema is valid")
}

fn record(name: &str, fields: &[Value]) -> Value {
    json!({ "type": "record", "name": name, "fields": fields })
}

fn required(id: i32, name: &str, kind: impl Into<Value>) -> Value {
    json!({ "field-id": id, "name": name, "type": kind.into() })
}

fn optional(id: i32, name: &str, kind: impl Into<Value>) -> Value {
    json!({ "field-id": id, "name": name, "type": ["null", kind.into()], "default": null })
}
