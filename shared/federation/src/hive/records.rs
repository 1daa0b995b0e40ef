//! The metastore's tables and databases, by the field ids of its Thrift definition.

use serac_model::{ObjectName, Properties};
use serde_json::Value;

use super::thrift::Fields;
use crate::parameters::LOCATION;
use crate::{Swap, Version};

pub const USER: &str = "serac";
/// With this, Hive's own `DROP TABLE` deletes an external table's folder.
pub const PURGE_ON_DROP: &str = "external.table.purge";
const GC_ENABLED: &str = "gc.enabled";

pub mod table {
    pub const NAME: i16 = 1;
    pub const DATABASE: i16 = 2;
    pub const STORAGE: i16 = 7;
    pub const PARTITION_KEYS: i16 = 8;
    pub const PARAMETERS: i16 = 9;
    pub const TYPE: i16 = 12;
}

const COLUMNS: i16 = 1;
const FOLDER: i16 = 2;
/// The properties that are fields of a database, and not among its parameters.
const DATABASE_FIELDS: [(&str, i16); 2] = [("comment", 2), (LOCATION, 3)];
const DATABASE_PARAMETERS: i16 = 4;

pub fn database_properties(database: &Fields) -> Properties {
    let mut properties = database.strings(DATABASE_PARAMETERS);
    for (key, id) in DATABASE_FIELDS {
        properties.extend(database.text(id).map(|value| (key.to_owned(), value.to_owned())));
    }
    properties
}

pub fn with_properties(mut database: Fields, mut properties: Properties) -> Fields {
    for (key, id) in DATABASE_FIELDS {
        database.0.remove(&id);
        database.0.extend(properties.remove(key).map(|value| (id, value.as_str().into())));
    }
    database.with(DATABASE_PARAMETERS, properties)
}

pub fn new_table(name: &ObjectName, seconds: i32) -> Fields {
    let serde = Fields::default()
        .with(2, "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe")
        .with(3, Properties::new());
    let storage = Fields::default()
        .with(3, "org.apache.hadoop.mapred.FileInputFormat")
        .with(4, "org.apache.hadoop.mapred.FileOutputFormat")
        .with(7, serde);
    let (owner, created, retention) = (3, 4, 6);
    Fields::default()
        .with(table::NAME, &*name.name.to_lowercase())
        .with(table::DATABASE, &*name.namespace.to_string().to_lowercase())
        .with(owner, USER)
        .with(created, seconds)
        .with(retention, i32::MAX)
        .with(table::STORAGE, storage)
        .with(table::PARTITION_KEYS, Vec::<Fields>::new())
        .with(table::TYPE, "EXTERNAL_TABLE")
}

/// Iceberg and Hive each have a name for whether a drop may delete the table's files. Iceberg's
/// decides, in `parameters` to which `swap` has been applied.
pub fn translate_gc(swap: Swap<'_>, parameters: &mut Properties) {
    let has = |version: Version<'_>, key| version.metadata.properties().contains_key(key);
    parameters.remove(GC_ENABLED);
    if let Some(enabled) = swap.after.metadata.properties().get(GC_ENABLED) {
        parameters.insert(PURGE_ON_DROP.into(), enabled.eq_ignore_ascii_case("true").to_string());
    } else if swap.before.is_some_and(|it| has(it, GC_ENABLED)) && !has(swap.after, PURGE_ON_DROP) {
        parameters.remove(PURGE_ON_DROP);
    }
}

/// Gives the table the folder and the columns that Hive's own users see.
pub fn with_hive_columns(table: Fields, version: Version<'_>) -> Fields {
    let schema = version.metadata.current_schema_json().and_then(|json| json.parse::<Value>().ok());
    let column = |field: &Value| {
        let name = field["name"].as_str().unwrap_or_default();
        Fields::default().with(1, name).with(2, hive_type(&field["type"]).as_str())
    };
    let columns: Vec<Fields> = schema.iter().flat_map(fields_of).map(column).collect();
    let storage = table.fields(table::STORAGE).cloned().unwrap_or_default();
    let storage = storage.with(COLUMNS, columns).with(FOLDER, version.metadata.location());
    table.with(table::STORAGE, storage)
}

fn fields_of(parent: &Value) -> impl Iterator<Item = &Value> {
    parent["fields"].as_array().into_iter().flatten()
}

fn hive_type(iceberg: &Value) -> String {
    let of = |key| hive_type(&iceberg[key]);
    match iceberg.as_str().or(iceberg["type"].as_str()).unwrap_or_default() {
        "list" => format!("array<{}>", of("element")),
        "map" => format!("map<{},{}>", of("key"), of("value")),
        "struct" => {
            let field = |it: &Value| {
                format!("{}:{}", it["name"].as_str().unwrap_or_default(), hive_type(&it["type"]))
            };
            format!("struct<{}>", fields_of(iceberg).map(field).collect::<Vec<_>>().join(","))
        }
        "long" => "bigint".into(),
        "time" | "uuid" | "string" => "string".into(),
        same @ ("boolean" | "int" | "float" | "double" | "date") => same.into(),
        other if other.starts_with("timestamp") => "timestamp".into(),
        other if other.starts_with("decimal") => other.replace(' ', ""),
        _ => "binary".into(),
    }
}
