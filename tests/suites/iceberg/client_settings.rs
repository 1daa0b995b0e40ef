//! No writer chooses the code, the endpoints or the credentials of other people's clients.

use serac_model::{Address, Catalog, GenericTable, Kind};
use serac_platform::Deadline;
use serac_store::{Database, Key};
use serac_tests::{Fault, PATIENCE, Reply, Rig, Value, grant, json};

use super::fixtures::*;
use crate::federation::Pair;
use crate::import::legacy_file;

const FOLDER: &str = "s3://warehouse/demo/db/t";
const CHOSEN: &str = "chosen.by.the.writer";
const KEYS: [&str; 27] = [
    "io-impl",
    "py-io-impl",
    "write.location-provider.impl",
    "write.py-location-provider.impl",
    "write.object-storage.path",
    "parquet.crypto.factory.class",
    " parquet.crypto.factory.class",
    "s3.endpoint",
    "s3.proxy-uri",
    "s3.signer.uri",
    "client.role-arn",
    "adls.account-host",
    "gcs.service.host",
    "gcp.auth.credentials-path",
    "ecs.s3.endpoint",
    "hdfs.host",
    "hf.endpoint",
    "uri",
    "token",
    "header.Authorization",
    "DEFAULT_NETLOC",
    "flink-maintenance.lock.jdbc.uri",
    "catalog-type",
    "connector",
    "Connector.Type",
    "WRITE.DATA.PATH",
    "write.metadata.Path",
];

/// All those, and some of a user's own that look like them.
fn properties() -> Value {
    let mut properties = ordinary();
    KEYS.iter().for_each(|key| properties[key] = CHOSEN.into());
    properties
}

fn ordinary() -> Value {
    json!({ "client.name": "a", "data.class": "b", "io.example.owner": "c", "source-uri": "d" })
}

#[track_caller]
fn assert_withheld(reply: Reply) -> Value {
    assert!(!reply.text().contains(CHOSEN), "{reply:?}");
    let loaded = reply.ok();
    assert_eq!(loaded["metadata"]["properties"]["client.name"], "a");
    loaded
}

#[tokio::test]
async fn no_request_may_set_one() {
    let (rig, _) = with_table().await;
    let demo = &rig.demo;
    create_view(demo, "v").await.ok();
    for key in KEYS {
        let given = json!({ key: CHOSEN });
        let view = json!({ "properties": given, "view-version": view_version(1, "SELECT 1") });
        let generic = json!({ "name": "g", "format": "delta", "properties": given });
        for request in [
            demo.post(TABLES, definition("u", json!({ "properties": given }))),
            demo.post(
                TABLES,
                definition("u", json!({ "properties": given, "stage-create": true })),
            ),
            demo.post(table("u"), staged_commit(&[set(key, CHOSEN)["updates"][0].take()])),
            demo.post(T, set(key, CHOSEN)),
            transaction(demo, vec![("t", set(key, CHOSEN))]),
            demo.post(VIEWS, definition("w", view)),
            demo.post(format!("{VIEWS}/v"), set(key, CHOSEN)),
            demo.governance("demo").post("namespaces/db/generic-tables", generic),
        ] {
            request.await.saying(key).expect(400);
        }
    }
    demo.post(TABLES, definition("u", json!({ "properties": ordinary() }))).await.ok();
}

#[tokio::test]
async fn a_file_that_has_them_works_and_no_reply_carries_them() {
    let rig = with_namespace().await;
    let fields = json!({ "properties": properties(), "PROPERTIES": properties() });
    let first = legacy_file(&rig, FOLDER, 0, fields).await;
    let keyed = rig.demo.with_header("idempotency-key", &uuid::Uuid::new_v4().to_string());
    for _ in ["first", "replayed"] {
        assert_withheld(register(&keyed, "t", &first).await);
    }
    let loaded = assert_withheld(rig.instance().demo().get(T).await);
    assert_eq!(loaded["metadata"]["properties"], ordinary());
    assert_withheld(rig.demo.get(format!("{T}?snapshots=refs")).await);
    assert_withheld(rig.demo.post(T, set("client.name", "a")).await);

    let committed = assert_withheld(rig.demo.post(T, append(&loaded, 1)).await);
    assert!(!rig.s3().get(file(&committed)).await.text().contains(CHOSEN));
    assert_withheld(overwrite(&rig.demo, "t", &first).await);
    assert_withheld(rig.demo.post(format!("{T}/unregister"), json!({})).await);

    let import = json!({ "kind": "table", "path": ["db", "u"], "metadata-location": first });
    let imported = rig.root.post("/api/catalog/serac/v1/demo/import", import).await.ok();
    assert!(imported["warnings"].to_string().contains("py-io-impl"), "{imported}");
    assert_withheld(rig.demo.get(table("u")).await);
}

#[tokio::test]
async fn a_registered_view_does_not_carry_them() {
    let rig = with_namespace().await;
    let mut view = create_view(&rig.demo, "v").await.ok();
    rig.demo.delete(format!("{VIEWS}/v")).await.expect(204);
    view["metadata"]["properties"] = properties();
    let copy = format!("{}/metadata/copy.metadata.json", location(&view));
    rig.s3().put(&copy, view["metadata"].to_string()).await.ok();
    let body = json!({ "name": "v", "metadata-location": copy });
    assert_withheld(rig.demo.post("namespaces/db/register-view", body).await);
    assert_withheld(rig.instance().demo().get(format!("{VIEWS}/v")).await);
}

#[tokio::test]
async fn a_remote_catalogs_answers_do_not_carry_them() {
    let Pair { rig, .. } = Pair::mounted().await;
    let mut theirs = rig.demo.get(T).await.ok();
    theirs["metadata"]["properties"] = properties();
    let answer = |method: &str, path: &str, body: &Value| {
        rig.aws.next(method).mentioning(path).fail(Fault::Answer(200, body.to_string()));
    };
    answer("GET", "sales/tables/t", &theirs);
    assert_withheld(rig.demo.get(T).await);
    answer("POST", "sales/tables/t", &theirs);
    assert_withheld(rig.demo.post(T, set("a", "b")).await);
    answer("POST", "sales/tables", &theirs);
    assert_withheld(rig.demo.post(TABLES, definition("u", json!({ "stage-create": true }))).await);
}

#[tokio::test]
async fn a_stored_generic_table_does_not_carry_them() {
    let rig = with_namespace().await;
    let (api, path) = (rig.root.governance("demo"), "namespaces/db/generic-tables");
    api.post(path, json!({ "name": "g", "format": "delta" })).await.ok();
    let realm = rig.admin().realm("POLARIS").await.unwrap().unwrap();
    let database = Database::new(rig.stack.serac().platform(), &rig.stack.settings().table);
    let store = database.store(realm.id, Deadline::after(PATIENCE));
    let address =
        Address::catalog("demo").child(Kind::Namespace, "db").child(Kind::GenericTable, "g");
    let seen = store.get(&Key::<GenericTable>::at(&address)).await.unwrap().unwrap();
    let properties = serde_json::from_value(properties()).unwrap();
    store.save(Some(&seen), GenericTable { properties, ..seen.value.clone() }).await.unwrap();
    assert_eq!(api.get(format!("{path}/g")).await.ok()["table"]["properties"], ordinary());
}

#[tokio::test]
async fn a_namespace_may_have_any_but_io_impl() {
    let rig = with_namespace().await;
    let set_both = |given: Value| {
        [
            rig.demo.post("namespaces", json!({ "namespace": ["n"], "properties": given })),
            rig.demo.post("namespaces/db/properties", json!({ "updates": given })),
        ]
    };
    for request in set_both(json!({ "io-impl": CHOSEN })) {
        request.await.saying("io-impl").expect(400);
    }
    for request in set_both(json!({ "uri": "a", "token": "b" })) {
        request.await.ok();
    }
    for path in ["namespaces/n", "namespaces/db"] {
        let shown = rig.demo.get(path).await.ok()["properties"].take();
        assert_eq!([&shown["uri"], &shown["token"]], ["a", "b"]);
    }
}

#[tokio::test]
async fn only_who_manages_a_catalogs_access_configures_its_clients() {
    let rig = Rig::start().await;
    let editor = rig.principal("editor", &[grant::on_catalog("CATALOG_WRITE_PROPERTIES")]).await;
    let update = |client: &serac_tests::Client, properties: Value| {
        client.management().put("catalogs/demo", json!({ "properties": properties }))
    };
    for key in
        KEYS.into_iter().chain(["oauth2-server-uri", "rest.auth.type", "metrics-reporter-impl"])
    {
        update(&editor, json!({ key: CHOSEN })).await.expect(403);
    }
    for prefix in ["table-default", "table-override", "view-default", "view-override"] {
        let key = format!("{prefix}.s3.endpoint");
        update(&rig.root, json!({ &key: CHOSEN })).await.saying(&key).expect(400);
    }

    update(&rig.root, json!({ "s3.proxy-uri": CHOSEN })).await.ok();
    update(&editor, json!({ "s3.proxy-uri": CHOSEN, "owner": "sales" })).await.ok();
    update(&editor, json!({ "owner": "sales" })).await.expect(403);
    let config = rig.root.get("/api/catalog/v1/config?warehouse=demo").await.ok();
    assert_eq!(config["defaults"]["s3.proxy-uri"], CHOSEN);
}

#[tokio::test]
async fn a_catalog_hands_none_down_to_its_tables() {
    let rig = with_namespace().await;
    let key = "table-default.s3.endpoint";
    let catalog = json!({
        "type": "INTERNAL", "name": "new", "storageConfigInfo": { "storageType": "S3" },
        "properties": { "default-base-location": "s3://warehouse/new", key: CHOSEN },
    });
    rig.management.post("catalogs", json!({ "catalog": catalog })).await.saying(key).expect(400);

    // As a release without this rule could have stored it.
    let realm = rig.admin().realm("POLARIS").await.unwrap().unwrap();
    let database = Database::new(rig.stack.serac().platform(), &rig.stack.settings().table);
    let store = database.store(realm.id, Deadline::after(PATIENCE));
    let seen = store.get(&Key::<Catalog>::at(&Address::catalog("demo"))).await.unwrap().unwrap();
    let mut stored = seen.value.clone();
    stored.properties.insert(key.into(), CHOSEN.into());
    stored.properties.insert("table-default.client.name".into(), "a".into());
    store.save(Some(&seen), stored).await.unwrap();

    let config = rig.root.get("/api/catalog/v1/config?warehouse=demo").await.ok();
    assert_eq!(config["defaults"]["table-default.client.name"], "a");
    assert_eq!(config["defaults"].get(key), None);
    assert_withheld(rig.demo.post(TABLES, definition("t", json!({}))).await);
}
