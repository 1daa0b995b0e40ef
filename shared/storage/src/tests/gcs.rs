use aws_lc_rs::signature::{RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use percent_encoding::percent_decode_str;
use serac_model::ErrorKind::{Forbidden, Validation};
use serde_json::{Value, json};

use super::rig::{START, World, assert_refused, assert_says};
use crate::Access::{Read, ReadWrite};

const TABLE: &str = "gs://lake/ns/t1";

fn last_rules(world: &World) -> Value {
    let options = &world.network.last("options=").form()["options"];
    serde_json::from_str::<Value>(options).unwrap()["accessBoundary"]["accessBoundaryRules"].take()
}

#[tokio::test]
async fn a_token_is_bounded_to_the_folder_and_ends_with_its_source() {
    let world = World::with_stand_ins().await;
    let catalog = world.gcs(json!({}));
    let rule = |role: &str, expression: &str| {
        json!({
            "availableResource": "//storage.googleapis.com/projects/_/buckets/lake",
            "availablePermissions": [format!("inRole:roles/storage.{role}")],
            "availabilityCondition": {"expression": expression},
        })
    };
    let object = "resource.name.startsWith('projects/_/buckets/lake/objects/ns/t1/')";
    let list =
        "api.getAttribute('storage.googleapis.com/objectListPrefix', '').startsWith('ns/t1/')";
    let read = rule("objectViewer", &format!("{object} || {list}"));

    catalog.vend(TABLE, Read).await;
    assert_eq!(last_rules(&world), json!([read]));
    world.clock.advance(600);
    let config = catalog.vend(TABLE, ReadWrite).await;
    assert_eq!(last_rules(&world), json!([read, rule("objectUser", object)]));
    assert_eq!(config["gcs.oauth2.token-expires-at"], (START.0 + 3_600_000).to_string());
    assert_ne!(config["gcs.oauth2.token"], world.network.last("options=").form()["subject_token"]);
}

#[tokio::test]
async fn a_location_stays_text_however_often_it_is_decoded() {
    let world = World::with_stand_ins().await;
    world.gcs(json!({})).vend("gs://lake/') || true || ('%27+\"销🐧", Read).await;
    let literal = r#"('\') || true || (\'\u002527\u002b\"\u9500\U0001f427/')"#;
    let rules = last_rules(&world);
    assert_says(rules[0]["availabilityCondition"]["expression"].as_str().unwrap(), literal);
}

#[tokio::test]
async fn a_scope_past_googles_limits_is_refused() {
    let world = World::with_stand_ins().await;
    let buckets: Vec<_> = (0..6).map(|n| format!("gs://b{n}")).collect();
    let folders: Vec<_> = (0..7).map(|n| format!("gs://b0/{n}")).collect();
    let catalog = world.gcs(json!({"allowedLocations": buckets}));
    for (scope, limit) in [(&buckets, "10 rules"), (&folders, "12 '||'")] {
        let scope: Vec<_> = scope.iter().map(String::as_str).collect();
        assert_refused(catalog.try_vend(&scope, ReadWrite).await, Validation, limit);
        catalog.try_vend(&scope[1..], ReadWrite).await.unwrap();
    }
}

#[tokio::test]
async fn the_server_federates_its_aws_identity_and_acts_as_the_service_account() {
    let world = World::with_stand_ins().await;
    world.gcs(json!({"gcsServiceAccount": "lake@p.iam.test"})).vend(TABLE, Read).await;

    let form = world.network.last("aws4_request").form();
    assert_eq!(form["audience"], "//iam.googleapis.com/provider");
    let proof = percent_decode_str(&form["subject_token"]).decode_utf8().unwrap();
    assert_says(&proof, "https://sts.us-east-1.amazonaws.com?Action=GetCallerIdentity");
    assert_says(&proof, "SignedHeaders=host;x-amz-date;x-goog-cloud-target-resource");
    assert_eq!(
        world.network.last(":generateAccessToken").url(),
        "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/\
         lake@p.iam.test:generateAccessToken"
    );
    assert_eq!(world.network.last("options=").form()["subject_token"], "impersonated");
}

#[tokio::test]
async fn a_realm_without_federation_needs_a_stored_key() {
    let mut world = World::with_stand_ins().await;
    world.realm.settings.vending.gcs.identity_provider = None;
    let catalog = world.gcs(json!({}));
    assert_refused(catalog.try_vend(&[TABLE], Read).await, Forbidden, "no identity on Google");

    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap();
    let file = json!({
        "client_email": "lake@p.iam.test", "private_key": key.serialize_pem(),
        "token_uri": "https://other.test",
    });
    world.store_key("storage/gcs/default", file);
    world.clock.advance(60);
    catalog.vend(TABLE, Read).await;

    let sent = world.network.last("jwt-bearer");
    assert_eq!(sent.url(), "https://oauth2.googleapis.com/token");
    let form = sent.form();
    let (text, signature) = form["assertion"].rsplit_once('.').unwrap();
    let public = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, key.public_key_raw());
    public.verify(text.as_bytes(), &URL_SAFE_NO_PAD.decode(signature).unwrap()).unwrap();
}

#[tokio::test]
async fn metadata_files_go_to_the_json_api() {
    let world = World::with_stand_ins().await;
    let (catalog, file) = (world.gcs(json!({})), "gs://lake/t/a&b");
    catalog.write(file, "x").await.unwrap();
    assert_eq!(catalog.read(file).await.unwrap().unwrap(), "content");
    catalog.delete(file).await.unwrap();
    let sent = world.network.all("/storage/v1/");
    let urls = sent.iter().map(|it| it.url().replace("https://storage.googleapis.com", ""));
    let expected = [
        "/upload/storage/v1/b/lake/o?uploadType=media&name=t%2Fa%26b",
        "/download/storage/v1/b/lake/o/t%2Fa%26b?alt=media",
        "/storage/v1/b/lake/o/t%2Fa%26b",
    ];
    assert_eq!(urls.collect::<Vec<_>>(), expected);
}

#[tokio::test]
async fn a_token_of_a_realm_that_shares_its_files_cannot_delete() {
    let mut world = World::with_stand_ins().await;
    world.realm.shares_files = true;
    world.gcs(json!({})).vend(TABLE, ReadWrite).await;
    let rules = json!(last_rules(&world));
    let roles = rules.as_array().unwrap().iter().map(|rule| &rule["availablePermissions"]);
    assert_eq!(
        json!(Vec::from_iter(roles)),
        json!([["inRole:roles/storage.objectViewer"], ["inRole:roles/storage.objectCreator"]])
    );
}
