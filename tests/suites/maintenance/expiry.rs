use serac_tests::{Fault, json};

use super::*;
use crate::after_commit::events;

#[tokio::test]
async fn a_policy_alone_sends_events_and_changes_nothing() {
    let lake = Lake::with_history().await;
    lake.attach(
        "snapshot-expiry",
        json!({ "enable": true, "config": { "max_snapshot_age_days": 1 } }),
    )
    .await;
    let before = lake.files("").await;
    lake.days_later(6).await;
    lake.days_later(30).await;
    assert_eq!((lake.snapshots().await.len(), lake.files("").await), (3, before));
    assert!(!events(&lake.rig, "serac.maintenance_due").is_empty());
    let refusal = lake.own().post(format!("{MAINTENANCE}/run"), json!({})).await;
    refusal.saying("Maintenance is off").expect(400);
}

#[tokio::test]
async fn a_catalogs_switch_expires_by_itself_and_deletes_nothing_at_once() {
    let lake = Lake::with_history().await;
    let settings = lake.own().put("maintenance", json!({})).await.ok();
    let defaults = json!({ "enabled": true, "keep-days": 5.0, "keep-snapshots": 1, "undo-window-seconds": 604_800 });
    assert_eq!(settings, defaults);
    lake.days_later(4).await;
    assert_eq!(lake.snapshots().await, [1, 2, 3]);

    let before = lake.files("").await;
    lake.days_later(2).await;
    assert_eq!(lake.snapshots().await, [3]);
    let after = lake.files("").await;
    assert!(before.iter().all(|file| after.contains(file)));

    let history = lake.own().get(format!("{T}/history")).await.ok();
    let run = &history["changes"][0];
    assert_eq!(
        (&run["principal"], &run["detail"]),
        (&json!("system$maintenance"), &json!("db.t: expired 2 snapshots"))
    );
    assert_eq!(events(&lake.rig, "serac.run_maintenance").len(), 1);
    assert!(events(&lake.rig, "serac.maintenance_due").is_empty());
}

#[tokio::test]
async fn the_nearest_switch_decides_and_keeps_what_the_one_above_it_kept() {
    let lake = Lake::with_history().await;
    lake.own().put("maintenance", json!({ "keep-snapshots": 2 })).await.ok();
    lake.own().delete("namespaces/db/maintenance").await.ok();
    lake.days_later(6).await;
    assert_eq!(lake.snapshots().await, [1, 2, 3]);

    assert_eq!(lake.enable(json!({})).await["keep-snapshots"], 2);
    lake.days_later(1).await;
    assert_eq!(lake.snapshots().await, [2, 3]);
}

#[tokio::test]
async fn a_policy_can_keep_more_than_the_switch_and_never_less() {
    let lake = Lake::with_history().await;
    let config =
        json!({ "max_snapshot_age_days": 0, "min_snapshot_to_keep": 2, "max_snapshots": 1 });
    lake.attach("snapshot-expiry", json!({ "enable": true, "config": config })).await;
    lake.enable(json!({})).await;
    lake.days_later(4).await;
    assert_eq!(lake.snapshots().await, [1, 2, 3]);
    lake.days_later(2).await;
    assert_eq!(lake.snapshots().await, [2, 3]);
}

#[tokio::test]
async fn the_switch_shows_as_policies_of_all_four_types() {
    let lake = Lake::empty().await;
    lake.attach("data-compaction", json!({ "enable": false })).await;
    lake.own().put("maintenance", json!({ "keep-days": 9 })).await.ok();
    let route = "/api/catalog/polaris/v1/demo/applicable-policies?namespace=db&target-name=t";
    let policies = lake.rig.root.get(route).await.ok()["applicable-policies"].take();
    let built_in = "serac-maintenance";
    assert_eq!(each(&policies, "name"), ["data-compaction", built_in, built_in, built_in]);
    assert!(text(&policies, "/3/content").contains(r#""max_snapshot_age_days":9.0"#), "{policies}");
}

#[tokio::test]
async fn the_tables_own_properties_come_first() {
    for (key, value, left, why) in [
        ("history.expire.min-snapshots-to-keep", "2", 2, ""),
        ("history.expire.max-snapshot-age-ms", "864000000", 3, ""),
        ("history.expire.max-snapshot-age-ms", "10 days", 3, "must be a whole number"),
        ("gc.enabled", "false", 3, "gc.enabled=false"),
    ] {
        let lake = Lake::with_history().await;
        lake.demo().post(T, set(key, value)).await.ok();
        lake.enable(json!({})).await;
        lake.days_later(6).await;
        assert_eq!(lake.snapshots().await.len(), left, "{key}={value}");
        let stuck = lake.stuck("snapshot-expiry").await;
        assert!(
            stuck.contains(why) && stuck.is_empty() == why.is_empty(),
            "{key}={value}: {stuck}"
        );
    }
}

#[tokio::test]
async fn wrong_settings_are_refused() {
    let lake = Lake::empty().await;
    for (settings, cause) in [
        (json!({ "keep-days": -1 }), "keep-days"),
        (json!({ "keep-snapshots": 0 }), "keep-snapshots"),
        (json!({ "keep_days": 30 }), "keep_days"),
    ] {
        lake.own().put(MAINTENANCE, settings).await.saying(cause).expect(400);
    }
    assert_eq!(lake.health().await["enabled"], false);
}

#[tokio::test]
async fn a_tag_that_lands_during_an_expiry_keeps_its_snapshot() {
    let lake = Lake::with_history().await;
    lake.enable(json!({})).await;
    lake.wait(HOUR * 24 * 6).await;
    let pause = lake.rig.aws.next("TransactWriteItems").mentioning("expiry#").pause();
    tokio::join!(lake.work(), async {
        pause.reached().await;
        lake.update(set_ref("audit", "tag", 1)).await;
        lake.write(4, &["kept", "4"], &["3"]).await;
        pause.release();
    });
    assert_eq!(lake.snapshots().await, [1, 4]);
    assert_eq!(lake.files("metadata/expired-").await.len(), 1);
}

#[tokio::test]
async fn an_expiry_whose_reply_is_lost_can_be_undone() {
    let lake = Lake::with_history().await;
    lake.enable(json!({})).await;
    let lost = lake.rig.aws.next("TransactWriteItems").mentioning("expiry#").fail(Fault::LoseReply);
    lake.days_later(6).await;
    assert_eq!((lost.hits(), lake.snapshots().await), (1, vec![json!(3)]));
    assert_eq!(lake.undo().await.ok()["restored-snapshots"], 2);
}

#[tokio::test]
async fn an_imported_table_waits_until_an_administrator_says_that_it_has_no_other_catalog() {
    let lake = Lake::with_history().await;
    lake.own().put("maintenance", json!({ "only-catalog": true })).await.ok();
    let last = lake.demo().post(format!("{T}/unregister"), json!({})).await.ok();
    lake.wait(HOUR).await;
    let import = json!({ "kind": "table", "path": ["db", "t"], "metadata-location": file(&last) });
    lake.own().post("import", import).await.ok();
    lake.days_later(6).await;
    assert_eq!(lake.snapshots().await, [1, 2, 3]);
    assert!(lake.stuck("snapshot-expiry").await.contains("--only-catalog"));

    lake.enable(json!({ "only-catalog": true })).await;
    lake.days_later(1).await;
    assert_eq!(lake.snapshots().await, [3]);
}

#[tokio::test]
async fn a_restored_realm_waits_until_an_operator_says_that_it_owns_its_files() {
    let lake = Lake::with_history().await;
    lake.enable(json!({ "only-catalog": true })).await;
    lake.rig.admin().set_shares_files("POLARIS", true).await.unwrap();
    lake.days_later(6).await;
    assert_eq!(lake.snapshots().await, [1, 2, 3]);

    lake.rig.admin().set_shares_files("POLARIS", false).await.unwrap();
    lake.days_later(2).await;
    assert_eq!(lake.snapshots().await, [3]);
}

#[tokio::test]
async fn a_policy_sets_how_often_a_step_is_taken() {
    let lake = Lake::with_history().await;
    let config = json!({ "min_interval_hours": 48 });
    lake.attach("snapshot-expiry", json!({ "enable": true, "config": config })).await;
    lake.enable(json!({ "keep-days": 0 })).await;
    lake.days_later(1).await;
    lake.write(4, &["kept"], &["3"]).await;
    lake.days_later(1).await;
    assert_eq!(lake.snapshots().await, [3, 4]);
    lake.days_later(2).await;
    assert_eq!(lake.snapshots().await, [4]);
}
