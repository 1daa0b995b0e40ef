//! A job's commits.

use serac_iceberg::TableChange;
use serac_model::{Address, ErrorKind, Kind, NamespacePath, ObjectName};
use serac_platform::Deadline;
use serac_tests::{PATIENCE, Rig, Value, json};

use super::{events, own, work};
use crate::iceberg::fixtures::*;

async fn commit_as_job(rig: &Rig, name: &str, change: Value) -> Result<(), ErrorKind> {
    let deadline = Deadline::after(PATIENCE);
    let realm = rig.stack.serac().realm(None, deadline).await.unwrap();
    let name = ObjectName::new(NamespacePath(vec!["db".into()]), name);
    let table = Address::object(Kind::Table, "demo", &name);
    let change = TableChange {
        requirements: serde_json::from_value(change["requirements"].clone()).unwrap(),
        updates: serde_json::from_value(change["updates"].clone()).unwrap(),
    };
    let worker = rig.stack.new_worker();
    worker.commit_table("expiry", &realm, &table, &change, deadline).await.map_err(|it| it.kind)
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

    commit_as_job(&rig, "t", remove_first_snapshot(2)).await.unwrap();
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
    for (name, change, refusal) in [
        ("t", remove_first_snapshot(9), ErrorKind::CommitFailed),
        ("t", json!({ "requirements": [], "updates": [elsewhere] }), ErrorKind::Forbidden),
        ("absent", remove_first_snapshot(1), ErrorKind::NoSuchTable),
    ] {
        assert_eq!(commit_as_job(&rig, name, change).await, Err(refusal));
    }
    assert_eq!(file(&rig.demo.get(T).await.ok()), file(&before));
}
