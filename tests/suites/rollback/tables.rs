//! What a rollback does to a table's or view's metadata.

use super::*;
use crate::maintenance::{Lake, set_ref};

#[tokio::test]
async fn refs_schema_spec_and_order_go_back_and_forward_again() {
    let rig = with_written(&["t"]).await;
    rig.demo.post(T, updates(json!([set_ref("audit", "tag", 1)]))).await.ok();
    let (earlier, before) = (rig.demo.get(T).await.ok(), moment(&rig));
    write(&rig, "t", 2).await;
    rig.demo.post(T, evolve()).await.ok();
    let spec = json!({ "fields": [{ "source-id": 2, "field-id": 1000, "name": "n", "transform": "identity" }] });
    let order = json!({ "order-id": 1, "fields": [
        { "source-id": 2, "transform": "identity", "direction": "asc", "null-order": "nulls-first" },
    ] });
    let damage = updates(json!([
        { "action": "add-spec", "spec": spec }, { "action": "set-default-spec", "spec-id": -1 },
        { "action": "add-sort-order", "sort-order": order },
        { "action": "set-default-sort-order", "sort-order-id": -1 },
        { "action": "remove-snapshot-ref", "ref-name": "audit" }, set_ref("side", "branch", 2),
    ]));
    let later = rig.demo.post(T, damage).await.ok();
    moment(&rig);

    let planned = plan(&rig, &["db", "t"], &before).await;
    assert_eq!((actions(&planned), &planned["to"]), (vec!["t: commit".into()], &json!(before)));
    assert_eq!(file(&rig.demo.get(T).await.ok()), file(&later), "a plan changes nothing");
    apply(&rig.root, &planned, json!({})).await.ok();
    let state = |loaded: &Value| {
        let fields = ["refs", "current-schema-id", "default-spec-id", "default-sort-order-id"];
        fields.map(|it| loaded["metadata"][it].clone())
    };
    let back = rig.demo.get(T).await.ok();
    assert_eq!(state(&back), state(&earlier));
    for counter in ["last-sequence-number", "last-column-id", "last-partition-id", "snapshots"] {
        assert_eq!(back["metadata"][counter], later["metadata"][counter], "{counter}");
    }

    let undo = serac_model::Millis(planned["planned-at-ms"].as_i64().unwrap()).in_full();
    write(&rig, "t", 3).await;
    roll_back(&rig, &["db"], &undo).await;
    assert_eq!(state(&rig.demo.get(T).await.ok()), state(&later));
}

#[tokio::test]
async fn a_table_goes_to_a_snapshot_and_a_view_to_its_version() {
    let rig = with_written(&["t"]).await;
    write(&rig, "t", 2).await;
    let to = |id: i64| {
        own(&rig.root).post("rollbacks", json!({ "path": ["db", "t"], "to-snapshot": id }))
    };
    assert!(text(&to(9).await.ok(), "/entries/0/blocked").contains('9'));
    apply(&rig.root, &to(1).await.ok(), json!({})).await.ok();
    assert_eq!(head(&rig, "t").await, 1);

    create_view(&rig.demo, "v").await.ok();
    let (view, before) = (format!("{VIEWS}/v"), moment(&rig));
    let replace = json!([
        { "action": "add-view-version", "view-version": view_version(2, "SELECT 2") },
        { "action": "set-current-view-version", "view-version-id": -1 },
    ]);
    rig.demo.post(&view, updates(replace)).await.ok();
    assert_eq!(actions(&roll_back(&rig, &[], &before).await), ["v: commit"]);
    assert_eq!(rig.demo.get(&view).await.ok()["metadata"]["current-version-id"], 1);
}

#[tokio::test]
async fn a_writers_own_clock_does_not_count() {
    let rig = with_written(&["t"]).await;
    let before = moment(&rig);
    // `append` dates the snapshot as the table's last change, which is before the moment.
    write(&rig, "t", 2).await;
    roll_back(&rig, &["db"], &before).await;
    assert_eq!(head(&rig, "t").await, 1);
}

#[tokio::test]
async fn forty_nine_tables_change_in_one_write_and_more_in_steps_that_resume() {
    let names: Vec<_> = (0..50).map(|number| format!("t{number:02}")).collect();
    let rig = with_namespace().await;
    for name in &names {
        rig.demo.create_table(&["db"], name).await;
    }
    let before = moment(&rig);
    for name in &names[..49] {
        rig.demo.post(table(name), evolve()).await.ok();
    }
    assert_eq!(plan(&rig, &["db"], &before).await["steps"], 1);
    rig.demo.post(table("t49"), evolve()).await.ok();
    let planned = plan(&rig, &["db"], &before).await;
    assert_eq!(planned["steps"], 2);

    let second = rig.aws.every("TransactWriteItems").mentioning("/db/t49-");
    second.fail(serac_tests::Fault::Error(400, "AccessDeniedException"));
    assert_ne!(apply(&rig.root, &planned, json!({})).await.status, 200);
    let stopped = own(&rig.root).get(format!("rollbacks/{}", text(&planned, "/id"))).await.ok();
    assert_eq!((&stopped["stage"], &stopped["steps-done"]), (&json!("running"), &json!(1)));
    rig.aws.heal();
    let schema =
        async |name| rig.demo.get(table(name)).await.ok()["metadata"]["current-schema-id"].take();
    assert_eq!([schema("t00").await, schema("t48").await, schema("t49").await], [0, 0, 1]);
    assert_eq!(apply(&rig.root, &planned, json!({})).await.ok()["stage"], "done");
    assert_eq!(schema("t49").await, 0);
}

#[tokio::test]
async fn applying_a_plan_again_does_nothing() {
    let rig = with_written(&["t"]).await;
    let before = moment(&rig);
    write(&rig, "t", 2).await;
    let done = roll_back(&rig, &["db"], &before).await;
    write(&rig, "t", 3).await;
    apply(&rig.root, &done, json!({})).await.ok();
    assert_eq!(head(&rig, "t").await, 3);
}

#[tokio::test]
async fn it_crosses_an_expiry_and_its_snapshot_then_outlives_the_cleanup() {
    let lake = Lake::empty().await;
    lake.write(1, &["1"], &[]).await;
    let before = moment(&lake.rig);
    lake.write(2, &["2"], &["1"]).await;
    lake.enable(json!({})).await;
    lake.days_later(6).await;
    assert_eq!(lake.snapshots().await, [2]);

    let planned = ask(&lake.own(), &["db"], &before).await.ok();
    apply(&lake.own(), &planned, json!({})).await.ok();
    let metadata = lake.load().await["metadata"].take();
    assert_eq!(
        (&metadata["current-snapshot-id"], &metadata["last-sequence-number"]),
        (&json!(1), &json!(2))
    );
    for _ in 0..3 {
        lake.days_later(8).await;
        lake.run().await;
    }
    assert_eq!((lake.has("data/1").await, lake.has("data/2").await), (true, false));
}
