use serde::{Deserialize, Deserializer};

use super::{TableMetadata, snapshot::MAIN};
use crate::{
    Error, Result,
    error::invalid,
    json::{self, Object},
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TableRequirement {
    AssertCreate,
    AssertTableUuid {
        uuid: String,
    },
    /// Without a snapshot id, the ref must not exist.
    AssertRefSnapshotId {
        name: String,
        snapshot_id: Option<i64>,
    },
    AssertLastAssignedFieldId(i32),
    AssertCurrentSchemaId(i32),
    AssertLastAssignedPartitionId(i32),
    AssertDefaultSpecId(i32),
    AssertDefaultSortOrderId(i32),
}

impl<'de> Deserialize<'de> for TableRequirement {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        json::deserialize_request(deserializer, |object| {
            let kind: String = object.required("type")?;
            Self::read(&kind, object).map_err(|error| error.within(kind))
        })
    }
}

impl TableRequirement {
    fn read(kind: &str, object: &mut Object<'_>) -> Result<Self> {
        Ok(match kind {
            "assert-create" => Self::AssertCreate,
            "assert-table-uuid" => Self::AssertTableUuid { uuid: object.required("uuid")? },
            "assert-ref-snapshot-id" => Self::AssertRefSnapshotId {
                name: object.required("ref")?,
                snapshot_id: object.optional("snapshot-id")?,
            },
            "assert-last-assigned-field-id" => {
                Self::AssertLastAssignedFieldId(object.required("last-assigned-field-id")?)
            }
            "assert-current-schema-id" => {
                Self::AssertCurrentSchemaId(object.required("current-schema-id")?)
            }
            "assert-last-assigned-partition-id" => {
                Self::AssertLastAssignedPartitionId(object.required("last-assigned-partition-id")?)
            }
            "assert-default-spec-id" => {
                Self::AssertDefaultSpecId(object.required("default-spec-id")?)
            }
            "assert-default-sort-order-id" => {
                Self::AssertDefaultSortOrderId(object.required("default-sort-order-id")?)
            }
            _ => return Err(invalid!("unknown requirement type for a table")),
        })
    }

    pub(super) fn check(&self, table: &TableMetadata) -> Result<()> {
        match self.failure(table) {
            Some(reason) => Err(Error::Conflict(format!("Requirement failed: {reason}"))),
            None => Ok(()),
        }
    }

    /// Why the requirement fails, in Java's words, which clients and test suites match on.
    fn failure(&self, table: &TableMetadata) -> Option<String> {
        let changed = |what: &str, expected: &i32, actual: i32| {
            (*expected != actual)
                .then(|| format!("{what} changed: expected id {expected} != {actual}"))
        };
        match self {
            Self::AssertCreate => Some("table already exists".to_owned()),
            Self::AssertTableUuid { uuid } => {
                let actual = &table.uuid;
                (!uuid.eq_ignore_ascii_case(actual))
                    .then(|| format!("UUID does not match: expected {actual} != {uuid}"))
            }
            Self::AssertRefSnapshotId { name, snapshot_id } => {
                match (table.refs.get(name), snapshot_id) {
                    (None, None) => None,
                    (Some(_), None) if name == MAIN && table.main_is_implied => None,
                    (Some(found), None) => {
                        Some(format!("{} {name} was created concurrently", found.kind))
                    }
                    (None, Some(id)) => {
                        Some(format!("branch or tag {name} is missing, expected {id}"))
                    }
                    (Some(found), Some(id)) => (found.snapshot_id != *id).then(|| {
                        format!(
                            "{} {name} has changed: expected id {id} != {}",
                            found.kind, found.snapshot_id
                        )
                    }),
                }
            }
            Self::AssertLastAssignedFieldId(id) => {
                changed("last assigned field id", id, table.last_column_id)
            }
            Self::AssertCurrentSchemaId(id) => {
                changed("current schema", id, table.current_schema_id)
            }
            Self::AssertLastAssignedPartitionId(id) => {
                changed("last assigned partition id", id, table.last_partition_id)
            }
            Self::AssertDefaultSpecId(id) => {
                changed("default partition spec", id, table.default_spec_id)
            }
            Self::AssertDefaultSortOrderId(id) => {
                changed("default sort order", id, table.default_sort_order_id)
            }
        }
    }
}
