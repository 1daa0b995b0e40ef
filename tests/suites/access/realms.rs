//! Nothing crosses from one realm to another.

use serac_core::Credentials;
use serac_tests::{Client, Rig, grant, json};

/// A second realm, with a catalog of the same name and folder as the first one's.
async fn twin_realm(rig: &Rig) -> Client {
    let root = rig.realm("twin").await;
    let demo = rig.management.get("catalogs/demo").await.ok();
    root.management().post("catalogs", demo).await.expect(201);
    let everything = grant::on_catalog("CATALOG_MANAGE_CONTENT");
    let grants = "catalogs/demo/catalog-roles/catalog_admin/grants";
    root.management().put(grants, everything).await.expect(201);
    root
}

#[tokio::test]
async fn tokens_and_secrets_work_in_their_own_realm_alone() {
    let rig = Rig::start().await;
    let twin = twin_realm(&rig).await;
    twin.with_token(rig.root.token()).management().get("catalogs").await.expect(401);
    rig.management.with_token(twin.token()).get("catalogs").await.expect(401);
    let elsewhere = rig.anonymous.with_header("polaris-realm", "twin");
    elsewhere.request_token(rig.stack.root(), "PRINCIPAL_ROLE:ALL").await.expect(401);
    (rig.management.with_header("polaris-realm", "none").get("catalogs").await)
        .refused(404, "MissingOrInvalidRealm");

    // Even a client id can be in both, with a secret of its own in each.
    let same_id = json!({ "clientId": rig.stack.root().client_id, "clientSecret": "another" });
    twin.management().post("principals/root/reset", same_id).await.ok();
    let in_twin = Credentials {
        client_secret: serac_model::Secret::new("another"),
        ..rig.stack.root().clone()
    };
    elsewhere.log_in(&in_twin).await;
    rig.anonymous.request_token(&in_twin, "PRINCIPAL_ROLE:ALL").await.expect(401);
    rig.root_again().await;
}

#[tokio::test]
async fn one_name_is_two_things() {
    let rig = Rig::start().await;
    let twin = twin_realm(&rig).await;
    rig.principal("etl", &[]).await;
    for path in ["principals/etl", "principal-roles/etl", "catalogs/demo/catalog-roles/etl"] {
        twin.management().get(path).await.refused(404, "NotFoundException");
    }

    let mut uuids = Vec::new();
    for catalog in [rig.demo.clone(), twin.demo()] {
        catalog.create_namespace(&["db"]).await;
        let created = catalog.create_table(&["db"], "t").await;
        uuids.push((catalog, created["metadata"]["table-uuid"].clone()));
    }
    assert_ne!(uuids[0].1, uuids[1].1);
    for (catalog, uuid) in &uuids {
        let loaded = catalog.get("namespaces/db/tables/t").await.ok();
        assert_eq!(&loaded["metadata"]["table-uuid"], uuid);
    }
    twin.demo().delete("namespaces/db/tables/t").await.expect(204);
    rig.demo.head("namespaces/db/tables/t").await.expect(204);
}

#[tokio::test]
async fn page_tokens_and_idempotency_keys_stay_in_their_realm() {
    let rig = Rig::start().await;
    let twin = twin_realm(&rig).await.demo();
    let key = uuid::Uuid::new_v4().to_string();
    for catalog in [&rig.demo, &twin] {
        catalog.with_header("idempotency-key", &key).create_namespace(&["a"]).await;
        catalog.head("namespaces/a").await.expect(204);
        catalog.create_namespace(&["b"]).await;
    }
    let first = rig.demo.get("namespaces?pageToken=&pageSize=1").await.ok();
    let next = format!("namespaces?pageToken={}", first["next-page-token"].as_str().unwrap());
    rig.demo.get(&next).await.ok();
    twin.get(&next).await.refused(400, "IllegalArgumentException");
}

#[tokio::test]
async fn cached_storage_credentials_stay_in_their_realm() {
    let rig = Rig::start().await;
    let twin = twin_realm(&rig).await.demo();
    let schema = json!({ "type": "struct", "fields": [] });
    let table = json!({ "name": "t", "schema": schema, "location": "s3://warehouse/demo/db/t" });
    let mut keys = Vec::new();
    for catalog in [&rig.demo, &twin] {
        catalog.create_namespace(&["db"]).await;
        let mut created = catalog.post("namespaces/db/tables", table.clone()).vended().await.ok();
        keys.push(created["config"]["s3.access-key-id"].take());
    }
    assert!(keys[0].is_string() && keys[0] != keys[1], "{keys:?}");
}
