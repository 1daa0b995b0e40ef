//! Manifests and manifest lists with only the fields that a purge and a cleanup read.

use apache_avro::types::Value;
use apache_avro::writer::datum::GenericDatumWriter;
use apache_avro::{Codec, Schema, Writer};
use serde_json::json;

pub fn manifest_list(manifests: &[String]) -> Vec<u8> {
    let schema = record_type("manifest_file", "manifest_path", json!("string"));
    write(&schema, manifests.iter().map(|path| record("manifest_path", path.as_str().into())))
}

/// Each manifest with its snapshot's id and its count of existing files. All have sequence number 4.
pub fn full_manifest_list(manifests: &[(String, i64, i32)]) -> Vec<u8> {
    let names = [
        "manifest_path",
        "added_snapshot_id",
        "sequence_number",
        "existing_files_count",
        "deleted_files_count",
    ];
    let types = [("string", 500), ("long", 503), ("long", 515), ("int", 505), ("int", 506)];
    let field = |(name, (kind, id))| json!({ "name": name, "type": kind, "field-id": id });
    let fields: Vec<_> = names.iter().zip(types).map(field).collect();
    let entry = |(path, snapshot, existing): &(String, i64, i32)| {
        let values = [
            path.as_str().into(),
            Value::Long(*snapshot),
            Value::Long(4),
            Value::Int(*existing),
            Value::Int(0),
        ];
        Value::Record(names.map(String::from).into_iter().zip(values).collect())
    };
    write(
        &json!({ "type": "record", "name": "manifest_file", "fields": fields }),
        manifests.iter().map(entry),
    )
}

/// The path and the sequence number of each manifest in a list like [`full_manifest_list`]'s.
pub fn sequence_numbers(list: &[u8]) -> Vec<(String, i64)> {
    let read = |entry| match entry {
        Ok(Value::Record(fields)) => match (&fields[0].1, &fields[2].1) {
            (Value::String(path), Value::Long(number)) => (path.clone(), *number),
            other => panic!("{other:?}"),
        },
        other => panic!("{other:?}"),
    };
    apache_avro::Reader::new(list).unwrap().map(read).collect()
}

pub fn manifest(files: &[String]) -> Vec<u8> {
    let schema =
        record_type("manifest_entry", "data_file", record_type("r2", "file_path", json!("string")));
    write(
        &schema,
        files.iter().map(|path| record("data_file", record("file_path", path.as_str().into()))),
    )
}

/// A manifest whose snapshot has the `live` files, of 4 bytes each, and has removed the others.
pub fn manifest_removing(live: &[String], removed: &[String]) -> Vec<u8> {
    let fields = json!([{ "name": "file_path", "type": "string" }, { "name": "file_size_in_bytes", "type": "long" }]);
    let file = json!({ "type": "record", "name": "r2", "fields": fields });
    let fields =
        json!([{ "name": "status", "type": "int" }, { "name": "data_file", "type": file }]);
    let entry = |status: i32, path: &String| {
        let file = vec![
            ("file_path".into(), path.as_str().into()),
            ("file_size_in_bytes".into(), Value::Long(4)),
        ];
        Value::Record(vec![
            ("status".into(), Value::Int(status)),
            ("data_file".into(), Value::Record(file)),
        ])
    };
    let entries = live.iter().map(|it| entry(1, it)).chain(removed.iter().map(|it| entry(2, it)));
    write(&json!({ "type": "record", "name": "manifest_entry", "fields": fields }), entries)
}

/// A manifest of one file, with partition columns that a strict Avro reader refuses: by their
/// names, by the name of a type, and by a value that is cut inside a character.
pub fn manifest_with_odd_partitions(file: &str) -> Vec<u8> {
    let fixed = json!({ "type": "fixed", "name": "größe type", "size": 1 });
    let columns = json!([
        { "name": "région", "type": ["null", "string"], "default": null },
        { "name": "1st day.of-week", "type": fixed },
        { "name": "file_path", "type": "größe type" },
    ]);
    let partition = json!({ "type": "record", "name": "r102", "fields": columns });
    let fields = json!([
        { "name": "partition", "type": partition }, { "name": "file_path", "type": "string" },
    ]);
    let data_file = json!({ "type": "record", "name": "r2", "fields": fields });
    let schema = record_type("manifest_entry", "data_file", data_file).to_string();

    // Written by hand, since the library would refuse it too.
    let entry = [long(1), bytes(b"\xc3"), b"ab".to_vec(), bytes(file.as_bytes())].concat();
    let header = [long(1), bytes(b"avro.schema"), bytes(schema.as_bytes()), long(0)].concat();
    let marker = vec![7; 16];
    [b"Obj\x01".to_vec(), header, marker.clone(), long(1), bytes(&entry), marker].concat()
}

fn long(number: usize) -> Vec<u8> {
    let writer = GenericDatumWriter::builder(&Schema::Long).build().unwrap();
    writer.write_value_to_vec(number as i64).unwrap()
}

fn bytes(content: &[u8]) -> Vec<u8> {
    [&long(content.len()), content].concat()
}

fn record_type(name: &str, field: &str, field_type: serde_json::Value) -> serde_json::Value {
    json!({ "type": "record", "name": name, "fields": [{ "name": field, "type": field_type }] })
}

fn record(field: &str, value: Value) -> Value {
    Value::Record(vec![(field.to_owned(), value)])
}

fn write(schema: &serde_json::Value, entries: impl Iterator<Item = Value>) -> Vec<u8> {
    let schema = Schema::parse_str(&schema.to_string()).unwrap();
    let mut writer =
        Writer::with_codec(&schema, Vec::new(), Codec::Deflate(Default::default())).unwrap();
    writer.extend(entries).unwrap();
    writer.into_inner().unwrap()
}
