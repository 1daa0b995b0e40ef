//! The signing route. `serac-storage` tests which requests may be signed.

use http::Method;
use serac_tests::{Client, Pending, Rig, Value, grant, json};

use super::*;

/// Asks for a signature in the name of the table `db.t`.
pub fn sign(rig: &Rig, catalog: &Client, method: &str, file: &str) -> Pending {
    let uri = file.replace("s3:/", rig.stack.cloud_url());
    let request = json!({"region": "us-east-1", "uri": uri, "method": method, "headers": {}});
    catalog.post("namespaces/db/tables/t/sign", request)
}

async fn send(rig: &Rig, method: Method, signed: &Value) -> u16 {
    let path = text(&signed["uri"]).strip_prefix(rig.stack.cloud_url()).unwrap();
    let mut request = Client::new(rig.stack.cloud_url()).request(method, path);
    for (name, values) in signed["headers"].as_object().unwrap() {
        request = request.header(name, text(&values[0]));
    }
    request.header("content-length", "0").await.status
}

#[tokio::test]
async fn a_store_without_sts_is_used_through_signatures() {
    let rig = Rig::start().await;
    let storage = json!({
        "storageType": "S3", "endpoint": rig.stack.cloud_url(), "pathStyleAccess": true,
        "stsUnavailable": true,
    });
    let lake = usable_catalog(&rig.root, "lake", "s3://warehouse/lake", storage).await;
    let both = "vended-credentials,remote-signing";
    let table =
        create(&lake, "t", json!({})).header("x-iceberg-access-delegation", both).await.ok();
    assert_eq!(table["config"]["s3.remote-signing-enabled"], "true");
    assert_eq!(table["config"]["signer.endpoint"], "v1/lake/namespaces/db/tables/t/sign");
    let refreshed = lake.get("namespaces/db/tables/t/credentials").await.ok();
    assert_eq!(refreshed, json!({"storage-credentials": []}));
    assert!(!table.to_string().contains("access-key"), "{table}");

    let file = format!("{}/data/f", location(&table));
    let signed = sign(&rig, &lake, "PUT", &file).await;
    assert_eq!(signed.header("cache-control"), Some("no-cache"));
    assert_eq!(send(&rig, Method::PUT, &signed.ok()).await, 200);
    rig.s3().get(&file).await.ok();

    let other =
        create(&lake, "u", json!({})).header("x-iceberg-access-delegation", both).await.ok();
    // Or else PyIceberg would have one table's requests signed at the other's route.
    assert_ne!(table["config"]["client.session-token"], other["config"]["client.session-token"]);
    let refusal = sign(&rig, &lake, "GET", text(&other["metadata-location"])).await;
    refusal.refused(403, FORBIDDEN).saying("outside the table");
}

#[tokio::test]
async fn each_signature_needs_the_privilege_at_that_moment() {
    let rig = rig_with_db().await;
    let table = create(&rig.demo, "t", json!({})).await.ok();
    let (file, read) =
        (text(&table["metadata-location"]), grant::on_table(&["db"], "t", "TABLE_READ_DATA"));
    let reader = rig.principal("reader", std::slice::from_ref(&read)).await.demo();

    assert_eq!(send(&rig, Method::GET, &sign(&rig, &reader, "GET", file).await.ok()).await, 200);
    sign(&rig, &reader, "PUT", file).await.refused(403, FORBIDDEN).saying("may only read");
    let grants = "catalogs/demo/catalog-roles/reader/grants";
    rig.management.post(grants, json!({"grant": read})).await.expect(201);
    sign(&rig, &reader, "GET", file).await.refused(403, FORBIDDEN);
}

#[tokio::test]
async fn a_staged_table_is_signed_for_its_author_alone() {
    let rig = rig_with_db().await;
    let staged = create(&rig.demo, "t", json!({"stage-create": true}));
    let staged = staged.header("x-iceberg-access-delegation", "remote-signing").await.ok();
    let file = format!("{}/data/f", location(&staged));
    assert_eq!(send(&rig, Method::PUT, &sign(&rig, &rig.demo, "PUT", &file).await.ok()).await, 200);
    sign(&rig, &creator(&rig, "bo").await, "PUT", &file).await.refused(404, "NoSuchTableException");
}
