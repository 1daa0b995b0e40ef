use serac_tests::json;

use super::*;

#[tokio::test]
async fn an_undo_brings_back_all_that_expired_keeps_later_commits_and_pauses() {
    let lake = Lake::with_history().await;
    let mut tag = set_ref("brief", "tag", 2);
    tag["max-ref-age-ms"] = 1000.into();
    lake.update(tag).await;
    let statistics = json!({
        "snapshot-id": 1, "statistics-path": lake.path("metadata/1.stats"), "file-size-in-bytes": 9,
        "file-footer-size-in-bytes": 4, "blob-metadata": [],
    });
    let before = lake.update(json!({ "action": "set-statistics", "statistics": statistics })).await;
    lake.enable(json!({})).await;
    lake.days_later(6).await;
    lake.write(4, &["kept", "4"], &["3"]).await;
    lake.days_later(1).await;
    assert_eq!(lake.snapshots().await, [4]);
    assert_eq!(lake.health().await["undoable-snapshots"], 3);

    let undone = lake.undo().await.ok();
    assert_eq!((&undone["restored-snapshots"], &undone["lost-snapshots"]), (&json!(3), &json!(0)));
    let (before, after) = (&before["metadata"], &lake.load().await["metadata"]);
    for list in ["snapshots", "snapshot-log"] {
        assert_eq!(after[list].as_array().unwrap()[..3], before[list].as_array().unwrap()[..]);
        assert_eq!(after[list][3]["snapshot-id"], 4);
    }
    assert_eq!(
        (&after["refs"]["brief"], &after["statistics"]),
        (&before["refs"]["brief"], &before["statistics"])
    );
    assert_eq!(
        (&after["current-snapshot-id"], &after["last-sequence-number"]),
        (&json!(4), &json!(4))
    );
    lake.undo().await.saying("nothing to undo").expect(409);

    lake.days_later(8).await;
    lake.run().await;
    assert_eq!(lake.snapshots().await, [1, 2, 3, 4]);
    assert_eq!(lake.files("data/").await, ["1", "2", "3", "4", "kept"]);
    assert!(lake.stuck("snapshot-expiry").await.contains("maintenance resume"));

    lake.own().post(format!("{MAINTENANCE}/resume"), json!({})).await.expect(204);
    lake.days_later(1).await;
    assert_eq!(lake.snapshots().await, [4]);
    assert_eq!(lake.files("data/").await.len(), 5, "the window starts again");
}

#[tokio::test]
async fn an_undo_can_start_at_a_time() {
    let lake = Lake::after_expiry().await;
    lake.wait(HOUR * 2).await;
    lake.write(4, &["kept", "4"], &["3"]).await;
    let since = lake.load().await["metadata"]["last-updated-ms"].take();
    lake.run().await;
    lake.own().post(format!("{MAINTENANCE}/undo"), json!({ "since-ms": since })).await.ok();
    assert_eq!(lake.snapshots().await, [3, 4]);
    lake.undo().await.ok();
    assert_eq!(each(&lake.load().await["metadata"]["snapshot-log"], "snapshot-id"), [1, 2, 3, 4]);
}

#[tokio::test]
async fn a_snapshot_whose_files_an_engine_deleted_stays_away_with_the_log_before_it() {
    let lake = Lake::after_expiry().await;
    lake.rig.s3().delete(&lake.path("metadata/snap-2.avro")).await;
    assert_eq!(lake.undo().await.ok()["lost-snapshots"], 1);
    assert_eq!(lake.snapshots().await, [1, 3]);
    assert_eq!(each(&lake.load().await["metadata"]["snapshot-log"], "snapshot-id"), [3]);
}

#[tokio::test]
async fn nothing_comes_back_after_an_engine_has_expired_what_it_shares_files_with() {
    let lake = Lake::after_expiry().await;
    lake.write(4, &["4"], &["kept", "3"]).await;
    lake.update(json!({ "action": "remove-snapshots", "snapshot-ids": [3] })).await;
    lake.undo().await.saying("has expired snapshots").expect(400);
}

#[tokio::test]
async fn a_writer_cannot_have_snapshots_of_its_own_making_restored() {
    let lake = Lake::after_expiry().await;
    let saved = format!("metadata/{}", lake.files("metadata/expired-").await[0]);
    let forged = lake.rig.s3().get(&lake.path(&saved)).await.text().replace("append", "delete");
    lake.put(&saved, forged).await;
    lake.undo().await.saying("No expired snapshot can come back").expect(400);
}

#[tokio::test]
async fn an_undo_that_a_cleanup_overtakes_is_refused() {
    let lake = Lake::after_expiry().await;
    lake.wait(HOUR * 24 * 8).await;
    let refused = lake.rig.overtake(lake.undo(), lake.work()).await;
    refused.saying("came first").expect(409);
    assert_eq!(lake.snapshots().await, [3]);
    assert_eq!(lake.files("data/").await, ["3", "kept"]);
    lake.undo().await.saying("nothing to undo").expect(409);
}

#[tokio::test]
async fn a_cleanup_that_an_undo_overtakes_deletes_none_of_its_files() {
    let lake = Lake::after_expiry().await;
    lake.wait(HOUR * 24 * 8).await;
    // By then it has found the files unreachable.
    let pause = lake.rig.aws.next("UpdateItem").mentioning("folders_done").pause();
    tokio::join!(lake.work(), async {
        pause.reached().await;
        lake.undo().await.ok();
        pause.release();
    });
    assert_eq!(lake.snapshots().await, [1, 2, 3]);
    assert_eq!(lake.files("data/").await, ["1", "2", "3", "kept"]);
    assert_eq!(lake.files("metadata/snap-").await.len() + lake.files("metadata/m").await.len(), 6);
}
