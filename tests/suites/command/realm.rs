use serac_core::Services;
use serac_tests::{Rig, Value, json};

use super::{Shell, assert_line};

fn root_of(rig: &Rig, printed: &Value) -> Shell {
    let field = |name: &str| printed[name].as_str().unwrap();
    Shell::new()
        .with("SERAC_URL", rig.stack.url())
        .with("SERAC_REALM", field("realm"))
        .with("SERAC_CLIENT_ID", field("client_id"))
        .with("SERAC_CLIENT_SECRET", field("client_secret"))
}

#[tokio::test]
async fn the_table_is_found_through_the_functions_variables_or_flags() {
    let rig = Rig::start().await;
    Shell::new().fails("realm list", "--table").await;
    let with = |keep: fn(&str) -> bool| {
        let variables = rig.stack.function_env().into_iter().filter(|(name, _)| keep(name));
        variables.fold(Shell::new(), |shell, (name, value)| shell.with(&name, &value))
    };
    let root = root_of(&rig, &with(|_| true).json("realm create acme").await);
    root.ok(&format!("catalog create c s3://warehouse/c --endpoint {}", rig.stack.cloud_url()))
        .await;

    let settings = rig.stack.settings();
    let flags = format!(
        "--table {} --region us-east-1 --dynamodb-endpoint {} --secrets-endpoint {}",
        settings.table,
        settings.aws.dynamodb_endpoint.as_ref().unwrap(),
        rig.stack.cloud_url()
    );
    let keys_only = with(|name| name.contains("ACCESS_KEY"));
    assert!(keys_only.ok(&format!("realm create bare {flags}")).await.contains("no storage yet"));
    let listed = keys_only.ok(&format!("realm list {flags}")).await;
    for name in ["POLARIS", "acme", "bare"] {
        assert_line(&listed, &format!("{name} active internal grants"));
    }
}

#[tokio::test]
async fn a_refusal_gives_the_command_that_allows_more() {
    let rig = Rig::start().await;
    let operator = Shell::beside(&rig);
    let narrow = "--remove-role * --remove-location * --remove-host http://127.0.0.1";
    let root = root_of(&rig, &operator.json(&format!("realm create acme {narrow}")).await);
    let create = format!(
        "catalog create c s3://warehouse/c --role-arn arn:aws:iam::000000000000:role/r --endpoint {}",
        rig.stack.cloud_url()
    );
    for _ in ["role", "location", "host"] {
        let ran = root.run(&create).await;
        let (_, cure) = ran.complaints().split_once("with: serac ").unwrap();
        operator.ok(cure.split_once(" (403").unwrap().0).await;
        rig.clock.advance(Services::REALM_CACHE_LIFE);
    }
    root.ok(&create).await;
}

#[tokio::test]
async fn settings_change_one_at_a_time() {
    let rig = Rig::start().await;
    let operator = Shell::beside(&rig);
    let configure = async |flags: &str| {
        operator.json(&format!("realm configure POLARIS {flags}")).await["settings"].take()
    };
    let url = rig.stack.url();
    configure(&format!("--oidc-issuer {url}/idp --oidc-audience a --oidc-audience b")).await;
    configure("--oidc-role-mapping ^(.+)$ PRINCIPAL_ROLE:$1 --switch ENABLE_POLICY_STORE=false")
        .await;
    let with_token = format!("realm configure POLARIS --opa-url {url}/opa --opa-token-stdin");
    assert!(!operator.feed(&with_token, "hunter2\n").await.ok().contains("hunter2"));

    let settings = configure("--auth external --session-tags table,trace-id").await;
    assert_eq!(settings["oidc"]["mode"], "external");
    assert_eq!(settings["oidc"]["audiences"], json!(["a", "b"]));
    assert_eq!(settings["oidc"]["role-mappings"][0]["replacement"], "PRINCIPAL_ROLE:$1");
    assert_eq!(settings["vending"]["session-tags"], json!(["table", "trace-id"]));
    assert!(settings["opa"]["token-version"].is_string());
    assert_line(&operator.ok("realm show POLARIS").await, "ENABLE_POLICY_STORE false");

    let moved = configure(&format!("--opa-url {}/opa", rig.stack.cloud_url())).await;
    assert_eq!(moved["opa"]["token-version"], Value::Null);
    let settings = configure("--auth internal --opa-url ''").await;
    assert_eq!((&settings["oidc"], &settings["opa"]), (&Value::Null, &Value::Null));
}

#[tokio::test]
async fn bad_settings_change_nothing() {
    let rig = Rig::start().await;
    let operator = Shell::beside(&rig);
    let before = operator.json("realm show POLARIS").await;
    for (flags, words) in [
        ("--switch ENABLE_TELEPORTATION=true", "does not support the switch"),
        ("--allow-location bucket/folder", "bucket/folder"),
        ("--allow-host https://minio.example.com/bucket", "Invalid host"),
        ("--allow-host *", "Invalid host"),
        ("--allow-role a --remove-host absent", "is not in the list"),
        ("--auth external", "--oidc-issuer"),
        ("--oidc-issuer https://login.example.com", "needs an audience"),
        ("--opa-url opa:8181", "http or https URL"),
        ("--opa-timeout-ms 5", "--opa-url"),
        ("--session-name colour", "colour"),
        ("--trust-certificates .serac/dev.json", "PEM"),
    ] {
        operator.fails(&format!("realm configure POLARIS {flags}"), words).await;
    }
    operator.fails("realm configure absent --allow-role a", "does not exist").await;
    operator.fails("realm create POLARIS", "already exists").await;
    assert_eq!(operator.json("realm show POLARIS").await, before);
}

#[tokio::test]
async fn roots_secret_and_the_signing_key_are_replaced() {
    let rig = Rig::start().await;
    let operator = Shell::beside(&rig);
    let keys = async |line| operator.json(line).await["signing_keys"].as_array().unwrap().len();
    assert_eq!(keys("realm rotate-keys POLARIS").await, 2);
    assert_eq!(keys("realm rotate-keys POLARIS --revoke").await, 1);
    rig.clock.advance(Services::REALM_CACHE_LIFE);

    let printed = operator.json("realm reset-root POLARIS").await;
    root_of(&rig, &printed).ok("catalog list").await;
    operator.fails("catalog list", "401").await;
    let realm = rig.admin().realm("POLARIS").await.unwrap().unwrap().id;
    let copy = rig.admin().secrets().get(realm, "root-credentials").await.unwrap().unwrap();
    assert!(copy.expose().contains(printed["client_secret"].as_str().unwrap()));
}

#[tokio::test]
async fn storage_keys_go_to_the_secret_store_only() {
    let rig = Rig::start().await;
    let (operator, line) =
        (Shell::beside(&rig), "realm storage-key POLARIS s3 --storage-name minio");
    let malformed = operator.feed(line, r#"{"secret-access-key": "hunter2"}"#).await;
    malformed.failed("access-key-id");
    assert!(!malformed.stderr.contains("hunter2"));

    operator.feed(line, r#"{"access-key-id": "id", "secret-access-key": "hunter2"}"#).await.ok();
    let shown = operator.ok("realm show POLARIS --json").await;
    assert!(shown.contains("storage/s3/minio") && !shown.contains("hunter2"));
    let realm = rig.admin().realm("POLARIS").await.unwrap().unwrap().id;
    let stored = async || rig.admin().secrets().get(realm, "storage/s3/minio").await.unwrap();
    assert!(stored().await.unwrap().expose().contains("hunter2"));
    operator.ok(&format!("{line} --remove")).await;
    assert!(stored().await.is_none());
}

#[tokio::test]
async fn delete_asks_first() {
    let rig = Rig::start().await;
    let operator = Shell::beside(&rig);
    for answer in ["", "y\n", "polaris\n"] {
        operator.feed("realm delete POLARIS", answer).await.failed("nothing was deleted");
    }
    operator.fails("realm delete absent --yes", "no realm named absent").await;
    assert!(!rig.admin().realm("POLARIS").await.unwrap().unwrap().deleting);
}
