//! Nobody is locked out by accident, or for good.

use serac_tests::{Client, Pending, Rig, grant, json};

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

/// Two administrators remove themselves at once, and each counts on the other.
pub async fn lock_out(rig: &Rig) {
    let deputy = deputy(rig).await;
    let leaves = deputy.delete("principal-roles/deputy/catalog-roles/demo/deputy");
    let both = async {
        revoke_access(&rig.management, ADMIN_GRANTS).await.expect(201);
    };
    rig.overtake(leaves, both).await.expect(204);
    rig.management.get(ADMIN_GRANTS).await.expect(403);
}
