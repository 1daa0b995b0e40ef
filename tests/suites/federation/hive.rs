//! Commits to a Hive Metastore, among other writers and faults.

use std::time::Duration;

use serac_tests::json;

use super::metastore::{ALTER, FOLDER, Metastore, Mishap, State};
use super::*;
use crate::iceberg::fixtures::*;

/// With `sales` mounted as `db`, and the reply that made `db.t`.
async fn mounted(properties: Value) -> (Rig, Metastore, Value) {
    let (rig, hive) = (Rig::start().await, Metastore::start().await);
    let connection = json!({ "connectionType": "HIVE", "uri": hive.uri, "properties": properties });
    rig.root
        .put(MOUNT, json!({ "connection": connection, "remote-namespace": ["sales"] }))
        .await
        .ok();
    let created = rig.demo.create_table(&["db"], "t").await;
    hive.with(|it| it.calls.clear());
    (rig, hive, created)
}

fn pointer(hive: &Metastore) -> String {
    hive.with(|it| it.parameters("t")["metadata_location"].clone())
}

#[tokio::test]
async fn a_commit_compares_and_alters_under_the_lock_and_keeps_what_it_does_not_know() {
    let (rig, hive, created) = mounted(json!({})).await;
    assert!(location(&created).starts_with(FOLDER));
    hive.with(|it| {
        it.set("t", "owned.by.hive", "yes");
        it.tables.get_mut("t").unwrap().0.insert(99, "from Hive 5".into());
    });
    let mut commit = append(&created, 7);
    let hostile =
        json!({ "metadata_location": "s3://x", "EXTERNAL": "false", "storage_handler": "x" });
    commit["updates"]
        .as_array_mut()
        .unwrap()
        .push(json!({ "action": "set-properties", "updates": hostile }));
    let committed = rig.demo.post(table("T"), commit).await.ok();

    hive.with(|it| {
        assert_eq!(
            it.calls,
            ["get_table_req", "lock", "get_table_req", "heartbeat", ALTER, "unlock"]
        );
        assert_eq!(it.tables["t"].text(99), Some("from Hive 5"));
        let parameters = it.parameters("t");
        let kept = [
            "metadata_location",
            "previous_metadata_location",
            "current-snapshot-id",
            "EXTERNAL",
            "owned.by.hive",
        ];
        assert_eq!(
            kept.map(|key| &*parameters[key]),
            [file(&committed), file(&created), "7", "TRUE", "yes"]
        );
        assert!(!parameters.contains_key("storage_handler"));
    });
}

#[tokio::test]
async fn a_writer_that_gets_in_first_is_not_overwritten() {
    let (rig, hive, created) = mounted(json!({})).await;
    let theirs = file(&rig.demo.post(T, append(&created, 1)).await.ok()).to_owned();
    let race = || {
        let theirs = theirs.clone();
        hive.with(|it| {
            it.set("t", "metadata_location", file(&created));
            let commit = Box::new(move |it: &mut State| it.set("t", "metadata_location", &theirs));
            it.mishaps.insert("lock", Mishap::Preceded(commit));
        });
    };
    race();
    rig.demo.post(T, append(&created, 2)).await.refused(409, "CommitFailedException");
    assert_eq!(pointer(&hive), theirs);
    race();
    let rebased = rig.demo.post(T, set("k", "v")).await.ok();
    assert_eq!(snapshot_ids(&rebased), [1]);
    assert_eq!(rig.s3().files(location(&created)).await.len(), 3);
    assert!(hive.with(|it| it.locks.is_empty()));
}

#[tokio::test]
async fn the_pointer_decides_what_became_of_a_commit() {
    let (rig, hive, _) = mounted(json!({})).await;
    let mut round = 0;
    let mut commit = async |method, mishap| {
        round += 1;
        let before = pointer(&hive);
        hive.with(|it| it.mishaps.insert(method, mishap));
        let reply = rig.demo.post(T, set("round", &round.to_string())).await;
        (reply.status, pointer(&hive) != before, hive.with(|it| it.locks.len()))
    };
    assert_eq!(commit(ALTER, Mishap::LoseReply).await, (200, true, 0));
    assert_eq!(commit(ALTER, Mishap::FailAfterwards).await, (200, true, 0));
    assert_eq!(commit(ALTER, Mishap::Repeated).await, (200, true, 0));
    assert!(rig.s3().get(&pointer(&hive)).await.status == 200);
    assert_eq!(commit(ALTER, Mishap::Refuse("incompatible columns")).await, (200, true, 0));
    assert_eq!(commit("heartbeat", Mishap::Refuse("no such lock")).await, (200, true, 0));
    assert_eq!(commit("lock", Mishap::LoseReply).await, (503, false, 0));
    // The change may still be running, so nobody else may have the lock, and its file must stay.
    rig.aws.take_calls();
    assert_eq!(commit(ALTER, Mishap::LoseRequest).await, (500, false, 1));
    assert!(!rig.aws.take_operations().contains(&"DeleteObject".into()));
}

#[tokio::test]
async fn a_commit_waits_for_the_lock_but_not_for_ever() {
    let (rig, hive, _) = mounted(json!({ "timeout-ms": "1500" })).await;
    hive.with(|it| it.locks.push((0, "a job".into())));
    rig.demo.post(T, set("k", "v")).await.refused(409, "CommitFailedException").saying("lock");
    assert_eq!(hive.with(|it| it.locks.len()), 1);
    let release = Box::new(|it: &mut State| drop(it.locks.remove(0)));
    hive.with(|it| it.mishaps.insert("check_lock", Mishap::Preceded(release)));
    rig.demo.post(T, set("k", "v")).await.ok();
}

#[tokio::test]
async fn without_locks_the_metastore_compares() {
    let (rig, hive, created) =
        mounted(json!({ "iceberg.engine.hive.lock-enabled": "false" })).await;
    let theirs = file(&rig.demo.post(T, append(&created, 1)).await.ok()).to_owned();
    hive.with(|it| {
        it.set("t", "metadata_location", file(&created));
        let commit = Box::new(move |it: &mut State| it.set("t", "metadata_location", &theirs));
        it.mishaps.insert(ALTER, Mishap::Preceded(commit));
    });
    assert_eq!(snapshot_ids(&rig.demo.post(T, set("k", "v")).await.ok()), [1]);
    assert!(hive.with(|it| !it.calls.contains(&"lock".into())));
}

#[tokio::test]
async fn without_locks_a_metastore_that_does_not_compare_gets_no_change() {
    let (rig, hive, created) =
        mounted(json!({ "iceberg.engine.hive.lock-enabled": "false" })).await;
    let before = hive.with(|it| {
        it.ignores_expected_pointer = true;
        it.tables.insert("v".into(), it.tables["t"].clone().with(1, "v").with(12, "VIRTUAL_VIEW"));
        it.set("v", "table_type", "ICEBERG-VIEW");
        it.tables.clone()
    });
    let view = json!({ "source": identifier("v"), "destination": identifier("w") });
    for change in [
        rig.demo.post(T, append(&created, 1)),
        rename(&rig.demo, "t", "u"),
        rig.demo.post("views/rename", view),
    ] {
        change.await.saying("engine.hive.lock-enabled=true").expect(400);
    }
    assert_eq!(hive.with(|it| it.tables.clone()), before);
    assert_eq!(rig.s3().files(location(&created)).await, [file(&created)]);

    hive.with(|it| it.calls.clear());
    let locked = rig.demo.post(T, set("engine.hive.lock-enabled", "true")).await.ok();
    assert!(hive.with(|it| it.calls.contains(&"lock".into())));
    rig.demo.post(T, append(&locked, 1)).await.ok();
    let unlock = set("engine.hive.lock-enabled", "false");
    rig.demo.post(T, unlock).await.saying("could be lost").expect(400);
}

#[tokio::test]
async fn gc_enabled_decides_whether_hives_own_drop_deletes_files() {
    let (rig, hive, _) = mounted(json!({})).await;
    let purge = || hive.with(|it| it.parameters("t").remove("external.table.purge"));
    // As Hive leaves the tables that it creates.
    hive.with(|it| it.set("t", "external.table.purge", "TRUE"));
    rig.demo.post(T, set("k", "v")).await.ok();
    assert_eq!(purge().as_deref(), Some("TRUE"));
    rig.demo.post(T, set("gc.enabled", "true")).await.ok();
    let unset =
        json!({ "updates": [{ "action": "remove-properties", "removals": ["gc.enabled"] }] });
    rig.demo.post(T, unset).await.ok();
    assert_eq!(purge(), None);

    rig.demo.post(T, set("external.table.purge", "true")).await.ok();
    rig.demo.post(T, set("gc.enabled", "false")).await.ok();
    hive.with(|it| it.drop_with_data("t"));
    assert!(hive.with(|it| it.purged.is_empty()));
}

#[tokio::test]
async fn gc_enabled_decides_from_a_tables_creation() {
    let (rig, hive, _) = mounted(json!({})).await;
    let properties = json!({ "gc.enabled": "false", "external.table.purge": "true" });
    rig.demo.post(TABLES, definition("u", json!({ "properties": properties }))).await.ok();
    assert_eq!(hive.with(|it| it.parameters("u")["external.table.purge"].clone()), "false");
}

#[tokio::test]
async fn hives_own_drop_leaves_the_files_of_an_adopted_table() {
    let (rig, hive, created) = mounted(json!({})).await;
    hive.with(|it| it.set("t", "external.table.purge", "TRUE"));
    let step = |body| rig.root.post(format!("{MOUNT}/adoption"), body);
    step(json!({ "dry-run": true })).await.ok();
    assert!(hive.with(|it| !it.calls.contains(&ALTER.into())));
    step(json!({})).await.ok();
    rig.clock.advance(Duration::from_secs(30));

    hive.with(|it| it.mishaps.insert(ALTER, Mishap::Refuse("read-only")));
    let refused = step(json!({})).await.ok()["failures"].to_string();
    assert!(refused.contains("Set external.table.purge=false there"), "{refused}");
    assert_eq!(step(json!({})).await.ok()["state"], "native");
    assert_eq!(pointer(&hive), file(&created));
    hive.with(|it| it.drop_with_data("t"));
    assert!(hive.with(|it| it.purged.is_empty() && it.locks.is_empty()));
}

#[tokio::test]
async fn a_dry_run_finds_a_table_whose_purge_cannot_be_turned_off() {
    let (rig, hive, _) = mounted(json!({ "iceberg.engine.hive.lock-enabled": "false" })).await;
    let before = hive.with(|it| {
        it.ignores_expected_pointer = true;
        it.set("t", "external.table.purge", "true");
        it.tables.clone()
    });
    let dry_run = || rig.root.post(format!("{MOUNT}/adoption"), json!({ "dry-run": true }));
    let refused = dry_run().await.ok()["failures"].to_string();
    assert!(refused.contains("Set external.table.purge=false there"), "{refused}");
    assert_eq!(hive.with(|it| it.tables.clone()), before);

    hive.with(|it| it.set("t", "external.table.purge", "false"));
    assert_eq!(dry_run().await.ok()["failures"], json!([]));
}

#[tokio::test]
async fn files_that_fall_off_the_log_are_deleted_if_the_table_asks_for_that() {
    let (rig, hive, created) = mounted(json!({})).await;
    let commit = async |key, value| file(&rig.demo.post(T, set(key, value)).await.ok()).to_owned();
    let stored = async || rig.s3().files(location(&created)).await;
    commit("write.metadata.previous-versions-max", "1").await;
    commit("k", "1").await;
    let third = commit("write.metadata.delete-after-commit.enabled", "true").await;
    let fourth = commit("k", "2").await;
    let expected = [file(&created).to_owned(), third.clone(), fourth];
    assert_eq!(stored().await, expected);

    hive.with(|it| it.mishaps.insert(ALTER, Mishap::LoseRequest));
    rig.demo.post(T, set("k", "3")).await.expect(500);
    assert!(stored().await.contains(&third));
}

#[tokio::test]
async fn a_rename_takes_the_tables_lock_and_keeps_it_while_it_may_still_land() {
    let (rig, hive, _) = mounted(json!({ "iceberg.engine.hive.lock-enabled": "false" })).await;
    hive.with(|it| it.set("t", "engine.hive.lock-enabled", "true"));
    hive.with(|it| it.mishaps.insert(ALTER, Mishap::Refuse("new table sales.u already exists")));
    rename(&rig.demo, "t", "u").await.refused(409, "AlreadyExistsException");
    assert!(hive.with(|it| it.locks.is_empty()));
    hive.with(|it| it.mishaps.insert(ALTER, Mishap::LoseReply));
    rename(&rig.demo, "t", "u").await.expect(204);
    assert!(hive.with(|it| it.locks.is_empty()));
    hive.with(|it| it.mishaps.insert(ALTER, Mishap::LoseRequest));
    rename(&rig.demo, "u", "t").await.saying("stays until").expect(500);
    assert_eq!(hive.with(|it| it.locks.len()), 1);
}

#[tokio::test]
async fn grants_follow_a_name_in_any_case() {
    let (rig, _hive, _) = mounted(json!({})).await;
    let to_read = |name| grant::on_table(&["db"], name, "TABLE_READ_DATA");
    let reader = rig.principal("bi", &[to_read("t")]).await.demo();
    let grants = "catalogs/demo/catalog-roles/bi/grants";
    rig.management.put(grants, to_read("T")).await.saying("Grant on db.t").expect(400);
    rename(&rig.demo, "T", "U").await.expect(204);
    reader.get(table("u")).await.ok();
    rig.demo.delete(table("U")).await.expect(204);
    assert_eq!(rig.management.get(grants).await.ok()["grants"], json!([]));
}

#[tokio::test]
async fn hives_own_tables_are_out_of_reach() {
    let (rig, hive, _) = mounted(json!({})).await;
    hive.with(|it| it.set("plain", "transactional_properties", "insert_only"));
    assert_eq!(names(&rig.demo.get(TABLES).await.ok()), ["t"]);
    for name in ["plain", "@other#t", "t*"] {
        rig.demo.get(table(name)).await.refused(404, "NoSuchTableException");
        rig.demo.delete(table(name)).await.refused(404, "NoSuchTableException");
    }
    rig.demo.delete(format!("{T}?purgeRequested=true")).await.saying("without purge").expect(400);
    rig.demo.delete(T).await.expect(204);
    assert_eq!(hive.with(|it| Vec::from_iter(it.tables.keys().cloned())), ["plain"]);
}

#[tokio::test]
async fn a_commit_keeps_for_hives_own_clients_the_properties_that_seracs_do_not_get() {
    const KEY: &str = "write.location-provider.impl";
    let (rig, hive, mut created) = mounted(json!({})).await;
    created["metadata"]["properties"][KEY] = "com.example.Paths".into();
    let theirs = format!("{}/metadata/00001-theirs.metadata.json", location(&created));
    rig.s3().put(&theirs, created["metadata"].to_string()).await.ok();
    hive.with(|it| it.set("t", "metadata_location", &theirs));

    let committed = rig.demo.post(T, set("a", "b")).await.ok();
    assert!(committed["metadata"]["properties"][KEY].is_null());
    let stored = rig.s3().get(&pointer(&hive)).await.json();
    assert_eq!([KEY, "a"].map(|key| &stored["properties"][key]), ["com.example.Paths", "b"]);
}
