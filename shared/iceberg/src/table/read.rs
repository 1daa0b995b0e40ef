use uuid::Uuid;

use super::{
    CLOCK_SKEW_MS, Snapshot, SnapshotRef, TableMetadata,
    entries::{KeyHeader, PartitionStatisticsHeader, StatisticsHeader},
    snapshot::{MAIN, NO_SNAPSHOT},
    supported_version,
};
use crate::{
    PartitionSpec, Result, Schema, SortOrder,
    collections::{Definition, Definitions, Ordered},
    error::{ensure, invalid},
    json::{self, Object},
    partition::{FIRST_FIELD_ID, SpecHeader},
    properties,
    schema::SchemaHeader,
    sort::{OrderHeader, UNSORTED_ID},
};

/// What writers of v1 leave out, and some engines cannot do without.
const V1_FIELDS: [&str; 4] = ["table-uuid", "schema", "partition-spec", "last-partition-id"];

impl TableMetadata {
    /// Reads and validates an uncompressed metadata file.
    pub fn parse(json: &[u8]) -> Result<Self> {
        json::read_file(json, read).map_err(|error| error.within("Invalid table metadata"))
    }

    fn check_snapshots(&self) -> Result<()> {
        let last = self.last_sequence_number;
        for number in self.snapshots.values().map(|snapshot| snapshot.sequence_number) {
            ensure!(
                number <= last,
                "Invalid snapshot with sequence number {number} greater than last sequence number {last}"
            );
        }
        for (name, reference) in self.refs.iter() {
            let id = reference.snapshot_id;
            ensure!(
                self.snapshots.get(&id).is_some(),
                "Snapshot {id} for reference {name} does not exist"
            );
        }
        Ok(())
    }

    fn check_logs(&self) -> Result<()> {
        let in_order = |times: &mut dyn Iterator<Item = i64>| {
            times
                .chain([self.last_updated_ms])
                .is_sorted_by(|earlier, later| later.saturating_add(CLOCK_SKEW_MS) >= *earlier)
        };
        let snapshots = in_order(&mut self.snapshot_log.iter().map(|entry| entry.timestamp_ms));
        ensure!(snapshots, "snapshot-log is out of order, or later than last-updated-ms");
        let files = in_order(&mut self.metadata_log.iter().map(|entry| entry.timestamp_ms));
        ensure!(files, "metadata-log is out of order, or later than last-updated-ms");
        Ok(())
    }
}

fn read(mut file: Object<'_>) -> Result<TableMetadata> {
    let format_version = supported_version(file.required("format-version")?)?;
    let v1 = format_version == 1;
    let uuid: Option<String> = file.optional("table-uuid")?;
    ensure!(v1 || uuid.is_some(), "UUID is required in format v{format_version}");
    uuid.as_deref().map(properties::check_uuid).transpose()?;
    let (schemas, current_schema_id) = schemas(&mut file, v1)?;
    schemas.require(current_schema_id)?;
    let (specs, default_spec_id) = specs(&mut file, v1)?;
    let (sort_orders, default_sort_order_id) = sort_orders(&mut file, v1)?;
    let last_partition_id = match file.optional("last-partition-id")? {
        Some(id) => id,
        None if v1 => {
            specs.iter().flat_map(PartitionSpec::field_ids).fold(FIRST_FIELD_ID - 1, i32::max)
        }
        None => return Err(invalid!("last-partition-id must exist in format v{format_version}")),
    };
    let snapshots: Vec<Snapshot> = file.parts("snapshots")?;
    let statistics = file.parts::<StatisticsHeader>("statistics")?;
    let partition_statistics = file.parts::<PartitionStatisticsHeader>("partition-statistics")?;
    let keys = file.parts::<KeyHeader>("encryption-keys")?;
    let has_refs = file.raw("refs")?.is_some();
    let mut refs = Ordered::unique("ref", file.named_parts::<SnapshotRef>("refs")?)?;
    let current = file.optional("current-snapshot-id")?.filter(|id| *id != NO_SNAPSHOT);
    let main = refs.get(MAIN).map(|main| main.snapshot_id);
    ensure!(main.is_none() || main == current, "Current snapshot ID does not match main branch");
    if let (None, Some(id)) = (main, current) {
        refs.insert(MAIN.to_owned(), SnapshotRef::branch(id).replace(None)?);
    }
    let location = properties::read_location(&mut file)?;
    let table = TableMetadata {
        format_version,
        uuid_is_provisional: uuid.is_none(),
        // The same on every instance, and for each later file that an old writer adds.
        uuid: uuid
            .unwrap_or_else(|| Uuid::new_v5(&Uuid::NAMESPACE_URL, location.as_bytes()).to_string()),
        location,
        properties: properties::read(&mut file)?,
        withheld_properties: Default::default(),
        last_updated_ms: file.required("last-updated-ms")?,
        last_column_id: file.required("last-column-id")?,
        last_partition_id,
        last_sequence_number: if v1 { 0 } else { file.required("last-sequence-number")? },
        next_row_id: if format_version < 3 { 0 } else { file.required("next-row-id")? },
        schemas,
        current_schema_id,
        specs,
        default_spec_id,
        sort_orders,
        default_sort_order_id,
        snapshots: Ordered::unique(
            "snapshot",
            snapshots.into_iter().map(|snapshot| (snapshot.id, snapshot)),
        )?,
        refs,
        main_is_implied: has_refs && main != current,
        statistics: statistics.into_iter().map(|file| (file.snapshot_id, file)).collect(),
        partition_statistics: partition_statistics
            .into_iter()
            .map(|file| (file.snapshot_id, file))
            .collect(),
        encryption_keys: Ordered::unique(
            "encryption key",
            keys.into_iter().map(|key| (key.id.clone(), key)),
        )?,
        snapshot_log: file.parts("snapshot-log")?,
        metadata_log: file.parts("metadata-log")?,
        repaired: file.is_edited()
            || main != current
            || v1 && !V1_FIELDS.iter().all(|key| file.has(key)),
        layout: file.into_layout(),
    };
    table.check_definitions()?;
    table.check_snapshots()?;
    table.check_logs()?;
    Ok(table)
}

fn schemas(file: &mut Object<'_>, v1: bool) -> Result<(Definitions<SchemaHeader>, i32)> {
    let schemas = file.parts("schemas")?;
    if !schemas.is_empty() {
        return Ok((Definitions::new(schemas)?, file.required("current-schema-id")?));
    }
    ensure!(v1, "schemas must exist in format v2 and later");
    file.mark_edited();
    let text = file.raw("schema")?.ok_or_else(|| invalid!("missing field `schema`"))?;
    let schema = Schema::adopt(&text).map_err(|error| error.within("schema"))?;
    let id = schema.id();
    Ok((Definitions::new(vec![schema])?, id))
}

fn specs(file: &mut Object<'_>, v1: bool) -> Result<(Definitions<SpecHeader>, i32)> {
    let mut specs: Vec<PartitionSpec> = file.parts("partition-specs")?;
    let default_id = if specs.is_empty() {
        ensure!(v1, "partition-specs must exist in format v2 and later");
        let fields = file
            .raw("partition-spec")?
            .ok_or_else(|| invalid!("missing field `partition-spec`"))?;
        let spec = PartitionSpec::adopt(&format!(r#"{{"spec-id":0,"fields":{fields}}}"#));
        file.mark_edited();
        specs.push(spec.map_err(|error| error.within("partition-spec"))?);
        0
    } else {
        file.required("default-spec-id")?
    };
    if specs.iter().any(|spec| spec.field_ids().count() < spec.fields.len()) {
        file.mark_edited();
    }
    let specs = specs.iter().map(|spec| spec.with_field_ids(FIRST_FIELD_ID..));
    Ok((Definitions::new(specs.collect::<Result<_>>()?)?, default_id))
}

fn sort_orders(file: &mut Object<'_>, v1: bool) -> Result<(Definitions<OrderHeader>, i32)> {
    let orders: Vec<SortOrder> = file.parts("sort-orders")?;
    if orders.is_empty() {
        ensure!(v1, "sort-orders must exist in format v2 and later");
        file.mark_edited();
        return Ok((Definitions::new(vec![SortOrder::unsorted()?])?, UNSORTED_ID));
    }
    let numbered = orders.iter().all(|order| order.is_unsorted() == (order.id() == UNSORTED_ID));
    ensure!(numbered, "Sort order ID 0 is reserved for unsorted order, which can have no other");
    Ok((Definitions::new(orders)?, file.required("default-sort-order-id")?))
}
