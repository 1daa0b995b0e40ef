//! Credentials for a remote's table reach that table alone.

use serac_tests::{S3, json};

use super::*;
use crate::iceberg::fixtures::*;

const FORBIDDEN: &str = "ForbiddenException";

#[tokio::test]
async fn a_writer_cannot_point_its_table_at_another() {
    let Pair { rig, remote, .. } = Pair::mounted().await;
    let victim = remote.create_table(&["sales"], "victim").await;
    let (demo, theirs) = (&rig.demo, location(&victim));
    let relocate = json!({ "updates": [{ "action": "set-location", "location": theirs }] });
    let mut foreign = append(&demo.get(T).await.ok(), 1);
    foreign["updates"][0]["snapshot"]["manifest-list"] = format!("{theirs}/metadata/m.avro").into();
    let staged_there = json!({
        "requirements": [{ "type": "assert-create" }],
        "updates": [
            { "action": "add-schema", "schema": schema() },
            { "action": "set-location", "location": theirs },
        ],
    });
    rig.aws.take_calls();
    for request in [
        demo.post(T, relocate),
        demo.post(T, foreign),
        demo.post(T, set("write.data.path", theirs)),
        demo.post(T, set("write.metadata.path", &format!("{theirs}/metadata"))),
        demo.post(TABLES, definition("a", json!({ "location": theirs }))),
        demo.post(TABLES, definition("a", json!({ "location": format!("{OLD}/sales") }))),
        demo.post(TABLES, definition("a", json!({ "location": format!("{OLD}/sales/later") }))),
        demo.post(TABLES, definition("a", json!({ "location": theirs, "stage-create": true }))),
        demo.post(TABLES, definition("a", json!({ "properties": { "write.data.path": theirs } }))),
        demo.post(table("a"), staged_there),
        register(demo, "a", file(&victim)),
        demo.delete(format!("{T}?purgeRequested=true")),
        demo.post("namespaces/db/properties", json!({ "updates": { "location": theirs } })),
        demo.post(
            "namespaces",
            json!({ "namespace": ["db", "n"], "properties": { "location": theirs } }),
        ),
    ] {
        request.vended().await.refused(403, FORBIDDEN).saying("allow.unstructured.table.location");
    }
    assert!(!rig.aws.take_calls().iter().any(|it| it.operation == "POST"));

    // As Trino names a new table's folder.
    let fresh = format!("{OLD}/sales/a-{}", uuid::Uuid::new_v4().simple());
    let created = demo.post(TABLES, definition("a", json!({ "location": fresh }))).await.ok();
    assert_eq!(location(&created), fresh);
}

/// The address of a catalog that answers every load with `table`.
async fn catalog_serving(table: Value) -> String {
    let answer = async move |uri: http::Uri| {
        axum::Json(if uri.path().contains("/tables/") {
            table
        } else {
            json!({ "properties": {} })
        })
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
    url
}

#[tokio::test]
async fn a_rewritten_metadata_file_gets_no_wider_credentials() {
    let Pair { rig, .. } = Pair::mounted().await;
    let loaded = rig.demo.get(T).vended().await.ok();
    let mut forged = loaded["metadata"].clone();
    forged["location"] = format!("{OLD}/sales").into();
    assert_eq!(S3::vended(&loaded).put(file(&loaded), forged.to_string()).await.status, 403);
    // Serac as the remote would notice an overwrite, and other catalogs serve the file as it is.
    let reply = json!({ "metadata-location": file(&loaded), "metadata": forged });
    let server = catalog_serving(reply).await;
    let connection = json!({ "connectionType": "ICEBERG_REST", "uri": server });
    rig.root.put(MOUNT, json!({ "connection": connection })).await.ok();

    rig.demo.get(T).vended().await.refused(403, FORBIDDEN).saying("must lie in");
    rig.demo.get(format!("{T}/credentials")).await.refused(403, FORBIDDEN);
    rig.demo.post(T, set("k", "v")).await.refused(403, FORBIDDEN);
    set_switch(&rig, "allow.unstructured.table.location", true).await;
    rig.demo.get(T).vended().await.ok();
}

#[tokio::test]
async fn native_and_remote_tables_keep_out_of_each_other() {
    let pair = Pair::mounted().await;
    let (rig, theirs) = (&pair.rig, format!("{OLD}/sales"));
    set_switch(rig, "allow.unstructured.table.location", true).await;
    rig.demo.create_namespace(&["native"]).await;
    let inside = definition("n", json!({ "location": format!("{theirs}/n") }));
    rig.demo
        .post("namespaces/native/tables", inside)
        .await
        .refused(403, FORBIDDEN)
        .saying("overlap");

    let native = rig.demo.create_table(&["native"], "n").await;
    let there = definition("a", json!({ "location": location(&native) }));
    rig.demo.post(TABLES, there).await.refused(403, FORBIDDEN).saying("locations of the mount");
    for (folder, words) in
        [(location(&native), "overlap"), ("s3://warehouse/else", "allowed locations")]
    {
        let mount = json!({ "connection": pair.connection(), "locations": [folder] });
        rig.root.put(MOUNT, mount).await.refused(403, FORBIDDEN).saying(words);
    }

    let elsewhere =
        json!({ "connection": pair.connection(), "locations": [format!("{OLD}/other")] });
    rig.root.put(MOUNT, elsewhere).await.ok();
    rig.demo.get(T).await.refused(403, FORBIDDEN).saying("locations of the mount");
    // A catalog that vends nothing has no say in where the tables lie.
    set_switch(rig, "allow-federated-catalogs-credential-vending", false).await;
    let loaded = rig.demo.get(T).vended().await.ok();
    assert!(!loaded.to_string().contains("secret-access-key"));
    rig.demo.get(format!("{T}/credentials")).await.refused(403, FORBIDDEN);
}

#[tokio::test]
async fn a_staged_table_is_written_and_then_committed() {
    let Pair { rig, remote, .. } = Pair::mounted().await;
    let stage = definition("s", json!({ "stage-create": true }));
    let staged = rig.demo.post(TABLES, stage).vended().await.ok();
    let data = format!("{}/data/part", location(&staged));
    assert_eq!(S3::vended(&staged).put(&data, "rows").await.status, 200);
    let credentials = format!("{}/credentials", table("s"));
    rig.demo.get(&credentials).await.ok();
    remote.head("namespaces/sales/tables/s").await.expect(404);

    let commit = json!({
        "requirements": [{ "type": "assert-create" }],
        "updates": [
            { "action": "add-schema", "schema": schema() },
            { "action": "set-current-schema", "schema-id": -1 },
            { "action": "set-location", "location": location(&staged) },
        ],
    });
    rig.demo.post(table("s"), commit).await.ok();
    assert_eq!(location(&remote.get("namespaces/sales/tables/s").await.ok()), location(&staged));
    rename(&rig.demo, "s", "gone").await.expect(204);
    rig.demo.get(&credentials).await.refused(404, "NoSuchTableException");
}

#[tokio::test]
async fn a_realm_that_shares_its_files_forwards_no_purge() {
    let Pair { rig, remote, .. } = Pair::mounted().await;
    set_switch(&rig, "allow-federated-catalogs-credential-vending", false).await;
    rig.admin().set_shares_files("POLARIS", true).await.unwrap();
    let demo = rig.instance().demo();
    let refusal = demo.delete(format!("{T}?purgeRequested=true")).await;
    refusal.refused(403, FORBIDDEN).saying("serac realm own-files POLARIS");
    remote.get("namespaces/sales/tables/t").await.ok();
    demo.delete(T).await.expect(204);
}
