//! Files that an engine deleted come back from the bucket's old versions. And the list of what was dropped.

use serac_tests::grant;

use super::*;

/// Deletes every file of `db.NAME` after its drop, as Spark's `DROP TABLE … PURGE` does.
async fn purge_as_spark(rig: &Rig, name: &str) -> Vec<String> {
    let folder = format!("{}/", location(&rig.demo.get(table(name)).await.ok()));
    rig.demo.delete(table(name)).await.expect(204);
    let files = rig.s3().files(&folder).await;
    for file in &files {
        rig.s3().delete(file).await;
    }
    files
}

#[tokio::test]
async fn an_undrop_restores_all_that_was_purged_but_of_older_deletes_only_what_it_needs() {
    let rig = with_written(&["t"]).await;
    let folder = format!("{}/", location(&rig.demo.get(T).await.ok()));
    let undrop = async || own(&rig.root).post(format!("{T}/undrop"), json!({})).await.ok();
    rig.s3().put(&format!("{folder}data/orphan"), "rows").await;
    let files = purge_as_spark(&rig, "t").await;
    assert_eq!(undrop().await["restored-files"], files.len());
    assert_eq!(rig.s3().files(&folder).await, files);

    // The store's clock stays behind, so these deletes seem to come long before the drop.
    rig.clock.advance(Duration::from_secs(600));
    purge_as_spark(&rig, "t").await;
    undrop().await;
    let back = rig.s3().files(&folder).await;
    assert_eq!(back.len(), 4, "the metadata, the manifest list, the manifest and its file");
    assert!(back.contains(&format!("{folder}data/1")));
}

#[tokio::test]
async fn a_rollback_restores_a_purged_table_and_a_snapshot_that_an_engine_expired() {
    let rig = with_written(&["t", "purged"]).await;
    let before = moment(&rig);
    let folder = location(&write(&rig, "t", 2).await).to_owned();
    rig.demo
        .post(T, updates(json!([{ "action": "remove-snapshots", "snapshot-ids": [1] }])))
        .await
        .ok();
    let mut files = ["data/1", "metadata/m1.avro", "metadata/snap-1.avro"]
        .map(|it| format!("{folder}/{it}"))
        .to_vec();
    for file in &files {
        rig.s3().delete(file).await;
    }
    files.extend(purge_as_spark(&rig, "purged").await);
    let found = async || {
        let statuses = files.iter().map(async |file| rig.s3().get(file).await.status);
        futures_util::future::join_all(statuses).await.iter().filter(|it| **it == 200).count()
    };

    let planned = plan(&rig, &["db"], &before).await;
    assert_eq!(
        (actions(&planned), found().await),
        (vec!["purged: undrop".into(), "t: commit".into()], 0)
    );
    assert_eq!(planned["entries"][1]["files-to-restore"], 3);
    apply(&rig.root, &planned, json!({})).await.ok();
    assert_eq!(found().await, files.len());
    assert_eq!([head(&rig, "t").await, head(&rig, "purged").await], [1, 1]);
}

#[tokio::test]
async fn the_dropped_list_is_filtered_ordered_and_says_what_is_in_the_way() {
    let (rig, _) = with_table().await;
    let mut commit = prepare_write(&rig, "t", 1).await;
    commit["updates"][0]["snapshot"]["summary"] = json!({
        "operation": "append", "added-records": "7", "total-records": "7", "total-delete-files": "0",
        "added-files-size": "90", "total-files-size": "90",
    });
    rig.demo.post(T, commit).await.ok();
    rig.demo.create_namespace(&["a"]).await;
    rig.demo.create_table(&["a"], "Orders").await;
    rig.demo.create_table(&["db"], "u").await;
    for path in [T, "namespaces/a/tables/Orders", "namespaces/a", "namespaces/db/tables/u"] {
        moment(&rig);
        rig.demo.delete(path).await.expect(204);
    }
    rig.demo.create_table(&["db"], "t").await;
    record(&rig).await;

    let list = async |client, query: &str| own(client).get(format!("dropped?{query}")).await.ok();
    let newest = list(&rig.root, "order=newest").await["dropped"].take();
    assert_eq!(each(&newest, "name"), ["u", "Orders", "t"]);
    assert_eq!(
        each(&newest, "obstacle"),
        [Value::Null, "namespace-gone".into(), "name-taken".into()]
    );
    assert_eq!((&newest[2]["rows"], &newest[2]["bytes"]), (&json!(7), &json!(90)));
    assert_eq!(each(&list(&rig.root, "filter=A.ORD").await["dropped"], "name"), ["Orders"]);
    let first = list(&rig.root, "order=newest&pageSize=2&pageToken=").await;
    let rest = format!("order=newest&pageToken={}", text(&first, "/next-page-token"));
    assert_eq!(each(&list(&rig.root, &rest).await["dropped"], "name"), ["t"]);

    let lister = rig.principal("lister", &[grant::on_namespace(&["db"], "TABLE_LIST")]).await;
    assert_eq!(each(&list(&lister, "filter=db.t").await["dropped"], "rows"), [Value::Null]);
}
