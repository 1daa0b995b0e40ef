//! What a caller learns about names and properties that it has no privilege on.

use serac_tests::{grant, json};

use crate::iceberg::fixtures::*;

#[tokio::test]
async fn a_principal_with_no_role_in_a_catalog_learns_nothing_of_it() {
    let (rig, _) = with_table().await;
    rig.catalog("other", json!({})).await;
    let stranger = rig.anonymous.log_in(&rig.create_principal("other", "eve", &[]).await).await;
    stranger.get("/api/catalog/v1/config?warehouse=other").await.ok();

    let expected = "Principal 'eve' is not authorized: it holds no role in a catalog named 'demo'";
    for (catalog, namespace, name) in
        [("demo", "db", "t"), ("demo", "db", "none"), ("demo", "none", "t"), ("none", "db", "t")]
    {
        let table = format!("{catalog}/namespaces/{namespace}/tables/{name}");
        let source = json!({ "namespace": [namespace], "name": name });
        let rename = json!({ "source": source, "destination": identifier("t") });
        for request in [
            stranger.get(format!("/api/catalog/v1/config?warehouse={catalog}")),
            stranger.get(format!("/api/catalog/v1/{catalog}/namespaces/{namespace}")),
            stranger.get(format!("/api/catalog/v1/{table}")),
            stranger.post(format!("/api/catalog/v1/{catalog}/tables/rename"), rename),
            stranger.get(format!("/api/catalog/serac/v1/{table}/history")),
            stranger.post(format!("/api/catalog/serac/v1/{table}/undrop"), json!({})),
            stranger.management().get(format!("catalogs/{catalog}/catalog-roles/{name}")),
        ] {
            let refusal = request.await.expect(403);
            assert_eq!(refusal["error"]["message"], expected.replace("demo", catalog));
        }
    }
}

#[tokio::test]
async fn a_namespace_that_is_listed_exists_and_shows_only_its_location() {
    let (rig, _) = with_table().await;
    let properties = json!({ "updates": { "owner": "finance" } });
    rig.demo.post("namespaces/db/properties", properties).await.ok();
    rig.demo.create_namespace(&["hidden"]).await;

    for (name, granted) in [
        ("on_table", grant::on_table(&["db"], "t", "TABLE_READ_DATA")),
        ("on_namespace", grant::on_namespace(&["db"], "TABLE_READ_DATA")),
        ("lists", grant::on_namespace(&["db"], "NAMESPACE_LIST")),
    ] {
        let reader = rig.principal(name, &[granted]).await.demo();
        reader.head("namespaces/db").await.expect(204);
        let loaded = reader.get("namespaces/db").await.ok();
        assert_eq!(loaded["properties"], json!({ "location": "s3://warehouse/demo/db/" }));
        reader.head("namespaces/hidden").await.expect(403);
        reader.get("namespaces/hidden").await.expect(403);
    }
}

#[tokio::test]
async fn creating_what_the_caller_can_see_already_is_a_conflict() {
    let (rig, _) = with_table().await;
    create_view(&rig.demo, "v").await.ok();
    rig.demo.create_namespace(&["hidden"]).await;
    let grants =
        ["TABLE_WRITE_DATA", "VIEW_READ_PROPERTIES"].map(|it| grant::on_namespace(&["db"], it));
    let writer = rig.principal("writer", &grants).await.demo();

    for (request, status) in [
        (writer.post("namespaces", json!({ "namespace": ["db"] })), 409),
        (writer.post("namespaces", json!({ "namespace": ["hidden"] })), 403),
        (writer.post("namespaces", json!({ "namespace": ["new"] })), 403),
        (writer.post(TABLES, definition("t", json!({}))), 409),
        (writer.post(TABLES, definition("t", json!({ "stage-create": true }))), 409),
        (writer.post(TABLES, definition("new", json!({}))), 403),
        (create_view(&writer, "v"), 409),
    ] {
        request.await.expect(status);
    }
}
