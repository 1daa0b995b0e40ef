//! Requests that the suites send again and again. Everything is in the namespace `db`.

use serac_tests::{Client, Pending, Rig, Value, encode, json};

pub const TABLES: &str = "namespaces/db/tables";
pub const VIEWS: &str = "namespaces/db/views";
pub const T: &str = "namespaces/db/tables/t";

pub async fn with_namespace() -> Rig {
    let rig = Rig::start().await;
    rig.demo.create_namespace(&["db"]).await;
    rig
}

/// Also returns the reply that made `db.t`.
pub async fn with_table() -> (Rig, Value) {
    let rig = with_namespace().await;
    let table = rig.demo.create_table(&["db"], "t").await;
    (rig, table)
}

pub fn table(name: &str) -> String {
    format!("{TABLES}/{}", encode(name))
}

pub fn schema() -> Value {
    let column = json!({ "id": 1, "name": "id", "type": "long", "required": false });
    json!({ "type": "struct", "schema-id": 0, "fields": [column] })
}

/// `fields` on top of the least that a create needs.
pub fn definition(name: &str, mut fields: Value) -> Value {
    fields["name"] = name.into();
    fields["schema"] = schema();
    fields
}

pub fn view_version(id: i32, sql: &str) -> Value {
    json!({
        "version-id": id, "timestamp-ms": 1_700_000_000_000_i64, "schema-id": 0, "summary": {},
        "default-namespace": ["db"],
        "representations": [{ "type": "sql", "sql": sql, "dialect": "spark" }],
    })
}

pub fn create_view(client: &Client, name: &str) -> Pending {
    client.post(VIEWS, definition(name, json!({ "view-version": view_version(1, "SELECT 1") })))
}

pub fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(Value::as_str).unwrap_or_else(|| panic!("{pointer}: {value}"))
}

pub fn location(loaded: &Value) -> &str {
    text(loaded, "/metadata/location")
}

pub fn file(loaded: &Value) -> &str {
    text(loaded, "/metadata-location")
}

/// The commit that appends snapshot `id` to the table as it was `loaded`.
pub fn append(loaded: &Value, id: i64) -> Value {
    let metadata = &loaded["metadata"];
    let parent = &metadata["refs"]["main"]["snapshot-id"];
    let snapshot = json!({
        "snapshot-id": id, "parent-snapshot-id": parent,
        "sequence-number": metadata["last-sequence-number"].as_i64().unwrap() + 1,
        "timestamp-ms": metadata["last-updated-ms"],
        "manifest-list": format!("{}/metadata/snap-{id}.avro", location(loaded)),
        "summary": { "operation": "append" },
    });
    json!({
        "requirements": [{ "type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": parent }],
        "updates": [
            { "action": "add-snapshot", "snapshot": snapshot },
            { "action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": id },
        ],
    })
}

/// Gives `db.t` 1,000 rows of a known size, updates half of them as DuckDB does, with a delete file
/// and no size, and then deletes 100 more.
pub async fn write_with_deletes(rig: &Rig) {
    let summaries = [
        json!({
            "operation": "append", "added-records": "1000", "total-records": "1000",
            "total-delete-files": "0", "added-files-size": "4000", "total-files-size": "4000",
        }),
        json!({
            "operation": "overwrite", "added-records": "500", "total-records": "1500",
            "added-delete-files": "1", "total-delete-files": "1",
            "added-position-deletes": "500", "total-position-deletes": "500",
        }),
        json!({
            "operation": "delete", "total-records": "1500",
            "added-delete-files": "1", "total-delete-files": "2",
            "added-position-deletes": "100", "total-position-deletes": "600",
        }),
    ];
    for (id, summary) in (1..).zip(summaries) {
        let mut commit = append(&rig.demo.get(T).await.ok(), id);
        commit["updates"][0]["snapshot"]["summary"] = summary;
        rig.demo.post(T, commit).await.ok();
    }
}

pub fn set(key: &str, value: &str) -> Value {
    json!({ "requirements": [], "updates": [{ "action": "set-properties", "updates": { key: value } }] })
}

pub fn identifier(name: &str) -> Value {
    json!({ "namespace": ["db"], "name": name })
}

pub fn rename(client: &Client, from: &str, to: &str) -> Pending {
    client
        .post("tables/rename", json!({ "source": identifier(from), "destination": identifier(to) }))
}

pub fn register(client: &Client, name: &str, file: &str) -> Pending {
    client.post("namespaces/db/register", json!({ "name": name, "metadata-location": file }))
}

pub fn transaction(client: &Client, changes: Vec<(&str, Value)>) -> Pending {
    let named = changes.into_iter().map(|(name, mut change)| {
        change["identifier"] = identifier(name);
        change
    });
    client.post("transactions/commit", json!({ "table-changes": named.collect::<Vec<_>>() }))
}

/// The values of `field` in each element of `list`.
pub fn each(list: &Value, field: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|element| element[field].clone()).collect()
}

pub fn snapshot_ids(loaded: &Value) -> Vec<Value> {
    each(&loaded["metadata"]["snapshots"], "snapshot-id")
}

pub fn overwrite(client: &Client, name: &str, file: &str) -> Pending {
    let body = json!({ "name": name, "metadata-location": file, "overwrite": true });
    client.post("namespaces/db/register", body)
}

/// The commit of a staged create, with a schema and the `more` updates.
pub fn staged_commit(more: &[Value]) -> Value {
    let first = [
        json!({ "action": "add-schema", "schema": schema() }),
        json!({ "action": "set-current-schema", "schema-id": -1 }),
    ];
    let updates = [&first, more].concat();
    json!({ "requirements": [{ "type": "assert-create" }], "updates": updates })
}
