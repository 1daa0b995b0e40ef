//! Applies the updates of one change to a view.

use std::{
    collections::{BTreeSet, HashSet},
    mem::replace,
};

use super::{FORMAT_VERSION, VersionLogEntry, ViewMetadata, ViewUpdate, ViewVersion};
use crate::{
    Result,
    collections::{Definition, resolve_id},
    error::{ensure, invalid},
    properties::{self, PropertyEdits},
    schema::TypeGate,
};

const HISTORY_SIZE: &str = "version.history.num-entries";
const DEFAULT_HISTORY_SIZE: i32 = 10;
const DROP_DIALECT_ALLOWED: &str = "replace.drop-dialect.allowed";

/// After an error the view is half changed, so callers work on a clone.
pub struct Builder<'a> {
    view: &'a mut ViewMetadata,
    now_ms: i64,
    previous: Option<ViewVersion>,
    properties: PropertyEdits<'a>,
    types: TypeGate,
    added_versions: HashSet<i32>,
    last_added_schema: Option<i32>,
    last_added_version: Option<i32>,
    switched: bool,
}

impl<'a> Builder<'a> {
    pub fn new(view: &'a mut ViewMetadata, now_ms: i64) -> Self {
        Self {
            previous: view.versions.get(view.current_version_id).cloned(),
            view,
            now_ms,
            properties: PropertyEdits::default(),
            types: TypeGate::default(),
            added_versions: HashSet::new(),
            last_added_schema: None,
            last_added_version: None,
            switched: false,
        }
    }

    pub fn free_to_drop_dialects(self) -> Self {
        Self { previous: None, ..self }
    }

    /// Returns whether the update changed anything.
    pub fn apply(&mut self, update: &'a ViewUpdate) -> Result<bool> {
        use ViewUpdate::*;
        let view = &mut *self.view;
        Ok(match update {
            AssignUuid { uuid } => {
                ensure!(uuid.eq_ignore_ascii_case(&view.uuid), "Cannot reassign uuid");
                false
            }
            UpgradeFormatVersion { format_version } => {
                ensure!(
                    *format_version == FORMAT_VERSION,
                    "Unsupported format version: {format_version}"
                );
                false
            }
            AddSchema { schema } => {
                self.types.check(schema, &view.schemas)?;
                let existing = view.schemas.find(schema);
                self.last_added_schema =
                    Some(existing.map_or_else(|| view.schemas.add(schema, 0), Ok)?);
                existing.is_none()
            }
            SetLocation { location } => {
                replace(&mut view.location, properties::location(location)?) != view.location
            }
            SetProperties { updates } => self.properties.set(&mut view.properties, updates)?,
            RemoveProperties { removals } => self.properties.remove(&view.properties, removals),
            AddViewVersion { view_version } => self.add_version(view_version)?,
            SetCurrentViewVersion { view_version_id } => {
                let id = resolve_id(*view_version_id, self.last_added_version, "version")?;
                ensure!(
                    view.versions.get(id).is_some(),
                    "Cannot set current version to unknown version: {id}"
                );
                let switched = replace(&mut view.current_version_id, id) != id;
                self.switched |= switched;
                switched
            }
        })
    }

    fn add_version(&mut self, version: &ViewVersion) -> Result<bool> {
        let view = &mut *self.view;
        let schema_id = resolve_id(version.schema_id, self.last_added_schema, "schema")?;
        let version = version.edit(|object| {
            object.set("schema-id", schema_id);
            if version.timestamp_ms == 0 {
                object.set("timestamp-ms", self.now_ms);
            }
            Ok(())
        })?;
        if let Some(id) = view.versions.find(&version) {
            self.last_added_version = Some(id);
            return Ok(false);
        }
        ensure!(
            view.schemas.get(schema_id).is_some(),
            "Cannot add version with unknown schema: {schema_id}"
        );
        version.check_queries()?;
        let id = view.versions.add(&version, version.id())?;
        self.added_versions.insert(id);
        self.last_added_version = Some(id);
        Ok(true)
    }

    pub fn finish(mut self) -> Result<()> {
        self.properties.finish(&mut self.view.properties);
        let current = self.view.versions.require(self.view.current_version_id)?.clone();
        self.view.schemas.require(current.schema_id)?;
        self.check_dialects(&current)?;
        if self.switched {
            let time = if self.added_versions.contains(&current.id()) {
                current.timestamp_ms
            } else {
                self.now_ms
            };
            let log = &mut self.view.version_log;
            let timestamp_ms = log.last().map_or(time, |last| last.timestamp_ms.max(time));
            log.push(VersionLogEntry { timestamp_ms, version_id: current.id() }.into_part());
        }
        self.expire_versions()
    }

    /// One engine must not replace a view in a way that hides it from another.
    fn check_dialects(&self, current: &ViewVersion) -> Result<()> {
        let allowed = self
            .view
            .properties
            .get(DROP_DIALECT_ALLOWED)
            .is_some_and(|value| value.eq_ignore_ascii_case("true"));
        let before: BTreeSet<_> =
            self.previous.iter().flat_map(|version| version.dialects()).collect();
        let after: BTreeSet<_> = current.dialects().collect();
        ensure!(
            allowed || before.is_subset(&after),
            "Cannot replace view due to loss of view dialects ({DROP_DIALECT_ALLOWED}=false):\nPrevious dialects: [{}]\nNew dialects: [{}]",
            Vec::from_iter(before).join(", "),
            Vec::from_iter(after).join(", ")
        );
        Ok(())
    }

    /// Keeps the current version and the newest others, never fewer than this change added.
    fn expire_versions(&mut self) -> Result<()> {
        let view = &mut *self.view;
        let size =
            properties::integer(&view.properties, HISTORY_SIZE)?.unwrap_or(DEFAULT_HISTORY_SIZE);
        let limit = usize::try_from(size).ok().filter(|size| *size > 0);
        let limit =
            limit.ok_or_else(|| invalid!("{HISTORY_SIZE} must be positive but was {size}"))?;
        self.added_versions.insert(view.current_version_id);
        let others = view.versions.ids().rev().filter(|id| *id != view.current_version_id);
        let expired: Vec<i32> = others.skip(limit.max(self.added_versions.len()) - 1).collect();
        if expired.is_empty() {
            return Ok(());
        }
        for id in expired {
            view.versions.remove(id);
        }
        // A log with a gap would name the wrong version for the times in it.
        if let Some(gap) =
            view.version_log.iter().rposition(|entry| view.versions.get(entry.version_id).is_none())
        {
            view.version_log.drain(..=gap);
        }
        Ok(())
    }
}
