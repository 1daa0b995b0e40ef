use serac_client::cell;
use serac_model::{OidcMode, Realm, Switch};
use serde_json::{Value, json};

use crate::output::{Report, moment};

pub fn json(realm: &Realm) -> Value {
    let keys = realm.keys.iter().map(|key| json!({ "id": key.id, "created": key.created }));
    json!({
        "name": realm.name,
        "id": realm.id,
        "deleting": realm.deleting,
        "shares_files": realm.shares_files,
        "signing_keys": keys.collect::<Vec<_>>(),
        "storage_keys": realm.storage_keys,
        "settings": realm.settings,
    })
}

pub fn listing(realms: &[Realm]) -> Report {
    let report = Report::new(realms.iter().map(json).collect::<Vec<_>>());
    report.table(["name", "state", "tokens", "authorizer"], realms.iter().map(summary))
}

pub fn realm(realm: &Realm) -> Report {
    let [name, state, tokens, authorizer] = summary(realm);
    let newest_key = realm.keys.last().map(|key| moment(&key.created));
    let mut rows = Vec::new();
    let mut settings = json!(realm.settings);
    settings["switches"] = Value::Null;
    flatten("", &settings, &mut rows);
    let switches = Switch::ALL.iter().filter(|it| realm.is_on(**it) != it.default_value());
    Report::new(json(realm))
        .facts([
            ("Realm", name),
            ("State", state),
            ("Tokens", tokens),
            ("Authorizer", authorizer),
            ("Signing key made", newest_key.unwrap_or_default()),
            ("Storage keys", cell(&realm.storage_keys)),
        ])
        .table(["setting", "value"], rows)
        .table(
            ["switch", "value"],
            switches.map(|it| [it.name().into(), realm.is_on(*it).to_string()]),
        )
}

fn summary(realm: &Realm) -> [String; 4] {
    let state = match (realm.deleting, realm.shares_files) {
        (true, _) => "deleting",
        (false, true) => "active, deletes no file",
        (false, false) => "active",
    };
    let tokens = match realm.settings.oidc.as_ref().map(|oidc| oidc.mode) {
        None => "internal",
        Some(OidcMode::Mixed) => "mixed",
        Some(OidcMode::External) => "external",
    };
    let authorizer = if realm.settings.opa.is_some() { "OPA" } else { "grants" };
    [realm.name.as_str(), state, tokens, authorizer].map(String::from)
}

fn flatten(path: &str, value: &Value, rows: &mut Vec<[String; 2]>) {
    let text = match value {
        Value::Null => return,
        Value::Object(fields) => {
            for (key, value) in fields {
                flatten(format!("{path}.{key}").trim_start_matches('.'), value, rows);
            }
            return;
        }
        Value::Array(items) if items.is_empty() => "none".to_owned(),
        Value::String(pem) if pem.contains('\n') => format!("{} bytes", pem.len()),
        other => cell(other),
    };
    rows.push([path.to_owned(), text]);
}
