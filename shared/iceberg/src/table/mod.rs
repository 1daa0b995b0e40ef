mod builder;
mod create;
mod encryption;
mod entries;
mod expired;
mod expiry;
mod history;
mod inspect;
mod read;
mod rebase;
mod requirement;
mod rollback;
mod snapshot;
mod streaming;
mod update;
mod write;

use uuid::{Uuid, Version};

use crate::{
    Properties, Result,
    collections::{Definitions, Ordered},
    error::invalid,
    json::{Layout, Part},
    partition::SpecHeader,
    properties,
    schema::SchemaHeader,
    sort::OrderHeader,
};
use builder::Builder;
pub use create::NewTable;
pub use entries::{EncryptionKey, PartitionStatisticsFile, StatisticsFile};
use entries::{MetadataLogEntry, SnapshotLogEntry};
pub use expired::ExpiredSnapshots;
pub use expiry::{ExpiryPlan, Retention};
pub use inspect::SnapshotView;
pub use rebase::Rebase;
pub use requirement::TableRequirement;
pub use rollback::{TableRollback, UndoneWriter};
pub use snapshot::{Snapshot, SnapshotRef};
pub use update::TableUpdate;

const PREVIOUS_VERSIONS_MAX: &str = "write.metadata.previous-versions-max";
const DEFAULT_PREVIOUS_VERSIONS: i32 = 100;
/// How far Java lets the timestamps in a file run backwards.
const CLOCK_SKEW_MS: i64 = 60_000;

/// One request's changes to one table.
#[derive(Debug, Clone, Default)]
pub struct TableChange {
    pub requirements: Vec<TableRequirement>,
    pub updates: Vec<TableUpdate>,
}

impl TableChange {
    /// Whether this commits a staged create.
    pub fn is_create(&self) -> bool {
        self.requirements.contains(&TableRequirement::AssertCreate)
    }

    /// Whether this asserts a UUID that Serac may have derived for a v1 file without one.
    pub fn may_assert_made_up_uuid(&self) -> bool {
        self.requirements.iter().any(|requirement| match requirement {
            TableRequirement::AssertTableUuid { uuid } => {
                Uuid::try_parse(uuid).is_ok_and(|uuid| uuid.get_version() == Some(Version::Sha1))
            }
            _ => false,
        })
    }
}

/// A table's metadata file. Clones share the text of schemas, snapshots and other parts.
#[derive(Debug, Clone)]
pub struct TableMetadata {
    layout: Layout,
    format_version: u8,
    uuid: String,
    /// No file has this UUID yet, so a client may still assign another.
    uuid_is_provisional: bool,
    location: String,
    properties: Properties,
    withheld_properties: Properties,
    repaired: bool,
    last_updated_ms: i64,
    last_column_id: i32,
    last_partition_id: i32,
    last_sequence_number: i64,
    next_row_id: i64,
    schemas: Definitions<SchemaHeader>,
    current_schema_id: i32,
    specs: Definitions<SpecHeader>,
    default_spec_id: i32,
    sort_orders: Definitions<OrderHeader>,
    default_sort_order_id: i32,
    snapshots: Ordered<i64, Snapshot>,
    refs: Ordered<String, Part<SnapshotRef>>,
    /// The file has a current snapshot, and `refs` without `main`. Java sees no such branch in it,
    /// and other clients do.
    main_is_implied: bool,
    statistics: Ordered<i64, StatisticsFile>,
    partition_statistics: Ordered<i64, PartitionStatisticsFile>,
    encryption_keys: Ordered<String, EncryptionKey>,
    snapshot_log: Vec<Part<SnapshotLogEntry>>,
    metadata_log: Vec<Part<MetadataLogEntry>>,
}

impl TableMetadata {
    /// Applies `changes` in order, checking each one's requirements against the result of those
    /// before it. `current_file` is where `self` is stored. Returns `None` if nothing changed.
    pub fn commit(
        &self,
        changes: &[&TableChange],
        current_file: &str,
        now_ms: i64,
    ) -> Result<Option<Self>> {
        let mut table = self.clone();
        let mut changed = false;
        for change in changes {
            change.requirements.iter().try_for_each(|requirement| requirement.check(&table))?;
            table.check_encryption_key_stays(change)?;
            let mut builder = Builder::new(&mut table, now_ms);
            builder.apply_all(&change.updates)?;
            changed |= builder.finish()?;
        }
        if !changed {
            return Ok(None);
        }
        table.log_previous_file(current_file, self.last_updated_ms);
        Ok(Some(table))
    }

    /// The change that makes a snapshot, given as JSON, the head of the main branch. Its parent must
    /// be the head now. The branch keeps its retention settings.
    pub fn advancing_main(&self, snapshot: &str) -> Result<TableChange> {
        let snapshot = Snapshot::adopt(snapshot)?;
        let main =
            self.refs.get(snapshot::MAIN).filter(|it| Some(it.snapshot_id) == snapshot.parent);
        let main = main.ok_or_else(|| invalid!("The snapshot does not follow the main branch"))?;
        let mut reference = SnapshotRef::clone(main);
        reference.snapshot_id = snapshot.id;
        let updates = vec![
            TableUpdate::AddSnapshot { snapshot },
            TableUpdate::SetSnapshotRef { ref_name: snapshot::MAIN.to_owned(), reference },
        ];
        Ok(TableChange { requirements: Vec::new(), updates })
    }

    /// The UUID in the file. Only a v1 table can lack one, and [`Self::to_json`] then writes one
    /// that is made from its location.
    pub fn uuid(&self) -> Option<&str> {
        (!self.uuid_is_provisional).then_some(&self.uuid)
    }

    /// `change` with a UUID that Serac derived assigned instead of asserted. It is for a remote
    /// catalog, whose copy of the file has no UUID to compare.
    pub fn assigning_made_up_uuid(&self, change: &TableChange) -> TableChange {
        let mut change = change.clone();
        let ours = TableRequirement::AssertTableUuid { uuid: self.uuid.clone() };
        if self.uuid_is_provisional && change.requirements.contains(&ours) {
            change.requirements.retain(|requirement| *requirement != ours);
            change.updates.insert(0, TableUpdate::AssignUuid { uuid: self.uuid.clone() });
        }
        change
    }

    /// Whether the file that this was read from has a form that some engines cannot use, or
    /// properties that are withheld. Clients must then get [`Self::to_json`] in its place.
    pub fn is_repaired(&self) -> bool {
        self.repaired
    }

    /// Leaves the `chosen` keys out of the properties and of all that is written.
    pub fn withhold_properties(&mut self, chosen: impl Fn(&str) -> bool) {
        self.withheld_properties.extend(properties::extract(&mut self.properties, chosen));
        self.repaired |= !self.withheld_properties.is_empty();
    }

    pub fn withheld_properties(&self) -> &Properties {
        &self.withheld_properties
    }

    /// A copy with the withheld properties put back. `None` if none was withheld.
    pub fn with_withheld_properties(&self) -> Option<Self> {
        (!self.withheld_properties.is_empty()).then(|| {
            let mut whole = self.clone();
            whole.properties.extend(std::mem::take(&mut whole.withheld_properties));
            whole
        })
    }

    /// The base location, without a trailing slash.
    pub fn location(&self) -> &str {
        &self.location
    }

    pub fn properties(&self) -> &Properties {
        &self.properties
    }

    pub fn format_version(&self) -> u8 {
        self.format_version
    }

    pub fn current_snapshot_id(&self) -> Option<i64> {
        self.refs.get(snapshot::MAIN).map(|main| main.snapshot_id)
    }

    /// The metadata log, oldest first.
    pub fn previous_files(&self) -> impl Iterator<Item = &str> {
        self.metadata_log.iter().map(|entry| entry.file.as_str())
    }

    /// Every manifest list (or v1 manifest), statistics file and partition statistics file.
    pub fn referenced_files(&self) -> impl Iterator<Item = &str> {
        let manifests = self.snapshots.values().flat_map(|snapshot| snapshot.files());
        manifests.chain(self.statistics_files())
    }

    fn log_previous_file(&mut self, file: &str, written_ms: i64) {
        let timestamp_ms =
            self.metadata_log.last().map_or(written_ms, |last| last.timestamp_ms.max(written_ms));
        self.metadata_log
            .push(MetadataLogEntry { timestamp_ms, file: file.to_owned() }.into_part());
        // A bad value is refused when it is set, so only a registered table can have one.
        let limit = properties::integer(&self.properties, PREVIOUS_VERSIONS_MAX).ok().flatten();
        let limit = usize::try_from(limit.unwrap_or(DEFAULT_PREVIOUS_VERSIONS)).unwrap_or(0).max(1);
        self.metadata_log.drain(..self.metadata_log.len().saturating_sub(limit));
    }

    /// Checks the specs and the default sort order against the current schema.
    fn check_definitions(&self) -> Result<()> {
        let schema = self.schemas.require(self.current_schema_id)?;
        self.specs.require(self.default_spec_id)?.check_writable(schema)?;
        self.specs.iter().try_for_each(|spec| spec.check_readable(schema))?;
        self.sort_orders.require(self.default_sort_order_id)?.check_writable(schema)
    }
}

fn supported_version(version: i32) -> Result<u8> {
    let supported = u8::try_from(version).ok().filter(|version| (1..=3).contains(version));
    supported
        .ok_or_else(|| invalid!("Unsupported format version: v{version} (supported: v1 to v3)"))
}
