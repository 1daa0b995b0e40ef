//! What the catalog's store relies on in dynoxide.

use serac_emulator::DynamoDb;
use serde_json::{Value, json};

use crate::rig::{Client, Reply, Rig, copy_folder, credentials, listener};

struct Db {
    server: DynamoDb,
    rig: Rig,
}

impl Db {
    async fn start(file: Option<&std::path::Path>) -> Self {
        let rig = Rig::start().await;
        Self { server: DynamoDb::start(file, &rig.cloud, listener()).await.unwrap(), rig }
    }

    fn used_by(&self, client: Client) -> Client {
        Client { endpoint: self.server.endpoint().into(), ..client }
    }
}

/// Calls `action` on the table `things`.
async fn call(db: &Db, action: &str, mut body: Value) -> Reply {
    let client = db.used_by(db.rig.admin());
    if action != "TransactWriteItems" {
        body["TableName"] = "things".into();
    }
    client.json("dynamodb", &format!("DynamoDB_20120810.{action}"), &body).send().await
}

async fn with_table(file: Option<&std::path::Path>) -> Db {
    let db = Db::start(file).await;
    let table = json!({
        "KeySchema": [{ "AttributeName": "pk", "KeyType": "HASH" }],
        "AttributeDefinitions": [{ "AttributeName": "pk", "AttributeType": "S" }],
        "BillingMode": "PAY_PER_REQUEST",
    });
    call(&db, "CreateTable", table).await.expect(200);
    db
}

#[tokio::test]
async fn items_survive_a_restart_unless_they_have_expired() {
    let (before, after) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let db = with_table(Some(&before.path().join("new/db"))).await;
    let ttl = json!({ "TimeToLiveSpecification": { "AttributeName": "ttl", "Enabled": true } });
    call(&db, "UpdateTimeToLive", ttl).await.expect(200);
    let now = jiff::Timestamp::now().as_second();
    for (key, expiry) in [("expired", now - 60), ("kept", now + 3600)] {
        call(
            &db,
            "PutItem",
            json!({ "Item": { "pk": { "S": key }, "ttl": { "N": expiry.to_string() } } }),
        )
        .await
        .expect(200);
    }
    copy_folder(before.path(), after.path());

    let db = Db::start(Some(&after.path().join("new/db"))).await;
    // The first sweep runs in the background of the start.
    let mut scan = Value::Null;
    for _ in 0..10_000 {
        scan = call(&db, "Scan", json!({})).await.expect(200).json();
        if scan["Count"] != 2 {
            break;
        }
    }
    assert_eq!((&scan["Count"], &scan["Items"][0]["pk"]["S"]), (&json!(1), &json!("kept")));
}

#[tokio::test]
async fn a_failed_condition_returns_the_item() {
    let db = with_table(None).await;
    let (key, item) =
        (json!({ "pk": { "S": "a" } }), json!({ "pk": { "S": "a" }, "rev": { "N": "1" } }));
    call(&db, "PutItem", json!({ "Item": item })).await.expect(200);
    for (action, mut write) in [
        ("Put", json!({ "Item": key })),
        ("Update", json!({ "Key": key, "UpdateExpression": "REMOVE rev" })),
        ("Delete", json!({ "Key": key })),
        ("ConditionCheck", json!({ "Key": key })),
    ] {
        write["TableName"] = "things".into();
        write["ConditionExpression"] = "attribute_not_exists(pk)".into();
        write["ReturnValuesOnConditionCheckFailure"] = "ALL_OLD".into();
        let reply =
            call(&db, "TransactWriteItems", json!({ "TransactItems": [{ action: write }] })).await;
        let reason =
            &reply.refused(400, "TransactionCanceledException").json()["CancellationReasons"][0];
        assert_eq!(
            (&reason["Code"], &reason["Item"]),
            (&json!("ConditionalCheckFailed"), &item),
            "{action}"
        );
        if action != "ConditionCheck" {
            let reply = call(&db, &format!("{action}Item"), write).await;
            assert_eq!(
                reply.refused(400, "ConditionalCheckFailedException").json()["Item"],
                item,
                "{action}"
            );
        }
    }
}

#[tokio::test]
async fn a_request_token_makes_a_transaction_idempotent() {
    let db = with_table(None).await;
    let create = |token: &str, key: &str| {
        let put = json!({ "TableName": "things", "Item": { "pk": { "S": key } }, "ConditionExpression": "attribute_not_exists(pk)" });
        call(
            &db,
            "TransactWriteItems",
            json!({ "ClientRequestToken": token, "TransactItems": [{ "Put": put }] }),
        )
    };
    create("first", "a").await.expect(200);
    create("first", "a").await.expect(200);
    create("first", "b").await.refused(400, "IdempotentParameterMismatchException");
    create("second", "a").await.refused(400, "TransactionCanceledException");
}

#[tokio::test]
async fn only_the_administrators_signature_for_this_very_call_counts() {
    let db = with_table(None).await;
    let (target, put) = (
        "DynamoDB_20120810.PutItem",
        |key: &str| json!({ "TableName": "things", "Item": { "pk": { "S": key } } }),
    );
    let known_id = &db.rig.cloud.admin_keys().access_key_id;
    for (client, code) in [
        (db.rig.client(credentials("made-up", "made-up", None)), "UnrecognizedClientException"),
        (db.rig.client(credentials(known_id, "made-up", None)), "InvalidSignatureException"),
        (db.rig.unlimited_session().await, "AccessDeniedException"),
    ] {
        db.used_by(client).json("dynamodb", target, &put("a")).send().await.refused(400, code);
    }
    let admin = db.used_by(db.rig.admin());
    let unsigned = admin.json("dynamodb", target, &put("a")).unsigned();
    admin.transmit(unsigned).await.refused(400, "MissingAuthenticationTokenException");
    let (mut altered, _) = admin.json("dynamodb", target, &put("a")).sign();
    *altered.body_mut() = put("b").to_string().into();
    admin.transmit(altered).await.refused(400, "InvalidSignatureException");
    assert_eq!(call(&db, "Scan", json!({})).await.expect(200).json()["Count"], 0);
}
