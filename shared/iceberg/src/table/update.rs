use serde::{Deserialize, Deserializer};

use super::{EncryptionKey, PartitionStatisticsFile, Snapshot, SnapshotRef, StatisticsFile};
use crate::{
    PartitionSpec, Properties, Result, Schema, SortOrder,
    error::invalid,
    json::{self, Header, Object},
};

/// In the `Set…` updates, the id -1 means the one that the same change added last.
#[derive(Debug, Clone, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum TableUpdate {
    AssignUuid { uuid: String },
    UpgradeFormatVersion { format_version: i32 },
    AddSchema { schema: Schema },
    SetCurrentSchema { schema_id: i32 },
    AddSpec { spec: PartitionSpec },
    SetDefaultSpec { spec_id: i32 },
    AddSortOrder { sort_order: SortOrder },
    SetDefaultSortOrder { sort_order_id: i32 },
    AddSnapshot { snapshot: Snapshot },
    SetSnapshotRef { ref_name: String, reference: SnapshotRef },
    RemoveSnapshots { snapshot_ids: Vec<i64> },
    RemoveSnapshotRef { ref_name: String },
    SetLocation { location: String },
    SetProperties { updates: Properties },
    RemoveProperties { removals: Vec<String> },
    SetStatistics { statistics: StatisticsFile },
    RemoveStatistics { snapshot_id: i64 },
    SetPartitionStatistics { partition_statistics: PartitionStatisticsFile },
    RemovePartitionStatistics { snapshot_id: i64 },
    RemovePartitionSpecs { spec_ids: Vec<i32> },
    RemoveSchemas { schema_ids: Vec<i32> },
    AddEncryptionKey { encryption_key: EncryptionKey },
    RemoveEncryptionKey { key_id: String },
}

impl<'de> Deserialize<'de> for TableUpdate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        json::deserialize_request(deserializer, |object| {
            let action: String = object.required("action")?;
            Self::read(&action, object).map_err(|error| error.within(action))
        })
    }
}

impl TableUpdate {
    fn read(action: &str, object: &mut Object<'_>) -> Result<Self> {
        Ok(match action {
            "assign-uuid" => Self::AssignUuid { uuid: object.required("uuid")? },
            "upgrade-format-version" => {
                Self::UpgradeFormatVersion { format_version: object.required("format-version")? }
            }
            "add-schema" => Self::AddSchema { schema: object.part("schema")? },
            "set-current-schema" => {
                Self::SetCurrentSchema { schema_id: object.required("schema-id")? }
            }
            "add-spec" => Self::AddSpec { spec: object.part("spec")? },
            "set-default-spec" => Self::SetDefaultSpec { spec_id: object.required("spec-id")? },
            "add-sort-order" => Self::AddSortOrder { sort_order: object.part("sort-order")? },
            "set-default-sort-order" => {
                Self::SetDefaultSortOrder { sort_order_id: object.required("sort-order-id")? }
            }
            "add-snapshot" => Self::AddSnapshot { snapshot: object.part("snapshot")? },
            "set-snapshot-ref" => Self::SetSnapshotRef {
                ref_name: object.required("ref-name")?,
                reference: SnapshotRef::read(object)?,
            },
            "remove-snapshots" => {
                Self::RemoveSnapshots { snapshot_ids: object.list("snapshot-ids")? }
            }
            "remove-snapshot-ref" => {
                Self::RemoveSnapshotRef { ref_name: object.required("ref-name")? }
            }
            "set-location" => Self::SetLocation { location: object.required("location")? },
            "set-properties" => {
                Self::SetProperties { updates: crate::properties::read_updates(object)? }
            }
            "remove-properties" => {
                Self::RemoveProperties { removals: crate::properties::read_removals(object)? }
            }
            "set-statistics" => Self::SetStatistics { statistics: object.part("statistics")? },
            "remove-statistics" => {
                Self::RemoveStatistics { snapshot_id: object.required("snapshot-id")? }
            }
            "set-partition-statistics" => Self::SetPartitionStatistics {
                partition_statistics: object.part("partition-statistics")?,
            },
            "remove-partition-statistics" => {
                Self::RemovePartitionStatistics { snapshot_id: object.required("snapshot-id")? }
            }
            "remove-partition-specs" => {
                Self::RemovePartitionSpecs { spec_ids: object.list("spec-ids")? }
            }
            "remove-schemas" => Self::RemoveSchemas { schema_ids: object.list("schema-ids")? },
            "add-encryption-key" => {
                Self::AddEncryptionKey { encryption_key: object.part("encryption-key")? }
            }
            "remove-encryption-key" => {
                Self::RemoveEncryptionKey { key_id: object.required("key-id")? }
            }
            _ => return Err(invalid!("unknown update action for a table")),
        })
    }

    /// The update's name in the protocol.
    pub fn action(&self) -> &'static str {
        self.into()
    }

    /// The files that this update makes the table point at.
    pub fn referenced_files(&self) -> Vec<&str> {
        match self {
            Self::AddSnapshot { snapshot } => snapshot.files().collect(),
            Self::SetStatistics { statistics } => vec![&statistics.path],
            Self::SetPartitionStatistics { partition_statistics } => {
                vec![&partition_statistics.path]
            }
            _ => Vec::new(),
        }
    }
}
