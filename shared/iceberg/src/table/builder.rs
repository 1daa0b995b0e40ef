//! Applies the updates of one change.

use std::{
    collections::{HashMap, HashSet},
    mem::replace,
};

use super::{
    PREVIOUS_VERSIONS_MAX, TableMetadata, TableUpdate, history::History, supported_version,
};
use crate::{
    PartitionSpec, Properties, Result, Schema, SortOrder,
    collections::resolve_id,
    error::{ensure, invalid},
    partition::FIRST_FIELD_ID,
    properties::{self, PropertyEdits},
    schema::TypeGate,
    sort::UNSORTED_ID,
    transform::Term,
};

/// After an error the table is half changed, so callers work on a clone.
pub struct Builder<'a> {
    table: &'a mut TableMetadata,
    changed: bool,
    history: History,
    properties: PropertyEdits<'a>,
    types: TypeGate,
    last_added_schema: Option<i32>,
    last_added_spec: Option<i32>,
    last_added_order: Option<i32>,
    /// Built when a client first leaves a partition field's id to us.
    partition_ids: Option<HashMap<Term, i32>>,
}

impl<'a> Builder<'a> {
    pub fn new(table: &'a mut TableMetadata, now_ms: i64) -> Self {
        Self {
            table,
            changed: false,
            history: History::new(now_ms),
            properties: PropertyEdits::default(),
            types: TypeGate::default(),
            last_added_schema: None,
            last_added_spec: None,
            last_added_order: None,
            partition_ids: None,
        }
    }

    pub fn apply_all(&mut self, updates: &'a [TableUpdate]) -> Result<()> {
        for update in updates {
            self.changed |= self.apply(update).map_err(|error| error.within(update.action()))?;
        }
        Ok(())
    }

    /// Checks the result as a whole, and returns whether anything changed.
    pub fn finish(self) -> Result<bool> {
        if !self.changed {
            return Ok(false);
        }
        let table = self.table;
        table.check_definitions().map_err(|error| {
            error.within("After set-current-schema, set-default-spec and set-default-sort-order, the table would be invalid")
        })?;
        self.properties.finish(&mut table.properties);
        self.history.finish(table);
        table.main_is_implied = false;
        table.uuid_is_provisional = false;
        Ok(true)
    }

    /// Returns whether the update changed anything.
    fn apply(&mut self, update: &'a TableUpdate) -> Result<bool> {
        use TableUpdate::*;
        let table = &mut *self.table;
        Ok(match update {
            AssignUuid { uuid } => self.assign_uuid(uuid)?,
            UpgradeFormatVersion { format_version } => {
                let (old, new) = (table.format_version, supported_version(*format_version)?);
                ensure!(new >= old, "Cannot downgrade v{old} table to v{new}");
                replace(&mut table.format_version, new) != new
            }
            AddSchema { schema } => self.add_schema(schema)?,
            SetCurrentSchema { schema_id } => {
                let id = resolve_id(*schema_id, self.last_added_schema, "schema")?;
                ensure!(
                    table.schemas.get(id).is_some(),
                    "Cannot set current schema to unknown schema: {id}"
                );
                replace(&mut table.current_schema_id, id) != id
            }
            AddSpec { spec } => self.add_spec(spec)?,
            // As in Java, a default spec or order need only exist by the end of the change.
            SetDefaultSpec { spec_id } => {
                let id = resolve_id(*spec_id, self.last_added_spec, "spec")?;
                replace(&mut table.default_spec_id, id) != id
            }
            AddSortOrder { sort_order } => self.add_sort_order(sort_order)?,
            SetDefaultSortOrder { sort_order_id } => {
                let id = resolve_id(*sort_order_id, self.last_added_order, "sort order")?;
                replace(&mut table.default_sort_order_id, id) != id
            }
            RemovePartitionSpecs { spec_ids } => {
                ensure!(
                    !spec_ids.contains(&table.default_spec_id),
                    "Cannot remove the default partition spec"
                );
                spec_ids.iter().filter(|id| table.specs.remove(**id)).count() > 0
            }
            RemoveSchemas { schema_ids } => {
                ensure!(
                    !schema_ids.contains(&table.current_schema_id),
                    "Cannot remove the current schema"
                );
                schema_ids.iter().filter(|id| table.schemas.remove(**id)).count() > 0
            }
            AddSnapshot { snapshot } => {
                self.history.add_snapshot(table, snapshot).map(|()| true)?
            }
            SetSnapshotRef { ref_name, reference } => {
                self.history.set_ref(table, ref_name, reference)?
            }
            RemoveSnapshots { snapshot_ids } => self.history.remove_snapshots(table, snapshot_ids),
            RemoveSnapshotRef { ref_name } => table.refs.remove(ref_name).is_some(),
            SetLocation { location } => {
                replace(&mut table.location, properties::location(location)?) != table.location
            }
            SetProperties { updates } => self.set_properties(updates)?,
            RemoveProperties { removals } => {
                let withheld = &mut table.withheld_properties;
                let found = removals.iter().filter_map(|key| withheld.swap_remove(key)).count();
                self.properties.remove(&table.properties, removals) || found > 0
            }
            SetStatistics { statistics } => {
                table.statistics.insert(statistics.snapshot_id, statistics.clone());
                true
            }
            RemoveStatistics { snapshot_id } => table.statistics.remove(snapshot_id).is_some(),
            SetPartitionStatistics { partition_statistics: file } => {
                table.partition_statistics.insert(file.snapshot_id, file.clone());
                true
            }
            RemovePartitionStatistics { snapshot_id } => {
                table.partition_statistics.remove(snapshot_id).is_some()
            }
            AddEncryptionKey { encryption_key: key } => {
                let is_new = table.encryption_keys.get(&key.id).is_none();
                if is_new {
                    table.encryption_keys.insert(key.id.clone(), key.clone());
                }
                is_new
            }
            RemoveEncryptionKey { key_id } => table.encryption_keys.remove(key_id).is_some(),
        })
    }

    fn assign_uuid(&mut self, uuid: &str) -> Result<bool> {
        properties::check_uuid(uuid)?;
        if let Some(old) = self.table.uuid() {
            ensure!(old.eq_ignore_ascii_case(uuid), "Cannot reassign uuid: the table's is {old}");
            return Ok(false);
        }
        self.table.uuid = uuid.to_owned();
        self.table.uuid_is_provisional = false;
        Ok(true)
    }

    pub fn set_properties(&mut self, updates: &Properties) -> Result<bool> {
        properties::integer(updates, PREVIOUS_VERSIONS_MAX)?;
        self.properties.set(&mut self.table.properties, updates)
    }

    pub fn add_schema(&mut self, schema: &Schema) -> Result<bool> {
        let table = &mut *self.table;
        schema.check_format_version(table.format_version)?;
        self.types.check(schema, &table.schemas)?;
        let existing = table.schemas.find(schema);
        self.last_added_schema = Some(existing.map_or_else(|| table.schemas.add(schema, 0), Ok)?);
        let raises_last_id = schema.highest_id() > table.last_column_id;
        table.last_column_id = table.last_column_id.max(schema.highest_id());
        Ok(existing.is_none() || raises_last_id)
    }

    pub fn add_spec(&mut self, spec: &PartitionSpec) -> Result<bool> {
        spec.check_writable(self.table.schemas.require(self.table.current_schema_id)?)?;
        if let Some(id) = self.table.specs.find(spec) {
            self.last_added_spec = Some(id);
            return Ok(false);
        }
        let spec = self.number_fields(spec)?;
        let table = &mut *self.table;
        ensure!(
            table.format_version > 1
                || spec.field_ids().zip(FIRST_FIELD_ID..).all(|(id, expected)| id == expected),
            "Spec does not use sequential IDs that are required in v1"
        );
        let mut seen = HashSet::new();
        for id in spec.field_ids() {
            ensure!(seen.insert(id), "Cannot use partition field id more than once: {id}");
            table.last_partition_id = table.last_partition_id.max(id);
        }
        if let Some(known) = &mut self.partition_ids {
            known.extend(numbered_terms(&spec));
        }
        self.last_added_spec = Some(table.specs.add(&spec, 0)?);
        Ok(true)
    }

    /// From v2 on, a partition field id means one transform of one column in every spec.
    fn number_fields(&mut self, spec: &PartitionSpec) -> Result<PartitionSpec> {
        let table = &*self.table;
        if table.format_version == 1 || spec.fields.iter().all(|field| field.id.is_some()) {
            return spec.with_field_ids(FIRST_FIELD_ID..);
        }
        let known = self
            .partition_ids
            .get_or_insert_with(|| table.specs.iter().flat_map(numbered_terms).collect());
        let last = spec.field_ids().fold(table.last_partition_id.max(FIRST_FIELD_ID - 1), i32::max);
        let mut unused = (last..=i32::MAX).skip(1);
        let ids = spec.fields.iter().map(|field| {
            let id = field.id.or_else(|| known.get(&field.term).copied()).or_else(|| unused.next());
            id.ok_or_else(|| invalid!("no partition field id is left"))
        });
        spec.with_field_ids(ids.collect::<Result<Vec<_>>>()?)
    }

    pub fn add_sort_order(&mut self, order: &SortOrder) -> Result<bool> {
        let table = &mut *self.table;
        order.check_writable(table.schemas.require(table.current_schema_id)?)?;
        let existing = table.sort_orders.find(order);
        self.last_added_order = Some(match existing {
            Some(id) => id,
            None if order.is_unsorted() => {
                table.sort_orders.insert(order, UNSORTED_ID).map(|()| UNSORTED_ID)?
            }
            None => table.sort_orders.add(order, UNSORTED_ID + 1)?,
        });
        Ok(existing.is_none())
    }

    /// Finishes a new table, which is unpartitioned and unsorted unless it was told otherwise.
    pub fn finish_new(mut self) -> Result<()> {
        ensure!(!self.table.schemas.is_empty(), "A new table needs an add-schema update");
        if self.table.specs.is_empty() {
            self.add_spec(&PartitionSpec::unpartitioned()?)?;
        }
        if self.table.sort_orders.is_empty() {
            self.add_sort_order(&SortOrder::unsorted()?)?;
        }
        self.changed = true;
        self.finish().map(drop)
    }
}

fn numbered_terms(spec: &PartitionSpec) -> impl Iterator<Item = (Term, i32)> {
    spec.fields.iter().filter_map(|field| Some((field.term.clone(), field.id?)))
}
