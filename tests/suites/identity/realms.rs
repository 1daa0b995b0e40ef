use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use serac_core::Credentials;
use serac_model::{CloudKind, ErrorKind, OpaSettings, RealmSettings, Secret};
use serac_tests::{Client, Fault, Rig, Value, json};

use super::{CONFIG, REALM, UNAUTHORIZED};

const NO_REALM: &str = "MissingOrInvalidRealm";

/// Makes a realm with a catalog that is also named `demo`, and returns root at it.
async fn twin(rig: &Rig, name: &str) -> Client {
    let root = rig.realm(name).await;
    let mut catalog = rig.management.get("catalogs/demo").await.ok();
    let location = format!("s3://warehouse/{name}");
    catalog["storageConfigInfo"]["allowedLocations"] = json!([location]);
    catalog["properties"]["default-base-location"] = location.into();
    root.management().post("catalogs", catalog).await.expect(201);
    root.demo()
}

/// The keys of all items in the table.
async fn items(rig: &Rig) -> BTreeSet<String> {
    let page = rig.dynamodb("Scan", json!({ "TableName": rig.stack.settings().table })).await;
    assert_eq!(page["LastEvaluatedKey"], Value::Null);
    page["Items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| format!("{} {}", it["pk"], it["sk"]))
        .collect()
}

#[tokio::test]
async fn neither_tokens_nor_credentials_cross_realms() {
    let rig = Rig::start().await;
    let other = twin(&rig, "other").await;
    other.get(CONFIG).await.ok();
    other.with_token(rig.root.token()).get(CONFIG).await.refused(401, UNAUTHORIZED);
    rig.root.with_token(other.token()).get(CONFIG).await.refused(401, UNAUTHORIZED);
    other.request_token(rig.stack.root(), "catalog").await.expect(401);
}

#[tokio::test]
async fn the_same_name_is_another_thing_in_each_realm() {
    let rig = Rig::start().await;
    let other = twin(&rig, "other").await;
    let mut ids = BTreeSet::new();
    for root in [&rig.demo, &other] {
        root.create_namespace(&["db"]).await;
        let created = root.create_table(&["db"], "t").await["metadata"].take();
        assert_eq!(root.get("namespaces/db/tables/t").await.ok()["metadata"], created);
        ids.insert(created["table-uuid"].to_string());
    }
    assert_eq!(ids.len(), 2);
    other.delete("namespaces/db/tables/t").await.expect(204);
    rig.demo.head("namespaces/db/tables/t").await.expect(204);
}

#[tokio::test]
async fn neither_page_tokens_nor_idempotency_keys_cross_realms() {
    let rig = Rig::start().await;
    let other = twin(&rig, "other").await;
    for root in [&rig.demo, &other] {
        let create = root.post("namespaces", json!({ "namespace": ["a"] }));
        create.header("idempotency-key", "017f22e2-79b0-7cc3-98c4-dc0c0c07398f").await.ok();
        root.head("namespaces/a").await.expect(204);
        root.create_namespace(&["b"]).await;
    }
    let first = rig.demo.get("namespaces?pageToken=&pageSize=1").await.ok();
    let next = format!("namespaces?pageToken={}", first["next-page-token"].as_str().unwrap());
    assert_eq!(rig.demo.get(&next).await.ok()["namespaces"], json!([["b"]]));
    other.get(&next).await.expect(400);
}

#[tokio::test]
async fn an_unknown_realm_is_a_404_before_any_token_is_looked_at() {
    let rig = Rig::start().await;
    for name in ["absent", "polaris", &"x".repeat(3000)] {
        rig.anonymous.with_header("polaris-realm", name).get(CONFIG).await.refused(404, NO_REALM);
    }
    rig.root.with_header("polaris-realm", REALM).get(CONFIG).await.ok();
}

#[tokio::test]
async fn a_realm_needs_a_free_name_that_fits_a_header() {
    let rig = Rig::start().await;
    let root = Credentials::random(rig.stack.serac().platform());
    for (name, kind) in [
        (REALM, ErrorKind::AlreadyExists),
        ("", ErrorKind::IllegalArgument),
        ("a b", ErrorKind::IllegalArgument),
        ("é", ErrorKind::IllegalArgument),
    ] {
        let created = rig.admin().create_realm(name, RealmSettings::default(), &root).await;
        assert_eq!(created.unwrap_err().kind, kind);
    }
    rig.root.get(CONFIG).await.ok();
}

#[tokio::test]
async fn replacing_roots_secret_ends_the_old_one_and_its_tokens() {
    let rig = Rig::start().await;
    let spare = rig.admin().replace_root_secret(REALM, true).await.unwrap();
    rig.root_again().await.get(CONFIG).await.ok();
    rig.root.get(CONFIG).await.ok();

    let new = rig.admin().replace_root_secret(REALM, false).await.unwrap();
    rig.root.get(CONFIG).await.refused(401, UNAUTHORIZED);
    rig.anonymous.request_token(rig.stack.root(), "catalog").await.expect(401);
    rig.anonymous.request_token(&spare, "catalog").await.expect(401);
    rig.anonymous.log_in(&new).await.get(CONFIG).await.ok();
}

#[tokio::test]
async fn a_deleted_realm_leaves_no_item_or_secret_and_takes_none_of_anothers() {
    let (rig, name) = (Rig::start().await, "doomed");
    let admin = rig.admin();
    let before = items(&rig).await;
    let root = twin(&rig, name).await;
    root.create_namespace(&["db"]).await;
    root.create_table(&["db"], "t").await;
    let key = Secret::new(r#"{"access-key-id": "id", "secret-access-key": "secret"}"#);
    admin.set_storage_key(name, (CloudKind::S3, Some("minio")), Some(&key)).await.unwrap();
    let opa = |settings: &mut RealmSettings| {
        settings.opa = Some(OpaSettings { url: rig.stack.url().into(), ..Default::default() });
        Ok(())
    };
    let id = admin.configure(name, opa, Some(&Secret::new("token"))).await.unwrap().id;
    let secrets = ["signing-keys", "opa-token", "storage/s3/minio"];
    for secret in secrets {
        assert!(admin.secrets().get(id, secret).await.unwrap().is_some(), "{secret}");
    }
    let own = items(&rig).await.len() - before.len();

    assert!(admin.erase_realm(name, &|_| {}).await.is_err());
    rig.clock.advance(admin.close_realm(name).await.unwrap());
    root.get(CONFIG).await.refused(404, NO_REALM);
    let erased = AtomicUsize::new(0);
    let count = |more| _ = erased.fetch_add(more, Ordering::Relaxed);
    admin.erase_realm(name, &count).await.unwrap();

    assert_eq!(items(&rig).await, before);
    // The mark added a change item, and the entry in the list of realms is not counted.
    assert_eq!(erased.into_inner(), own);
    for secret in secrets {
        assert!(admin.secrets().get(id, secret).await.unwrap().is_none(), "{secret}");
    }
    rig.root.get(CONFIG).await.ok();
}

#[tokio::test]
async fn a_deletion_that_was_cut_short_can_be_finished_and_the_name_starts_afresh() {
    let (rig, name) = (Rig::start().await, "doomed");
    let admin = rig.admin();
    let old_root = twin(&rig, name).await;
    rig.clock.advance(admin.close_realm(name).await.unwrap());
    rig.aws.next("BatchWriteItem").fail(Fault::Error(400, "AccessDeniedException"));
    admin.erase_realm(name, &|_| {}).await.unwrap_err();
    assert!(admin.realms().await.unwrap().iter().any(|it| it.name == name && it.deleting));
    assert!(admin.rotate_signing_key(name).await.unwrap_err().message.contains("being deleted"));

    admin.close_realm(name).await.unwrap();
    admin.erase_realm(name, &|_| {}).await.unwrap();
    let new_root = rig.realm(name).await;
    assert_eq!(new_root.management().get("catalogs").await.ok()["catalogs"], json!([]));
    old_root.get(CONFIG).await.refused(401, UNAUTHORIZED);
}
