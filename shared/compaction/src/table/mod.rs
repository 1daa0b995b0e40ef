//! The parts of a table's metadata that a rewrite needs.

mod partition;
mod scalar;
mod schema;
mod transform;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::str::FromStr;

use serac_model::{Error, FileCounts};
use serde::Deserialize;
use serde_json::Value as Json;
use serde_json::value::RawValue;

pub use self::partition::{Partition, Spec};
pub use self::scalar::Scalar;
pub use self::schema::{Field, Primitive, Schema, Type, sanitize};
pub use self::transform::Transform;
use crate::stop::{Result, ensure, leave};

pub const NAME_MAPPING: &str = "schema.name-mapping.default";

pub struct Table {
    pub uuid: Option<String>,
    pub version: u8,
    location: String,
    properties: BTreeMap<String, String>,
    pub schema: Schema,
    specs: HashMap<i32, Spec>,
    pub sort_order_id: i64,
    /// `None` if the table lacks the order that it names.
    pub sort_fields: Option<Vec<Json>>,
    pub last_sequence_number: i64,
    pub next_row_id: Option<i64>,
    /// Of the main branch.
    pub head: Option<Snapshot>,
    pub snapshot_ids: HashSet<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Snapshot {
    pub snapshot_id: i64,
    #[serde(default)]
    pub sequence_number: i64,
    pub timestamp_ms: i64,
    pub manifest_list: Option<String>,
    key_id: Option<String>,
    summary: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Metadata {
    format_version: u8,
    table_uuid: Option<String>,
    location: String,
    properties: Option<BTreeMap<String, Json>>,
    current_schema_id: Option<i64>,
    schemas: Option<Vec<Json>>,
    partition_specs: Option<Vec<Json>>,
    // Version 1 may have only these two.
    schema: Option<Json>,
    partition_spec: Option<Json>,
    default_sort_order_id: Option<i64>,
    sort_orders: Option<Vec<Json>>,
    last_sequence_number: Option<i64>,
    next_row_id: Option<i64>,
    current_snapshot_id: Option<i64>,
    refs: Option<Json>,
    snapshots: Option<Vec<Snapshot>>,
}

impl Table {
    pub fn parse(json: &[u8]) -> serac_model::Result<Self> {
        let invalid = |cause: &str| Error::illegal(format!("Invalid table metadata: {cause}"));
        let file: Metadata = serde_json::from_slice(json).map_err(|e| invalid(&e.to_string()))?;

        // The current schema comes first, and then the others from the newest on.
        let schemas = file.schemas.unwrap_or_else(|| file.schema.into_iter().collect());
        let schemas: Option<Vec<_>> = schemas.into_iter().rev().map(Schema::parse).collect();
        let mut schemas = schemas.ok_or_else(|| invalid("a schema is malformed"))?;
        let is_current = |schema: &Schema| file.current_schema_id.is_none_or(|id| id == schema.id);
        schemas.sort_by_key(|schema| !is_current(schema));
        let schema = schemas.first().filter(|schema| is_current(schema)).cloned();

        let specs = file.partition_specs.unwrap_or_else(|| {
            vec![serde_json::json!({ "spec-id": 0, "fields": file.partition_spec })]
        });
        let specs = specs.iter().filter_map(|spec| Spec::parse(spec, &schemas));

        let sort_order_id = file.default_sort_order_id.unwrap_or(0);
        let sort_order = file.sort_orders.iter().flatten().find(|o| o["order-id"] == sort_order_id);
        let sort_fields = sort_order.and_then(|order| order["fields"].as_array().cloned());

        let main = file.refs.and_then(|refs| refs["main"]["snapshot-id"].as_i64());
        let main = main.or(file.current_snapshot_id);
        let snapshots = file.snapshots.unwrap_or_default();
        let properties = file.properties.into_iter().flatten();
        Ok(Self {
            uuid: file.table_uuid,
            version: file.format_version,
            location: file.location,
            properties: properties.map(|(key, value)| (key, text(value))).collect(),
            schema: schema.ok_or_else(|| invalid("the current schema is missing"))?,
            specs: specs.map(|spec| (spec.id, spec)).collect(),
            sort_order_id,
            sort_fields: sort_fields.or_else(|| (sort_order_id == 0).then(Vec::new)),
            last_sequence_number: file.last_sequence_number.unwrap_or(0),
            next_row_id: file.next_row_id,
            snapshot_ids: snapshots.iter().map(|snapshot| snapshot.snapshot_id).collect(),
            head: snapshots.into_iter().find(|snapshot| Some(snapshot.snapshot_id) == main),
        })
    }

    /// The head of the main branch, if its manifests are of a kind that can be rewritten.
    pub fn supported_head(&self) -> Result<&Snapshot> {
        let head = self.head.as_ref().ok_or_else(|| leave!("The main branch is empty"))?;
        ensure!((1..=3).contains(&self.version), "The format version is {}", self.version);
        ensure!(self.version < 3 || self.next_row_id.is_some(), "The table has no next-row-id");
        let encrypted = self.property("encryption.key-id").is_some() || head.key_id.is_some();
        ensure!(!encrypted, "The table is encrypted");
        Ok(head)
    }

    pub fn spec(&self, id: i32) -> Result<&Spec> {
        self.specs.get(&id).ok_or_else(|| leave!("Partition spec {id} is missing or malformed"))
    }

    pub fn property(&self, key: &str) -> Option<&str> {
        self.properties.get(key).map(String::as_str)
    }

    pub fn number<T: FromStr>(&self, key: &str) -> Option<T> {
        self.property(key)?.trim().parse().ok()
    }

    pub fn is_set(&self, key: &str) -> bool {
        self.property(key).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    pub fn data_folder(&self) -> String {
        let hashed = self.is_set("write.object-storage.enabled");
        let path = (self.property("write.data.path"))
            .or(self.property("write.object-storage.path").filter(|_| hashed))
            .or(self.property("write.folder-storage.path"));
        self.folder(path, "data")
    }

    pub fn metadata_folder(&self) -> String {
        self.folder(self.property("write.metadata.path"), "metadata")
    }

    fn folder(&self, chosen: Option<&str>, default: &str) -> String {
        match chosen {
            Some(path) => path.trim_end_matches('/').to_owned(),
            None => format!("{}/{default}", self.location.trim_end_matches('/')),
        }
    }
}

impl Snapshot {
    /// A figure of its summary.
    pub fn total(&self, key: &str) -> Option<u64> {
        let mut summary: Json = serde_json::from_str(self.summary.as_ref()?.get()).ok()?;
        text(summary.get_mut(key)?.take()).parse().ok()
    }

    /// As far as its summary tells, for when its manifests cannot be read.
    pub fn counts(&self) -> FileCounts {
        let total = |key| self.total(key).unwrap_or(0);
        FileCounts {
            data_files: total("total-data-files"),
            delete_files: total("total-delete-files"),
            manifests: 0,
            bytes: total("total-files-size"),
        }
    }
}

fn text(value: Json) -> String {
    match value {
        Json::String(text) => text,
        other => other.to_string(),
    }
}

fn int(value: &Json) -> Option<i32> {
    value.as_i64()?.try_into().ok()
}

/// The column of a partition field or a sort field. `None` if it takes several.
pub fn source_id(field: &Json) -> Option<i32> {
    match field["source-ids"].as_array().map(Vec::as_slice) {
        Some([only]) => int(only),
        Some(_) => None,
        None => int(&field["source-id"]),
    }
}
