//! Rotation and reset.

use serac_core::Credentials;
use serac_model::{Secret, Switch};
use serac_tests::{Rig, Value, grant, json};

use super::{INVALID, names};

const CONFIG: &str = "/api/catalog/v1/config?warehouse=demo";

fn credentials(reply: &Value) -> Credentials {
    let text = |field: &str| reply["credentials"][field].as_str().unwrap().to_owned();
    assert_eq!(reply["principal"]["clientId"], text("clientId"));
    Credentials { client_id: text("clientId"), client_secret: Secret::new(text("clientSecret")) }
}

async fn works(rig: &Rig, credentials: &Credentials) -> bool {
    let reply = rig.anonymous.request_token(credentials, "PRINCIPAL_ROLE:ALL").await;
    assert!(matches!(reply.status, 200 | 401), "{reply:?}");
    reply.status == 200
}

#[tokio::test]
async fn a_secret_is_made_by_the_server_and_never_stored() {
    let rig = Rig::start().await;
    let new = json!({ "name": "etl", "clientId": "chosen" });
    let made = credentials(&rig.management.post("principals", new).await.expect(201));
    assert_eq!((made.client_id.len(), made.client_secret.expose().len()), (16, 32));
    assert!(works(&rig, &made).await);
    assert!(!rig.aws.take_calls().iter().any(|call| call.mentions(made.client_secret.expose())));
    rig.management.delete("principals/etl").await.expect(204);
    assert!(!works(&rig, &made).await);
}

#[tokio::test]
async fn a_rotated_secret_works_until_the_next_rotation() {
    let rig = Rig::start().await;
    let first = rig.create_principal("demo", "etl", &[]).await;
    let etl = rig.anonymous.log_in(&first).await.management();
    let second = credentials(&etl.post("principals/etl/rotate", json!({})).await.ok());
    assert_eq!(second.client_id, first.client_id);
    assert!(works(&rig, &first).await && works(&rig, &second).await);

    let third = credentials(&etl.post("principals/etl/rotate", json!({})).await.ok());
    assert!(!works(&rig, &first).await && works(&rig, &second).await && works(&rig, &third).await);
}

#[tokio::test]
async fn a_principal_that_must_rotate_can_do_nothing_else_first() {
    let rig = Rig::start().await;
    let api = &rig.management;
    rig.demo.create_namespace(&["db"]).await;
    rig.principal("lister", &[grant::on_catalog("NAMESPACE_LIST")]).await;
    let new = json!({ "principal": { "name": "etl" }, "credentialRotationRequired": true });
    let handed_over = credentials(&api.post("principals", new).await.expect(201));
    api.put("principals/etl/principal-roles", json!({ "name": "lister" })).await.expect(201);
    let etl = rig.anonymous.log_in(&handed_over).await;
    etl.demo().get("namespaces").await.refused(403, "ForbiddenException").saying("must rotate");

    let rotated = etl.management().post("principals/etl/rotate", json!({})).await.ok();
    assert_eq!(rotated["principal"]["entityVersion"], 2);
    assert!(!works(&rig, &handed_over).await);
    // Whoever else saw the first secret may have a token.
    etl.get(CONFIG).await.expect(401);
    rig.anonymous.log_in(&credentials(&rotated)).await.demo().get("namespaces").await.ok();
}

#[tokio::test]
async fn a_reset_ends_both_secrets_and_every_token() {
    let rig = Rig::start().await;
    let first = rig.create_principal("demo", "etl", &[]).await;
    let etl = rig.anonymous.log_in(&first).await.management();
    let second = credentials(&etl.post("principals/etl/rotate", json!({})).await.ok());

    let without_a_body = rig.management.request(http::Method::POST, "principals/etl/reset");
    let reset = credentials(&without_a_body.await.ok());
    assert_eq!(reset.client_id, first.client_id);
    assert!(!works(&rig, &first).await && !works(&rig, &second).await && works(&rig, &reset).await);
    etl.get(CONFIG).await.expect(401);
}

#[tokio::test]
async fn a_reset_can_bring_credentials_from_elsewhere() {
    let rig = Rig::start().await;
    let before = rig.create_principal("demo", "etl", &[]).await;
    rig.principal("other", &[]).await;
    let reset = |name: &str, id: &str, secret: &str| {
        let body = json!({ "clientId": id, "clientSecret": secret });
        rig.management.post(format!("principals/{name}/reset"), body)
    };
    let chosen = credentials(&reset("etl", "my id", "my secret").await.ok());
    assert_eq!((&*chosen.client_id, chosen.client_secret.expose()), ("my id", "my secret"));
    assert!(works(&rig, &chosen).await);

    reset("other", "my id", "x").await.refused(409, "AlreadyExistsException");
    reset("other", "", "x").await.refused(400, INVALID).saying("clientId");
    reset("other", "x", "").await.refused(400, INVALID).saying("clientSecret");
    reset("other", &before.client_id, "x").await.ok();
    assert!(works(&rig, &chosen).await && !works(&rig, &before).await);
}

#[tokio::test]
async fn resets_can_be_switched_off() {
    let rig = Rig::start().await;
    let root = rig.realm_switched(&[(Switch::CredentialReset, false)]).await;
    (root.management().post("principals/root/reset", json!({})).await)
        .refused(406, "UnsupportedOperationException");
}

#[tokio::test]
async fn the_operators_reset_rescues_a_realm_without_an_administrator() {
    let rig = Rig::start().await;
    // As an earlier release could leave it.
    let table = &rig.stack.settings().table;
    let scan = rig.dynamodb("Scan", json!({ "TableName": table })).await;
    let mut items = scan["Items"].as_array().unwrap().iter();
    let mut item = items.find(|it| !it["secrets"].is_null()).unwrap().clone();
    item["roles"] = json!({ "M": {} });
    rig.dynamodb("PutItem", json!({ "TableName": table, "Item": item })).await;
    rig.management.get("principals").await.expect(403);
    let realm = &rig.stack.settings().default_realm;
    let root = rig.admin().replace_root_secret(realm, false).await.unwrap();
    let api = rig.anonymous.log_in(&root).await.management();
    assert_eq!(names(&api, "principal-roles/service_admin/principals").await, ["root"]);
}

#[tokio::test]
async fn a_reset_refuses_characters_that_nobody_can_see() {
    let rig = Rig::start().await;
    let before = rig.create_principal("demo", "etl", &[]).await;
    for field in ["clientId", "clientSecret"] {
        for (value, cause) in [
            ("\u{feff}dummy", "byte order mark"),
            ("dum\u{200b}my", "U+200B"),
            ("dummy\u{a0}", "U+00A0"),
        ] {
            let reply = rig.management.post("principals/etl/reset", json!({ field: value })).await;
            reply.saying(field).saying(cause).expect(400);
        }
    }
    assert!(works(&rig, &before).await);
}
