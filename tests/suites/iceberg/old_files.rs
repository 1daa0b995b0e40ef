//! Tables that other writers left work from their first load.

use serac_tests::{Fault, Rig, Value, json};

use super::fixtures::*;
use crate::federation::Pair;

const FOLDER: &str = "s3://warehouse/demo/db/t";

/// Version 1 as it was first written, by a writer that kept the slash after its location.
fn oldest(folder: &str) -> Value {
    let list = format!("{folder}//metadata/snap-5.avro");
    json!({
        "format-version": 1, "location": format!("{folder}/"),
        "last-updated-ms": 1_700_000_000_000_i64, "last-column-id": 1,
        "schema": { "type": "struct", "fields": schema()["fields"] },
        "partition-spec": [{ "name": "id", "transform": "identity", "source-id": 1 }],
        "current-snapshot-id": 5, "unknown": { "stays": true },
        "snapshots": [{ "snapshot-id": 5, "timestamp-ms": 1_700_000_000_000_i64, "manifest-list": list }],
    })
}

async fn put(rig: &Rig, name: &str, metadata: &Value) -> String {
    let file = format!("{FOLDER}//metadata/{name}.metadata.json");
    rig.s3().put(&file, metadata.to_string()).await.ok();
    rig.s3()
        .put(text(metadata, "/snapshots/0/manifest-list"), serac_tests::avro::manifest_list(&[]))
        .await
        .ok();
    file
}

fn asserting_uuid(loaded: &Value) -> Value {
    let mut change = set("a", "b");
    let uuid = text(loaded, "/metadata/table-uuid");
    change["requirements"] = json!([{ "type": "assert-table-uuid", "uuid": uuid }]);
    change
}

#[tokio::test]
async fn a_load_repairs_the_form_the_same_way_everywhere_and_keeps_every_path() {
    let rig = with_namespace().await;
    let written = oldest(FOLDER);
    let first = put(&rig, "v1", &written).await;
    let registered = register(&rig.demo, "t", &first).await.ok();
    let loaded = rig.instance().demo().get(T).await.ok();
    assert_eq!((file(&loaded), &loaded["metadata"]), (&*first, &registered["metadata"]));
    assert_eq!(rig.s3().get(&first).await.json(), written);

    let metadata = &loaded["metadata"];
    assert_eq!(location(&loaded), FOLDER);
    assert_eq!(metadata["schemas"], json!([schema()]));
    assert_eq!(metadata["partition-specs"][0]["fields"][0]["field-id"], 1000);
    assert_eq!(metadata["refs"]["main"]["snapshot-id"], 5);
    for kept in ["/snapshots/0/manifest-list", "/unknown"] {
        assert_eq!(metadata.pointer(kept), written.pointer(kept));
    }

    let committed = rig.instance().demo().post(T, asserting_uuid(&loaded)).await.ok();
    let stored = rig.s3().get(file(&committed)).await.json();
    assert_eq!(stored["table-uuid"], metadata["table-uuid"]);
    assert_eq!(stored["metadata-log"][0]["metadata-file"], first);
}

#[tokio::test]
async fn a_file_that_needs_no_repair_is_served_byte_for_byte() {
    let (rig, created) = with_table().await;
    rig.demo.post(format!("{T}/unregister"), json!({})).await.ok();
    let copy = format!("{}/metadata/copy.metadata.json", location(&created));
    let spacious = format!("{:#}", created["metadata"]);
    rig.s3().put(&copy, spacious.clone()).await.ok();
    register(&rig.demo, "t", &copy).await.ok();
    assert!(rig.demo.get(T).await.text().contains(&spacious));
}

#[tokio::test]
async fn an_import_follows_a_source_that_gains_a_uuid_of_its_own() {
    let rig = with_namespace().await;
    let mut metadata = oldest(FOLDER);
    for (name, outcome) in [("v1", "created"), ("v2", "updated")] {
        let file = put(&rig, name, &metadata).await;
        let body = json!({ "kind": "table", "path": ["db", "t"], "metadata-location": file, "sync": true });
        let reply = rig.root.post("/api/catalog/serac/v1/demo/import", body).await.ok();
        assert_eq!(reply["outcome"], outcome);
        metadata["table-uuid"] = "9c12d441-03fe-4693-9a96-a0705ddf69c1".into();
    }
}

#[tokio::test]
async fn a_remote_catalog_is_given_the_uuid_that_was_made_for_its_table() {
    let Pair { rig, .. } = Pair::mounted().await;
    let mut theirs = rig.demo.get(T).await.ok();
    theirs["metadata"] = oldest(location(&theirs));
    let answer = || Fault::Answer(200, theirs.to_string());
    rig.aws.every("GET").mentioning("sales/tables/t").fail(answer());
    let loaded = rig.demo.get(T).await.ok();

    rig.aws.next("POST").mentioning("sales/tables/t").fail(answer());
    rig.aws.take_calls();
    rig.demo.post(T, asserting_uuid(&loaded)).await.ok();
    let sent = rig.aws.take_calls().into_iter().find(|call| call.operation == "POST").unwrap();
    assert!(sent.mentions("assign-uuid") && sent.mentions(text(&loaded, "/metadata/table-uuid")));
    assert!(!sent.mentions("assert-table-uuid"));
}
