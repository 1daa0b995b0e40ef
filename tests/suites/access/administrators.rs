//! Nobody is locked out by accident, or for good.

use serac_tests::{Client, Fault, Pending, Rig, grant, json};

const ADMIN_GRANTS: &str = "catalogs/demo/catalog-roles/catalog_admin/grants";
const ADMIN_BINDING: &str = "principal-roles/service_admin/catalog-roles/demo/catalog_admin";

fn revoke_access(management: &Client, grants: &str) -> Pending {
    management.post(grants, json!({ "grant": grant::on_catalog("CATALOG_MANAGE_ACCESS") }))
}

async fn deputy(rig: &Rig) -> Client {
    rig.principal("deputy", &[grant::on_catalog("CATALOG_MANAGE_ACCESS")]).await.management()
}

#[tokio::test]
async fn a_catalogs_last_administrator_cannot_be_removed() {
    let rig = Rig::start().await;
    for request in
        [revoke_access(&rig.management, ADMIN_GRANTS), rig.management.delete(ADMIN_BINDING)]
    {
        request.await.saying("no administrator").expect(400);
    }

    let deputy = deputy(&rig).await;
    rig.management.delete(ADMIN_BINDING).await.expect(204);
    for request in [
        revoke_access(&deputy, "catalogs/demo/catalog-roles/deputy/grants"),
        deputy.delete("principal-roles/deputy/catalog-roles/demo/deputy"),
        deputy.delete("catalogs/demo/catalog-roles/deputy"),
        rig.management.delete("principal-roles/deputy"),
    ] {
        request.await.saying("no administrator").expect(400);
    }

    // Whoever leaves the company can be removed, since `service_admin` can take up its role.
    rig.management.delete("principals/deputy").await.expect(204);
    let role = json!({ "principalRole": { "name": "deputy" } });
    rig.management.put("principals/root/principal-roles", role).await.expect(201);
    rig.management.get(ADMIN_GRANTS).await.ok();
}

#[tokio::test]
async fn the_realms_last_administrator_cannot_be_removed() {
    let rig = Rig::start().await;
    let held_by = |name: &str| format!("principals/{name}/principal-roles/service_admin");
    rig.management.delete(held_by("root")).await.saying("last principal").expect(400);

    let second = rig.principal("second", &[]).await.management();
    let role = json!({ "principalRole": { "name": "service_admin" } });
    rig.management.put("principals/second/principal-roles", role).await.expect(201);
    rig.management.delete(held_by("root")).await.expect(204);
    for request in [second.delete(held_by("second")), second.delete("principals/second")] {
        request.await.saying("last principal").expect(400);
    }
}

#[tokio::test]
async fn of_two_administrators_of_a_catalog_who_leave_at_once_one_stays() {
    for way in 0..8 {
        let rig = Rig::start().await;
        let deputy = deputy(&rig).await;
        let deputy_leaves = match way / 2 {
            0 => revoke_access(&deputy, "catalogs/demo/catalog-roles/deputy/grants"),
            1 => deputy.delete("principal-roles/deputy/catalog-roles/demo/deputy"),
            2 => deputy.delete("catalogs/demo/catalog-roles/deputy"),
            _ => rig.management.delete("principal-roles/deputy"),
        };
        let root_leaves = async {
            match way % 2 {
                0 => revoke_access(&rig.management, ADMIN_GRANTS).await.expect(201),
                _ => rig.management.delete(ADMIN_BINDING).await.expect(204),
            }
        };
        rig.overtake(deputy_leaves, root_leaves).await.saying("no administrator").expect(400);
        deputy.get(ADMIN_GRANTS).await.ok();
    }
}

#[tokio::test]
async fn a_role_whose_delete_has_begun_is_no_administrator() {
    let rig = Rig::start().await;
    deputy(&rig).await;
    rig.aws.every("TransactWriteItems").mentioning("REVOKE_CATALOG_ROLE").fail(Fault::NotSent);
    rig.management.delete("catalogs/demo/catalog-roles/deputy").await.expect(503);
    rig.aws.heal();
    rig.management.delete(ADMIN_BINDING).await.saying("no administrator").expect(400);
    rig.management.delete("catalogs/demo/catalog-roles/deputy").await.expect(204);
}

#[tokio::test]
async fn of_two_administrators_of_the_realm_who_leave_at_once_one_stays() {
    for way in ["principals/second", "principals/second/principal-roles/service_admin"] {
        let rig = Rig::start().await;
        let second = rig.principal("second", &[]).await.management();
        let role = json!({ "principalRole": { "name": "service_admin" } });
        rig.management.put("principals/second/principal-roles", role).await.expect(201);
        let root_leaves = async {
            rig.management.delete("principals/root/principal-roles/service_admin").await.expect(204)
        };
        rig.overtake(second.delete(way), root_leaves).await.saying("last principal").expect(400);
    }
}

/// Leaves `demo` with no administrator, as an earlier release could.
pub async fn lock_out(rig: &Rig) {
    let table = &rig.stack.settings().table;
    let scan = rig.dynamodb("Scan", json!({ "TableName": table })).await;
    let mut items = scan["Items"].as_array().unwrap().iter();
    let binding =
        items.find(|it| it["catalog"]["S"] == "demo" && !it["principal_role"].is_null()).unwrap();
    let key = json!({ "pk": binding["pk"], "sk": binding["sk"] });
    rig.dynamodb("DeleteItem", json!({ "TableName": table, "Key": key })).await;
    rig.management.get(ADMIN_GRANTS).await.expect(403);
}
