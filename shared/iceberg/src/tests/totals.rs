//! Rows and sizes from summaries.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{Figure, TableTotals, Totals};

/// One line of snapshots, each written as its operation and then `key=count`. The first one's
/// parent is `first_parent`, which the table lacks.
fn line(version: u8, first_parent: Option<i64>, summaries: &[&str]) -> Vec<Totals> {
    let snapshot = |(id, text): (i64, &&str)| {
        let words =
            text.split_whitespace().map(|it| it.split_once('=').unwrap_or(("operation", it)));
        let summary: Map<_, _> = words.map(|(key, value)| (key.into(), value.into())).collect();
        let parent = if id == 1 { first_parent } else { Some(id - 1) };
        json!({ "snapshot-id": id, "parent-snapshot-id": parent, "sequence-number": id, "summary": summary })
    };
    let snapshots: Value = (1..).zip(summaries).map(snapshot).collect();
    let metadata = json!({ "format-version": version, "snapshots": snapshots });
    let totals = TableTotals::deserialize(&metadata).unwrap();
    (1..).zip(summaries).map(|(id, _)| totals.of(Some(id))).collect()
}

fn words(all: &[Totals], figure: fn(&Totals) -> Figure) -> Vec<String> {
    all.iter().map(|it| figure(it).words(|number| number.to_string())).collect()
}

fn rows(summaries: &[&str]) -> Vec<String> {
    words(&line(2, None, summaries), |it| it.rows)
}

const THOUSAND: &str = "append added-records=1000 total-records=1000 total-delete-files=0";
/// As DuckDB 1.5 updates half of those.
const UPDATE: &str = "overwrite added-records=500 total-records=1500 added-delete-files=1 \
    total-delete-files=1 added-position-deletes=500 total-position-deletes=500";

#[test]
fn position_deletes_are_subtracted_as_far_as_they_cannot_overlap() {
    let append = "append added-records=1 total-records=1501 total-delete-files=1 \
        total-position-deletes=500";
    let delete = "delete total-records=1501 added-delete-files=1 total-delete-files=2 \
        added-position-deletes=100 total-position-deletes=600";
    let all = line(2, None, &[THOUSAND, UPDATE, append, delete]);
    assert_eq!(words(&all, |it| it.rows), ["1000", "1000", "1001", "901 to 1001"]);
    assert_eq!(words(&all, |it| it.delete_files), ["0", "1", "1", "2"]);
    assert_eq!(Vec::from_iter(all.iter().map(|it| it.deleted_rows)), [None, Some(500), None, None]);
}

#[test]
fn deletion_vectors_are_exact_unless_the_replaced_ones_are_still_counted() {
    let first = "delete total-records=1000 added-dvs=1 added-delete-files=1 total-delete-files=1 \
        added-position-deletes=100 total-position-deletes=100 total-equality-deletes=0";
    let second = "delete total-records=1000 added-dvs=1 added-delete-files=1 \
        removed-delete-files=1 total-delete-files=1 added-position-deletes=300 \
        removed-position-deletes=100 total-position-deletes=300 total-equality-deletes=0";
    assert_eq!(rows(&[THOUSAND, first, second]), ["1000", "900", "700"]);

    // DuckDB 1.5, which leaves 900 rows here.
    let merged = "delete total-records=1500 added-delete-files=1 total-delete-files=2 \
        added-position-deletes=600 total-position-deletes=1100";
    assert_eq!(rows(&[THOUSAND, UPDATE, merged])[2], "400 to 900");
}

#[test]
fn deletes_that_outlive_their_data_files_are_not_subtracted_twice() {
    let rest = "total-delete-files=1 total-position-deletes=500 deleted-data-files=2";
    let compaction =
        format!("replace added-records=1000 deleted-records=1500 total-records=1000 {rest}");
    assert_eq!(rows(&[THOUSAND, UPDATE, &compaction])[2], "1000");
    let rewrite =
        format!("overwrite added-records=700 deleted-records=1500 total-records=700 {rest}");
    assert_eq!(rows(&[THOUSAND, UPDATE, &rewrite])[2], "700");
    let alone = format!("{compaction} total-equality-deletes=0");
    assert_eq!(words(&line(2, Some(99), &[&alone]), |it| it.rows), ["500 to 1000"]);
}

#[test]
fn equality_deletes_leave_a_bound_even_if_a_later_writer_forgets_them() {
    let upsert = "overwrite added-records=10 total-records=1010 added-delete-files=1 \
        total-delete-files=1 total-position-deletes=0 added-equality-deletes=10 \
        total-equality-deletes=10";
    let delete = "delete total-records=1010 added-delete-files=1 total-delete-files=2 \
        added-position-deletes=5 total-position-deletes=5";
    let compaction = "replace total-records=995 removed-delete-files=2 total-delete-files=0";
    assert_eq!(
        rows(&[THOUSAND, upsert, delete, compaction]),
        ["1000", "at most 1010", "at most 1005", "995"]
    );
}

#[test]
fn deletes_that_nobody_counted_leave_a_bound() {
    let (append, delete) = ("append total-records=9", "delete total-records=9");
    assert_eq!(rows(&[append, delete, append]), ["9", "at most 9", "at most 9"]);
    assert_eq!(words(&line(2, Some(99), &[append]), |it| it.rows), ["at most 9"]);
    assert_eq!(words(&line(1, Some(99), &[append, delete]), |it| it.rows), ["9", "9"]);
}

#[test]
fn a_total_that_is_missing_or_began_again_is_not_taken_for_the_whole() {
    let all = line(
        2,
        None,
        &[
            "append added-data-files=1 total-data-files=1 added-files-size=70 total-files-size=70",
            "append added-data-files=1 total-data-files=2 total-files-size=70",
            "append added-data-files=1 total-data-files=3",
            "append added-data-files=1 total-data-files=4 total-files-size=0",
            "append added-data-files=1 total-data-files=5 added-files-size=30 total-files-size=30",
            "append added-data-files=1 total-data-files=6 added-files-size=30 total-files-size=400",
        ],
    );
    assert_eq!(
        words(&all, |it| it.bytes),
        ["70", "at least 70", "–", "–", "at least 30", "at least 400"]
    );
    let again = "append added-records=5 total-records=5";
    assert_eq!(rows(&["append total-records=many", again]), ["–", "at least 5"]);
}

#[test]
fn no_count_overflows() {
    let keys = ["records", "position-deletes", "delete-files", "files-size"];
    let counts = keys.map(|key| format!("added-{key}={0} total-{key}={0}", u64::MAX)).join(" ");
    let huge = format!("overwrite deleted-records={} {counts}", u64::MAX);
    for totals in line(2, None, &[&huge, &huge, THOUSAND, &huge]) {
        assert!(totals.rows.max.is_none_or(|max| totals.rows.min <= max));
    }
}

#[test]
fn a_total_that_began_again_stays_a_bound_once_the_gap_has_expired() {
    let append = |size: &str| {
        format!(
            "append added-records=1 total-records=1001 added-data-files=1 total-data-files=11 \
             total-delete-files=0 {size}"
        )
    };
    for (size, expected) in [
        ("added-files-size=500 total-files-size=500", ["at least 500", "at most 1001", "–"]),
        ("added-files-size=500 total-files-size=1000", ["at least 1000", "at most 1001", "–"]),
        ("total-files-size=5000", ["at least 5000", "1001", "0"]),
        ("added-files-size=500 total-files-size=5500", ["5500", "1001", "0"]),
    ] {
        let totals = line(2, Some(99), &[&append(size)])[0];
        let figures = [totals.bytes, totals.rows, totals.delete_files];
        assert_eq!(figures.map(|it| it.words(|number| number.to_string())), expected);
    }
}

#[test]
fn a_total_that_began_again_stays_a_bound_however_it_changes() {
    let bytes = |summaries: &[&str]| words(&line(2, None, summaries), |it| it.bytes);
    let first = "append added-files-size=900 total-files-size=900";
    let again = "append added-files-size=30 total-files-size=30";
    // This writer keeps its sum from going below zero.
    let floored = "overwrite removed-files-size=900 added-files-size=50 total-files-size=50";
    let grown = "append added-files-size=5000 total-files-size=5050";
    assert_eq!(
        bytes(&[first, "append", again, floored, grown]),
        ["900", "–", "at least 30", "at least 50", "at least 5050"]
    );
    assert_eq!(bytes(&[first, "append", floored])[2], "at least 50");
    assert_eq!(bytes(&[first, again]), ["900", "at least 30"]);
    let counted = "append added-files-size=30 total-files-size=990";
    assert_eq!(bytes(&[first, "append", counted])[2], "990");
}

#[test]
fn a_gap_that_a_tag_has_kept_counts_after_the_snapshots_between_have_expired() {
    let grown = json!({
        "operation": "append", "added-records": "1", "total-records": "90",
        "added-files-size": "500", "total-files-size": "40000",
    });
    let metadata = json!({ "format-version": 1, "snapshots": [
        { "snapshot-id": 1, "summary": { "operation": "append", "total-records": "5" } },
        { "snapshot-id": 9, "parent-snapshot-id": 8, "summary": grown },
    ]});
    let totals = TableTotals::deserialize(&metadata).unwrap().of(Some(9));
    assert_eq!(
        [totals.rows, totals.bytes],
        [Figure::exactly(90), Figure { min: 40000, max: None }]
    );
}
