//! A job's commits.

use serac_iceberg::TableChange;
use serac_model::{ErrorKind, Id};
use serac_platform::Deadline;
use serac_tests::{PATIENCE, Rig, Value, json};

use super::{events, own, work};
use crate::iceberg::fixtures::*;

async fn id_of_table(rig: &Rig) -> Id {
    let history = own(&rig.root).get(format!("{T}/history")).await.ok();
    text(&history, "/changes/0/entity-id").parse().unwrap()
}

async fn commit_as_job(rig: &Rig, table: Id, change: Value) -> Result<(), ErrorKind> {
    let deadline = Deadline::after(PATIENCE);
    let realm = rig.stack.serac().realm(None, deadline).await.unwrap();
    let change = TableChange {
        requirements: serde_json::from_value(change["requirements"].clone()).unwrap(),
        updates: serde_json::from_value(change["updates"].clone()).unwrap(),
    };
    let job = rig.stack.new_worker().job("expiry", realm, deadline);
    job.commit_table(table, &change).await.map_err(|it| it.kind)
}

fn remove_first_snapshot(expected_head: i64) -> Value {
    json!({
        "requirements": [{ "type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": expected_head }],
        "updates": [{ "action": "remove-snapshots", "snapshot-ids": [1] }],
    })
}

#[tokio::test]
async fn a_job_commits_as_a_request_does_and_history_names_it() {
    let (rig, created) = with_table().await;
    let first = rig.demo.post(T, append(&created, 1)).await.ok();
    let second = rig.demo.post(T, append(&first, 2)).await.ok();

    commit_as_job(&rig, id_of_table(&rig).await, remove_first_snapshot(2)).await.unwrap();
    work(&rig).await;

    let loaded = rig.demo.get(T).await.ok();
    assert_eq!(each(&loaded["metadata"]["snapshots"], "snapshot-id"), [2]);
    assert_ne!(file(&loaded), file(&second));
    let history = own(&rig.root).get(format!("{T}/history")).await.ok();
    let latest = &history["changes"][0];
    assert_eq!((&latest["principal"], file(latest)), (&json!("system$expiry"), file(&loaded)));
    let events = events(&rig, "serac.update_table");
    assert!(events.iter().any(|event| event["data"]["principal"] == "system$expiry"));
}

#[tokio::test]
async fn a_job_is_held_to_the_rules_of_a_commit() {
    let (rig, created) = with_table().await;
    let before = rig.demo.post(T, append(&created, 1)).await.ok();
    let elsewhere = json!({ "action": "set-location", "location": "s3://elsewhere/t" });
    let id = id_of_table(&rig).await;
    for (change, refusal) in [
        (remove_first_snapshot(9), ErrorKind::CommitFailed),
        (json!({ "requirements": [], "updates": [elsewhere] }), ErrorKind::Forbidden),
    ] {
        assert_eq!(commit_as_job(&rig, id, change).await, Err(refusal));
    }
    assert_eq!(file(&rig.demo.get(T).await.ok()), file(&before));
}

#[tokio::test]
async fn a_job_follows_its_table_through_a_rename_and_stops_at_its_drop() {
    let (rig, _) = with_table().await;
    let id = id_of_table(&rig).await;
    let update = json!({ "action": "set-properties", "updates": { "checked": "yes" } });
    let change = json!({ "requirements": [], "updates": [update] });

    rename(&rig.demo, "t", "u").await.expect(204);
    commit_as_job(&rig, id, change.clone()).await.unwrap();
    assert_eq!(rig.demo.get(table("u")).await.ok()["metadata"]["properties"]["checked"], "yes");

    rig.demo.delete(table("u")).await.expect(204);
    assert_eq!(commit_as_job(&rig, id, change).await, Err(ErrorKind::NoSuchTable));
}
