//! Making a mount native.

use std::time::Duration;

use serac_tests::{Fault, json};

use super::*;
use crate::iceberg::fixtures::*;

fn step(rig: &Rig, body: Value) -> Pending {
    rig.root.post(format!("{MOUNT}/adoption"), body)
}

async fn drain(rig: &Rig) {
    let draining = step(rig, json!({})).await.ok();
    assert_eq!(draining["state"], "draining");
    rig.clock.advance(Duration::from_millis(draining["wait-ms"].as_u64().unwrap()));
}

#[tokio::test]
async fn tables_views_and_grants_stay_and_the_remote_is_left_alone() {
    let Pair { rig, remote, .. } = Pair::mounted().await;
    let demo = &rig.demo;
    demo.create_namespace(&["db", "inner"]).await;
    demo.create_table(&["db", "inner"], "deep").await;
    create_view(demo, "v").await.ok();
    let grants = [
        grant::on_table(&["db"], "t", "TABLE_READ_DATA"),
        grant::on_namespace(&["db", "inner"], "TABLE_READ_DATA"),
        grant::on_table(&["db", "never"], "there", "TABLE_READ_DATA"),
    ];
    let reader = rig.principal("reader", &grants).await.demo();
    let checked = step(&rig, json!({ "dry-run": true })).await.ok();
    assert_eq!(checked, json!({ "state": "through", "adopted": 4, "failures": [] }));

    // A commit that is under way when the adoption starts is part of what is adopted.
    let pause = rig.aws.next("POST").mentioning("sales/tables/t").pause();
    let late = demo.post(T, append(&demo.get(T).await.ok(), 1)).spawn();
    pause.reached().await;
    step(&rig, json!({})).await.ok();
    demo.post(T, set("k", "v")).await.refused(409, "CommitConflictException").saying("made native");
    reader.get(T).vended().await.ok();
    pause.release();
    let late = late.await.unwrap().ok();
    drain(&rig).await;
    assert_eq!(
        step(&rig, json!({})).await.ok(),
        json!({ "state": "native", "adopted": 4, "failures": [] })
    );

    rig.aws.take_calls();
    let loaded = reader.get(T).vended().await.ok();
    assert_eq!(file(&loaded), file(&late));
    reader.get("namespaces/db%1Finner/tables/deep").vended().await.ok();
    reader.get(format!("{VIEWS}/v")).await.expect(403);
    demo.get(format!("{VIEWS}/v")).await.ok();
    demo.post(T, append(&loaded, 2)).await.ok();
    demo.create_table(&["db"], "new").await;
    assert!(!rig.aws.take_calls().iter().any(|call| call.url.contains("/api/catalog")));
    assert_eq!(file(&remote.get("namespaces/sales/tables/t").await.ok()), file(&late));
    let left = rig.management.get("catalogs/demo/catalog-roles/reader/grants").await.ok();
    assert_eq!(left["grants"].as_array().unwrap().len(), 2);
    assert_sound(&rig).await;
}

#[tokio::test]
async fn a_table_that_fails_keeps_the_mount_until_it_is_mended_or_left() {
    let Pair { rig, remote, .. } = Pair::mounted().await;
    remote.create_table(&["sales"], "flaky").await;
    let lost = remote.create_table(&["sales"], "lost").await;
    rig.s3().delete(file(&lost)).await;
    drain(&rig).await;

    rig.aws.every("GET").mentioning("tables/flaky").fail(Fault::NotSent);
    let blocked = step(&rig, json!({})).await.ok();
    assert_eq!((&blocked["state"], &blocked["adopted"]), (&json!("through"), &json!(1)));
    assert_eq!(each(&blocked["failures"], "path"), [json!(["db", "flaky"]), json!(["db", "lost"])]);
    rig.aws.heal();
    assert_eq!(names(&rig.demo.get(TABLES).await.ok()), ["flaky", "lost", "t"]);
    for path in [MOUNT.to_owned(), format!("{MOUNT}/adoption")] {
        rig.root
            .delete(path)
            .await
            .refused(409, "CommitConflictException")
            .saying("native already");
    }
    assert_sound(&rig).await;

    // A step that has not seen every name cannot be the last.
    let after = json!({ "kind": "table", "catalog": "demo", "path": ["db", "m"] });
    assert_eq!(step(&rig, json!({ "after": after })).await.ok()["state"], "through");
    assert_eq!(step(&rig, json!({ "leave-behind": true })).await.ok()["state"], "native");
    assert_eq!(names(&rig.demo.get(TABLES).await.ok()), ["flaky", "t"]);
    assert_sound(&rig).await;
}

#[tokio::test]
async fn an_adoption_that_is_still_waiting_can_be_cancelled() {
    let Pair { rig, .. } = Pair::mounted().await;
    drain(&rig).await;
    rig.aws.every("GET").mentioning("/api/catalog").fail(Fault::NotSent);
    step(&rig, json!({})).await.expect(503);
    step(&rig, json!({ "as-is": true })).await.saying("has begun").expect(400);
    rig.aws.heal();
    assert_eq!(rig.root.get(MOUNT).await.ok()["state"], "adopting");
    rig.root.delete(format!("{MOUNT}/adoption")).await.expect(204);
    rig.demo.post(T, set("k", "v")).await.ok();
}

#[tokio::test]
async fn an_adoption_can_be_finished_after_its_remote_has_gone() {
    let Pair { rig, remote, .. } = Pair::mounted().await;
    remote.create_table(&["sales"], "late").await;
    drain(&rig).await;
    rig.aws.every("GET").mentioning("tables/late").fail(Fault::NotSent);
    assert_eq!(step(&rig, json!({})).await.ok()["adopted"], 1);
    rig.aws.every("GET").mentioning("/api/catalog").fail(Fault::NotSent);
    step(&rig, json!({ "leave-behind": true })).await.expect(503);
    step(&rig, json!({ "as-is": true })).await.expect(503);
    let finished = step(&rig, json!({ "as-is": true, "leave-behind": true })).await.ok();
    assert_eq!(finished["state"], "native");
    assert_eq!(each(&finished["failures"], "path"), [json!(["db"])]);
    assert_eq!(names(&rig.demo.get(TABLES).await.ok()), ["t"]);
    assert_sound(&rig).await;
}

#[tokio::test]
async fn a_mount_in_its_namespaces_own_folder_is_adopted() {
    let pair = Pair::start().await;
    let rig = &pair.rig;
    rig.demo.create_namespace(&["old"]).await;
    let mount = "/api/catalog/serac/v1/demo/namespaces/old%1Fsales/mount";
    rig.root.put(mount, json!({ "connection": pair.connection() })).await.ok();
    let step = || rig.root.post(format!("{mount}/adoption"), json!({}));
    step().await.ok();
    rig.clock.advance(Duration::from_secs(30));
    assert_eq!(step().await.ok()["state"], "native");
    let created = rig.demo.create_table(&["old", "sales"], "new").await;
    assert!(location(&created).starts_with(&format!("{OLD}/sales/")));
    assert_sound(rig).await;
}

#[tokio::test]
async fn the_files_of_a_table_that_was_left_behind_do_not_go_to_any_creator() {
    let pair = Pair::start().await;
    let rig = &pair.rig;
    let left = pair.remote.create_table(&["sales"], "left").await;
    rig.demo.create_namespace(&["old"]).await;
    let mount = "/api/catalog/serac/v1/demo/namespaces/old%1Fsales/mount";
    rig.root.put(mount, json!({ "connection": pair.connection() })).await.ok();
    let step = || rig.root.post(format!("{mount}/adoption"), json!({ "leave-behind": true }));
    step().await.ok();
    rig.clock.advance(Duration::from_secs(30));
    rig.aws.every("GET").mentioning("tables/left").fail(Fault::NotSent);
    assert_eq!(step().await.ok()["state"], "native");

    let grants = [grant::on_namespace(&["old", "sales"], "TABLE_CREATE")];
    let creator = rig.principal("creator", &grants).await.demo();
    let create = |fields| creator.post("namespaces/old%1Fsales/tables", definition("u", fields));
    create(json!({ "location": location(&left) })).await.saying("dropped or moved").expect(403);
    create(json!({})).await.ok();
}
