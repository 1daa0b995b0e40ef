//! How Serac signs in to a remote, and what becomes of the secrets.

use serac_tests::{AwsCall, Fault, json};

use super::*;
use crate::iceberg::fixtures::*;
use crate::identity::mock::{Answer, Mock};

/// The names of the secrets that `operation` was called on.
fn secrets(calls: &[AwsCall], operation: &str) -> Vec<Value> {
    let calls =
        calls.iter().filter(|call| call.operation == operation && call.mentions("connections/"));
    let bodies = calls.map(|call| serde_json::from_slice::<Value>(&call.body).unwrap());
    bodies.map(|body| body.get("Name").unwrap_or(&body["SecretId"]).clone()).collect()
}

async fn federate(rig: &Rig, connection: Value) -> Reply {
    let fields = json!({ "type": "EXTERNAL", "connectionConfigInfo": connection });
    create_catalog(rig, &rig.root, "fed", "s3://warehouse/fed", fields).await
}

fn rest(uri: &str, authentication: Value) -> Value {
    json!({ "connectionType": "ICEBERG_REST", "uri": uri, "authenticationParameters": authentication })
}

fn bearer(token: &str) -> Value {
    json!({ "authenticationType": "BEARER", "bearerToken": token })
}

#[tokio::test]
async fn a_secret_goes_only_to_the_secret_store_and_ends_with_its_mount() {
    let pair = Pair::start().await;
    let (rig, secret) = (&pair.rig, pair.credentials.client_secret.expose());
    rig.aws.take_calls();
    let mut wrong = pair.connection();
    wrong["authenticationParameters"]["clientSecret"] = "wrong".into();
    pair.mount(wrong).await.refused(403, "ForbiddenException").saying("gave no token");
    let mut replies =
        vec![pair.mount(pair.connection()).await, pair.mount(pair.connection()).await];
    replies.push(rig.root.get(MOUNT).await);
    // An instance that has to read the secret.
    rig.instance().demo().get(T).await.ok();
    replies.push(rig.root.delete(MOUNT).await);

    assert!(replies.iter().all(|reply| reply.status < 300 && !reply.text().contains(secret)));
    let calls = rig.aws.take_calls();
    let told = calls.iter().filter(|call| call.mentions(secret));
    assert!(
        told.clone().all(|it| it.operation.contains("Secret") || it.url.ends_with("/oauth/tokens"))
    );
    assert_eq!(secrets(&calls, "CreateSecret").len(), 3);
    assert_eq!(secrets(&calls, "CreateSecret"), secrets(&calls, "DeleteSecret"));
}

#[tokio::test]
async fn a_catalogs_connection_is_replaced_whole_and_goes_with_its_realm() {
    let (rig, remote) = (Rig::start().await, Mock::start().await);
    remote.answer("/v1/config", Answer::json(&json!({ "overrides": { "prefix": "a%3Ab/c" } })));
    let echo = json!({ "error": { "message": "second is not a token" } });
    remote.answer("/v1/a%3Ab/c/namespaces", Answer::Text(401, echo.to_string()));
    let created = federate(&rig, rest(&remote.url, bearer("first"))).await.expect(201);
    let shown = &created["connectionConfigInfo"]["authenticationParameters"];
    assert_eq!(*shown, json!({ "authenticationType": "BEARER" }));

    let update = |connection| json!({ "connectionConfigInfo": connection });
    let without_secret = update(created["connectionConfigInfo"].clone());
    rig.management.put("catalogs/fed", without_secret).await.saying("needs a bearerToken");
    rig.management.put("catalogs/fed", update(rest(&remote.url, bearer("second")))).await.ok();
    let refusal = rig.root.catalog("fed").get("namespaces").await;
    refusal.refused(403, "ForbiddenException").saying("<secret> is not a token");
    assert!(remote.take().iter().all(|asked| asked.headers["authorization"] == "Bearer second"));

    let realm = &rig.stack.settings().default_realm;
    rig.admin().close_realm(realm).await.unwrap();
    rig.admin().erase_realm(realm, &|_| {}).await.unwrap();
    let calls = rig.aws.take_calls();
    assert_eq!(secrets(&calls, "CreateSecret").len(), 2);
    assert_eq!(secrets(&calls, "CreateSecret"), secrets(&calls, "DeleteSecret"));
}

#[tokio::test]
async fn a_refused_token_is_renewed_once() {
    let Pair { rig, .. } = Pair::mounted().await;
    let expired = || Fault::Answer(401, "{}".into());
    rig.aws.take_calls();
    rig.aws.next("GET").mentioning("sales/tables").fail(expired());
    rig.demo.get(T).await.ok();
    rig.aws.every("GET").mentioning("sales/tables").fail(expired());
    rig.demo.get(T).await.refused(403, "ForbiddenException").saying("connection's own identity");
    assert_eq!(
        rig.aws.take_calls().iter().filter(|it| it.url.ends_with("/oauth/tokens")).count(),
        2
    );
}

#[tokio::test]
async fn requests_to_glue_are_signed_by_the_connections_role() {
    let (rig, glue) = (Rig::start().await, Mock::start().await);
    glue.answer("/v1/config", Answer::json(&json!({ "defaults": { "prefix": "catalogs/1" } })));
    glue.answer("/v1/catalogs/1/namespaces", Answer::json(&json!({ "namespaces": [["db"]] })));
    let demo = rig.management.get("catalogs/demo").await.ok();
    let role = json!({
        "authenticationType": "SIGV4", "roleArn": demo["storageConfigInfo"]["roleArn"],
        "externalId": "agreed", "signingRegion": "eu-west-1", "signingName": "glue",
    });
    federate(&rig, rest(&glue.url, role)).await.expect(201);
    let fed = rig.root.catalog("fed");
    assert_eq!(fed.get("namespaces").await.ok()["namespaces"], json!([["db"]]));
    // It ignores `parent`, and has no views.
    assert_eq!(fed.get("namespaces?parent=db").await.ok()["namespaces"], json!([]));
    fed.get(format!("{VIEWS}/v")).await.refused(404, "NoSuchViewException");

    for asked in glue.take() {
        let signature = asked.headers["authorization"].to_str().unwrap();
        assert!(signature.contains("/eu-west-1/glue/aws4_request"), "{signature}");
        assert!(asked.headers.contains_key("x-amz-security-token"));
    }
    let calls = rig.aws.take_calls();
    let assumed: Vec<_> = calls.iter().filter(|call| call.operation == "AssumeRole").collect();
    assert!(matches!(assumed[..], [only] if only.mentions("ExternalId=agreed")));
}

#[tokio::test]
async fn a_bad_connection_is_refused_before_anything_is_stored() {
    let rig = Rig::start().await;
    let (here, none) = ("http://127.0.0.1:1", || json!({ "authenticationType": "IMPLICIT" }));
    let hive = |uri| json!({ "connectionType": "HIVE", "uri": uri });
    let with = |key: &str, value: &str| {
        let mut connection = rest(here, none());
        connection["properties"] = json!({ key: value });
        connection
    };
    let oauth = json!({
        "authenticationType": "OAUTH", "clientId": "c", "clientSecret": "s",
        "tokenUri": "https://login.example/token",
    });
    let for_s3 = json!({
        "authenticationType": "SIGV4", "roleArn": "arn:aws:iam::1:role/r",
        "signingRegion": "us-east-1", "signingName": "s3",
    });
    rig.aws.take_calls();
    for (connection, status, words) in [
        (rest("https://remote.example", bearer("t")), 403, "--allow-host 'https://remote.example'"),
        (rest(here, oauth), 403, "login.example"),
        (hive("thrift://127.0.0.1:1,thrift://hms.example"), 403, "thrift://hms.example:9083"),
        (hive("http://127.0.0.1"), 400, "thrift://host:9083"),
        (rest("http://user:pw@127.0.0.1", none()), 400, "no user name"),
        (rest("http://127.0.0.1/x?y", none()), 400, "no query"),
        (rest(here, bearer("a\nb")), 400, "one line"),
        (
            rest(here, json!({ "authenticationType": "GCP" })),
            400,
            "only to https://*.googleapis.com",
        ),
        (rest(here, for_s3), 400, "signingName"),
        (with("header.Authorization", "Basic x"), 400, "only headers"),
        (with("credential", "a:b"), 400, "shown to readers"),
        (with("timeout-ms", "0"), 400, "timeout-ms"),
        (json!({ "connectionType": "ICEBERG_REST" }), 400, "needs a uri"),
        (json!({ "connectionType": "BIGQUERY" }), 400, "gcp.bigquery.project-id"),
        (json!({ "connectionType": "HADOOP" }), 400, "HADOOP"),
    ] {
        federate(&rig, connection).await.saying(words).expect(status);
    }
    assert!(rig.aws.take_operations().iter().all(|it| it == "BatchGetItem"));
}

#[tokio::test]
async fn a_host_that_the_operator_takes_back_is_no_longer_called() {
    let (rig, remote) = (Rig::start().await, Mock::start().await);
    federate(&rig, rest(&remote.url, bearer("t"))).await.expect(201);
    let realm = &rig.stack.settings().default_realm;
    let no_hosts = |settings: &mut RealmSettings| {
        settings.limits.outbound_hosts.clear();
        Ok(())
    };
    rig.admin().configure(realm, no_hosts, None).await.unwrap();
    let listing = rig.instance().catalog("fed").get("namespaces").await;
    listing.refused(403, "ForbiddenException").saying("--allow-host");
    assert!(remote.take().is_empty());
}

/// A catalog whose remote is a branch of a Nessie, which sends its clients on to `uri`.
async fn sent_on_to(rig: &Rig, nessie: &Mock, uri: &str) -> Reply {
    let config = json!({ "defaults": { "prefix": "dev%7Clake" }, "overrides": { "uri": uri } });
    nessie.answer("/iceberg/dev/v1/config", Answer::json(&config));
    rig.instance().catalog("fed").get("namespaces").await
}

#[tokio::test]
async fn a_remotes_own_uri_is_followed_only_to_a_host_that_is_allowed() {
    let (rig, nessie, other) = (Rig::start().await, Mock::start().await, Mock::start().await);
    let listing = |name| Answer::json(&json!({ "namespaces": [[name]] }));
    nessie.answer("/iceberg/v1/dev%7Clake/namespaces", listing("moved"));
    nessie.answer("/iceberg/dev/v1/dev%7Clake/namespaces", listing("stayed"));
    other.answer("/iceberg/v1/dev%7Clake/namespaces", listing("elsewhere"));
    federate(&rig, rest(&format!("{}/iceberg/dev", nessie.url), bearer("t"))).await.expect(201);
    let listed =
        async |uri: String| sent_on_to(&rig, &nessie, &uri).await.ok()["namespaces"].take();
    assert_eq!(listed(format!("{}/iceberg/", nessie.url)).await, json!([["moved"]]));
    assert_eq!(listed(format!("{}/iceberg", other.url)).await, json!([["elsewhere"]]));
    other.take();

    let only_nessie = |settings: &mut RealmSettings| {
        settings.limits.outbound_hosts = vec![nessie.url.clone()];
        Ok(())
    };
    rig.admin().configure(&rig.stack.settings().default_realm, only_nessie, None).await.unwrap();
    let refusal = sent_on_to(&rig, &nessie, &format!("{}/iceberg", other.url)).await;
    refusal.refused(403, "ForbiddenException").saying(&format!("--allow-host '{}'", other.url));
    assert_eq!(listed(format!("{}/iceberg/dev", other.url)).await, json!([["stayed"]]));
    for odd in [format!("{}/x?y", nessie.url), other.url.replace("//", "//user@"), "/x".into()] {
        sent_on_to(&rig, &nessie, &odd).await.saying("no plain URL").expect(503);
    }
    assert!(other.take().is_empty());
}
