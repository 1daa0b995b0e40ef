use futures_util::{StreamExt, stream};
use serac_tests::{Fault, Rig, S3, Value, gzip, json};

use super::fixtures::*;

const RACERS: usize = 8;

/// What Java sends to finish a staged create.
fn finish(staged: &Value) -> Value {
    let metadata = &staged["metadata"];
    json!({
        "requirements": [{ "type": "assert-create" }],
        "updates": [
            { "action": "assign-uuid", "uuid": metadata["table-uuid"] },
            { "action": "upgrade-format-version", "format-version": metadata["format-version"] },
            { "action": "add-schema", "schema": metadata["schemas"][0] },
            { "action": "set-current-schema", "schema-id": -1 },
            { "action": "add-spec", "spec": metadata["partition-specs"][0] },
            { "action": "set-default-spec", "spec-id": -1 },
            { "action": "add-sort-order", "sort-order": metadata["sort-orders"][0] },
            { "action": "set-default-sort-order", "sort-order-id": -1 },
            { "action": "set-location", "location": metadata["location"] },
        ],
    })
}

#[tokio::test]
async fn a_staged_table_is_writable_and_invisible_until_committed() {
    let Rig { demo, .. } = &with_namespace().await;
    for version in 1..=3 {
        let name = format!("v{version}");
        let fields = json!({ "stage-create": true, "properties": { "format-version": version.to_string() } });
        let staged = demo.post(TABLES, definition(&name, fields)).vended().await.ok();
        assert!(staged.get("metadata-location").is_none());
        demo.get(table(&name)).await.refused(404, "NoSuchTableException");

        let data = format!("{}/data/0.parquet", location(&staged));
        assert_eq!(S3::vended(&staged).put(&data, "rows").await.status, 200);
        let renewed = demo.get(format!("{}/credentials", table(&name))).await.ok();
        assert_eq!(text(&renewed, "/storage-credentials/0/prefix"), location(&staged));

        let mut commit = finish(&staged);
        // Not every client repeats the location.
        commit["updates"].as_array_mut().unwrap().truncate(if version == 2 { 8 } else { 9 });
        let committed = demo.post(table(&name), commit).await.ok();
        assert_eq!(committed["metadata"]["format-version"], version);
        assert_eq!(location(&committed), location(&staged));
        demo.post(table(&name), finish(&staged)).await.refused(409, "CommitFailedException");
    }
}

#[tokio::test]
async fn of_a_hundred_creates_of_one_name_one_wins() {
    let rig = with_namespace().await;
    for (name, fields) in
        [("own", json!({})), ("same", json!({ "location": "s3://warehouse/demo/db/one" }))]
    {
        // The first few all find the name free. More at once would only time out on a busy machine.
        let writes = rig.aws.next("TransactWriteItems").times(RACERS).pause();
        let create = |_| rig.demo.post(TABLES, definition(name, fields.clone())).into_future();
        let creates = stream::iter(0..100).map(create).buffer_unordered(RACERS).collect::<Vec<_>>();
        let (replies, ()) = tokio::join!(creates, async {
            for _ in 0..RACERS {
                writes.reached().await;
            }
            writes.release();
        });
        let (won, lost): (Vec<_>, Vec<_>) = replies.iter().partition(|reply| reply.status == 200);
        assert_eq!(won.len(), 1);
        for reply in lost {
            reply.refused(409, "AlreadyExistsException");
        }
        assert_eq!(file(&rig.instance().demo().get(table(name)).await.ok()), file(&won[0].json()));
    }
}

#[tokio::test]
async fn the_catalog_fills_in_and_overrides_properties() {
    let rig = Rig::start().await;
    let properties = json!({
        "table-default.a": "default", "table-default.b": "default", "table-override.c": "override",
        "view-default.a": "for views",
    });
    let catalog = rig.catalog("opinionated", properties).await;
    catalog.create_namespace(&["db"]).await;
    let given = json!({ "properties": { "b": "given", "c": "given" } });
    let properties =
        &catalog.post(TABLES, definition("t", given)).await.ok()["metadata"]["properties"];
    assert_eq!(
        ["a", "b", "c"].map(|key| properties[key].clone()),
        ["default", "given", "override"]
    );
    assert!(properties["created-at"].as_str().unwrap().ends_with('Z'));
    assert_eq!(create_view(&catalog, "v").await.ok()["metadata"]["properties"]["a"], "for views");

    for key in ["io-impl", "polaris.secret"] {
        let refused =
            catalog.post(TABLES, definition("u", json!({ "properties": { key: "x" } }))).await;
        refused.saying(key).expect(400);
        catalog.post(T, set(key, "x")).await.saying(key).expect(400);
    }
}

#[tokio::test]
async fn an_unregistered_table_registers_again_whole() {
    let (Rig { demo, .. }, created) = &with_table().await;
    let committed = demo.post(T, append(created, 1)).await.ok();
    register(demo, "twin", file(&committed)).await.refused(403, "ForbiddenException");
    assert_eq!(demo.post(format!("{T}/unregister"), json!({})).await.ok(), committed);
    demo.head(T).await.expect(404);

    let registered = register(demo, "u", file(&committed)).await.ok();
    assert_eq!(registered["metadata"], committed["metadata"]);
    register(demo, "u", file(created)).await.refused(409, "AlreadyExistsException");
    let older = json!({ "name": "u", "metadata-location": file(created), "overwrite": true });
    demo.post("namespaces/db/register", older).await.ok();
    assert_eq!(demo.get(table("u")).await.ok()["metadata"], created["metadata"]);
}

#[tokio::test]
async fn a_gzipped_file_with_s3a_and_trailing_slashes_registers() {
    let (rig, created) = with_table().await;
    let mut metadata = created["metadata"].clone();
    metadata["location"] = "s3a://warehouse/demo/db/legacy/".into();
    let old = "warehouse/demo/db/legacy/metadata/v7.metadata.json.gz";
    rig.s3().put(&format!("s3://{old}"), gzip(metadata.to_string())).await;

    let registered = register(&rig.demo, "legacy", &format!("s3a://{old}")).await.ok();
    metadata["location"] = "s3a://warehouse/demo/db/legacy".into();
    assert_eq!(
        (file(&registered), &registered["metadata"]),
        (format!("s3a://{old}").as_str(), &metadata)
    );
    let committed = rig.demo.post(table("legacy"), set("a", "b")).await.ok();
    assert!(
        file(&committed).starts_with("s3a://warehouse/demo/db/legacy/metadata/00000-"),
        "{committed}"
    );
}

#[tokio::test]
async fn a_register_that_fails_leaves_the_file() {
    let (rig, created) = with_table().await;
    rig.demo.delete(T).await.expect(204);
    rig.aws.every("TransactWriteItems").fail(Fault::Error(400, "AccessDeniedException"));
    assert!(register(&rig.demo, "u", file(&created)).await.status >= 500);
    rig.aws.heal();
    register(&rig.demo, "u", file(&created)).await.ok();

    let (absent, junk) =
        ("s3://warehouse/demo/db/x/absent.json", "s3://warehouse/demo/db/x/junk.json");
    rig.s3().put(junk, "{\"format-version\": 2}").await;
    register(&rig.demo, "x", absent).await.refused(404, "NotFoundException").saying(absent);
    register(&rig.demo, "x", junk).await.refused(400, "IllegalArgumentException").saying(junk);
}

#[tokio::test]
async fn a_table_whose_file_is_gone_can_be_dropped() {
    let (rig, created) = with_table().await;
    rig.s3().delete(file(&created)).await;
    let cold = rig.instance().demo();
    cold.get(T).await.refused(404, "NotFoundException").saying(file(&created));
    cold.delete(format!("{T}?purgeRequested=true")).await.expect(204);
    assert_ne!(location(&cold.create_table(&["db"], "t").await), location(&created));
}

#[tokio::test]
async fn a_rename_keeps_the_table_and_frees_its_name() {
    let (Rig { demo, .. }, created) = &with_table().await;
    create_view(demo, "v").await.ok();
    rename(demo, "t", "v")
        .await
        .refused(409, "AlreadyExistsException")
        .saying("View already exists");
    rename(demo, "v", "w").await.refused(404, "NoSuchTableException");
    let elsewhere = json!({ "source": identifier("t"), "destination": { "namespace": ["other"], "name": "u" } });
    demo.post("tables/rename", elsewhere.clone()).await.refused(404, "NoSuchNamespaceException");

    demo.create_namespace(&["other"]).await;
    demo.post("tables/rename", elsewhere).await.expect(204);
    let committed = demo.post("namespaces/other/tables/u", append(created, 1)).await.ok();
    assert_eq!(location(&committed), location(created));
    demo.create_table(&["db"], "t").await;
    demo.delete("namespaces/other").await.refused(409, "NamespaceNotEmptyException");
}

#[tokio::test]
async fn an_old_stage_gives_no_way_into_a_later_table() {
    let Rig { demo, .. } = &with_namespace().await;
    let place = json!({ "location": "s3://warehouse/demo/db/x" });
    let mut stage = definition("t", place.clone());
    stage["stage-create"] = true.into();
    demo.post(TABLES, stage).vended().await.ok();
    demo.post(TABLES, definition("t", place.clone())).await.ok();
    demo.delete(T).await.expect(204);
    demo.post(TABLES, definition("later", place)).await.ok();
    demo.get(format!("{T}/credentials")).await.refused(404, "NoSuchTableException");
}

#[tokio::test]
async fn register_does_not_read_another_tables_files() {
    let (rig, created) = with_table().await;
    rig.aws.take_calls();
    let theirs = format!("{}/data/0.json", location(&created));
    register(&rig.demo, "u", &theirs).await.saying("conflicts with existing table").expect(403);
    assert!(!rig.aws.take_operations().contains(&"GetObject".into()));
}

#[tokio::test]
async fn a_staged_create_gets_the_catalogs_properties_whatever_its_commit_repeats() {
    let rig = Rig::start().await;
    let properties = json!({
        "table-default.a": "default", "table-default.b": "default", "table-override.c": "override",
        "table-default.format-version": "3",
    });
    let catalog = rig.catalog("opinionated", properties).await;
    catalog.create_namespace(&["db"]).await;
    let commit = async |name: &str, updates: &[Value]| {
        catalog.post(TABLES, definition(name, json!({ "stage-create": true }))).await.ok();
        let mut committed = catalog.post(table(name), staged_commit(updates)).await.ok();
        ["format-version", "properties"].map(|field| committed["metadata"][field].take())
    };
    let expected = json!({ "a": "default", "b": "default", "c": "override" });
    assert_eq!(commit("silent", &[]).await, [json!(3), expected]);

    let own = [
        json!({ "action": "upgrade-format-version", "format-version": 2 }),
        json!({ "action": "set-properties", "updates": { "b": "given", "c": "given" } }),
    ];
    let expected = json!({ "a": "default", "b": "given", "c": "override" });
    assert_eq!(commit("wilful", &own).await, [json!(2), expected]);
}

#[tokio::test]
async fn the_catalogs_format_version_replaces_that_of_a_staged_commit() {
    let rig = Rig::start().await;
    let catalog = rig.catalog("pinned", json!({ "table-override.format-version": "2" })).await;
    catalog.create_namespace(&["db"]).await;
    for (name, version) in [("lower", 1), ("higher", 3)] {
        let own = [json!({ "action": "upgrade-format-version", "format-version": version })];
        let committed = catalog.post(table(name), staged_commit(&own)).await.ok();
        assert_eq!(committed["metadata"]["format-version"], 2);
    }
}
