use serac_tests::{grant, json};

use super::*;

#[tokio::test]
async fn health_shows_what_is_due_where_maintenance_is_off_and_changes_nothing() {
    let lake = Lake::with_history().await;
    let mut commit = append(&lake.load().await, 4);
    commit["updates"][0]["snapshot"]["summary"] = json!({
        "operation": "overwrite", "total-records": "60", "total-data-files": "6",
        "total-delete-files": "0", "total-files-size": "6000", "removed-files-size": "1000000",
    });
    lake.demo().post(T, commit).await.ok();
    lake.wait(HOUR * 24 * 6).await;
    lake.rig.aws.take_calls();

    let health = lake.health().await;
    let writes = ["PutItem", "UpdateItem", "TransactWriteItems", "PutObject", "DeleteObject"];
    assert!(!lake.rig.aws.take_operations().iter().any(|it| writes.contains(&it.as_str())));
    for (field, value) in [
        ("enabled", json!(false)),
        ("snapshots", json!(4)),
        ("data-files", json!(6)),
        ("small-files", json!(6)),
    ] {
        assert_eq!(health[field], value, "{field}");
    }
    assert_eq!(each(&health["due"], "step"), ["data-compaction", "snapshot-expiry"]);
    let list = |id| avro::manifest_list(&[lake.path(&format!("metadata/m{id}.avro"))]).len();
    let lists: usize = (1..=3).map(list).sum();
    assert_eq!(health["reclaimable-bytes"], 1_000_000 + lists);
}

#[tokio::test]
async fn a_table_whose_metadata_is_gone_is_listed_with_the_cause() {
    let lake = Lake::empty().await;
    lake.rig.s3().delete(file(&lake.load().await)).await;
    let page = lake.rig.instance().at(OWN).get("maintenance").await.ok();
    assert!(text(&page, "/tables/0/error").contains("does not exist"), "{page}");
}

#[tokio::test]
async fn a_listing_walks_every_namespace_and_shows_only_what_the_caller_may_load() {
    let lake = Lake::empty().await;
    let rig = &lake.rig;
    for (namespace, tables) in
        [(&["db", "in"][..], &["a", "b", "c"][..]), (&["db!"], &[]), (&["e"], &["x", "y"])]
    {
        rig.demo.create_namespace(namespace).await;
        for table in tables {
            rig.demo.create_table(namespace, table).await;
        }
    }
    let grants = [
        grant::on_namespace(&["e"], "TABLE_LIST"),
        grant::on_table(&["db", "in"], "b", "TABLE_READ_DATA"),
    ];
    let reader = rig.principal("reader", &grants).await;
    for (client, route, expected) in [
        (&rig.root, "maintenance", &["t", "a", "b", "c", "x", "y"][..]),
        (&rig.root, "namespaces/db/maintenance", &["t", "a", "b", "c"]),
        (&reader, "maintenance", &["b"]),
    ] {
        let (mut names, mut token) = (Vec::new(), json!(""));
        while let Some(next) = token.as_str() {
            let mut page =
                client.at(OWN).get(format!("{route}?pageSize=2&pageToken={next}")).await.ok();
            names.extend(each(&page["tables"], "name"));
            token = page["next-page-token"].take();
        }
        assert_eq!(names, expected);
    }
    lake.own().get("maintenance?pageToken=x").await.expect(400);
    lake.own().get("namespaces/none/maintenance").await.expect(404);
}
