//! Only metadata that was committed or registered is served.

use serac_core::gate::CheckOptions;
use serac_store::Problem;
use serac_tests::{Rig, Value, json};

use super::*;

const T: &str = "namespaces/db/tables/t";

/// As someone with storage keys of their own can.
async fn forge(rig: &Rig, loaded: &Value) {
    let mut metadata = loaded["metadata"].clone();
    metadata["properties"]["forged"] = "yes".into();
    let written = rig.s3().put(text(&loaded["metadata-location"]), metadata.to_string()).await;
    assert_eq!(written.status, 200);
}

fn overwrite_with(catalog: &Client, loaded: &Value) -> Pending {
    let file = &loaded["metadata-location"];
    let registration = json!({"name": "t", "metadata-location": file, "overwrite": true});
    catalog.post("namespaces/db/register", registration)
}

#[tokio::test]
async fn an_overwritten_file_is_refused_until_a_register_replaces_it() {
    let rig = rig_with_db().await;
    let created = create(&rig.demo, "t", json!({})).await.ok();
    let committed = commit(&rig.demo, "t", set_property("k", "v")).await.ok();
    forge(&rig, &committed).await;

    assert_eq!(rig.demo.get(T).await.ok()["metadata"], committed["metadata"]);
    let fresh = rig.instance().demo();
    for request in [
        fresh.get(T),
        commit(&fresh, "t", set_property("k", "w")),
        fresh.post(format!("{T}/unregister"), Value::Null),
    ] {
        request.await.saying("has been overwritten").saying("check the one").expect(422);
    }
    let findings = rig.admin().check("POLARIS", CheckOptions::default(), &|_| ()).await.unwrap();
    assert!(
        matches!(&findings[..], [it] if it.problem == Problem::OverwrittenFile),
        "{findings:?}"
    );

    overwrite_with(&fresh, &created).await.ok();
    assert_eq!(rig.instance().demo().get(T).await.ok()["metadata"], created["metadata"]);
}

#[tokio::test]
async fn the_check_covers_views_registered_files_and_what_was_renamed_or_undropped() {
    let rig = rig_with_db().await;
    let view = create_view(&rig.demo, "v", json!({})).await.ok();
    let table = create(&rig.demo, "first", json!({})).await.ok();
    rig.demo.post("namespaces/db/tables/first/unregister", Value::Null).await.ok();
    register(&rig.demo, "second", text(&table["metadata-location"])).await.ok();
    crate::iceberg::fixtures::rename(&rig.demo, "second", "t").await.expect(204);
    rig.demo.delete(T).await.expect(204);
    for loaded in [&view, &table] {
        forge(&rig, loaded).await;
    }
    rig.root.post(format!("/api/catalog/serac/v1/demo/{T}/undrop"), json!({})).await.ok();

    let fresh = rig.instance().demo();
    for path in [T, "namespaces/db/views/v"] {
        fresh.get(path).await.saying("has been overwritten").expect(422);
    }
}

#[tokio::test]
async fn a_replay_does_not_send_an_overwritten_file() {
    let rig = rig_with_db().await;
    create(&rig.demo, "t", json!({})).await.ok();
    let keyed = rig.demo.with_header("idempotency-key", &uuid::Uuid::new_v4().to_string());
    let first = commit(&keyed, "t", set_property("k", "v")).await.ok();
    let second = commit(&rig.demo, "t", set_property("k", "w")).await.ok();
    forge(&rig, &first).await;

    let replayed = commit(&keyed, "t", set_property("k", "v")).await.ok();
    assert_eq!(replayed["metadata"], second["metadata"]);
}

#[tokio::test]
async fn a_table_is_not_replaced_by_a_file_whose_rows_are_gone() {
    let rig = rig_with_db().await;
    let created = create(&rig.demo, "t", json!({})).await.ok();
    let append = crate::iceberg::fixtures::append;
    let expired = rig.demo.post(T, append(&created, 1)).await.ok();
    let healthy = rig.demo.post(T, append(&expired, 2)).await.ok();
    let list = |id: u8| format!("{}/metadata/snap-{id}.avro", location(&created));
    let manifest = format!("{}/metadata/m.avro", location(&created));
    let missing = async || {
        let findings =
            rig.admin().check("POLARIS", CheckOptions::default(), &|_| ()).await.unwrap();
        assert!(findings.iter().all(|it| it.problem == Problem::MissingFile), "{findings:?}");
        findings.into_iter().map(|it| it.detail).collect::<String>()
    };

    assert!(missing().await.contains(&list(2)));
    rig.s3().put(&list(2), serac_tests::avro::manifest_list(std::slice::from_ref(&manifest))).await;
    assert!(missing().await.contains(&manifest));
    rig.s3().put(&manifest, serac_tests::avro::manifest(&[])).await;
    assert_eq!(missing().await, "");

    overwrite_with(&rig.demo, &expired).await.saying(&list(1)).expect(400);
    assert_eq!(rig.demo.get(T).await.ok()["metadata"], healthy["metadata"]);
    overwrite_with(&rig.demo, &healthy).await.ok();
}
