use std::os::unix::fs::PermissionsExt;

use serac_tests::{Rig, json};

use super::Shell;

#[tokio::test]
async fn a_backup_restores_as_a_realm_that_works() {
    let rig = Rig::start().await;
    let shell = Shell::beside(&rig);
    rig.demo.create_namespace(&["db"]).await;
    let created = rig.demo.create_table(&["db"], "orders").await;

    let ran = shell.run("backup realm.jsonl").await;
    assert!(ran.ok().contains("of realm POLARIS") && ran.complaints().contains("Read"), "{ran:?}");
    let file = shell.home.path().join("realm.jsonl");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0);
    let backup = std::fs::read(&file).unwrap();
    shell.fails("backup realm.jsonl --realm nowhere", "does not exist").await;
    assert_eq!(std::fs::read(&file).unwrap(), backup);
    shell.fails("backup no/such/folder", "cannot write").await;

    std::fs::write(shell.home.path().join("cut.jsonl"), &backup[..backup.len() - 20]).unwrap();
    shell.fails("restore cut.jsonl --realm copy", "cut off").await;
    shell.fails("restore realm.jsonl", "already exists").await;
    assert_eq!(shell.json("restore realm.jsonl --realm copy").await["realm"], "copy");
    assert_eq!(shell.json("check --realm copy").await["findings"], json!([]));

    let orders = "namespaces/db/tables/orders";
    assert_eq!(rig.demo.with_header("Polaris-Realm", "copy").get(orders).await.status, 401);
    let root = std::fs::read(rig.stack.description_file()).unwrap();
    let root = serde_json::from_slice(&root).unwrap();
    let copy = rig.anonymous.with_header("Polaris-Realm", "copy").log_in(&root).await;
    assert_eq!(copy.demo().get(orders).await.ok()["metadata"], created["metadata"]);
}

#[tokio::test]
async fn a_check_fails_on_a_missing_file() {
    let rig = Rig::start().await;
    let shell = Shell::beside(&rig);
    rig.demo.create_namespace(&["db"]).await;
    let created = rig.demo.create_table(&["db"], "orders").await;
    assert!(shell.ok("check").await.contains("is sound"));

    let file = created["metadata-location"].as_str().unwrap();
    rig.s3().delete(file).await;
    let ran = shell.run("check --repair").await;
    ran.failed("problems in realm POLARIS: 1");
    assert!(ran.stdout.contains("missing-file") && ran.stdout.contains(file), "{ran:?}");
    shell.ok("check --skip-files").await;
}

#[tokio::test]
async fn reset_root_is_the_way_back_into_a_catalog_with_no_administrator() {
    let rig = Rig::start().await;
    let shell = Shell::beside(&rig);
    rig.catalog("other", json!({})).await;
    crate::access::administrators::lock_out(&rig).await;

    let said = shell.ok("realm reset-root POLARIS --keep-current").await;
    assert!(
        said.contains("had no administrator, and service_admin is now theirs: demo\n"),
        "{said}"
    );
    rig.management.get("catalogs/demo/catalog-roles/catalog_admin/grants").await.ok();
    assert!(shell.ok("check").await.contains("is sound"));
}

#[tokio::test]
async fn a_restored_realm_deletes_nothing_until_it_owns_its_files() {
    use crate::iceberg::fixtures::{T, TABLES, definition, file, set, with_namespace};
    let rig = with_namespace().await;
    let shell = Shell::beside(&rig);
    let prunes = json!({
        "write.metadata.delete-after-commit.enabled": "true",
        "write.metadata.previous-versions-max": "1",
    });
    let created =
        rig.demo.post(TABLES, definition("t", json!({ "properties": prunes }))).await.ok();
    shell.ok("backup realm.jsonl").await;
    assert!(shell.ok("restore realm.jsonl --realm copy").await.contains("realm own-files copy"));
    let copy =
        async || rig.anonymous.with_header("Polaris-Realm", "copy").log_in(rig.stack.root()).await;
    let a_week_later = async || {
        rig.clock.advance(std::time::Duration::from_secs(8 * 24 * 3600));
        rig.stack.worker().catch_up().await.unwrap();
    };

    let demo = copy().await.demo();
    for value in ["1", "2", "3"] {
        demo.post(T, set("k", value)).await.ok();
    }
    let last = demo.get(T).vended().await.ok();
    assert_eq!(serac_tests::S3::vended(&last).delete(file(&created)).await.status, 403);
    let uri = format!("{}/{}", rig.stack.cloud_url(), &file(&created)["s3://".len()..]);
    let deletion = json!({ "method": "DELETE", "region": "us-east-1", "uri": uri, "headers": {} });
    demo.post(format!("{T}/sign"), deletion).await.saying("deletes no file").expect(403);
    demo.delete(format!("{T}?purgeRequested=true")).await.expect(204);
    a_week_later().await;
    for kept in [&created, &last] {
        assert_eq!(rig.s3().get(file(kept)).await.status, 200);
    }
    let dropped = copy().await.get("/api/catalog/serac/v1/demo/dropped").await.ok();
    assert!(dropped["dropped"][0]["purge-error"].as_str().unwrap().contains("own-files"));

    shell.ok("realm own-files copy").await;
    a_week_later().await;
    assert_eq!(rig.s3().get(file(&last)).await.status, 404);
}
