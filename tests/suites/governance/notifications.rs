use serac_tests::{Client, Pending, Rig, Value, grant, json};

const TABLE: &str = "namespaces/a%1Fb/tables/t";
const FOLDER: &str = "s3://warehouse/fed/elsewhere/t";

/// Root at an external catalog in `s3://warehouse/fed`.
async fn start() -> (Rig, Client) {
    let rig = Rig::start().await;
    let mut catalog = rig.management.get("catalogs/demo").await.ok();
    catalog["type"] = json!("EXTERNAL");
    catalog["name"] = json!("fed");
    catalog["properties"] = json!({ "default-base-location": "s3://warehouse/fed" });
    catalog["storageConfigInfo"]["allowedLocations"] = json!([]);
    assert_eq!(rig.management.post("catalogs", catalog).await.expect(201)["type"], "EXTERNAL");
    rig.grant("fed", "catalog_admin", &grant::on_catalog("CATALOG_MANAGE_CONTENT")).await;
    let fed = rig.root.catalog("fed");
    (rig, fed)
}

/// Writes a metadata file as the table's owner would, and returns its location.
async fn write(rig: &Rig, file: &str, table_location: &str) -> String {
    let metadata = json!({
        "format-version": 2, "table-uuid": "9c12d441-03fe-4693-9a96-a0705ddf69c1",
        "location": table_location, "last-sequence-number": 0, "last-updated-ms": 1,
        "last-column-id": 0, "current-schema-id": 0, "default-spec-id": 0, "last-partition-id": 999,
        "schemas": [{ "type": "struct", "schema-id": 0, "fields": [] }],
        "partition-specs": [{ "spec-id": 0, "fields": [] }],
        "default-sort-order-id": 0, "sort-orders": [{ "order-id": 0, "fields": [] }],
    });
    let location = format!("{FOLDER}/metadata/{file}.metadata.json");
    assert_eq!(rig.s3().put(&location, metadata.to_string()).await.status, 200);
    location
}

fn notify(catalog: &Client, kind: &str, file: &str, timestamp: i64) -> Pending {
    let payload = json!({
        "table-name": "t", "table-uuid": "unused", "metadata-location": file, "timestamp": timestamp,
    });
    let body = json!({ "notification-type": kind, "payload": payload });
    catalog.post(format!("{TABLE}/notifications"), body)
}

async fn current_file(catalog: &Client) -> Value {
    catalog.get(TABLE).await.ok()["metadata-location"].take()
}

#[tokio::test]
async fn a_table_follows_its_owners_notifications_in_order() {
    let (rig, fed) = start().await;
    let (first, second) = (write(&rig, "1", FOLDER).await, write(&rig, "2", FOLDER).await);
    notify(&fed, "UPDATE", &first, 10).await.expect(204);
    assert_eq!(fed.get("namespaces?parent=a").await.ok()["namespaces"], json!([["a", "b"]]));
    let read = grant::on_table(&["a", "b"], "t", "TABLE_READ_DATA");
    let reader = rig.create_principal("fed", "reader", &[read]).await;
    let reader = rig.anonymous.log_in(&reader).await.catalog("fed");
    assert_eq!(current_file(&reader).await, first);

    notify(&fed, "CREATE", &second, 20).await.expect(204);
    for late in [19, 20] {
        notify(&fed, "UPDATE", &first, late).await.refused(409, "AlreadyExistsException");
    }
    assert_eq!(current_file(&reader).await, second);
    reader.get(format!("{TABLE}/credentials")).await.ok();

    for _ in 0..2 {
        notify(&fed, "DROP", &second, 1).await.expect(204);
        fed.get(TABLE).await.refused(404, "NoSuchTableException");
    }
    assert_eq!(rig.s3().files(FOLDER).await, [first, second]);
}

#[tokio::test]
async fn an_older_notification_that_is_slow_does_not_undo_a_newer_one() {
    let (rig, fed) = start().await;
    let (older, newer) = (write(&rig, "1", FOLDER).await, write(&rig, "2", FOLDER).await);
    notify(&fed, "CREATE", &older, 1).await.expect(204);
    let overtaking = async { notify(&fed, "UPDATE", &newer, 3).await.expect(204) };
    rig.overtake(notify(&fed, "UPDATE", &older, 2), overtaking).await.expect(409);
    assert_eq!(current_file(&fed).await, newer);
}

#[tokio::test]
async fn a_notification_cannot_reach_outside_the_catalog() {
    let (rig, fed) = start().await;
    let outside = "s3://warehouse/demo/t/metadata/1.metadata.json";
    rig.aws.take_calls();
    for kind in ["CREATE", "VALIDATE"] {
        notify(&fed, kind, outside, 1).await.refused(403, "ForbiddenException");
    }
    assert!(!rig.aws.take_operations().contains(&"GetObject".to_owned()));
    let missing = format!("{FOLDER}/metadata/none.metadata.json");
    notify(&fed, "CREATE", &missing, 1).await.refused(404, "NotFoundException");
    notify(&fed, "VALIDATE", &missing, 1).await.expect(204);
    notify(&fed, "UNKNOWN", &missing, 1).await.expect(400);
    assert_eq!(fed.get("namespaces").await.ok()["namespaces"], json!([]));

    let pointing_out = write(&rig, "1", "s3://warehouse/demo/t").await;
    notify(&fed, "CREATE", &pointing_out, 1).await.refused(403, "ForbiddenException");
    fed.head(TABLE).await.expect(404);
}

#[tokio::test]
async fn each_kind_of_catalog_refuses_the_others_writes() {
    let (rig, fed) = start().await;
    let file = write(&rig, "1", FOLDER).await;
    notify(&rig.demo, "DROP", &file, 1).await.refused(400, "BadRequestException");
    notify(&fed, "CREATE", &file, 1).await.expect(204);

    let update = json!({ "action": "set-properties", "updates": { "k": "v" } });
    let table = json!({ "name": "new", "schema": { "type": "struct", "fields": [] } });
    for write in [
        fed.post(TABLE, json!({ "requirements": [], "updates": [update] })),
        fed.post("namespaces/a/tables", table),
        fed.delete(format!("{TABLE}?purgeRequested=true")),
    ] {
        write.await.refused(400, "BadRequestException").saying("static-facade external catalogs");
    }
}

#[tokio::test]
async fn history_has_each_notified_file_and_an_undrop_cannot_rename() {
    let (rig, fed) = start().await;
    let own = rig.root.at("/api/catalog/serac/v1/fed");
    let (first, second) = (write(&rig, "1", FOLDER).await, write(&rig, "2", FOLDER).await);
    notify(&fed, "CREATE", &first, 10).await.expect(204);
    notify(&fed, "UPDATE", &second, 20).await.expect(204);
    let history = own.get(format!("{TABLE}/history")).await.ok();
    assert_eq!(history["changes"][0]["metadata-location"], second);

    notify(&fed, "DROP", &second, 30).await.expect(204);
    let elsewhere = json!({ "destination": { "namespace": ["a"], "name": "u" } });
    own.post(format!("{TABLE}/undrop"), elsewhere).await.saying("Cannot rename").expect(400);
}

#[tokio::test]
async fn a_notification_configures_no_client_and_changes_no_encryption_key() {
    let (rig, fed) = start().await;
    let with_key = async |number, key: &str| {
        let properties = json!({ "encryption.key-id": key, "py-io-impl": "their.FileIO" });
        let fields = json!({ "format-version": 3, "next-row-id": 0, "properties": properties });
        crate::import::legacy_file(&rig, FOLDER, number, fields).await
    };
    notify(&fed, "CREATE", &with_key(0, "one").await, 1).await.expect(204);
    let loaded = fed.get(TABLE).await.ok();
    assert_eq!(loaded["metadata"]["properties"], json!({ "encryption.key-id": "one" }));

    let refused = notify(&fed, "UPDATE", &with_key(1, "two").await, 2).await;
    refused.saying("Cannot change or remove encryption.key-id").expect(400);
    notify(&fed, "UPDATE", &with_key(2, "one").await, 3).await.expect(204);
}
