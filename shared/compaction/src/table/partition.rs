//! Partition specs, and the values that a file has for one.

use std::sync::Arc;

use serde_json::Value as Json;

use super::{Primitive, Scalar, Schema, Transform, int, source_id};
use crate::stop::{Result, leave};

/// Files of two specs are never in one partition.
#[derive(Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Partition {
    pub spec_id: i32,
    pub values: Vec<Option<Scalar>>,
}

pub struct Spec {
    pub id: i32,
    pub fields: Vec<PartitionField>,
    /// For a manifest's header: the fields, and the newest schema that has their columns.
    pub fields_json: String,
    pub schema_id: i64,
    pub schema_json: Arc<Json>,
}

pub struct PartitionField {
    pub id: i32,
    pub name: String,
    pub source_id: Option<i32>,
    pub transform: Option<Transform>,
    /// Of its values. `None` if its transform or its column is not known.
    pub kind: Option<Primitive>,
}

impl Spec {
    /// `schemas` begin with the newest.
    pub fn parse(json: &Json, schemas: &[Schema]) -> Option<Self> {
        let mut fields = Vec::new();
        // Version 1 may leave out the ids, which then count from 1000.
        for (field, default_id) in json["fields"].as_array()?.iter().zip(1000..) {
            let source_id = source_id(field);
            let source = schemas.iter().find_map(|schema| schema.find(source_id?));
            let transform = Transform::parse(field["transform"].as_str()?);
            fields.push(PartitionField {
                id: int(&field["field-id"]).unwrap_or(default_id),
                name: field["name"].as_str()?.to_owned(),
                source_id,
                transform,
                kind: transform.and_then(|it| it.result(source.map(|(_, kind)| kind))),
            });
        }
        let has_columns = |schema: &&Schema| {
            fields.iter().filter_map(|field| field.source_id).all(|id| schema.find(id).is_some())
        };
        let schema = schemas.iter().find(has_columns).or(schemas.first())?;
        Some(Self {
            id: int(&json["spec-id"])?,
            fields,
            fields_json: json["fields"].to_string(),
            schema_id: schema.id,
            schema_json: schema.json.clone(),
        })
    }

    /// The equality deletes of such a spec apply to every partition.
    pub fn is_unpartitioned(&self) -> bool {
        self.fields.iter().all(|field| field.transform == Some(Transform::Void))
    }

    /// The type of each field, without which no manifest can be written.
    pub fn types(&self) -> Result<Vec<Primitive>> {
        let unknown = |name| leave!("Partition field `{name}` has an unknown transform or column");
        self.fields.iter().map(|field| field.kind.ok_or_else(|| unknown(&field.name))).collect()
    }

    /// The columns whose value the partition gives, by field id.
    pub fn constants(&self, partition: &Partition) -> Vec<(i32, Option<Scalar>)> {
        (self.fields.iter().zip(&partition.values))
            .filter(|(field, _)| field.transform == Some(Transform::Identity))
            .filter_map(|(field, value)| Some((field.source_id?, value.clone())))
            .collect()
    }
}
