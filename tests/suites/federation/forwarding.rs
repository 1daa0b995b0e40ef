//! Each operation, through a mount and through a federated catalog.

use serac_tests::json;

use super::*;
use crate::iceberg::fixtures::*;

const THEIRS: &str = "namespaces/sales/tables/t";

#[tokio::test]
async fn a_mount_is_one_namespace_among_native_ones() {
    let Pair { rig, remote, .. } = Pair::mounted().await;
    let demo = &rig.demo;
    demo.create_namespace(&["native"]).await;
    assert_eq!(demo.get("namespaces").await.ok()["namespaces"], json!([["db"], ["native"]]));
    let listed = demo.get(TABLES).await.ok();
    assert_eq!(listed["identifiers"], json!([{ "namespace": ["db"], "name": "t" }]));

    let loaded = demo.get(T).await.ok();
    let committed = demo.post(T, append(&loaded, 7)).await.ok();
    assert_eq!(file(&remote.get(THEIRS).await.ok()), file(&committed));
    demo.post(T, append(&loaded, 8)).await.refused(409, "CommitFailedException");
    demo.head(T).await.expect(204);
    demo.get(table("none")).await.refused(404, "NoSuchTableException").saying("db.none");

    let tag = demo.get(T).await.header("etag").unwrap().to_owned();
    demo.get(T).header("if-none-match", &tag).await.expect(304);
    remote.post(THEIRS, set("by", "the remote")).await.ok();
    let fresh = demo.get(T).header("if-none-match", &tag).await.ok();
    assert_eq!(fresh["metadata"]["properties"]["by"], "the remote");

    rename(demo, "t", "u").await.expect(204);
    remote.head("namespaces/sales/tables/u").await.expect(204);
    demo.delete(table("u")).await.expect(204);
    assert!(names(&remote.get("namespaces/sales/tables").await.ok()).is_empty());
    assert_sound(&rig).await;
}

#[tokio::test]
async fn namespaces_and_views_are_forwarded() {
    let Pair { rig, remote, .. } = Pair::mounted().await;
    let demo = &rig.demo;
    demo.create_namespace(&["db", "eu west"]).await;
    let inner = "namespaces/db%1Feu%20west";
    assert_eq!(
        demo.get("namespaces?parent=db").await.ok()["namespaces"],
        json!([["db", "eu west"]])
    );
    let change = json!({ "updates": { "owner": "bi" }, "removals": ["none"] });
    let changed = demo.post(format!("{inner}/properties"), change).await.ok();
    assert_eq!(changed, json!({ "updated": ["owner"], "removed": [], "missing": ["none"] }));
    let theirs = remote.get("namespaces/sales%1Feu%20west").await.ok();
    assert_eq!(demo.get(inner).await.ok()["properties"], theirs["properties"]);
    demo.create_table(&["db", "eu west"], "x").await;
    demo.delete(inner).await.refused(409, "NamespaceNotEmptyException");
    demo.delete(format!("{inner}/tables/x")).await.expect(204);
    demo.delete(inner).await.expect(204);
    demo.head(inner).await.expect(404);
    demo.delete("namespaces/db").await.refused(400, "BadRequestException").saying("is a mount");

    create_view(demo, "v").await.ok();
    create_view(demo, "v").await.refused(409, "AlreadyExistsException");
    let updates = json!([
        { "action": "add-view-version", "view-version": view_version(2, "SELECT 2") },
        { "action": "set-current-view-version", "view-version-id": -1 },
    ]);
    demo.post(format!("{VIEWS}/v"), json!({ "updates": updates })).await.ok();
    assert_eq!(
        remote.get("namespaces/sales/views/v").await.ok()["metadata"]["current-version-id"],
        2
    );
    assert_eq!(names(&demo.get(VIEWS).await.ok()), ["v"]);
    demo.delete(format!("{VIEWS}/v")).await.expect(204);
    demo.get(format!("{VIEWS}/v")).await.refused(404, "NoSuchViewException");
}

#[tokio::test]
async fn a_listing_comes_in_pages() {
    let Pair { rig, remote, .. } = Pair::mounted().await;
    for name in ["b", "a"] {
        remote.create_table(&["sales"], name).await;
    }
    let first = rig.demo.get(format!("{TABLES}?pageToken=&pageSize=2")).await.ok();
    let token = text(&first, "/next-page-token");
    let second = rig.demo.get(format!("{TABLES}?pageToken={token}")).await.ok();
    assert_eq!((names(&first), names(&second)), (vec![json!("a"), json!("b")], vec![json!("t")]));
}

#[tokio::test]
async fn what_cannot_be_forwarded_is_refused() {
    let Pair { rig, .. } = Pair::mounted().await;
    let (demo, governance) = (&rig.demo, rig.root.governance("demo"));
    demo.create_namespace(&["native"]).await;
    demo.create_table(&["native"], "n").await;
    let native = |name: &str| json!({ "namespace": ["native"], "name": name });
    for (source, destination) in [(identifier("t"), native("t")), (native("n"), identifier("n"))] {
        let rename = json!({ "source": source, "destination": destination });
        demo.post("tables/rename", rename)
            .await
            .refused(400, "BadRequestException")
            .saying("into or out");
    }
    let both = vec![("t", set("a", "1")), ("t", set("b", "1"))];
    transaction(demo, both).await.refused(400, "BadRequestException").saying("transaction");

    let generic = json!({ "name": "g", "format": "delta" });
    let unsupported = "UnsupportedOperationException";
    governance.post("namespaces/db/generic-tables", generic).await.refused(406, unsupported);
    assert!(names(&governance.get("namespaces/db/generic-tables").await.ok()).is_empty());
    governance.get("namespaces/db/generic-tables/t").await.refused(404, "NoSuchTableException");
    demo.post(format!("{T}/unregister"), json!({})).await.refused(406, unsupported);
    let import = json!({ "kind": "namespace", "path": ["db", "inner"] });
    demo.post("/api/catalog/serac/v1/demo/import", import).await.refused(406, unsupported);
}

#[tokio::test]
async fn no_name_leads_out_of_the_mount() {
    let Pair { rig, remote, .. } = Pair::mounted().await;
    remote.create_namespace(&["secret"]).await;
    remote.create_table(&["secret"], "s").await;
    rig.aws.take_calls();
    for name in ["../../secret/tables/s", "..%2F..%2Fsecret%2Ftables%2Fs", "a\\b", "a\u{1f}b"] {
        rig.demo.get(table(name)).await.refused(400, "IllegalArgumentException");
    }
    rig.demo.get("namespaces/db%1F../tables/s").await.refused(400, "IllegalArgumentException");
    assert!(!rig.aws.take_calls().iter().any(|call| call.url.contains("secret/")));
}

#[tokio::test]
async fn a_federated_catalog_forwards_everything() {
    let pair = Pair::start().await;
    let rig = &pair.rig;
    create_catalog(rig, &pair.remote, "own", "s3://warehouse/own", json!({})).await.expect(201);
    allow_content(&pair.remote, "own").await;
    let mut connection = pair.connection();
    connection["remoteCatalogName"] = "own".into();
    let fields = json!({ "type": "EXTERNAL", "connectionConfigInfo": connection });
    create_catalog(rig, &rig.root, "fed", "s3://warehouse/own", fields).await.expect(201);
    allow_content(&rig.root, "fed").await;

    let (fed, own) = (rig.root.catalog("fed"), pair.remote.catalog("own"));
    fed.create_namespace(&["db"]).await;
    let created = fed.create_table(&["db"], "t").await;
    let committed = fed.post(T, append(&created, 1)).await.ok();
    assert_eq!(file(&own.get(T).await.ok()), file(&committed));
    assert_eq!(fed.get("namespaces").await.ok()["namespaces"], json!([["db"]]));
    let notification = json!({ "notification-type": "DROP" });
    fed.post(format!("{T}/notifications"), notification).await.expect(406);

    // Grants below the catalog do not keep it from being deleted.
    rig.grant("fed", "catalog_admin", &grant::on_table(&["db"], "t", "TABLE_READ_DATA")).await;
    rig.management.delete("catalogs/fed").await.expect(204);
    own.head(T).await.expect(204);
    assert_sound(rig).await;
}

#[tokio::test]
async fn a_warm_load_costs_one_read_and_one_call_to_the_remote() {
    let Pair { rig, .. } = Pair::mounted().await;
    rig.demo.get(T).vended().await.ok();
    rig.aws.take_calls();
    rig.demo.get(T).vended().await.ok();
    // The last is the remote's own.
    assert_eq!(rig.aws.take_operations(), ["BatchGetItem", "GET", "BatchGetItem"]);
}

#[tokio::test]
async fn a_staged_create_gets_the_catalogs_properties_though_its_commit_repeats_none() {
    let Pair { rig, .. } = Pair::mounted().await;
    let properties = json!({ "table-default.a": "default", "table-override.b": "override" });
    rig.management.put("catalogs/demo", json!({ "properties": properties })).await.ok();
    rig.demo.post(TABLES, definition("u", json!({ "stage-create": true }))).await.ok();
    let committed = rig.demo.post(table("u"), staged_commit(&[])).await.ok();
    assert_eq!(committed["metadata"]["properties"], json!({ "a": "default", "b": "override" }));
}

#[tokio::test]
async fn large_metadata_passes_through_both_streaming_routes() {
    let Pair { rig, remote, .. } = Pair::mounted().await;
    // Even gzip leaves three of these too large for the remote's buffered reply.
    let mut dice = fastrand::Rng::with_seed(1);
    let mut noise = || String::from_iter((0..2_900_000).map(|_| dice.alphanumeric()));
    for key in ["a", "b", "c"] {
        let commit = remote.post("namespaces/sales/tables/t", set(key, &noise()));
        assert_eq!(commit.await.status, 200);
    }
    rig.demo.not_following().post(T, set("lost", "1")).await.expect(307);
    let committed = rig.demo.post(T, set("kept", "1")).await.ok();
    let properties = committed["metadata"]["properties"].as_object().unwrap();
    assert!(properties.contains_key("kept") && !properties.contains_key("lost"));
    assert_eq!(file(&rig.demo.get(T).await.ok()), file(&committed));
}
