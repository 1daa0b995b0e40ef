//! Serac's grants decide, down to the table.

use serac_tests::{S3, json};

use super::*;
use crate::iceberg::fixtures::*;

const FORBIDDEN: &str = "ForbiddenException";

#[tokio::test]
async fn a_grant_on_one_remote_table_reaches_no_other() {
    let Pair { rig, remote, .. } = Pair::mounted().await;
    let other = remote.create_table(&["sales"], "other").await;
    let reader = rig.principal("reader", &[grant::on_table(&["db"], "t", "TABLE_READ_DATA")]).await;
    let reader = reader.demo();

    let loaded = reader.get(T).vended().await.ok();
    let s3 = S3::vended(&loaded);
    assert_eq!(s3.get(file(&loaded)).await.status, 200);
    assert_eq!(s3.get(file(&other)).await.status, 403);
    assert_eq!(s3.put(&format!("{}/x", location(&loaded)), "x").await.status, 403);
    assert_eq!(names(&reader.get(TABLES).await.ok()), ["t"]);
    assert_eq!(reader.get("namespaces").await.ok()["namespaces"], json!([["db"]]));

    rig.aws.take_calls();
    for refused in [
        reader.get(table("other")),
        reader.get(table("absent")),
        reader.get(format!("{}/credentials", table("other"))),
        reader.post(T, set("k", "v")),
        reader.post(TABLES, definition("new", json!({}))),
        reader.delete(T),
        rename(&reader, "t", "u"),
        create_view(&reader, "v"),
        reader.get(format!("{VIEWS}/t")),
        reader.get("namespaces/db%1Finner"),
        reader.post("namespaces", json!({ "namespace": ["db", "inner"] })),
        reader.post("namespaces/db/properties", json!({ "updates": { "k": "v" } })),
        reader.delete("namespaces/db%1Finner"),
    ] {
        refused.await.refused(403, FORBIDDEN);
    }
    assert!(!rig.aws.take_calls().iter().any(|call| call.url.contains("/api/catalog")));

    let own = "/api/catalog/serac/v1/demo/namespaces/db/tables";
    for (name, allowed) in [("t", true), ("other", false)] {
        let explained = rig.root.get(format!("{own}/{name}/access?principal=reader")).await.ok();
        assert_eq!(explained["allowed"], allowed);
    }
    let revoke = json!({ "grant": grant::on_table(&["db"], "t", "TABLE_READ_DATA") });
    rig.management.post("catalogs/demo/catalog-roles/reader/grants", revoke).await.expect(201);
    reader.get(T).await.refused(403, FORBIDDEN);
}

#[tokio::test]
async fn grants_follow_a_rename_and_end_with_a_drop() {
    let Pair { rig, .. } = Pair::mounted().await;
    let on = |namespace: &[&str], name| [grant::on_table(namespace, name, "TABLE_READ_DATA")];
    let reader = rig.principal("reader", &on(&["db"], "t")).await.demo();
    let waiter = rig.principal("waiter", &on(&["db", "inner"], "moved")).await.demo();
    rig.demo.create_namespace(&["db", "inner"]).await;

    let destination = json!({ "namespace": ["db", "inner"], "name": "moved" });
    let rename = json!({ "source": identifier("t"), "destination": destination });
    rig.demo.post("tables/rename", rename).await.expect(204);
    let moved = "namespaces/db%1Finner/tables/moved";
    reader.get(moved).await.ok();
    waiter.get(moved).await.refused(403, FORBIDDEN);
    assert_sound(&rig).await;

    rig.demo.delete(moved).await.expect(204);
    rig.demo.create_table(&["db", "inner"], "moved").await;
    reader.get(moved).await.refused(403, FORBIDDEN);
    assert_sound(&rig).await;
}

#[tokio::test]
async fn unmounting_ends_the_grants_and_leaves_the_remote() {
    let pair = Pair::mounted().await;
    let rig = &pair.rig;
    let grants = [
        grant::on_table(&["db", "a", "b"], "x", "TABLE_LIST"),
        grant::on_namespace(&["db"], "TABLE_READ_DATA"),
    ];
    let reader = rig.principal("reader", &grants).await.demo();
    reader.get(T).await.ok();
    rig.root.delete(MOUNT).await.expect(204);
    rig.root.get(MOUNT).await.refused(404, "NotFoundException");
    assert_sound(rig).await;

    pair.mount(pair.connection()).await.ok();
    rig.demo.get(T).await.ok();
    reader.get(T).await.refused(403, FORBIDDEN);
    let left = rig.management.get("catalogs/demo/catalog-roles/reader/grants").await.ok();
    assert_eq!(left["grants"], json!([]));
}

#[tokio::test]
async fn creating_a_remote_namespace_that_the_caller_can_see_is_a_conflict() {
    let Pair { rig, remote, .. } = Pair::mounted().await;
    for name in ["inner", "hidden"] {
        remote.create_namespace(&["sales", name]).await;
    }
    let grants = [grant::on_namespace(&["db", "inner"], "TABLE_WRITE_DATA")];
    let writer = rig.principal("writer", &grants).await.demo();
    for (name, status) in [("inner", 409), ("hidden", 403), ("new", 403)] {
        writer.post("namespaces", json!({ "namespace": ["db", name] })).await.expect(status);
    }
}
