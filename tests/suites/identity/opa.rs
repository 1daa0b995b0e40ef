use std::collections::BTreeSet;

use regex_lite::Regex;
use serac_core::Services;
use serac_model::{OpaSettings, Secret};
use serac_tests::{Client, Fault, Rig, Value, grant, json};

use super::mock::{Answer, Mock};
use super::{CONFIG, FORBIDDEN, REALM, configure};

const DECISION: &str = "/v1/data/serac/authz";
const ORDERS: &str = "namespaces/sales/tables/orders";

/// A realm whose agent allows everything, with one table and the principal `etl`.
struct Scene {
    rig: Rig,
    agent: Mock,
    etl: Client,
}

impl Scene {
    async fn start(grants: &[Value]) -> Self {
        let (rig, agent) = (Rig::start().await, Mock::start().await);
        rig.demo.create_namespace(&["sales"]).await;
        rig.demo.create_table(&["sales"], "orders").await;
        let etl = rig.principal("etl", grants).await.demo();
        let url = format!("{}{DECISION}", agent.url);
        let opa = OpaSettings { url, timeout_ms: 10_000, ..OpaSettings::default() };
        configure(&rig, |settings| settings.opa = Some(opa)).await;
        agent.answer(DECISION, Answer::json(&verdict(true)));
        Self { rig, agent, etl }
    }

    fn inputs(&self) -> Vec<Value> {
        self.agent.take().into_iter().map(|asked| asked.body["input"].clone()).collect()
    }

    fn actions(&self) -> Vec<Value> {
        self.inputs().iter().map(|input| input["action"].clone()).collect()
    }
}

fn verdict(allow: bool) -> Value {
    json!({ "result": { "allow": allow } })
}

fn entity(kind: &str, name: &str, parents: &[(&str, &str)]) -> Value {
    let parents = [("ROOT", "root_container")].iter().chain(parents);
    let parents: Vec<_> =
        parents.map(|(kind, name)| json!({ "type": kind, "name": name })).collect();
    json!({ "type": kind, "name": name, "parents": parents })
}

#[tokio::test]
async fn the_agent_gets_polariss_input_and_decides_in_place_of_grants() {
    let scene = Scene::start(&[]).await;
    scene.etl.get(ORDERS).header("x-request-id", "r-1").await.ok();
    let table = entity("TABLE_LIKE", "orders", &[("CATALOG", "demo"), ("NAMESPACE", "sales")]);
    let expected = json!({
        "actor": { "principal": "etl", "roles": ["etl"] },
        "action": "LOAD_TABLE",
        "resource": { "targets": [table], "secondaries": [] },
        "context": { "request_id": "r-1", "realm": REALM },
    });
    assert_eq!(scene.inputs(), [expected]);

    scene.agent.answer(DECISION, Answer::json(&verdict(false)));
    scene.etl.get(ORDERS).await.refused(403, FORBIDDEN).saying("LOAD_TABLE").saying("sales.orders");
    scene.rig.management.get("principals").await.refused(403, FORBIDDEN);
}

#[tokio::test]
async fn a_rename_and_an_assignment_name_their_second_entity() {
    let scene = Scene::start(&[]).await;
    let named = |name| json!({ "namespace": ["sales"], "name": name });
    let rename = json!({ "source": named("orders"), "destination": named("old") });
    scene.etl.post("tables/rename", rename).await.expect(204);
    let role = json!({ "name": "service_admin" });
    scene.etl.management().put("principals/etl/principal-roles", role).await.expect(201);

    let seconds: Vec<_> =
        scene.inputs().iter().map(|it| it["resource"]["secondaries"].clone()).collect();
    let namespace = entity("NAMESPACE", "sales", &[("CATALOG", "demo")]);
    assert_eq!(seconds, [json!([namespace]), json!([entity("PRINCIPAL", "etl", &[])])]);
}

#[tokio::test]
async fn a_delegated_load_asks_for_write_and_then_for_read() {
    let scene = Scene::start(&[]).await;
    let reads =
        |body: &Value| verdict(body["input"]["action"] == "LOAD_TABLE_WITH_READ_DELEGATION");
    scene.agent.answer(DECISION, Answer::Computed(reads));
    let table = scene.etl.get(ORDERS).vended().await.ok();
    assert!(table["config"]["s3.session-token"].is_string());
    assert_eq!(
        scene.actions(),
        ["LOAD_TABLE_WITH_WRITE_DELEGATION", "LOAD_TABLE_WITH_READ_DELEGATION"]
    );
}

#[tokio::test]
async fn a_commit_needs_a_yes_for_each_kind_of_update() {
    let scene = Scene::start(&[]).await;
    let no_removals = |body: &Value| verdict(body["input"]["action"] != "REMOVE_TABLE_PROPERTIES");
    scene.agent.answer(DECISION, Answer::Computed(no_removals));
    let updates = json!([
        { "action": "set-properties", "updates": { "a": "1" } },
        { "action": "set-properties", "updates": { "b": "2" } },
        { "action": "remove-properties", "removals": ["c"] },
    ]);
    let commit = json!({ "requirements": [], "updates": updates });
    scene.etl.post(ORDERS, commit).await.refused(403, FORBIDDEN);
    let mut actions = scene.actions();
    actions.retain(|action| action != "SET_TABLE_PROPERTIES");
    assert_eq!(actions, ["REMOVE_TABLE_PROPERTIES"]);
    assert_eq!(scene.etl.get(ORDERS).await.ok()["metadata"]["properties"]["a"], Value::Null);
}

#[tokio::test]
async fn nothing_but_a_plain_yes_allows() {
    let scene = Scene::start(&[grant::on_catalog("CATALOG_MANAGE_CONTENT")]).await;
    scene.agent.answer("/yes", Answer::json(&verdict(true)));
    for answer in [
        Answer::json(&json!({})),
        Answer::json(&json!({ "result": true })),
        Answer::json(&json!({ "result": { "allow": "true" } })),
        Answer::json(&json!({ "result": { "allow": 1 } })),
        Answer::json(&json!({ "allow": true })),
        Answer::Text(200, "allow".into()),
        Answer::Text(202, verdict(true).to_string()),
        Answer::Text(500, verdict(true).to_string()),
        Answer::Redirect(format!("{}/yes", scene.agent.url)),
    ] {
        scene.agent.answer(DECISION, answer);
        scene.etl.delete(ORDERS).await.refused(403, FORBIDDEN);
    }
}

#[tokio::test]
async fn an_agent_that_cannot_be_asked_stops_the_request() {
    let scene = Scene::start(&[grant::on_catalog("CATALOG_MANAGE_CONTENT")]).await;
    scene.rig.aws.next("POST").mentioning(DECISION).fail(Fault::NotSent);
    scene.etl.delete(ORDERS).await.expect(500);
    scene.etl.get(ORDERS).await.ok();

    configure(&scene.rig, |settings| settings.opa.as_mut().unwrap().timeout_ms = 20).await;
    scene.agent.answer(DECISION, Answer::Never);
    scene.etl.delete(ORDERS).await.expect(500);

    configure(&scene.rig, |settings| settings.opa = None).await;
    scene.etl.get(ORDERS).await.ok();
}

#[tokio::test]
async fn a_refused_listing_does_not_fall_back_on_grants() {
    let scene = Scene::start(&[grant::on_table(&["sales"], "orders", "TABLE_READ_DATA")]).await;
    scene.agent.answer(DECISION, Answer::json(&verdict(false)));
    scene.etl.get("namespaces").await.refused(403, FORBIDDEN);
    scene.etl.get("namespaces/sales/tables").await.refused(403, FORBIDDEN);
}

#[tokio::test]
async fn the_agent_is_not_asked_about_tokens_existence_config_or_ones_own_rotation() {
    let scene = Scene::start(&[]).await;
    scene.etl.with_token("nonsense").get(ORDERS).await.expect(401);
    scene.etl.get("namespaces/sales/tables/absent").await.expect(404);
    scene.etl.get(CONFIG).await.ok();
    scene.etl.management().post("principals/etl/rotate", json!({})).await.ok();
    assert!(scene.inputs().is_empty());
}

#[tokio::test]
async fn a_principal_with_no_role_connects_and_gets_the_properties_only_if_the_agent_allows() {
    let scene = Scene::start(&[]).await;
    let management = &scene.rig.management;
    management.put("catalogs/demo", json!({ "properties": { "owner": "sales" } })).await.ok();
    management.delete("principal-roles/etl/catalog-roles/demo/etl").await.expect(204);
    assert_eq!(scene.etl.get(CONFIG).await.ok()["defaults"]["owner"], "sales");
    scene.etl.get(ORDERS).await.ok();

    scene.agent.answer(DECISION, Answer::json(&verdict(false)));
    let config = scene.etl.get(CONFIG).await;
    assert!(!config.text().contains("sales") && !config.text().contains("s3"), "{config:?}");
    config.ok();
}

#[tokio::test]
async fn the_bearer_token_is_sent_and_can_be_replaced() {
    let scene = Scene::start(&[]).await;
    for token in ["first-token", "second-token"] {
        let secret = Secret::new(token);
        let realm = scene.rig.admin().configure(REALM, |_| Ok(()), Some(&secret)).await.unwrap();
        assert!(!json!(realm).to_string().contains(token));
        scene.rig.clock.advance(Services::REALM_CACHE_LIFE);
        scene.etl.get(ORDERS).await.ok();
        assert_eq!(scene.agent.take()[0].headers["authorization"], format!("Bearer {token}"));
    }
}

#[tokio::test]
async fn naming_an_agent_does_not_open_its_host_to_catalogs() {
    let scene = Scene::start(&[]).await;
    configure(&scene.rig, |settings| settings.limits.outbound_hosts.clear()).await;
    let catalog = json!({
        "type": "INTERNAL",
        "name": "aimed",
        "properties": { "default-base-location": "s3://elsewhere/data" },
        "storageConfigInfo": { "storageType": "S3", "endpoint": scene.agent.url },
    });
    scene
        .rig
        .management
        .post("catalogs", catalog)
        .await
        .refused(403, FORBIDDEN)
        .saying("--allow-host");
    assert_eq!(scene.actions(), ["CREATE_CATALOG"]);
}

#[test]
fn the_reference_lists_exactly_the_actions() {
    fn names<'a>(text: &'a str, pattern: &str) -> BTreeSet<&'a str> {
        let pattern = Regex::new(pattern).unwrap();
        pattern.captures_iter(text).map(|found| found.get(1).unwrap().as_str()).collect()
    }
    let reference = include_str!("../../../docs/reference/identity.md");
    let table = reference.split_once("### Actions\n\n").unwrap().1.split("\n\n").next().unwrap();
    let documented = names(table, "`([A-Z_]+)`");
    let source = include_str!("../../../shared/core/src/authz/action.rs");
    let declared = names(source, r"(?m)^    ([A-Z_]+):\s");
    assert!(declared.contains("LOAD_TABLE"));
    let differing: Vec<_> = documented.symmetric_difference(&declared).collect();
    assert!(differing.is_empty(), "in only one of the reference and the code: {differing:?}");
}
