use serac_tests::{Fault, avro, json};

use super::*;

const ALL_DATA: [&str; 4] = ["1", "2", "3", "kept"];

#[tokio::test]
async fn files_go_when_they_have_been_unreachable_for_the_window() {
    let lake = Lake::after_expiry().await;
    lake.days_later(6).await;
    lake.run().await;
    assert_eq!(lake.files("data/").await, ALL_DATA);

    lake.days_later(2).await;
    assert_eq!(lake.files("data/").await, ["3", "kept"]);
    let mut rest = lake.files("metadata/").await;
    rest.retain(|name| !name.ends_with(".metadata.json"));
    assert_eq!(rest, ["m3.avro", "snap-3.avro"]);
    let health = lake.health().await;
    assert_eq!(
        (&health["last-run"]["files-deleted"], &health["undoable-snapshots"]),
        (&json!(7), &json!(0))
    );
    assert_eq!(health["stuck"], json!([]));
}

#[tokio::test]
async fn a_file_that_a_later_snapshot_took_up_again_has_its_own_window() {
    let lake = Lake::after_expiry().await;
    lake.write(4, &["kept", "1"], &["3"]).await;
    lake.write(5, &["kept"], &["1"]).await;
    lake.days_later(6).await;
    assert_eq!(lake.snapshots().await, [5]);
    lake.days_later(2).await;
    assert_eq!(lake.files("data/").await, ["1", "3", "kept"]);
    lake.days_later(6).await;
    assert_eq!(lake.files("data/").await, ["kept"]);
}

#[tokio::test]
async fn what_an_engine_expired_also_waits_for_the_window() {
    let lake = Lake::with_history().await;
    lake.enable(json!({ "keep-days": 1000 })).await;
    lake.days_later(10).await;
    lake.wait(HOUR * 24 * 6).await;
    lake.update(json!({ "action": "remove-snapshots", "snapshot-ids": [1, 2] })).await;
    lake.days_later(2).await;
    assert_eq!(lake.files("data/").await, ALL_DATA);
    lake.days_later(7).await;
    assert_eq!(lake.files("data/").await, ["3", "kept"]);
}

#[tokio::test]
async fn a_branch_keeps_the_files_that_main_has_let_go() {
    let lake = Lake::with_history().await;
    lake.update(set_ref("old", "branch", 1)).await;
    lake.enable(json!({})).await;
    lake.days_later(6).await;
    lake.days_later(8).await;
    assert_eq!(lake.files("data/").await, ["1", "3", "kept"]);
}

#[tokio::test]
async fn a_file_that_a_commit_names_just_before_its_delete_stays() {
    let lake = Lake::after_expiry().await;
    lake.wait(HOUR * 24 * 8).await;
    let pause = lake.rig.aws.next("UpdateItem").mentioning("deleting").pause();
    tokio::join!(lake.work(), async {
        pause.reached().await;
        lake.commit(4, avro::manifest(&[lake.path("data/1")])).await;
        pause.release();
    });
    assert_eq!(lake.files("data/").await, ["1", "3", "kept"]);
}

#[tokio::test]
async fn only_old_files_that_nothing_names_in_any_spelling_are_orphans() {
    let lake = Lake::empty().await;
    let named = ["data/plain", "data/slashes", "data/a b", "data/c%3Dd", "data/scheme"];
    let spelled = ["data/plain", "data//slashes", "data/a%20b", "data/c=d"].map(|it| lake.path(it));
    let others = [
        "metadata/1.stats",
        "metadata/1.partitions",
        "metadata/version-hint.text",
        "_spark_metadata/0",
    ];
    for file in named.iter().chain(&others).chain(&["data/orphan"]) {
        lake.put(file, "rows").await;
    }
    let other_scheme = lake.path("data/scheme").replace("s3://", "s3a://");
    lake.commit(1, avro::manifest(&[&spelled[..], &[other_scheme]].concat())).await;
    let file = |name| {
        json!({
            "snapshot-id": 1, "statistics-path": lake.path(name), "file-size-in-bytes": 4,
            "file-footer-size-in-bytes": 4, "blob-metadata": [],
        })
    };
    lake.update(json!({ "action": "set-statistics", "statistics": file(others[0]) })).await;
    lake.update(
        json!({ "action": "set-partition-statistics", "partition-statistics": file(others[1]) }),
    )
    .await;
    lake.attach("orphan-file-removal", json!({ "enable": true, "max_orphan_file_age_in_days": 0 }))
        .await;
    lake.wait(HOUR * 48).await;
    lake.put("data/of-a-running-job", "rows").await;
    lake.wait(HOUR * 23).await;
    lake.enable(json!({})).await;
    let before = lake.files("").await;
    lake.run().await;
    lake.days_later(6).await;
    assert_eq!(lake.files("").await, before);

    lake.days_later(2).await;
    let expected: Vec<_> = before.into_iter().filter(|name| name != "orphan").collect();
    assert_eq!(lake.files("").await, expected);
    lake.days_later(8).await;
    assert!(!lake.has("data/of-a-running-job").await);
}

#[tokio::test]
async fn doubt_about_what_is_reachable_deletes_nothing_and_keeps_the_undo() {
    let unmatched = avro::manifest(&["s3n://warehouse/demo/x".to_owned()]);
    for (manifest, why) in [
        (None, "does not exist"),
        (Some(b"Obj\x01 damaged".to_vec()), "cannot be read"),
        (Some(b"AGS1 secret".to_vec()), "is encrypted"),
        (Some(unmatched), "cannot be matched"),
    ] {
        let lake = Lake::after_expiry().await;
        match manifest {
            Some(manifest) => lake.put("metadata/m3.avro", manifest).await,
            None => drop(lake.rig.s3().delete(&lake.path("metadata/m3.avro")).await),
        }
        let before = lake.files("").await;
        lake.days_later(8).await;
        assert_eq!(lake.files("").await, before, "{why}");
        assert!(lake.stuck("file-cleanup").await.contains(why), "{}", lake.health().await);
        lake.undo().await.ok();
    }
}

#[tokio::test]
async fn a_manifest_that_was_cut_short_does_not_make_its_files_unreachable() {
    let lake = Lake::after_expiry().await;
    let list = avro::full_manifest_list(&[(lake.path("metadata/m3.avro"), 3, 2)]);
    lake.put("metadata/snap-3.avro", list).await;
    lake.put("metadata/m3.avro", avro::manifest(&[lake.path("data/3")])).await;
    lake.days_later(8).await;
    assert_eq!(lake.files("data/").await, ALL_DATA);
    assert!(lake.stuck("file-cleanup").await.contains("fewer files than its list counts"));
}

#[tokio::test]
async fn a_damaged_manifest_holds_nothing_up_once_its_snapshot_has_expired() {
    let lake = Lake::after_expiry().await;
    lake.put("metadata/m1.avro", "damaged").await;
    lake.days_later(8).await;
    assert_eq!(lake.stuck("file-cleanup").await, "");
    assert!(!lake.has("data/2").await && lake.has("data/3").await);
}

#[tokio::test]
async fn an_unused_partition_spec_goes_only_after_the_window() {
    let lake = Lake::empty().await;
    let field = json!({ "source-id": 1, "name": "p", "transform": "identity" });
    let updates = json!([
        { "action": "add-spec", "spec": { "spec-id": 1, "fields": [field] } },
        { "action": "set-default-spec", "spec-id": -1 },
    ]);
    lake.demo().post(T, json!({ "requirements": [], "updates": updates })).await.ok();
    let specs = async || each(&lake.load().await["metadata"]["partition-specs"], "spec-id");
    lake.enable(json!({})).await;
    lake.run().await;
    lake.days_later(6).await;
    assert_eq!(specs().await, [0, 1]);
    lake.days_later(2).await;
    assert_eq!(specs().await, [1]);
}

#[tokio::test]
async fn gc_disabled_or_a_disabled_switch_stops_the_deletes_that_were_waiting() {
    for is_property in [true, false] {
        let lake = Lake::after_expiry().await;
        match is_property {
            true => lake.demo().post(T, set("gc.enabled", "false")).await.ok(),
            false => lake.own().delete(MAINTENANCE).await.ok(),
        };
        lake.days_later(8).await;
        assert_eq!(lake.files("data/").await, ALL_DATA);
    }
}

#[tokio::test]
async fn old_metadata_files_wait_even_if_the_table_asks_to_have_them_pruned() {
    let lake = Lake::empty().await;
    lake.enable(json!({})).await;
    lake.demo().post(T, set("write.metadata.delete-after-commit.enabled", "true")).await.ok();
    lake.demo().post(T, set("write.metadata.previous-versions-max", "1")).await.ok();
    lake.demo().post(T, set("a", "b")).await.ok();
    lake.run().await;
    lake.days_later(6).await;
    assert_eq!(lake.files("metadata/").await.len(), 4);
    for value in ["c", "d", "e"] {
        lake.demo().post(T, set("a", value)).await.ok();
    }
    lake.days_later(2).await;
    let numbers: Vec<_> =
        lake.files("metadata/").await.iter().map(|it| it[..5].to_owned()).collect();
    assert_eq!(numbers, ["00002", "00003", "00004", "00005", "00006"]);
}

#[tokio::test]
async fn a_registered_table_whose_cleanup_is_held_prunes_nothing_either() {
    let lake = Lake::empty().await;
    lake.demo().post(T, set("write.metadata.previous-versions-max", "1")).await.ok();
    let last =
        lake.demo().post(T, set("write.metadata.delete-after-commit.enabled", "true")).await.ok();
    lake.demo().delete(T).await.expect(204);
    register(&lake.demo(), "t", file(&last)).await.ok();
    lake.enable(json!({})).await;
    let before = lake.files("metadata/").await.len();
    for value in ["a", "b", "c"] {
        lake.demo().post(T, set("k", value)).await.ok();
    }
    assert_eq!(lake.files("metadata/").await.len(), before + 3);
}

#[tokio::test]
async fn nothing_is_deleted_in_a_folder_that_another_table_shares() {
    let lake = Lake::with_history().await;
    let mut demo = lake.rig.management.get("catalogs/demo").await.ok();
    demo["properties"]["polaris.config.allow.overlapping.table.location"] = "true".into();
    let update =
        json!({ "currentEntityVersion": demo["entityVersion"], "properties": demo["properties"] });
    lake.rig.management.put("catalogs/demo", update).await.ok();
    register(&lake.demo(), "twin", file(&lake.load().await)).await.ok();
    lake.enable(json!({ "only-catalog": true })).await;
    lake.days_later(6).await;
    lake.days_later(8).await;
    assert_eq!(lake.files("data/").await, ALL_DATA);
    assert!(lake.stuck("file-cleanup").await.contains("has a share"));
}

#[tokio::test]
async fn the_files_that_an_earlier_table_left_in_the_folder_are_no_orphans() {
    let lake = Lake::with_history().await;
    lake.demo().post(format!("{T}/unregister"), json!({})).await.ok();
    lake.demo().post(TABLES, definition("t", json!({ "location": lake.folder }))).await.ok();
    lake.enable(json!({})).await;
    lake.days_later(6).await;
    lake.days_later(8).await;
    assert_eq!(lake.files("data/").await, ALL_DATA);
    assert!(lake.stuck("orphan-removal").await.contains("--only-catalog"));

    lake.enable(json!({ "only-catalog": true })).await;
    lake.days_later(8).await;
    assert_eq!(
        (lake.files("data/").await.len(), lake.stuck("orphan-removal").await),
        (0, String::new())
    );
}

#[tokio::test]
async fn a_registered_table_expires_but_keeps_its_files() {
    let lake = Lake::with_history().await;
    let last = lake.demo().post(format!("{T}/unregister"), json!({})).await.ok();
    register(&lake.demo(), "t", file(&last)).await.ok();
    lake.enable(json!({})).await;
    lake.days_later(6).await;
    lake.days_later(8).await;
    assert_eq!(
        (lake.snapshots().await, lake.files("data/").await),
        (vec![json!(3)], ALL_DATA.map(String::from).to_vec())
    );
    assert!(lake.stuck("file-cleanup").await.contains("was registered"));
}

#[tokio::test]
async fn files_that_are_being_deleted_cannot_be_registered() {
    let lake = Lake::after_expiry().await;
    let old = text(&lake.load().await, "/metadata/metadata-log/1/metadata-file").to_owned();
    lake.wait(HOUR * 24 * 8).await;
    let pause = lake.rig.aws.every("DeleteObject").mentioning("/data/").pause();
    tokio::join!(lake.work(), async {
        pause.reached().await;
        overwrite(&lake.demo(), "t", &old).await.saying("is deleting").expect(409);
        lake.demo().delete(T).await.expect(204);
        register(&lake.demo(), "other", &old).await.saying("is deleting").expect(409);
        pause.release();
    });
}

#[tokio::test]
async fn a_cleanup_that_fails_half_way_finishes_later() {
    let lake = Lake::after_expiry().await;
    lake.rig
        .aws
        .every("DeleteObject")
        .mentioning("m2.avro")
        .fail(Fault::Error(403, "AccessDenied"));
    lake.days_later(8).await;
    assert!(lake.stuck("file-cleanup").await.contains("m2.avro"));
    lake.undo().await.expect(409);

    // Its manifest list is still there, and its data is not.
    let second = text(&lake.load().await, "/metadata/metadata-log/2/metadata-file").to_owned();
    overwrite(&lake.demo(), "t", &second).await.saying("is deleting").expect(409);
    lake.wait(HOUR).await;
    overwrite(&lake.demo(), "t", &second).await.saying("has begun to delete").expect(400);

    lake.rig.aws.heal();
    lake.days_later(1).await;
    assert_eq!(
        (lake.files("metadata/m").await, lake.stuck("file-cleanup").await),
        (vec!["m3.avro".to_owned()], String::new())
    );
}

#[tokio::test]
async fn a_purge_takes_what_was_waiting_for_a_cleanup() {
    let lake = Lake::after_expiry().await;
    lake.demo().post(T, set("write.metadata.previous-versions-max", "1")).await.ok();
    lake.demo().delete(format!("{T}?purgeRequested=true")).await.expect(204);
    lake.days_later(8).await;
    assert_eq!(lake.files("").await, [""; 0]);
    let items =
        lake.rig.dynamodb("Scan", json!({ "TableName": lake.rig.stack.settings().table })).await;
    let keys = each(&items["Items"], "pk");
    assert!(
        !keys
            .iter()
            .any(|key| ["#expiry#", "#maintenance#"].iter().any(|it| key.to_string().contains(it)))
    );
}

#[tokio::test]
async fn an_unused_schema_goes_only_after_the_window() {
    let lake = Lake::empty().await;
    let mut wider = schema();
    wider["fields"]
        .as_array_mut()
        .unwrap()
        .push(json!({ "id": 2, "name": "b", "type": "int", "required": false }));
    let updates = json!([{ "action": "add-schema", "schema": wider }, { "action": "set-current-schema", "schema-id": -1 }]);
    lake.demo().post(T, json!({ "requirements": [], "updates": updates })).await.ok();
    let schemas = async || each(&lake.load().await["metadata"]["schemas"], "schema-id");
    lake.enable(json!({})).await;
    lake.run().await;
    lake.days_later(6).await;
    assert_eq!(schemas().await, [0, 1]);
    lake.days_later(2).await;
    assert_eq!(schemas().await, [1]);
}

#[tokio::test]
async fn files_that_were_in_a_folder_before_the_table_are_no_orphans() {
    let lake = Lake::empty().await;
    lake.demo().delete(T).await.expect(204);
    let lake = Lake { folder: "s3://warehouse/demo/db/raw".into(), ..lake };
    lake.put("data/of-hive", "rows").await;
    lake.put("metadata/00000-of-another.metadata.json", "{}").await;
    lake.wait(HOUR).await;
    let lie =
        json!({ "location": lake.folder, "properties": { "created-at": "1970-01-01T00:00:00Z" } });
    lake.demo().post(TABLES, definition("t", lie)).await.ok();
    lake.write(1, &["1"], &[]).await;
    lake.put("data/orphan", "rows").await;
    lake.enable(json!({})).await;
    lake.days_later(6).await;
    lake.days_later(8).await;
    assert_eq!(lake.files("data/").await, ["1", "of-hive"]);
    assert!(lake.has("metadata/00000-of-another.metadata.json").await);
}

#[tokio::test]
async fn a_drop_and_an_undrop_do_not_hide_the_table_that_had_the_folder_before() {
    let lake = Lake::empty().await;
    lake.demo().post(format!("{T}/unregister"), json!({})).await.ok();
    lake.demo().post(TABLES, definition("t", json!({ "location": lake.folder }))).await.ok();
    lake.demo().delete(T).await.expect(204);
    lake.own().post(format!("{T}/undrop"), json!({})).await.ok();
    lake.put("data/written-through-another-catalog", "rows").await;
    lake.enable(json!({})).await;
    lake.days_later(6).await;
    lake.days_later(8).await;
    assert_eq!(lake.files("data/").await.len(), 1);
}

#[tokio::test]
async fn an_overwrite_starts_the_window_again() {
    let lake = Lake::after_expiry().await;
    let now = lake.load().await;
    lake.wait(HOUR * (24 * 7 - 1)).await;
    for file in [text(&now, "/metadata/metadata-log/1/metadata-file"), file(&now)] {
        overwrite(&lake.demo(), "t", file).await.ok();
    }
    lake.days_later(1).await;
    assert_eq!(lake.files("data/").await, ALL_DATA);
    lake.days_later(8).await;
    assert_eq!(lake.files("data/").await, ["3", "kept"]);
}

#[tokio::test]
async fn an_overwrite_with_a_table_from_another_folder_counts_as_a_register() {
    let lake = Lake::with_history().await;
    let last = lake.demo().post(format!("{T}/unregister"), json!({})).await.ok();
    lake.demo().create_table(&["db"], "t").await;
    lake.wait(HOUR).await;
    overwrite(&lake.demo(), "t", file(&last)).await.ok();
    lake.enable(json!({})).await;
    assert!(lake.stuck("file-cleanup").await.contains("was registered"));
}

#[tokio::test]
async fn a_move_into_a_namespace_does_not_borrow_what_an_administrator_said_of_it() {
    let lake = Lake::with_history().await;
    let last = lake.demo().post(format!("{T}/unregister"), json!({})).await.ok();
    register(&lake.demo(), "t", file(&last)).await.ok();
    lake.demo().create_namespace(&["other"]).await;
    let moving = |from: &str, to: &str| {
        let name = |namespace| json!({ "namespace": [namespace], "name": "t" });
        lake.demo().post("tables/rename", json!({ "source": name(from), "destination": name(to) }))
    };
    moving("db", "other").await.expect(204);
    lake.own().put("namespaces/db/maintenance", json!({ "only-catalog": true })).await.ok();
    lake.wait(HOUR).await;
    moving("other", "db").await.expect(204);
    assert!(lake.stuck("file-cleanup").await.contains("was registered"));
}

#[tokio::test]
async fn without_its_checkpoints_file_a_cleanup_deletes_nothing() {
    let lake = Lake::after_expiry().await;
    let checkpoint = lake.load().await;
    lake.demo().post(T, set("a", "b")).await.ok();
    lake.rig.s3().delete(file(&checkpoint)).await;
    lake.days_later(8).await;
    assert_eq!(lake.files("data/").await, ALL_DATA);
    lake.days_later(8).await;
    assert_eq!(lake.files("data/").await, ["3", "kept"]);
}
