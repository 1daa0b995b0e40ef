//! An encrypted table keeps its master key.

use serac_tests::{Fault, Rig, Value, json};

use super::fixtures::*;
use crate::federation::Pair;
use crate::import::legacy_file;

const KEY: &str = "encryption.key-id";
const FOLDER: &str = "s3://warehouse/demo/db/t";
const REFUSAL: &str = "Cannot change or remove encryption.key-id";

fn removal() -> Value {
    json!({ "updates": [{ "action": "remove-properties", "removals": [KEY] }] })
}

async fn file_with(rig: &Rig, number: u32, key: Option<&str>) -> String {
    let properties = key.map_or(json!({}), |key| json!({ KEY: key }));
    let fields = json!({ "format-version": 3, "next-row-id": 0, "properties": properties });
    legacy_file(rig, FOLDER, number, fields).await
}

#[tokio::test]
async fn no_commit_changes_or_removes_it() {
    let rig = with_namespace().await;
    register(&rig.demo, "t", &file_with(&rig, 0, Some("one")).await).await.ok();
    rig.demo.create_table(&["db"], "u").await;
    for change in [set(KEY, "two"), removal()] {
        rig.demo.post(T, change.clone()).await.saying(REFUSAL).expect(400);
        let both = vec![("u", set("a", "b")), ("t", change)];
        transaction(&rig.demo, both).await.saying(REFUSAL).expect(400);
    }
    assert_eq!(rig.demo.post(T, set(KEY, "one")).await.ok()["metadata"]["properties"][KEY], "one");
}

#[tokio::test]
async fn no_other_file_does_even_once_the_tables_own_is_gone() {
    let rig = with_namespace().await;
    let first = file_with(&rig, 0, Some("one")).await;
    let import = |file: &str| {
        let body = json!({ "kind": "table", "path": ["db", "t"], "metadata-location": file, "sync": true });
        rig.root.post("/api/catalog/serac/v1/demo/import", body)
    };
    import(&first).await.ok();
    rig.s3().delete(&first).await;
    for (number, key) in [(1, Some("two")), (2, None)] {
        let next = file_with(&rig, number, key).await;
        overwrite(&rig.instance().demo(), "t", &next).await.saying(REFUSAL).expect(400);
        import(&next).await.saying(REFUSAL).expect(400);
    }
    overwrite(&rig.demo, "t", &file_with(&rig, 3, Some("one")).await).await.ok();
}

#[tokio::test]
async fn a_remote_catalog_is_not_asked_to() {
    let Pair { rig, .. } = Pair::mounted().await;
    let mut theirs = rig.demo.get(T).await.ok();
    theirs["metadata"]["properties"][KEY] = "one".into();
    rig.aws.every("GET").mentioning("sales/tables/t").fail(Fault::Answer(200, theirs.to_string()));
    for change in [set(KEY, "two"), removal()] {
        rig.demo.post(T, change).await.saying(REFUSAL).expect(400);
    }
}
