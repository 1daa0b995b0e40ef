//! Erasing what only the undo window keeps.

use super::*;

const ERASE: &str = "namespaces/db/tables/t/erase";

impl Lake {
    /// Whether the bucket has the file's content in any version.
    async fn can_recover(&self, below: &str) -> bool {
        let (s3, file) = (self.rig.s3(), self.path(below));
        for version in s3.version_ids(&file).await {
            if s3.on_version(http::Method::GET, &file, &version).await.status == 200 {
                return true;
            }
        }
        false
    }
}

#[tokio::test]
async fn the_files_of_expired_snapshots_and_old_versions_go_at_once_and_live_ones_stay() {
    let lake = Lake::after_expiry().await;
    lake.put("data/deleted", "rows").await;
    lake.rig.s3().delete(&lake.path("data/deleted")).await;
    lake.wait(HOUR).await;
    assert!(lake.can_recover("data/1").await && lake.can_recover("data/deleted").await);

    let erasure = lake.own().post(ERASE, json!({})).await.ok();
    assert_eq!(erasure, json!({ "live": true, "snapshots-kept": 1, "dropped": [] }));
    lake.work().await;
    for gone in ["data/1", "data/2", "data/deleted", "metadata/m1.avro"] {
        assert!(!lake.can_recover(gone).await, "{gone}");
    }
    assert_eq!(lake.files("data/").await, ["3", "kept"]);
    lake.undo().await.expect(409);
    let history = lake.own().get("namespaces/db/tables/t/history").await.ok();
    assert!(each(&history["changes"], "action").contains(&"ERASE_TABLE".into()));
}

#[tokio::test]
async fn it_works_where_maintenance_is_off_and_expires_nothing() {
    let lake = Lake::with_history().await;
    lake.update(json!({ "action": "remove-snapshots", "snapshot-ids": [1] })).await;
    lake.wait(HOUR * 24 * 6).await;
    lake.own().post(ERASE, json!({})).await.ok();
    lake.work().await;
    assert!(!lake.can_recover("data/1").await);
    assert_eq!(
        (lake.snapshots().await, lake.has("data/2").await),
        (vec![2.into(), 3.into()], true)
    );
}

#[tokio::test]
async fn a_dropped_table_goes_with_every_version_and_cannot_come_back() {
    let lake = Lake::with_history().await;
    lake.rig.s3().delete(&lake.path("data/1")).await;
    lake.demo().delete(T).await.expect(204);
    assert_eq!(lake.own().post(ERASE, json!({})).await.ok()["live"], false);
    lake.own().post(format!("{T}/undrop"), json!({})).await.expect(404);
    lake.work().await;
    for gone in ["data/1", "data/3", "data/kept", "metadata/m3.avro"] {
        assert!(!lake.can_recover(gone).await, "{gone}");
    }
    assert_eq!(lake.own().get("dropped").await.ok()["dropped"], json!([]));
    lake.own().post(ERASE, json!({})).await.expect(404);
}

#[tokio::test]
async fn it_refuses_files_that_may_be_anothers() {
    let lake = Lake::with_history().await;
    let loaded = lake.load().await;
    lake.demo().delete(T).await.expect(204);
    register(&lake.demo(), "u", file(&loaded)).await.ok();
    lake.own().post(ERASE, json!({})).await.saying("another table").expect(409);
    lake.own()
        .post("namespaces/db/tables/u/erase", json!({}))
        .await
        .saying("only-catalog")
        .expect(409);
    lake.work().await;
    assert_eq!(lake.files("data/").await.len(), 4);
}

#[tokio::test]
async fn it_spares_the_files_of_a_commit_that_failed_and_may_come_again() {
    let lake = Lake::with_history().await;
    lake.update(json!({ "action": "set-properties", "updates": { "write.metadata.previous-versions-max": "1" } })).await;
    // The metadata file of snapshot 4 is left as a commit that died before its swap would leave it.
    let before = lake.load().await;
    lake.write(4, &["4"], &[]).await;
    overwrite(&lake.demo(), "t", file(&before)).await.ok();
    for value in ["1", "2", "3"] {
        lake.demo().post(T, set("k", value)).await.ok();
    }
    lake.enable(json!({ "only-catalog": true })).await;
    lake.own().post(ERASE, json!({})).await.ok();
    lake.work().await;
    assert_eq!(lake.own().get(ERASE).await.ok(), json!({ "finished": true, "failures": [] }));
    assert!(lake.has("data/4").await);
}
