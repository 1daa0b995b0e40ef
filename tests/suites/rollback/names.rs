//! Renames, drops and creates since the moment.

use serac_tests::grant;

use super::*;

async fn uuid(rig: &Rig, name: &str) -> Value {
    rig.demo.get(table(name)).await.ok()["metadata"]["table-uuid"].take()
}

#[tokio::test]
async fn a_rebuild_as_dbt_makes_it_is_reversed_and_then_made_again() {
    let rig = with_written(&["t"]).await;
    let reader = rig.principal("bi", &[grant::on_table(&["db"], "t", "TABLE_READ_DATA")]).await;
    let (old, before) = (uuid(&rig, "t").await, moment(&rig));
    rig.demo.create_table(&["db"], "t__tmp").await;
    write(&rig, "t__tmp", 7).await;
    rename(&rig.demo, "t", "t__backup").await.expect(204);
    rename(&rig.demo, "t__tmp", "t").await.expect(204);
    rig.demo.delete(table("t__backup")).await.expect(204);
    rig.demo.create_table(&["db"], "other").await;
    let (new, after) = (uuid(&rig, "t").await, moment(&rig));

    let done = roll_back(&rig, &["db"], &before).await;
    assert_eq!(actions(&done), ["other: leave", "t: move-aside", "t__backup: undrop"]);
    let entry =
        |name| done["entries"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
    let returning = json!([{ "catalog-role": "bi", "privileges": ["TABLE_READ_DATA"] }]);
    assert_eq!(entry("t__backup")["grants"], returning);
    assert_eq!(
        (uuid(&rig, "t").await, uuid(&rig, text(entry("t"), "/destination/name")).await),
        (old, new.clone())
    );
    reader.demo().get(T).await.ok();

    roll_back(&rig, &["db"], &after).await;
    assert_eq!(uuid(&rig, "t").await, new);
    assert_eq!(each(&rig.demo.get(TABLES).await.ok()["identifiers"], "name"), ["other", "t"]);
}

#[tokio::test]
async fn one_name_goes_back_to_the_table_that_had_it() {
    let rig = with_written(&["t", "u"]).await;
    let (old, before) = (uuid(&rig, "t").await, moment(&rig));
    rig.demo.delete(T).await.expect(204);
    rig.demo.create_table(&["db"], "t").await;
    write(&rig, "u", 2).await;
    assert_eq!(
        actions(&roll_back(&rig, &["db", "t"], &before).await),
        ["t: move-aside", "t: undrop"]
    );
    assert_eq!((uuid(&rig, "t").await, head(&rig, "u").await), (old, json!(2)));
}

#[tokio::test]
async fn names_that_were_swapped_swap_back_with_their_data() {
    let rig = with_written(&["a", "b"]).await;
    let (ids, before) = ([uuid(&rig, "a").await, uuid(&rig, "b").await], moment(&rig));
    for (from, to) in [("a", "spare"), ("b", "a"), ("spare", "b")] {
        rename(&rig.demo, from, to).await.expect(204);
    }
    write(&rig, "a", 2).await;
    assert_eq!(
        actions(&roll_back(&rig, &["db"], &before).await),
        ["a: rename commit", "b: rename"]
    );
    assert_eq!([uuid(&rig, "a").await, uuid(&rig, "b").await], ids);
    assert_eq!(head(&rig, "b").await, 1);
    assert_eq!(own(&rig.root).post("check", json!({})).await.status, 200);
}

#[tokio::test]
async fn what_left_the_namespace_returns_although_the_namespace_is_gone() {
    let rig = with_written(&["moved", "dropped"]).await;
    rig.demo.create_namespace(&["far"]).await;
    let before = moment(&rig);
    let away = json!({ "source": identifier("moved"), "destination": { "namespace": ["far"], "name": "m" } });
    rig.demo.post("tables/rename", away).await.expect(204);
    rig.demo.delete(table("dropped")).await.expect(204);
    rig.demo.delete("namespaces/db").await.expect(204);
    assert_eq!(actions(&roll_back(&rig, &["db"], &before).await), ["dropped: undrop", "m: rename"]);
    assert_eq!([head(&rig, "moved").await, head(&rig, "dropped").await], [1, 1]);
}

#[tokio::test]
async fn grants_stay_as_they_are() {
    let rig = with_written(&["t"]).await;
    let read = grant::on_table(&["db"], "t", "TABLE_READ_DATA");
    let (revoked, granted) =
        (rig.principal("a", std::slice::from_ref(&read)).await, rig.principal("b", &[]).await);
    let before = moment(&rig);
    rig.management
        .post("catalogs/demo/catalog-roles/a/grants", json!({ "grant": read }))
        .await
        .expect(201);
    rig.grant("demo", "b", &read).await;
    write(&rig, "t", 2).await;
    roll_back(&rig, &["db"], &before).await;
    assert_eq!(
        [revoked.demo().get(T).await.status, granted.demo().get(T).await.status],
        [403, 200]
    );
}
