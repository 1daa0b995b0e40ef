//! The sample files of Iceberg's own tests, read from `SERAC_SPECS_DIR/metadata-samples`.

use std::{env, fs, path::PathBuf};

use serde_json::{Value, json};

use super::rig::*;
use crate::{TableMetadata, ViewMetadata};

fn sample(name: &str) -> String {
    let specs = env::var_os("SERAC_SPECS_DIR").unwrap();
    let path = PathBuf::from(specs).join(format!("metadata-samples/{name}.json"));
    fs::read_to_string(path).unwrap()
}

/// Whether `whole` has all that `part` has.
fn includes(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().all(|(key, field)| includes(&whole[key], field))
        }
        (Value::Array(all), Value::Array(items)) => {
            all.len() == items.len() && all.iter().zip(items).all(|(a, b)| includes(a, b))
        }
        _ => whole == part,
    }
}

#[test]
#[cfg_attr(not(specs), ignore = "SERAC_SPECS_DIR is not set")]
fn valid_tables_lose_nothing_and_take_an_upgrade_and_an_append() {
    for name in [
        "V1Valid",
        "V1MissingSchemaType",
        "V2Valid",
        "V2ValidMinimal",
        "V3ValidMinimal",
        "StatisticsFiles",
        "PartitionStatisticsFiles",
    ] {
        let text = sample(&format!("TableMetadata{name}"));
        let mut table = Table::register(&text).unwrap();
        assert!(includes(&table.json(), &serde_json::from_str(&text).unwrap()), "{name}");
        table.update(json!([upgrade(3)])).unwrap();
        table.append(7);
        assert_eq!(table.metadata.current_snapshot_id(), Some(7));
    }
}

#[test]
#[cfg_attr(not(specs), ignore = "SERAC_SPECS_DIR is not set")]
fn invalid_tables_are_refused_for_the_reason_in_their_name() {
    for (name, words) in [
        ("UnsupportedVersion", "Unsupported format version"),
        ("V2CurrentSchemaNotFound", "Cannot find schema with id 2"),
        ("V2MissingLastPartitionId", "last-partition-id must exist"),
        ("V2MissingPartitionSpecs", "partition-specs must exist"),
        ("V2MissingSchemas", "schemas must exist"),
        ("V2MissingSortOrder", "sort-orders must exist"),
    ] {
        let text = sample(&format!("TableMetadata{name}"));
        assert_invalid(TableMetadata::parse(text.as_bytes()), words);
    }
}

#[test]
#[cfg_attr(not(specs), ignore = "SERAC_SPECS_DIR is not set")]
fn valid_views_lose_nothing() {
    for name in ["ValidViewMetadata", "ViewMetadataMultipleSQLsForDialect"] {
        let text = sample(name);
        let written = ViewMetadata::parse(text.as_bytes()).unwrap().to_json();
        let written = serde_json::from_slice(&written).unwrap();
        assert!(includes(&written, &serde_json::from_str(&text).unwrap()), "{name}");
    }
}

#[test]
#[cfg_attr(not(specs), ignore = "SERAC_SPECS_DIR is not set")]
fn invalid_views_are_refused_for_the_reason_in_their_name() {
    for (name, words) in [
        ("InvalidCurrentSchema", "Cannot find schema"),
        ("InvalidCurrentVersion", "Cannot find view version"),
        ("MissingCurrentVersion", "missing field `current-version-id`"),
        ("MissingLocation", "missing field `location`"),
    ] {
        let text = sample(&format!("ViewMetadata{name}"));
        assert_invalid(ViewMetadata::parse(text.as_bytes()), words);
    }
}
