//! Snapshots, refs and the snapshot log.

use serde_json::{Value, json};

use super::rig::*;

fn logged(table: &Table) -> Value {
    each(&table.json()["snapshot-log"], "snapshot-id")
}

#[test]
fn an_append_moves_main_in_every_version() {
    for (version, sequence_number, next_row_id) in
        [(1, None, None), (2, Some(2), None), (3, Some(2), Some(20))]
    {
        let file = Table::with_snapshots(version, 2).json();
        assert_eq!(file["current-snapshot-id"], 2);
        assert_eq!(file["refs"], json!({"main": {"snapshot-id": 2, "type": "branch"}}));
        assert_eq!(file["last-sequence-number"], json!(sequence_number));
        assert_eq!(file["next-row-id"], json!(next_row_id));
        assert_eq!(each(&file["snapshot-log"], "timestamp-ms"), json!([NOW, NOW + 1000]));
    }
}

#[test]
fn the_second_of_two_branches_with_one_sequence_number_is_told_to_retry() {
    let mut table = Table::with_snapshots(2, 1);
    let (first, second) = (table.snapshot(2), table.snapshot(3));
    table.change(json!([add_snapshot(first), set_ref("a", "branch", 2)]));
    assert_conflict(table.update(json!([add_snapshot(second)])), "sequence number 2 older than");
}

#[test]
fn a_snapshot_without_a_parent_may_repeat_the_last_sequence_number_but_not_lower_it() {
    let mut table = Table::with_snapshots(2, 2);
    let orphan = without(table.snapshot(3), &["parent-snapshot-id"]);
    let numbered =
        |n: i64| json!([add_snapshot(with(orphan.clone(), json!({"sequence-number": n})))]);
    assert_conflict(table.update(numbered(1)), "sequence number 1 older than");
    assert_eq!(table.change(numbered(2))["last-sequence-number"], 2);
}

#[test]
fn row_ids_are_never_given_out_twice() {
    let mut table = Table::with_snapshots(3, 1);
    let snapshot = table.snapshot(2);
    let from = |first: Value| {
        json!([add_snapshot(with(snapshot.clone(), json!({"first-row-id": first})))])
    };
    assert_conflict(table.update(from(json!(9))), "first-row-id is behind table next-row-id");
    assert_invalid(table.update(from(Value::Null)), "first-row-id is null");
    assert_invalid(table.update(from(json!(i64::MAX))), "too large");
    assert_eq!(table.change(from(json!(100)))["next-row-id"], 110);
}

#[test]
fn snapshots_that_would_break_readers_are_refused() {
    for (version, fields, words) in [
        (2, json!({"snapshot-id": 1}), "add-snapshot: Snapshot already exists for id: 1"),
        (2, json!({"snapshot-id": -1}), "means no snapshot"),
        (2, json!({"timestamp-ms": null}), "missing field `timestamp-ms`"),
        (2, json!({"manifest-list": null}), "missing field `manifest-list`"),
        (2, json!({"manifest-list": null, "manifests": []}), "required from v2 on"),
        (2, json!({"summary": {"operation": "merge"}}), "operation `merge`"),
        (2, json!({"summary": {"rows": [1]}}), "must be a string"),
        (1, json!({"sequence-number": 1}), "must be 0 in v1"),
        (3, json!({"added-rows": -1}), "cannot be negative"),
        (3, json!({"added-rows": null}), "Invalid added-rows"),
    ] {
        let mut table = Table::with_snapshots(version, 1);
        assert_invalid(table.update(json!([add_snapshot(with(table.snapshot(2), fields))])), words);
    }
}

#[test]
fn a_snapshot_is_stored_in_the_form_that_java_reads() {
    let mut table = Table::new(2);
    let loose = json!({"parent-snapshot-id": null, "summary": {"rows": 5, "gone": null}});
    let expected =
        with(table.snapshot(1), json!({"summary": {"rows": "5", "operation": "overwrite"}}));
    let file = table.change(json!([add_snapshot(with(table.snapshot(1), loose))]));
    assert_eq!(file["snapshots"], json!([expected]));
}

#[test]
fn refs_keep_their_retention_until_it_is_set_again() {
    for version in 1..=3 {
        let mut table = Table::with_snapshots(version, 1);
        let retention =
            json!({"min-snapshots-to-keep": 1, "max-snapshot-age-ms": 2, "max-ref-age-ms": 3});
        let branch = with(set_ref("b", "branch", 1), retention.clone());
        let file = table.change(json!([branch, set_ref("t", "tag", 1)]));
        let plain = json!({"snapshot-id": 1, "type": "branch"});
        assert_eq!(file["refs"]["b"], with(plain.clone(), retention));
        assert_eq!(file["refs"]["t"], json!({"snapshot-id": 1, "type": "tag"}));
        assert_eq!(table.update(json!([branch])), Ok(false));
        assert_eq!(table.change(json!([set_ref("b", "branch", 1)]))["refs"]["b"], plain);
    }
}

#[test]
fn impossible_refs_are_refused() {
    for (update, words) in [
        (set_ref("b", "branch", 9), "Cannot set b to unknown snapshot: 9"),
        (set_ref("main", "tag", 1), "it must be a branch"),
        (set_ref("b", "twig", 1), "not one of branch, tag"),
        (with(set_ref("t", "tag", 1), json!({"min-snapshots-to-keep": 1})), "Tags do not support"),
        (with(set_ref("t", "tag", 1), json!({"max-ref-age-ms": 0})), "greater than 0"),
    ] {
        assert_invalid(Table::with_snapshots(2, 1).update(json!([update])), words);
    }
}

#[test]
fn removing_main_leaves_no_current_snapshot() {
    for (version, none) in [(2, json!(-1)), (3, Value::Null)] {
        let mut table = Table::with_snapshots(version, 1);
        let remove = json!([{"action": "remove-snapshot-ref", "ref-name": "main"}]);
        let file = table.change(remove.clone());
        assert_eq!((&file["current-snapshot-id"], &file["refs"]), (&none, &json!({})));
        assert_eq!(each(&file["snapshots"], "snapshot-id"), json!([1]));
        assert_eq!(table.update(remove), Ok(false));
    }
}

#[test]
fn a_removed_snapshot_takes_its_refs_and_the_log_before_it() {
    let mut table = Table::with_snapshots(2, 4);
    table.change(json!([set_ref("gone", "tag", 2), set_ref("moved", "tag", 2)]));
    assert_eq!(table.update(json!([remove_snapshots(&[5, 6, 7, 8, 9])])), Ok(false));
    let file = table.change(json!([
        remove_snapshots(&[9]),
        set_ref("moved", "tag", 1),
        set_ref("new", "tag", 2),
        remove_snapshots(&[2]),
    ]));
    assert_eq!(each(&file["snapshots"], "snapshot-id"), json!([1, 3, 4]));
    assert_eq!(Vec::from_iter(file["refs"].as_object().unwrap().keys()), ["main", "moved"]);
    assert_eq!(logged(&table), json!([3, 4]));
}

#[test]
fn the_log_leaves_out_what_main_only_passed_through() {
    let mut table = Table::with_snapshots(1, 1);
    table.change(json!([
        add_snapshot(table.snapshot(2)),
        set_ref("main", "branch", 2),
        add_snapshot(table.snapshot(3)),
        set_ref("main", "branch", 3),
    ]));
    assert_eq!(logged(&table), json!([1, 3]));
}

#[test]
fn a_rollback_is_logged_at_the_time_of_the_commit() {
    let mut table = Table::with_snapshots(2, 2);
    let file = table.change(json!([set_ref("main", "branch", 1)]));
    assert_eq!(file["snapshot-log"][2], json!({"timestamp-ms": table.now, "snapshot-id": 1}));
}

#[test]
fn no_clock_makes_the_logs_run_backwards_or_ahead() {
    for (writer, server) in [(-2 * MINUTE, 0), (60 * MINUTE, 0), (0, -2 * MINUTE)] {
        let mut table = Table::with_snapshots(2, 2);
        let (real, stamp) = (table.now, table.now + writer);
        let snapshot = with(table.snapshot(3), json!({"timestamp-ms": stamp}));
        table.now += server;
        let file = table.change(json!([add_snapshot(snapshot), set_ref("main", "branch", 3)]));
        assert_eq!(file["snapshots"][2]["timestamp-ms"], stamp);
        for log in ["snapshot-log", "metadata-log"] {
            let mut times: Vec<i64> = read(&each(&file[log], "timestamp-ms")).unwrap();
            times.extend([file["last-updated-ms"].as_i64().unwrap(), real + 1000]);
            assert!(times.is_sorted(), "{log}: {times:?}");
        }
    }
}

#[test]
fn refs_only_leaves_out_unnamed_snapshots_and_nothing_else() {
    let mut table = Table::with_snapshots(2, 3);
    let full = table.change(json!([set_ref("t", "tag", 1)]));
    let brief: Value = serde_json::from_slice(&table.metadata.to_json_refs_only()).unwrap();
    assert_eq!(each(&brief["snapshots"], "snapshot-id"), json!([1, 3]));
    assert_eq!(without(brief, &["snapshots"]), without(full, &["snapshots"]));
}
