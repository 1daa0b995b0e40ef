use serac_model::Privilege::{self, *};
use serac_tests::{Value, json};

use super::{Case, Needs, Step, bare, step};

const TABLE: &str = "I/namespaces/db/tables/t";
const FOLDER: &str = "s3://warehouse/demo/db/t";
const FRESH_TABLE: &str = "I/namespaces/db/tables/t#";

pub fn cases() -> Vec<Case> {
    let config = bare("GET /api/catalog/v1/config?warehouse=demo").needing(Needs::Token);
    [vec![config], namespaces(), tables(), commits(), views()].into_iter().flatten().collect()
}

pub fn schema() -> Value {
    let column = json!({ "id": 1, "name": "id", "type": "long", "required": false });
    json!({ "type": "struct", "fields": [column] })
}

pub fn new_namespace(name: &str) -> Step {
    step("POST I/namespaces", json!({ "namespace": [name] }))
}

pub fn new_table() -> Step {
    step("POST I/namespaces/db/tables", json!({ "name": "t#", "schema": schema() }))
}

pub fn new_view(name: &str) -> Step {
    let version = json!({
        "version-id": 1, "timestamp-ms": 1, "schema-id": 0, "summary": {}, "default-namespace": [],
        "representations": [{ "type": "sql", "sql": "select 1", "dialect": "spark" }],
    });
    let view = json!({ "name": name, "schema": schema(), "view-version": version });
    step("POST I/namespaces/db/views", view)
}

fn rename(kind: &str, from: &str) -> Step {
    let name = |name: &str| json!({ "namespace": ["db"], "name": name });
    let body = json!({ "source": name(from), "destination": name("renamed#") });
    step(&format!("POST I/{kind}/rename"), body)
}

fn commit(table: &str, update: &Value) -> Step {
    step(&format!("POST {table}"), json!({ "requirements": [], "updates": [update] }))
}

/// The table `db.t`, in a known folder and with one snapshot.
pub fn lasting_table() -> [Step; 2] {
    let table = json!({ "name": "t", "schema": schema(), "location": FOLDER });
    [step("POST I/namespaces/db/tables", table), commit(TABLE, &add_snapshot())]
}

fn add_snapshot() -> Value {
    let snapshot = json!({
        "snapshot-id": 1, "sequence-number": 1, "timestamp-ms": 1,
        "summary": { "operation": "append" }, "manifest-list": "$folder/metadata/snap.avro",
    });
    json!({ "action": "add-snapshot", "snapshot": snapshot })
}

fn set_property() -> Value {
    json!({ "action": "set-properties", "updates": { "k": "#" } })
}

#[rustfmt::skip]
fn namespaces() -> Vec<Case> {
    vec![
        bare("GET I/namespaces").needs(&[NamespaceList]).listing(),
        new_namespace("n#").needs(&[NamespaceCreate]),
        bare("GET I/namespaces/db").needs(&[NamespaceReadProperties]).listing(),
        bare("HEAD I/namespaces/db").needs(&[NamespaceList]).listing(),
        step("POST I/namespaces/db/properties", json!({ "updates": { "k": "#" } })).needs(&[NamespaceWriteProperties]),
        bare("DELETE I/namespaces/n#").needs(&[NamespaceDrop]).after([new_namespace("n#")]),
    ]
}

#[rustfmt::skip]
fn tables() -> Vec<Case> {
    let drop = bare(&format!("DELETE {FRESH_TABLE}"));
    let stage = step("POST I/namespaces/db/tables", json!({ "name": "t#", "schema": schema(), "stage-create": true }));
    let register = |overwrite: bool| step("POST I/namespaces/db/register", json!({ "name": "t#", "metadata-location": "$file", "overwrite": overwrite }));
    let report = |kind: &str| step("POST I/namespaces/db/tables/t/metrics", json!({ "report-type": kind }));
    let sign = |method: &str| step("POST I/namespaces/db/tables/t/sign", json!({
        "method": method, "region": "us-east-1", "uri": "$endpoint/warehouse/demo/db/t/data/f", "headers": {},
    }));
    vec![
        bare("GET I/namespaces/db/tables").needs(&[TableList]).listing(),
        new_table().needs(&[TableCreate]),
        stage.needs(&[TableCreate]).variant("staged"),
        register(false).needing(Needs::Privileges(vec![vec![TableCreate], vec![TableDrop, TableWriteData]])).after([new_table(), drop.clone()]).variant("of a dropped table"),
        register(true).needs(&[TableFullMetadata]).after([new_table()]).variant("overwrite"),
        bare("GET I/namespaces/db/tables/t").needs(&[TableReadProperties]),
        bare("HEAD I/namespaces/db/tables/t").needs(&[TableList]),
        bare("GET I/namespaces/db/tables/t/credentials").needs(&[TableReadData]),
        sign("GET").needs(&[TableReadData]).variant("read"),
        sign("PUT").needs(&[TableReadData, TableWriteData]).variant("write"),
        report("scan-report").needs(&[TableReadData]).variant("scan"),
        report("commit-report").needs(&[TableWriteData]).variant("commit"),
        rename("tables", "t#").needs(&[TableDrop, TableList, TableCreate]).after([new_table()]),
        drop.needs(&[TableDrop]).after([new_table()]),
        bare(&format!("DELETE {FRESH_TABLE}?purgeRequested=true")).needs(&[TableDrop, TableWriteData]).after([new_table()]).variant("purge"),
        bare(&format!("POST {FRESH_TABLE}/unregister")).needs(&[TableDrop, TableReadProperties]).after([new_table()]),
    ]
}

#[rustfmt::skip]
fn commits() -> Vec<Case> {
    let statistics = json!({
        "snapshot-id": 1, "statistics-path": format!("{FOLDER}/s.puffin"), "file-size-in-bytes": 1,
        "file-footer-size-in-bytes": 1, "blob-metadata": [],
    });
    let updates: [(Privilege, Value); 18] = [
        (TableAssignUuid, json!({ "action": "assign-uuid", "uuid": "$uuid" })),
        (TableUpgradeFormatVersion, json!({ "action": "upgrade-format-version", "format-version": 2 })),
        (TableAddSchema, json!({ "action": "add-schema", "schema": schema() })),
        (TableSetCurrentSchema, json!({ "action": "set-current-schema", "schema-id": 0 })),
        (TableAddPartitionSpec, json!({ "action": "add-spec", "spec": { "spec-id": 0, "fields": [] } })),
        (TableAddSortOrder, json!({ "action": "add-sort-order", "sort-order": { "order-id": 0, "fields": [] } })),
        (TableSetDefaultSortOrder, json!({ "action": "set-default-sort-order", "sort-order-id": 0 })),
        (TableSetSnapshotRef, json!({ "action": "set-snapshot-ref", "ref-name": "kept", "type": "tag", "snapshot-id": 1 })),
        (TableSetStatistics, json!({ "action": "set-statistics", "statistics": statistics })),
        (TableSetLocation, json!({ "action": "set-location", "location": FOLDER })),
        (TableSetProperties, set_property()),
        (TableRemoveSnapshots, json!({ "action": "remove-snapshots", "snapshot-ids": [2] })),
        (TableRemoveSnapshotRef, json!({ "action": "remove-snapshot-ref", "ref-name": "r" })),
        (TableRemoveProperties, json!({ "action": "remove-properties", "removals": ["k"] })),
        (TableRemoveStatistics, json!({ "action": "remove-statistics", "snapshot-id": 1 })),
        (TableRemovePartitionSpecs, json!({ "action": "remove-partition-specs", "spec-ids": [] })),
        (TableWriteProperties, json!({ "action": "set-default-spec", "spec-id": 0 })),
        (TableAddSnapshot, add_snapshot()),
    ];
    let mut cases = Vec::from(updates.map(|(privilege, update)| {
        let case = match privilege {
            TableAddSnapshot => commit(FRESH_TABLE, &update).needs(&[privilege]).after([new_table()]),
            TableAssignUuid => commit(TABLE, &update).needs(&[privilege]).after([bare(&format!("GET {TABLE}"))]),
            _ => commit(TABLE, &update).needs(&[privilege]),
        };
        case.variant(update["action"].as_str().unwrap())
    }));

    let creation = json!({ "requirements": [{ "type": "assert-create" }], "updates": [
        { "action": "add-schema", "schema": schema() },
        { "action": "set-current-schema", "schema-id": -1 },
        { "action": "add-spec", "spec": { "spec-id": 0, "fields": [] } },
        { "action": "set-default-spec", "spec-id": -1 },
        { "action": "add-sort-order", "sort-order": { "order-id": 0, "fields": [] } },
        { "action": "set-default-sort-order", "sort-order-id": -1 },
        { "action": "set-location", "location": "s3://warehouse/demo/db/staged#" },
    ]});
    let change = json!({ "identifier": { "namespace": ["db"], "name": "t" }, "requirements": [], "updates": [set_property()] });
    cases.extend([
        step(&format!("POST {FRESH_TABLE}"), creation).needs(&[TableCreate]).variant("assert-create"),
        step("POST I/transactions/commit", json!({ "table-changes": [change] })).needs(&[TableSetProperties]).variant("set-properties"),
    ]);
    cases
}

#[rustfmt::skip]
fn views() -> Vec<Case> {
    let drop = bare("DELETE I/namespaces/db/views/v#");
    let register = step("POST I/namespaces/db/register-view", json!({ "name": "v#", "metadata-location": "$file" }));
    vec![
        bare("GET I/namespaces/db/views").needs(&[ViewList]).listing(),
        new_view("v#").needs(&[ViewCreate]),
        register.needing(Needs::Privileges(vec![vec![ViewCreate], vec![ViewDrop, ViewWriteProperties]])).after([new_view("v#"), drop.clone()]).variant("of a dropped view"),
        bare("GET I/namespaces/db/views/v").needs(&[ViewReadProperties]),
        bare("HEAD I/namespaces/db/views/v").needs(&[ViewList]),
        step("POST I/namespaces/db/views/v", json!({ "updates": [set_property()] })).needs(&[ViewWriteProperties]),
        rename("views", "v#").needs(&[ViewDrop, ViewList, ViewCreate]).after([new_view("v#")]),
        drop.needs(&[ViewDrop]).after([new_view("v#")]),
    ]
}
