//! The files that a table leaves in a folder go only to someone who could reach that table.

use std::time::Duration;

use serac_tests::{Rig, S3, json};

use super::*;

const PAY: &str = "s3://warehouse/demo/db/pay";
const SECRET: &str = "s3://warehouse/demo/db/pay/data/salaries.parquet";
const IN_VAULT: &str = "namespaces/vault/tables/pay";
const DAY: Duration = Duration::from_secs(24 * 3600);

/// `vault.pay` lies in the folder of `db`, where it was made. Returns the reply that made it.
async fn rig_with_vault() -> (Rig, Value) {
    let rig = rig_with_db().await;
    rig.demo.create_namespace(&["vault"]).await;
    let created = create_at(&rig.demo, "pay", PAY).await.ok();
    rig.s3().put(SECRET, "salaries").await;
    rename(&rig.demo, &["db"], &["vault"]).await.expect(204);
    (rig, created)
}

fn rename(catalog: &Client, from: &[&str], to: &[&str]) -> Pending {
    let name = |namespace| json!({"namespace": namespace, "name": "pay"});
    catalog.post("tables/rename", json!({"source": name(from), "destination": name(to)}))
}

fn on_db(privileges: &[&str]) -> Vec<Value> {
    privileges.iter().map(|it| grant::on_namespace(&["db"], it)).collect()
}

/// May do everything in `db`, and nothing elsewhere. Each call gives a new token.
async fn intruder(rig: &Rig) -> impl AsyncFn() -> Client {
    let credentials =
        rig.create_principal("demo", "eve", &on_db(&["CATALOG_MANAGE_CONTENT"])).await;
    async move || rig.anonymous.log_in(&credentials).await.demo()
}

async fn days_later(rig: &Rig, days: u32) {
    rig.clock.advance(DAY * days);
    rig.stack.worker().catch_up().await.unwrap();
}

#[track_caller]
fn assert_barred(reply: &Reply) {
    reply.refused(403, FORBIDDEN).saying("dropped or moved");
    assert!(!reply.text().contains("vault"), "{reply:?}");
}

async fn assert_every_way_is_barred(eve: &Client, file: &str) {
    for folder in [PAY.to_owned(), format!("{PAY}/data")] {
        let generic = json!({"name": "u", "format": "delta", "base-location": folder});
        let unvended =
            json!({"name": "u", "schema": schema(), "location": folder, "stage-create": true});
        for request in [
            create_at(eve, "u", &folder),
            stage_at(eve, "u", &folder),
            eve.post("namespaces/db/tables", unvended),
            commit_staged(eve, "u", &[set_location(&folder)]),
            create(eve, "u", json!({"properties": {"write.data.path": folder}})),
            create_view(eve, "u", json!({"location": folder})),
            eve.governance("demo").post("namespaces/db/generic-tables", generic),
            register(eve, "u", file),
        ] {
            assert_barred(&request.await);
        }
    }
}

#[tokio::test]
async fn a_refused_takeover_ends_neither_the_undrop_nor_the_purge() {
    let (rig, created) = rig_with_vault().await;
    let (eve, file) = (intruder(&rig).await, text(&created["metadata-location"]));
    let purge = format!("{IN_VAULT}?purgeRequested=true");
    rig.demo.delete(&purge).await.expect(204);
    assert_every_way_is_barred(&eve().await, file).await;
    rig.root.post(format!("/api/catalog/serac/v1/demo/{IN_VAULT}/undrop"), json!({})).await.ok();

    rig.demo.delete(&purge).await.expect(204);
    assert_every_way_is_barred(&eve().await, file).await;
    days_later(&rig, 8).await;
    assert_eq!(rig.s3().files(PAY).await, [SECRET], "the purge leaves what no manifest names");
    assert_every_way_is_barred(&eve().await, file).await;
}

#[tokio::test]
async fn the_bar_lasts_for_ever_and_through_a_restore_unless_the_folder_is_empty() {
    let (rig, created) = rig_with_vault().await;
    let (eve, file) = (intruder(&rig).await, text(&created["metadata-location"]));
    rig.demo.delete(IN_VAULT).await.expect(204);
    days_later(&rig, 1_000).await;
    assert_every_way_is_barred(&eve().await, file).await;

    let mut backup = Vec::new();
    rig.admin().back_up("POLARIS", &mut backup, &|_| ()).await.unwrap();
    rig.admin().restore(std::io::Cursor::new(backup), Some("copy"), &|_| ()).await.unwrap();
    let copy = rig.anonymous.with_header("polaris-realm", "copy").log_in(rig.stack.root()).await;
    let reset = copy.management().post("principals/eve/reset", json!({})).await.ok();
    let credentials = Credentials {
        client_id: text(&reset["credentials"]["clientId"]).into(),
        client_secret: serac_model::Secret::new(text(&reset["credentials"]["clientSecret"])),
    };
    assert_barred(&create_at(&copy.log_in(&credentials).await.demo(), "u", PAY).await);

    for left in rig.s3().files(PAY).await {
        rig.s3().delete(&left).await;
    }
    let eve = eve().await;
    let staged = stage_at(&eve, "u", PAY).await.ok();
    assert_eq!(S3::vended(&staged).put(&format!("{PAY}/data/new"), "rows").await.status, 200);
    commit_staged(&eve, "u", &[set_location(PAY)]).await.ok();
}

#[tokio::test]
async fn a_folder_around_the_table_and_one_that_it_moved_out_of_are_barred() {
    let rig = rig_with_db().await;
    rig.demo.create_namespace(&["vault"]).await;
    let [outer, first] = [format!("{DB}/all"), format!("{DB}/all/pay")];
    create_at(&rig.demo, "pay", &first).await.ok();
    rename(&rig.demo, &["db"], &["vault"]).await.expect(204);
    let narrowed = json!({"requirements": [], "updates": [set_location(&format!("{first}/v2"))]});
    rig.demo.post(IN_VAULT, narrowed).await.ok();

    let eve = (intruder(&rig).await)().await;
    assert_barred(&create_at(&eve, "u", &format!("{first}/metadata")).await);
    rig.demo.delete(IN_VAULT).await.expect(204);
    assert_barred(&create_at(&eve, "u", &outer).await);
    create_view(&eve, "v", json!({})).await.ok();
    assert_barred(
        &eve.post("namespaces/db/views/v", json!({"updates": [set_location(&outer)]})).await,
    );
}

#[tokio::test]
async fn a_table_cannot_move_into_the_folder_and_a_generic_tables_is_barred_too() {
    let rig = Rig::start().await;
    let lake = catalog_with(&rig, "lake", &[UNSTRUCTURED]).await;
    lake.create_namespace(&["vault"]).await;
    let folder = "s3://warehouse/lake/vault/delta";
    let generic = json!({"name": "g", "format": "delta", "base-location": folder});
    rig.root.governance("lake").post("namespaces/vault/generic-tables", generic).await.ok();
    rig.s3().put(&format!("{folder}/part-0.parquet"), "rows").await;
    rig.root.governance("lake").delete("namespaces/vault/generic-tables/g").await.expect(204);

    let eve =
        rig.create_principal("lake", "eve", &on_db(&["TABLE_CREATE", "TABLE_WRITE_DATA"])).await;
    let eve = rig.anonymous.log_in(&eve).await.catalog("lake");
    create(&eve, "t", json!({})).await.ok();
    for update in [set_location(folder), set_property("write.data.path", folder)] {
        commit(&eve, "t", update).await.saying("dropped or moved").expect(403);
    }
}

#[tokio::test]
async fn a_job_drops_and_makes_its_own_table_again_at_a_fixed_location() {
    let (rig, _) = rig_with_vault().await;
    rig.demo.delete(IN_VAULT).await.expect(204);
    // The content's manager hands a part of the old folder to `db`.
    let fixed = format!("{PAY}/job");
    create_at(&rig.demo, "t", &fixed).await.ok();

    let writes = ["TABLE_CREATE", "TABLE_DROP", "TABLE_WRITE_DATA"];
    for (name, privileges) in [("writer", &writes[..]), ("keyed", &["TABLE_FULL_METADATA"])] {
        let job = rig.principal(name, &on_db(privileges)).await.demo();
        for _ in 0..2 {
            job.delete("namespaces/db/tables/t").await.expect(204);
            create_at(&job, "t", &fixed).await.ok();
        }
        assert_barred(&create_at(&job, "u", &format!("{PAY}/data")).await);
    }
}

#[tokio::test]
async fn it_takes_the_access_that_the_new_table_would_give() {
    let (rig, _) = rig_with_vault().await;
    let with = async |name: &str, here: &[&str], there: Value| {
        rig.principal(name, &[on_db(here), vec![there]].concat()).await.demo()
    };
    let (writes, on_vault) =
        (["TABLE_CREATE", "TABLE_WRITE_DATA"], |it| grant::on_namespace(&["vault"], it));
    let reader = with("reader", &writes, on_vault("TABLE_READ_DATA")).await;
    let dropper =
        with("dropper", &["TABLE_CREATE", "TABLE_READ_DATA"], on_vault("TABLE_DROP")).await;
    let revoked = with("revoked", &writes, on_vault("TABLE_WRITE_DATA")).await;
    let owner =
        with("owner", &writes, grant::on_table(&["vault"], "pay", "TABLE_WRITE_DATA")).await;
    rig.demo.delete(IN_VAULT).await.expect(204);
    let revocation = json!({"grant": on_vault("TABLE_WRITE_DATA")});
    rig.management.post("catalogs/demo/catalog-roles/revoked/grants", revocation).await.expect(201);

    for refused in [reader, dropper, revoked] {
        assert_barred(&create_at(&refused, "u", PAY).await);
    }
    let created = create_at(&owner, "u", PAY).await.ok();
    assert_eq!(S3::vended(&created).get(SECRET).await.text(), "salaries");
}

#[tokio::test]
async fn a_view_or_an_undrop_passes_on_no_files() {
    let (rig, _) = rig_with_vault().await;
    let eve = (intruder(&rig).await)().await;
    rig.demo.delete(IN_VAULT).await.expect(204);
    create_view(&rig.demo, "v", json!({"location": PAY})).await.ok();
    eve.delete("namespaces/db/views/v").await.expect(204);
    assert_barred(&create_at(&eve, "u", PAY).await);

    let folder = format!("{DB}/reused");
    create_at(&eve, "t", &folder).await.ok();
    eve.delete("namespaces/db/tables/t").await.expect(204);
    create_at(&rig.demo, "pay", &folder).await.ok();
    rename(&rig.demo, &["db"], &["vault"]).await.expect(204);
    rig.demo.delete(IN_VAULT).await.expect(204);
    assert_barred(
        &eve.post("/api/catalog/serac/v1/demo/namespaces/db/tables/t/undrop", json!({})).await,
    );
}

#[tokio::test]
async fn a_renamed_table_is_registered_again_and_undropped_where_it_was() {
    for (first, last) in [(&["db"][..], "vault"), (&["db", "inner"], "db")] {
        let rig = rig_with_db().await;
        for namespace in [&["vault"][..], &["db", "inner"], &["other"]] {
            rig.demo.create_namespace(namespace).await;
        }
        let created = rig.demo.create_table(first, "pay").await;
        rename(&rig.demo, first, &[last]).await.expect(204);
        let table = format!("namespaces/{last}/tables/pay");
        rig.demo.post(format!("{table}/unregister"), Value::Null).await.ok();

        let registration =
            json!({"name": "pay", "metadata-location": created["metadata-location"]});
        let elsewhere = rig.demo.post("namespaces/other/register", registration.clone()).await;
        elsewhere.refused(403, FORBIDDEN).saying("below its namespace's location");
        rig.demo.post(format!("namespaces/{last}/register"), registration).await.ok();
        rig.demo.delete(&table).await.expect(204);
        rig.root.post(format!("/api/catalog/serac/v1/demo/{table}/undrop"), json!({})).await.ok();
    }
}

#[tokio::test]
async fn a_generic_table_gives_no_access_that_a_table_would_not() {
    let (rig, _) = rig_with_vault().await;
    let mut grants = on_db(&["CATALOG_MANAGE_CONTENT"]);
    grants.push(grant::on_namespace(&["vault"], "TABLE_DROP"));
    let eve = rig.principal("eve", &grants).await.demo();
    rig.demo.delete(IN_VAULT).await.expect(204);
    let generic = json!({"name": "g", "format": "delta", "base-location": PAY});
    assert_barred(&eve.governance("demo").post("namespaces/db/generic-tables", generic).await);
    assert_barred(&create_at(&eve, "u", PAY).await);
}

#[tokio::test]
async fn an_emptied_folder_is_barred_while_its_table_can_come_back() {
    let (rig, _) = rig_with_vault().await;
    let eve = intruder(&rig).await;
    for file in rig.s3().files(PAY).await {
        rig.s3().delete(&file).await;
    }
    rig.demo.delete(IN_VAULT).await.expect(204);
    days_later(&rig, 6).await;
    assert_barred(&create_at(&eve().await, "u", PAY).await);
    days_later(&rig, 2).await;
    create_at(&eve().await, "u", PAY).await.ok();
}

#[tokio::test]
async fn the_bar_outlasts_the_tables_catalog() {
    let rig = Rig::start().await;
    let (base, folder) = ("s3://warehouse/vault", "s3://warehouse/vault/db/pay");
    let old = catalog_with(&rig, "vault", &[]).await;
    create_at(&old, "pay", folder).await.ok();
    old.delete("namespaces/db/tables/pay").await.expect(204);
    old.delete("namespaces/db").await.expect(204);
    let mut storage = rig.management.get("catalogs/vault").await.ok();
    rig.management.delete("catalogs/vault").await.expect(204);

    usable_catalog(&rig.root, "next", base, storage["storageConfigInfo"].take()).await;
    let grants = ["TABLE_CREATE", "TABLE_WRITE_DATA"].map(grant::on_catalog);
    let eve = rig.create_principal("next", "eve", &grants).await;
    let eve = rig.anonymous.log_in(&eve).await.catalog("next");
    let reply = create_at(&eve, "u", folder).await;
    reply.refused(403, FORBIDDEN).saying("dropped or moved");
}
