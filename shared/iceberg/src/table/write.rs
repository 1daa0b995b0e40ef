use std::collections::HashSet;

use super::{TableMetadata, snapshot::NO_SNAPSHOT};
use crate::json::{Field, Object};

impl TableMetadata {
    pub fn to_json(&self) -> Vec<u8> {
        self.write(Field::list(self.snapshots.values()))
    }

    /// Leaves out the snapshots that no branch or tag points at.
    pub fn to_json_refs_only(&self) -> Vec<u8> {
        let named: HashSet<i64> =
            self.refs.values().map(|reference| reference.snapshot_id).collect();
        self.write(Field::list(
            self.snapshots.values().filter(|snapshot| named.contains(&snapshot.id)),
        ))
    }

    /// The fields that Java writes for this format version, in its order.
    fn write(&self, snapshots: Field<'_>) -> Vec<u8> {
        let (v1, v3) = (self.format_version == 1, self.format_version >= 3);
        let current_snapshot_id = self.current_snapshot_id().or((!v3).then_some(NO_SNAPSHOT));
        self.layout.write(vec![
            ("format-version", Field::value(self.format_version)),
            ("table-uuid", Field::value(self.uuid.as_str())),
            ("location", Field::value(self.location())),
            ("last-sequence-number", Field::when(!v1, || Field::value(self.last_sequence_number))),
            ("last-updated-ms", Field::value(self.last_updated_ms)),
            ("last-column-id", Field::value(self.last_column_id)),
            ("schema", Field::when(v1, || self.v1_schema())),
            ("current-schema-id", Field::value(self.current_schema_id)),
            ("schemas", Field::list(self.schemas.iter())),
            ("partition-spec", Field::when(v1, || self.v1_partition_spec())),
            ("default-spec-id", Field::value(self.default_spec_id)),
            ("partition-specs", Field::list(self.specs.iter())),
            ("last-partition-id", Field::value(self.last_partition_id)),
            ("default-sort-order-id", Field::value(self.default_sort_order_id)),
            ("sort-orders", Field::list(self.sort_orders.iter())),
            ("properties", Field::Strings(&self.properties)),
            ("current-snapshot-id", Field::value(current_snapshot_id)),
            ("next-row-id", Field::when(v3, || Field::value(self.next_row_id))),
            (
                "encryption-keys",
                Field::when(!self.encryption_keys.is_empty(), || {
                    Field::list(self.encryption_keys.values())
                }),
            ),
            (
                "refs",
                Field::map(self.refs.iter().map(|(name, reference)| (name, reference.json()))),
            ),
            ("snapshots", snapshots),
            ("statistics", Field::list(self.statistics.values())),
            ("partition-statistics", Field::list(self.partition_statistics.values())),
            ("snapshot-log", Field::list(&self.snapshot_log)),
            ("metadata-log", Field::list(&self.metadata_log)),
        ])
    }

    fn v1_schema(&self) -> Field<'_> {
        let schema = self.schemas.get(self.current_schema_id);
        schema.map_or(Field::Absent, |schema| Field::Json(schema.json().to_owned()))
    }

    fn v1_partition_spec(&self) -> Field<'_> {
        let spec = self.specs.get(self.default_spec_id);
        let fields = spec.and_then(|spec| Object::parse(spec.json()).ok()?.raw("fields").ok()?);
        fields.map_or(Field::Absent, |fields| Field::Json(fields.into_owned()))
    }
}
