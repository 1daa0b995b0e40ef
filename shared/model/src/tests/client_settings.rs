use std::collections::BTreeSet;

use crate::client_settings::{CONNECTOR_KEYS, KEYS, PREFIXES, WRITE_PATHS};
use crate::{LEGACY_DATA_PATHS, is_client_setting};

const REFERENCE: &str = include_str!("../../../../docs/reference/metadata.md");

/// The rows of the table of withheld properties, of which the first is about classes.
fn documented_rows() -> Vec<&'static str> {
    let (_, table) = REFERENCE.split_once("| Kind | Keys |\n|---|---|\n").unwrap();
    table.lines().take_while(|row| !row.is_empty()).collect()
}

fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

#[test]
fn the_reference_lists_exactly_the_withheld_keys() {
    let mut documented = BTreeSet::new();
    for row in &documented_rows()[1..] {
        let (keys, after_client) =
            row.split_once("starts with `client.` and then").unwrap_or((row, ""));
        documented.extend(quoted(keys).map(str::to_owned));
        documented.extend(quoted(after_client).map(|rest| format!("client.{rest}*")));
    }
    let exact = [KEYS, &CONNECTOR_KEYS, &WRITE_PATHS, &LEGACY_DATA_PATHS].concat();
    let patterns = PREFIXES.iter().map(|prefix| format!("{prefix}*"));
    assert_eq!(documented, exact.into_iter().map(str::to_owned).chain(patterns).collect());
}

#[test]
fn the_keys_that_the_reference_says_name_a_class_are_withheld() {
    let patterns: Vec<_> = quoted(documented_rows()[0]).collect();
    assert_eq!(patterns, ["-impl", ".impl", "parquet.*.class"]);
    assert!(["any-impl", "any.impl", "parquet.any.class"].into_iter().all(is_client_setting));
}
