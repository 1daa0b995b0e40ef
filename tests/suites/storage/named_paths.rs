//! Every path that a request can name is checked before anything is read, written or vended.

use serac_tests::{Client, Pending, Rig, Value, json};

use super::*;

const WRITE_PATHS: [&str; 2] = ["write.data.path", "write.metadata.path"];
const CATALOG_RULE: &str = "not in the allowed locations of catalog";

/// Locations that no request in the demo catalog may name, with the error's type and rule.
fn bad_locations() -> Vec<(String, &'static str, &'static str)> {
    let forbidden = [
        ("s3://other/demo/db/t/x", CATALOG_RULE),
        ("gs://warehouse/demo/db/t/x", CATALOG_RULE),
        ("s3://warehouse/demo2/db/x", CATALOG_RULE),
        ("s3://warehouse/demo/db2/x", UNSTRUCTURED),
        (DB, UNSTRUCTURED),
    ];
    let malformed =
        [("../u", "'..'"), ("/../u", "'..'"), ("./x", "'.'"), ("..\\u", "must not contain")];
    let forbidden = forbidden.map(|(location, rule)| (location.to_owned(), FORBIDDEN, rule));
    let malformed = malformed.map(|(end, rule)| (format!("{DB}/t/{end}"), ILLEGAL, rule));
    let local = ("file:///tmp/t".to_owned(), ILLEGAL, "must start with");
    [&forbidden[..], &malformed, &[local]].concat()
}

async fn assert_all_refused(rig: &Rig, requests: impl Fn(&str) -> Vec<Pending>) {
    rig.aws.take_calls();
    for (location, error_type, rule) in bad_locations() {
        let status = if error_type == FORBIDDEN { 403 } else { 400 };
        for request in requests(&location) {
            request.await.refused(status, error_type).saying(rule);
        }
    }
    assert_storage_untouched(rig);
}

fn add_snapshot(manifest_list: &str) -> Value {
    json!({"action": "add-snapshot", "snapshot": {
        "snapshot-id": 1, "sequence-number": 1, "timestamp-ms": 4_000_000_000_000_i64,
        "manifest-list": manifest_list, "summary": {"operation": "append"},
    }})
}

/// Each update that names a file or folder.
fn updates_naming(path: &str) -> Vec<Value> {
    let statistics = json!({
        "snapshot-id": 1, "statistics-path": path, "file-size-in-bytes": 1,
        "file-footer-size-in-bytes": 1, "blob-metadata": [],
    });
    let mut updates = vec![
        set_location(path),
        add_snapshot(path),
        json!({"action": "set-statistics", "statistics": statistics}),
        json!({"action": "set-partition-statistics", "partition-statistics": statistics}),
    ];
    updates.extend(WRITE_PATHS.map(|key| set_property(key, path)));
    updates
}

/// Each way for a create to name a folder.
fn fields_naming(path: &str) -> Vec<Value> {
    let paths = WRITE_PATHS.map(|key| json!({"properties": {key: path}}));
    [&[json!({"location": path})], &paths[..]].concat()
}

fn transaction(catalog: &Client, update: Value) -> Pending {
    let change = |name: &str, update: Value| json!({"identifier": {"namespace": ["db"], "name": name}, "requirements": [], "updates": [update]});
    let changes = [change("u", set_property("a", "b")), change("t", update)];
    catalog.post("transactions/commit", json!({"table-changes": changes}))
}

async fn rig_with_t_and_u() -> Rig {
    let rig = rig_with_db().await;
    for name in ["t", "u"] {
        create_at(&rig.demo, name, &format!("{DB}/{name}")).await.ok();
    }
    rig
}

#[tokio::test]
async fn in_a_create() {
    let rig = rig_with_db().await;
    assert_all_refused(&rig, |path| {
        let each_kind = |fields: Value| {
            let mut staged = fields.clone();
            staged["stage-create"] = true.into();
            let view = create_view(&rig.demo, "v", fields.clone());
            [create(&rig.demo, "t", fields), create(&rig.demo, "t", staged), view]
        };
        fields_naming(path).into_iter().flat_map(each_kind).collect()
    })
    .await;
}

#[tokio::test]
async fn in_a_commit() {
    let rig = rig_with_t_and_u().await;
    assert_all_refused(&rig, |path| {
        let each_kind = |update: Value| {
            let staged = commit_staged(&rig.demo, "new", std::slice::from_ref(&update));
            [commit(&rig.demo, "t", update.clone()), transaction(&rig.demo, update), staged]
        };
        updates_naming(path).into_iter().flat_map(each_kind).collect()
    })
    .await;
    for update in updates_naming(&format!("{DB}/t/inside")) {
        commit(&rig.demo, "t", update).await.ok();
    }
}

#[tokio::test]
async fn a_file_may_have_a_path_that_a_folder_may_not() {
    let rig = rig_with_t_and_u().await;
    let odd = [("/x", "'//'"), ("*", "'*'"), ("?", "'?'"), ("a\\b", r"'\\'")];
    for (name, (end, rule)) in ["a", "b", "c", "d"].into_iter().zip(odd) {
        create_at(&rig.demo, name, &format!("{DB}/{name}")).await.ok();
        let path = format!("{DB}/{name}/{end}");
        for fields in fields_naming(&path) {
            create(&rig.demo, "new", fields).await.refused(400, ILLEGAL).saying(rule);
        }
        for update in updates_naming(&path) {
            let is_folder = update["location"].is_string() || update["updates"].is_object();
            let reply = commit(&rig.demo, name, update).await;
            reply.expect(if is_folder { 400 } else { 200 });
        }
    }
    // To a store that drops the second slash, these are other tables' files.
    let beside = add_snapshot(&format!("{DB}//t/x"));
    commit(&rig.demo, "t", beside).await.refused(403, FORBIDDEN).saying("table's own");
    assert_overlaps(&register(&rig.demo, "new", &format!("{DB}//u/metadata/x.json")).await);
}

#[tokio::test]
async fn in_a_views_replacement() {
    let rig = rig_with_db().await;
    create_view(&rig.demo, "v", json!({})).await.ok();
    let replace = |update| rig.demo.post("namespaces/db/views/v", json!({"updates": [update]}));
    assert_all_refused(&rig, |path| {
        [set_location(path), set_property("write.metadata.path", path)].map(replace).into()
    })
    .await;
}

#[tokio::test]
async fn in_a_registration_without_reading_the_file() {
    let rig = rig_with_t_and_u().await;
    assert_all_refused(&rig, |file| {
        let body = |name| json!({"name": name, "metadata-location": file, "overwrite": true});
        vec![
            register(&rig.demo, "new", file),
            rig.demo.post("namespaces/db/register", body("t")),
            rig.demo.post("namespaces/db/register-view", body("v")),
        ]
    })
    .await;
}

#[tokio::test]
async fn in_a_registered_file() {
    let rig = rig_with_t_and_u().await;
    let table = commit(&rig.demo, "t", add_snapshot(&format!("{DB}/t/list.avro"))).await.ok();
    rig.demo.delete("namespaces/db/tables/t").await.expect(204);
    let file = format!("{DB}/t/made.metadata.json");
    let register_with = async |pointer: &str, path: &str| {
        let mut metadata = table["metadata"].clone();
        metadata["properties"]["write.data.path"] = format!("{DB}/t/data").into();
        *metadata.pointer_mut(pointer).unwrap() = path.into();
        rig.s3().put(&file, metadata.to_string()).await.ok();
        register(&rig.demo, "new", &file).await
    };
    for pointer in ["/location", "/properties/write.data.path", "/snapshots/0/manifest-list"] {
        register_with(pointer, "s3://other/x").await.refused(403, FORBIDDEN).saying(CATALOG_RULE);
        register_with(pointer, &format!("{DB}/t/../u")).await.refused(400, ILLEGAL);
    }
    assert_overlaps(&register_with("/properties/write.data.path", &format!("{DB}/u/data")).await);
    let apart = register_with("/location", &format!("{DB}/elsewhere")).await;
    apart.refused(400, "BadRequestException").saying("outside of table location");
    register_with("/location", &format!("{DB}/t")).await.ok();
}

#[tokio::test]
async fn in_a_catalogs_defaults() {
    let rig = Rig::start().await;
    let defaults = json!({"table-default.write.data.path": "s3://warehouse/demo/x"});
    let lake = rig.catalog("lake", defaults).await;
    lake.create_namespace(&["db"]).await;
    create(&lake, "t", json!({})).await.refused(403, FORBIDDEN).saying(CATALOG_RULE);
}

#[tokio::test]
async fn a_commit_names_nothing_beside_its_own_table() {
    let rig = rig_with_t_and_u().await;
    rig.aws.take_calls();
    for path in [format!("{DB}/u/metadata/x"), format!("{DB}/t0/x")] {
        for update in updates_naming(&path) {
            commit(&rig.demo, "t", update).await.refused(403, FORBIDDEN).saying("table's own");
        }
        let staged = commit_staged(&rig.demo, "new", &[add_snapshot(&path)]).await;
        staged.refused(403, FORBIDDEN).saying("table's own");
    }
    assert_storage_untouched(&rig);
}

#[tokio::test]
async fn an_unstructured_catalog_still_keeps_to_its_allowed_locations() {
    let rig = Rig::start().await;
    let lake = catalog_with(&rig, "lake", &[UNSTRUCTURED]).await;
    create_at(&lake, "t", "s3://warehouse/lake/anywhere").await.ok();
    commit(&lake, "t", set_location("s3://warehouse/lake/moved")).await.ok();
    for update in updates_naming(&format!("{DB}/t")) {
        commit(&lake, "t", update).await.refused(403, FORBIDDEN).saying(CATALOG_RULE);
    }
}

#[tokio::test]
async fn a_namespace_lies_where_its_name_says_unless_the_catalog_opts_out() {
    let rig = Rig::start().await;
    let switch = "polaris.config.namespace-custom-location.enabled";
    let lake = catalog_with(&rig, "lake", &[switch]).await;
    let place = |catalog: &Client, location: &str| {
        catalog
            .post("namespaces", json!({"namespace": ["n"], "properties": {"location": location}}))
    };
    let move_to = |catalog: &Client, location: &str| {
        catalog.post("namespaces/n/properties", json!({"updates": {"location": location}}))
    };
    place(&rig.demo, "s3://warehouse/demo/x").await.refused(400, ILLEGAL).saying(switch);
    place(&rig.demo, "s3://warehouse/demo/n/").await.ok();
    move_to(&rig.demo, "s3://warehouse/demo/x").await.refused(400, ILLEGAL).saying(switch);

    place(&lake, "s3://warehouse/demo/x").await.refused(403, FORBIDDEN).saying(CATALOG_RULE);
    place(&lake, "s3://warehouse/lake/x").await.ok();
    move_to(&lake, "s3://warehouse/demo/x").await.refused(403, FORBIDDEN).saying(CATALOG_RULE);
    move_to(&lake, "s3://warehouse/lake/../demo").await.refused(400, ILLEGAL).saying("'..'");
}

#[tokio::test]
async fn a_catalog_can_take_the_choice_of_location_from_its_clients() {
    let rig = Rig::start().await;
    let switch = "polaris.config.allow.client-specified.table.location";
    let lake = rig.catalog("lake", json!({switch: "false"})).await;
    lake.create_namespace(&["db"]).await;
    let inside = format!("{}/x", location(&create(&lake, "t", json!({})).await.ok()));
    let creates =
        fields_naming("s3://warehouse/lake/db/u").into_iter().map(|it| create(&lake, "u", it));
    let updates = [set_location(&inside), set_property("write.data.path", &inside)];
    for request in creates.chain(updates.map(|update| commit(&lake, "t", update))) {
        request.await.refused(400, "BadRequestException").saying(switch);
    }
}

#[tokio::test]
async fn a_write_path_inside_the_table_may_not_name_another_azure_host() {
    let rig = Rig::start().await;
    let container = "abfss://lake@acct.dfs.core.windows.net";
    let storage = json!({"storageType": "AZURE", "tenantId": "tenant"});
    let lake = usable_catalog(&rig.root, "lake", container, storage).await;
    let stage = |host: &str| {
        let table = json!({
            "name": "t", "schema": schema(), "stage-create": true,
            "location": format!("{container}/db/t"),
            "properties": {"write.data.path": format!("abfss://lake@acct.{host}/db/t/data")},
        });
        lake.post("namespaces/db/tables", table)
    };
    stage("blob.core.windows.net").await.ok();
    stage("other.test").await.refused(403, FORBIDDEN).saying(CATALOG_RULE);
}
