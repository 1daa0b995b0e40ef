//! Metadata files that other programs wrote.

use serde_json::{Value, json};

use super::rig::*;
use crate::TableMetadata;

fn oldest_v1() -> Value {
    json!({
        "format-version": 1,
        "location": "s3a://lake/t/",
        "last-updated-ms": NOW,
        "last-column-id": 3,
        "schema": schema(columns()),
        "partition-spec": [{"name": "d", "transform": "day", "source-id": 2}],
        "current-snapshot-id": 5,
        "snapshots": [{"snapshot-id": 5, "timestamp-ms": NOW, "manifests": ["m.avro"]}],
    })
}

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

#[test]
fn the_oldest_v1_files_gain_what_they_lack() {
    let file = Table::register(oldest_v1()).unwrap().json();
    assert_eq!(file["location"], "s3a://lake/t");
    assert_eq!(file["last-partition-id"], 1000);
    assert_eq!(file["snapshots"][0]["summary"], json!({"operation": "overwrite"}));
    assert_eq!(
        file["partition-specs"],
        json!([{"spec-id": 0, "fields": [partition(1000, "d", "day", 2)]}])
    );
    assert_eq!(each(&file["schemas"], "schema-id"), json!([0]));
    assert_eq!(file["sort-orders"], json!([{"order-id": 0, "fields": []}]));
    assert_eq!(file["refs"], json!({"main": {"snapshot-id": 5, "type": "branch"}}));
}

#[test]
fn clients_may_disagree_on_main_where_a_file_has_refs_without_it() {
    let file = with(Table::with_snapshots(2, 1).json(), json!({"refs": {}}));
    let table = TableMetadata::parse(file.to_string().as_bytes()).unwrap();
    let expecting = |id: Option<i64>| {
        let requirement =
            json!({"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": id});
        change(json!([requirement]), json!([set_property("a", "b")])).unwrap()
    };
    for seen in [None, Some(1)] {
        let next = table.commit(&[&expecting(seen)], "f", NOW).unwrap().unwrap();
        assert_conflict(next.commit(&[&expecting(None)], "f", NOW), "created concurrently");
    }
}

#[test]
fn null_stands_for_an_absent_field() {
    let file = Table::new(2).json();
    let keys = ["current-snapshot-id", "refs", "snapshots", "statistics", "snapshot-log"];
    let nulls = Value::from_iter(keys.map(|key| (key, Value::Null)));
    assert_eq!(Table::register(with(file.clone(), nulls)).unwrap().json(), file);
}

#[test]
fn a_file_that_lacks_a_required_field_is_refused_by_its_name() {
    for key in [
        "format-version",
        "location",
        "last-sequence-number",
        "last-updated-ms",
        "last-column-id",
        "schemas",
        "current-schema-id",
        "partition-specs",
        "default-spec-id",
        "last-partition-id",
        "sort-orders",
        "default-sort-order-id",
        "next-row-id",
    ] {
        assert_invalid(Table::register(without(Table::new(3).json(), &[key])), key);
    }
}

#[test]
fn a_file_that_contradicts_itself_is_refused() {
    let file = Table::with_snapshots(2, 2).json();
    let twice = |key: &str| json!({key: [file[key][0], file[key][0]]});
    for (fields, words) in [
        (json!({"format-version": 4}), "Unsupported format version: v4"),
        (json!({"table-uuid": null}), "UUID is required"),
        (json!({"current-schema-id": 1}), "Cannot find schema with id 1"),
        (json!({"default-spec-id": 1}), "Cannot find partition spec with id 1"),
        (json!({"default-sort-order-id": 1}), "Cannot find sort order with id 1"),
        (json!({"current-snapshot-id": 1}), "does not match main branch"),
        (json!({"snapshots": []}), "Snapshot 2 for reference main does not exist"),
        (json!({"last-sequence-number": 1}), "greater than last sequence number"),
        (json!({"last-updated-ms": NOW - 2 * MINUTE}), "later than last-updated-ms"),
        (twice("schemas"), "schema 0 appears twice"),
        (twice("snapshots"), "snapshot 1 appears twice"),
    ] {
        assert_invalid(Table::register(with(file.clone(), fields)), words);
    }
}

#[test]
fn json_that_parsers_disagree_on_is_refused() {
    let file = Table::new(2).text();
    for (entry, words) in [
        (r#""location":"s3://other""#.to_owned(), "duplicate field `location`"),
        (r#""x":"\ud800""#.to_owned(), "not valid Unicode"),
        (r#""x":1 2"#.to_owned(), "expected `,`"),
        (format!(r#""x":{}"#, "1".repeat(1001)), "longer than 1000 digits"),
        (format!(r#""{}":1"#, "x".repeat(50_001)), "longer than 50000 bytes"),
        (format!(r#""x":{}"#, nested(128)), "more than 128 levels"),
    ] {
        assert_invalid(Table::register(file.replacen('{', &format!("{{{entry},"), 1)), words);
    }
    assert_invalid(TableMetadata::parse(b"{\"a\":\"\xff\"}"), "not UTF-8");
    assert_invalid(TableMetadata::parse(b"[]"), "expected an object");
}

#[test]
fn nothing_is_accepted_that_would_be_too_deep_once_written() {
    for (marker, deepest) in [(r#""type":"struct""#, 125), (r#""transform":"day""#, 123)] {
        let file = |depth| {
            oldest_v1().to_string().replace(marker, &format!(r#"{marker},"x":{}"#, nested(depth)))
        };
        assert!(Table::register(file(deepest)).is_ok());
        assert_invalid(Table::register(file(deepest + 1)), "levels deep");
    }
}

#[test]
fn a_file_counts_as_repaired_only_if_it_lacks_something() {
    let is_repaired =
        |file: &Value| TableMetadata::parse(format!("{file:#}").as_bytes()).unwrap().is_repaired();
    for version in 1..=3 {
        assert!(!is_repaired(&Table::with_snapshots(version, 2).json()));
    }
    let file = Table::with_snapshots(1, 1).json();
    for key in [
        "table-uuid",
        "schema",
        "schemas",
        "partition-spec",
        "partition-specs",
        "last-partition-id",
        "sort-orders",
        "refs",
    ] {
        assert!(is_repaired(&without(file.clone(), &[key])), "{key}");
    }
    let unnumbered = json!({"name": "d", "transform": "day", "source-id": 2});
    for fields in [
        json!({"location": "s3://lake/t/"}),
        json!({"properties": {"a": 1}}),
        json!({"Properties": {}}),
        json!({"statistics": null}),
        json!({"schemas": [{"fields": columns()}]}),
        json!({"partition-specs": [{"spec-id": 0, "fields": [unnumbered]}]}),
    ] {
        assert!(is_repaired(&with(file.clone(), fields.clone())), "{fields}");
    }
}
