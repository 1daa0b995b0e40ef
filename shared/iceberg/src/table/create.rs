use uuid::Uuid;

use super::{
    Builder, TableChange, TableMetadata, TableRequirement, TableUpdate, supported_version,
};
use crate::{
    PartitionSpec, Properties, Result, Schema, SortOrder, error::ensure, partition::FIRST_FIELD_ID,
    properties, sort::UNSORTED_ID,
};

const DEFAULT_FORMAT_VERSION: i32 = 2;
const PARQUET_CODEC: &str = "write.parquet.compression-codec";
/// Engines show these as properties, but they are never stored as such.
const RESERVED: [&str; 9] = [
    "format-version",
    "uuid",
    "snapshot-count",
    "current-snapshot-id",
    "current-snapshot-summary",
    "current-snapshot-timestamp-ms",
    "current-schema",
    "default-partition-spec",
    "default-sort-order",
];
const RETRY_SETTINGS: [&str; 4] = [
    "commit.retry.num-retries",
    "commit.retry.min-wait-ms",
    "commit.retry.max-wait-ms",
    "commit.retry.total-timeout-ms",
];
const ENCRYPTION_SETTINGS: [&str; 2] = ["encryption.key-id", "encryption.data-key-length"];

#[derive(Debug, Clone)]
pub struct NewTable {
    pub schema: Schema,
    pub partition_spec: Option<PartitionSpec>,
    pub write_order: Option<SortOrder>,
    pub location: String,
    pub properties: Properties,
}

impl TableChange {
    /// The commit of a staged create, with the properties that a catalog gives to new tables:
    /// `defaults` before its own updates, and `overrides` after them.
    pub fn with_properties(&self, defaults: Properties, overrides: Properties) -> Result<Self> {
        let upgrade = |format_version| TableUpdate::UpgradeFormatVersion { format_version };
        let forced = properties::integer(&overrides, "format-version")?;
        let mut first = forced.or(properties::integer(&defaults, "format-version")?);
        if self.updates.iter().any(|it| matches!(it, TableUpdate::UpgradeFormatVersion { .. })) {
            first = None;
        }
        let [defaults, overrides] = [defaults, overrides].map(|mut updates| {
            updates.retain(|key, _| !RESERVED.contains(&key.as_str()));
            (!updates.is_empty()).then_some(TableUpdate::SetProperties { updates })
        });
        // A lower version stays until the end, since the commit's snapshot was written in it.
        let capped = |update: &TableUpdate| match (update, forced) {
            (TableUpdate::UpgradeFormatVersion { format_version }, Some(forced)) => {
                upgrade(forced.min(*format_version))
            }
            _ => update.clone(),
        };
        let updates = (first.map(upgrade).into_iter())
            .chain(self.updates.iter().map(capped))
            .chain(forced.map(upgrade))
            .chain(overrides);
        let updates = defaults.into_iter().chain(updates).collect();
        Ok(Self { requirements: self.requirements.clone(), updates })
    }
}

impl TableMetadata {
    /// Numbers columns from 1 and partition fields from 1000; every reference follows its column.
    pub fn create(new: NewTable, uuid: Uuid, now_ms: i64) -> Result<Self> {
        let NewTable { schema, partition_spec, write_order, location, mut properties } = new;
        let version = properties::integer(&properties, "format-version")?;
        let mut table = Self::empty(version, uuid, &location, now_ms)?;
        properties.retain(|key, _| !RESERVED.contains(&key.as_str()));
        properties.entry(PARQUET_CODEC.to_owned()).or_insert_with(|| "zstd".to_owned());
        check_properties(&properties, &schema, table.format_version)?;
        if write_order.as_ref().is_some_and(|order| !order.is_unsorted()) {
            table.default_sort_order_id = UNSORTED_ID + 1;
        }

        let mut builder = Builder::new(&mut table, now_ms);
        builder.set_properties(&properties)?;
        builder.add_schema(&schema.with_fresh_ids()?)?;
        if let Some(spec) = partition_spec {
            let added = spec.with_fresh_ids(&schema).and_then(|spec| builder.add_spec(&spec));
            added.map_err(|error| error.within("partition-spec"))?;
        }
        if let Some(order) = write_order {
            let added =
                order.with_fresh_ids(&schema).and_then(|order| builder.add_sort_order(&order));
            added.map_err(|error| error.within("write-order"))?;
        }
        builder.finish_new()?;
        Ok(table)
    }

    /// Commits a staged create. Field ids stay as sent, since data files already use them.
    /// The fallbacks apply where the change assigns no UUID or sets no location.
    pub fn create_from_change(
        change: &TableChange,
        fallback_uuid: Uuid,
        fallback_location: &str,
        now_ms: i64,
    ) -> Result<Self> {
        ensure!(
            change.is_create()
                && change.requirements.iter().all(|each| *each == TableRequirement::AssertCreate),
            "Invalid create requirements: assert-create must be the only one"
        );
        // The first "upgrade" names the version to start at, which may be below the default.
        let version = change.updates.iter().find_map(|update| match update {
            TableUpdate::UpgradeFormatVersion { format_version } => Some(*format_version),
            _ => None,
        });
        let location = change.updates.iter().find_map(|update| match update {
            TableUpdate::SetLocation { location } => Some(location.as_str()),
            _ => None,
        });
        let location = location.unwrap_or(fallback_location);
        let mut table = Self::empty(version, fallback_uuid, location, now_ms)?;
        let mut builder = Builder::new(&mut table, now_ms);
        builder.apply_all(&change.updates)?;
        builder.finish_new()?;
        Ok(table)
    }

    fn empty(format_version: Option<i32>, uuid: Uuid, location: &str, now_ms: i64) -> Result<Self> {
        Ok(Self {
            layout: Default::default(),
            format_version: supported_version(format_version.unwrap_or(DEFAULT_FORMAT_VERSION))?,
            uuid: uuid.to_string(),
            uuid_is_provisional: true,
            location: properties::location(location)?,
            properties: Properties::new(),
            withheld_properties: Properties::new(),
            repaired: false,
            last_updated_ms: now_ms,
            last_column_id: 0,
            last_partition_id: FIRST_FIELD_ID - 1,
            last_sequence_number: 0,
            next_row_id: 0,
            schemas: Default::default(),
            current_schema_id: 0,
            specs: Default::default(),
            default_spec_id: 0,
            sort_orders: Default::default(),
            default_sort_order_id: UNSORTED_ID,
            snapshots: Default::default(),
            refs: Default::default(),
            main_is_implied: false,
            statistics: Default::default(),
            partition_statistics: Default::default(),
            encryption_keys: Default::default(),
            snapshot_log: Vec::new(),
            metadata_log: Vec::new(),
        })
    }
}

fn check_properties(properties: &Properties, schema: &Schema, format_version: u8) -> Result<()> {
    for key in RETRY_SETTINGS {
        let value = properties::integer(properties, key)?;
        ensure!(
            value.is_none_or(|value| value >= 0),
            "Table property {key} must have non negative integer value"
        );
    }
    for key in ENCRYPTION_SETTINGS {
        ensure!(
            format_version >= 3 || !properties.contains_key(key),
            "Invalid properties for v{format_version}: {key}"
        );
    }
    for key in properties.keys() {
        if let Some(column) = key.strip_prefix("write.metadata.metrics.column.") {
            ensure!(
                schema.id_of(column).is_some(),
                "Invalid metrics config, could not find column {column} from table prop {key}"
            );
        }
    }
    Ok(())
}
