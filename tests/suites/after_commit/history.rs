use serac_tests::{Fault, grant, json};

use super::{days_later, own, work};
use crate::iceberg::fixtures::*;

#[tokio::test]
async fn history_follows_a_table_through_a_rename_and_names_who_dropped_it() {
    let (rig, created) = with_table().await;
    let writer =
        rig.principal("writer", &[grant::on_catalog("CATALOG_MANAGE_CONTENT")]).await.demo();
    let committed = writer.post(T, append(&created, 7)).await.ok();
    // A write that never happened leaves a marker, which is no change.
    rig.aws.next("TransactWriteItems").fail(Fault::LoseRequest);
    rename(&rig.demo, "t", "u").await.expect(204);
    writer.delete(table("u")).await.expect(204);
    work(&rig).await;

    let history = format!("{}/history", table("u"));
    let changes = &own(&rig.root).get(&history).await.ok()["changes"];
    let actions =
        ["DROP_TABLE_WITHOUT_PURGE", "RENAME_TABLE", "UPDATE_TABLE", "CREATE_TABLE_DIRECT"];
    assert_eq!(each(changes, "action"), actions);
    assert_eq!(each(changes, "principal"), ["writer", "root", "writer", "root"]);
    assert_eq!(changes[1]["detail"], "db.t to db.u");
    assert_eq!((file(&changes[2]), &changes[2]["snapshot-id"]), (file(&committed), &json!(7)));

    let first = own(&rig.root).get(format!("{history}?pageSize=1")).await.ok();
    let token = text(&first, "/next-page-token");
    let rest = own(&rig.root).get(format!("{history}?pageToken={token}&pageSize=10")).await.ok();
    assert_eq!(each(&rest["changes"], "action"), actions[1..]);
    assert!(rest.get("next-page-token").is_none());
}

#[tokio::test]
async fn an_administrator_sees_the_realms_changes_until_they_expire() {
    let (rig, _) = with_table().await;
    let reader = rig.principal("reader", &[grant::on_table(&["db"], "t", "TABLE_READ_DATA")]).await;
    let other = rig.realm("other").await;
    work(&rig).await;

    let path = "/api/catalog/serac/v1/changes";
    let changes = &rig.root.get(path).await.ok()["changes"];
    assert_eq!(changes[0]["detail"], "TABLE_READ_DATA on db.t to reader");
    assert!(each(changes, "action").contains(&json!("CREATE_PRINCIPAL")));
    reader.get(path).await.refused(403, "ForbiddenException");
    assert_eq!(each(&other.get(path).await.ok()["changes"], "action"), ["CREATE_REALM"]);

    let root = days_later(&rig, 91).await;
    assert_eq!(root.get(path).await.ok()["changes"], json!([]));
    assert_eq!(own(&root).get(format!("{T}/history")).await.ok()["changes"], json!([]));
}

#[tokio::test]
async fn only_those_who_may_list_a_tables_grants_see_them_in_its_history() {
    let (rig, _) = with_table().await;
    let reader = rig.principal("reader", &[grant::on_table(&["db"], "t", "TABLE_READ_DATA")]).await;
    for _live_then_dropped in 0..2 {
        for (caller, sees) in [(&rig.root, true), (&reader, false)] {
            let changes = own(caller).get(format!("{T}/history")).await.ok().to_string();
            assert!(changes.contains("CREATE_TABLE"), "{changes}");
            assert_eq!(changes.contains("TABLE_READ_DATA on db.t to reader"), sees, "{changes}");
        }
        rig.demo.delete(T).await;
    }
}

#[tokio::test]
async fn deleting_a_role_or_a_policy_is_recorded_once_and_its_steps_as_what_they_are() {
    let (rig, _) = with_table().await;
    let grants = [
        grant::on_namespace(&["db"], "TABLE_LIST"),
        grant::on_table(&["db"], "t", "TABLE_READ_DATA"),
    ];
    rig.principal("bi", &grants).await;
    let (api, policy) = (rig.root.governance("demo"), "namespaces/db/policies/p");
    let new =
        json!({ "name": "p", "type": "system.snapshot-expiry", "content": r#"{"enable":true}"# });
    api.post("namespaces/db/policies", new).await.ok();
    let target = json!({ "target": { "type": "namespace", "path": ["db"] } });
    api.put(format!("{policy}/mappings"), target).await.expect(204);
    work(&rig).await;
    let recorded = async || {
        let mut page = rig.root.get("/api/catalog/serac/v1/changes").await.ok();
        let changes = page["changes"].as_array_mut().unwrap().drain(..);
        Vec::from_iter(
            changes.map(|it| format!("{} {}", text(&it, "/action"), text(&it, "/detail"))),
        )
    };
    let before = recorded().await;

    rig.management.delete("catalogs/demo/catalog-roles/bi").await.expect(204);
    rig.management.delete("principal-roles/bi").await.expect(204);
    api.delete(format!("{policy}?detach-all=true")).await.expect(204);
    work(&rig).await;
    let mut added = recorded().await;
    added.retain(|change| !before.contains(change));
    added.sort();
    let expected = [
        "BEGIN_DELETE_CATALOG_ROLE bi",
        "BEGIN_DELETE_PRINCIPAL_ROLE bi",
        "BEGIN_DROP_POLICY db.p",
        "DELETE_CATALOG_ROLE bi",
        "DELETE_PRINCIPAL_ROLE bi",
        "DETACH_POLICY_FROM_NAMESPACE db.p from db",
        "DROP_POLICY db.p",
        "REVOKE_CATALOG_ROLE_FROM_PRINCIPAL_ROLE bi from bi",
        "REVOKE_NAMESPACE_GRANT_FROM_CATALOG_ROLE TABLE_LIST on db from bi",
        "REVOKE_PRINCIPAL_ROLE bi from bi",
        "REVOKE_TABLE_GRANT_FROM_CATALOG_ROLE TABLE_READ_DATA on db.t from bi",
    ];
    assert_eq!(added, expected);
}
