//! The realm that the matrix is tried in.

use std::collections::BTreeMap;

use serac_core::Credentials;
use serac_model::{Kind, Privilege, Privileges};
use serac_tests::{Client, Reply, Rig, Value, grant, json};

use super::cases::{self, Case, Step, step};

pub struct World {
    pub rig: Rig,
    /// Root of another realm, calling this one.
    pub foreigner: Client,
    caller: Credentials,
    tokens: BTreeMap<String, Client>,
    /// What each placeholder in a step stands for now.
    values: BTreeMap<&'static str, String>,
    arranged: usize,
}

/// The privileges that some grant or role can give.
pub fn holdable() -> Privileges {
    let granted = Privilege::ALL.iter().copied().filter(|it| grant_of(*it).is_some());
    granted.chain([Privilege::ServiceManageAccess]).collect()
}

/// The grant of `privilege` that reaches furthest.
fn grant_of(privilege: Privilege) -> Option<Value> {
    let name = privilege.name();
    let grants = [
        (Kind::Catalog, grant::on_catalog(name)),
        (Kind::Namespace, grant::on_namespace(&["db"], name)),
        (Kind::Table, grant::on_table(&["db"], "t", name)),
        (Kind::Policy, grant::on_policy(&["db"], "p", name)),
    ];
    grants.into_iter().find(|(kind, _)| privilege.grantable_on(*kind)).map(|(_, grant)| grant)
}

fn role_of(privilege: Privilege) -> &'static str {
    if privilege == Privilege::ServiceManageAccess { "service_admin" } else { privilege.name() }
}

impl World {
    pub async fn build() -> Self {
        let rig = Rig::start().await;
        let foreigner = rig.anonymous.with_token(rig.realm("other").await.token());
        let caller = rig.create_principal("demo", "caller", &[]).await;
        let demo = rig.management.get("catalogs/demo").await.ok();
        let endpoint = demo["storageConfigInfo"]["endpoint"].as_str().unwrap().to_owned();
        let role = demo["storageConfigInfo"]["roleArn"].as_str().unwrap().to_owned();
        let (url, token) = (rig.stack.url().to_owned(), rig.root.token().to_owned());
        let values =
            [("$endpoint", endpoint), ("$role", role), ("$url", url), ("$token", token)].into();
        let mut world =
            Self { rig, foreigner, caller, tokens: BTreeMap::new(), values, arranged: 0 };
        world.run(&cases::fixtures()).await;
        let named = json!({ "name": "caller" });
        let role_in_fed = [
            step("POST M/catalogs/fed/catalog-roles", named.clone()),
            step("PUT M/principal-roles/caller/catalog-roles/fed", named),
        ];
        world.run(&role_in_fed).await;
        world.run(&keep_service_admin_out_of_catalogs()).await;
        for privilege in holdable().iter() {
            world.run(&give_role(privilege)).await;
        }
        world
    }

    /// Makes fresh objects for one call.
    pub async fn arrange(&mut self, case: &Case) {
        self.arranged += 1;
        self.values.insert("#", self.arranged.to_string());
        self.run(&case.before).await;
    }

    async fn run(&mut self, steps: &[Step]) {
        for step in steps {
            let reply = self.send(&self.rig.root, step).await;
            assert!(reply.status < 300, "{reply:?}");
            let body = reply.json();
            for (placeholder, value) in [
                ("$id", &body["id"]),
                ("$file", &body["metadata-location"]),
                ("$folder", &body["metadata"]["location"]),
                ("$uuid", &body["metadata"]["table-uuid"]),
            ] {
                self.values.extend(value.as_str().map(|value| (placeholder, value.to_owned())));
            }
        }
    }

    pub async fn send(&self, client: &Client, step: &Step) -> Reply {
        let filled =
            |text: String| self.values.iter().fold(text, |text, (from, to)| text.replace(from, to));
        let request = client.request(step.method.clone(), filled(step.path.clone()));
        match &step.body {
            Value::Null => request.await,
            body => request.body(filled(body.to_string())).await,
        }
    }

    pub async fn expect_success(&mut self, held: Privileges, case: &Case) {
        let reply = self.send_holding(held, case).await;
        let is_admitted = case.ends_in.map_or(reply.status < 300, |status| reply.status == status);
        assert!(is_admitted, "{}, with {}: {reply:?}", case.variant, super::names(held));
    }

    /// The refusal must give one of the `reasons`.
    pub async fn expect_refusal(&mut self, held: Privileges, case: &Case, reasons: &[String]) {
        let reply = self.send_holding(held, case).await;
        assert!(reply.status == 403, "{}, with {}: {reply:?}", case.variant, super::names(held));
        if case.call.method != http::Method::HEAD {
            reply.refused(403, "ForbiddenException");
            assert!(reasons.iter().any(|reason| reply.text().contains(reason)), "{reply:?}");
        }
    }

    async fn send_holding(&mut self, held: Privileges, case: &Case) -> Reply {
        let roles = held.iter().map(role_of).chain(["caller"]);
        let scope: Vec<_> = roles.map(|role| format!("PRINCIPAL_ROLE:{role}")).collect();
        let scope = scope.join(" ");
        if !self.tokens.contains_key(&scope) {
            let reply = self.rig.anonymous.request_token(&self.caller, &scope).await.ok();
            let client = self.rig.anonymous.with_token(reply["access_token"].as_str().unwrap());
            self.tokens.insert(scope.clone(), client);
        }
        self.send(&self.tokens[&scope], &case.call).await
    }
}

/// So that `service_admin` stands for `SERVICE_MANAGE_ACCESS` alone.
fn keep_service_admin_out_of_catalogs() -> Vec<Step> {
    let mut steps = vec![
        step("POST M/principal-roles", json!({ "name": "owner" })),
        step("PUT M/principals/root/principal-roles", json!({ "name": "owner" })),
    ];
    for catalog in ["demo", "fed"] {
        let roles = |holder| format!("M/principal-roles/{holder}/catalog-roles/{catalog}");
        steps.push(step(&format!("PUT {}", roles("owner")), json!({ "name": "catalog_admin" })));
        steps.push(step(&format!("DELETE {}/catalog_admin", roles("service_admin")), Value::Null));
    }
    steps
}

fn give_role(privilege: Privilege) -> Vec<Step> {
    let role = role_of(privilege);
    let named = json!({ "name": role });
    let assignment = step("PUT M/principals/caller/principal-roles", named.clone());
    let Some(grant) = grant_of(privilege) else { return vec![assignment] };
    let mut steps = vec![step("POST M/principal-roles", named.clone()), assignment];
    let catalogs: &[_] = if grant["type"] == "catalog" { &["demo", "fed"] } else { &["demo"] };
    for catalog in catalogs {
        let roles = format!("M/catalogs/{catalog}/catalog-roles");
        steps.extend([
            step(&format!("POST {roles}"), named.clone()),
            step(&format!("PUT {roles}/{role}/grants"), grant.clone()),
            step(&format!("PUT M/principal-roles/{role}/catalog-roles/{catalog}"), named.clone()),
        ]);
    }
    steps
}
