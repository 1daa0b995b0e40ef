mod builder;
mod update;
mod version;

use uuid::Uuid;

use crate::{
    Properties, Result, Schema,
    collections::Definitions,
    error::ensure,
    json::{self, Field, Layout, Object, Part},
    properties,
    schema::SchemaHeader,
};
use builder::Builder;
pub use update::{ViewRequirement, ViewUpdate};
pub use version::ViewVersion;
use version::{VersionHeader, VersionLogEntry};

const FORMAT_VERSION: i32 = 1;

#[derive(Debug, Clone)]
pub struct NewView {
    pub schema: Schema,
    pub version: ViewVersion,
    pub location: String,
    pub properties: Properties,
}

#[derive(Debug, Clone, Default)]
pub struct ViewChange {
    pub requirements: Vec<ViewRequirement>,
    pub updates: Vec<ViewUpdate>,
}

/// A view's metadata file.
#[derive(Debug, Clone)]
pub struct ViewMetadata {
    layout: Layout,
    uuid: String,
    location: String,
    properties: Properties,
    repaired: bool,
    schemas: Definitions<SchemaHeader>,
    versions: Definitions<VersionHeader>,
    current_version_id: i32,
    version_log: Vec<Part<VersionLogEntry>>,
}

impl ViewMetadata {
    /// Reads and validates an uncompressed metadata file.
    pub fn parse(json: &[u8]) -> Result<Self> {
        json::read_file(json, Self::read).map_err(|error| error.within("Invalid view metadata"))
    }

    /// The schema becomes schema 0 and the version version 1, whatever ids they came with.
    pub fn create(new: NewView, uuid: Uuid, now_ms: i64) -> Result<Self> {
        let mut view = Self {
            layout: Layout::default(),
            uuid: uuid.to_string(),
            location: properties::location(&new.location)?,
            properties: Properties::new(),
            repaired: false,
            schemas: Definitions::default(),
            versions: Definitions::default(),
            current_version_id: 0,
            version_log: Vec::new(),
        };
        let updates = [
            ViewUpdate::SetProperties { updates: new.properties },
            ViewUpdate::AddSchema { schema: new.schema },
            ViewUpdate::AddViewVersion {
                view_version: new.version.with("version-id", 1)?.with("schema-id", 0)?,
            },
            ViewUpdate::SetCurrentViewVersion { view_version_id: 1 },
        ];
        let mut builder = Builder::new(&mut view, now_ms);
        for update in &updates {
            builder.apply(update)?;
        }
        builder.finish()?;
        Ok(view)
    }

    /// Returns `None` if nothing changed.
    pub fn commit(&self, change: &ViewChange, now_ms: i64) -> Result<Option<Self>> {
        change.requirements.iter().try_for_each(|requirement| requirement.check(self))?;
        let mut view = self.clone();
        let mut builder = Builder::new(&mut view, now_ms);
        let mut changed = false;
        for update in &change.updates {
            changed |= builder.apply(update).map_err(|error| error.within(update.action()))?;
        }
        if !changed {
            return Ok(None);
        }
        builder.finish()?;
        Ok(Some(view))
    }

    /// The view with the version that was current in `earlier`, which is added again if it has
    /// expired. Returns `None` if that is its version now.
    pub fn rolled_back_to(&self, earlier: &Self, now_ms: i64) -> Result<Option<Self>> {
        ensure!(
            self.uuid.eq_ignore_ascii_case(&earlier.uuid),
            "It has been overwritten with the metadata of another view"
        );
        let version = earlier.versions.require(earlier.current_version_id)?;
        let updates = [
            ViewUpdate::AddSchema { schema: earlier.schemas.require(version.schema_id)?.clone() },
            ViewUpdate::AddViewVersion { view_version: version.with("schema-id", -1)? },
            ViewUpdate::SetCurrentViewVersion { view_version_id: -1 },
        ];
        let mut view = self.clone();
        let mut builder = Builder::new(&mut view, now_ms).free_to_drop_dialects();
        updates.iter().try_for_each(|update| builder.apply(update).map(drop))?;
        builder.finish()?;
        Ok((view.current_version_id != self.current_version_id).then_some(view))
    }

    pub fn to_json(&self) -> Vec<u8> {
        self.layout.write(vec![
            ("view-uuid", Field::value(self.uuid())),
            ("format-version", Field::value(FORMAT_VERSION)),
            ("location", Field::value(self.location())),
            ("properties", Field::Strings(&self.properties)),
            ("schemas", Field::list(self.schemas.iter())),
            ("current-version-id", Field::value(self.current_version_id)),
            ("versions", Field::list(self.versions.iter())),
            ("version-log", Field::list(&self.version_log)),
        ])
    }

    pub fn uuid(&self) -> &str {
        &self.uuid
    }

    /// The base location, without a trailing slash.
    pub fn location(&self) -> &str {
        &self.location
    }

    pub fn properties(&self) -> &Properties {
        &self.properties
    }

    /// See [`crate::TableMetadata::is_repaired`].
    pub fn is_repaired(&self) -> bool {
        self.repaired
    }

    /// Leaves the `chosen` keys out of the properties and of all that is written.
    pub fn withhold_properties(&mut self, chosen: impl Fn(&str) -> bool) {
        self.repaired |= !properties::extract(&mut self.properties, chosen).is_empty();
    }

    fn read(mut file: Object<'_>) -> Result<Self> {
        let format_version: i32 = file.required("format-version")?;
        ensure!(format_version == FORMAT_VERSION, "Unsupported format version: {format_version}");
        let view = Self {
            uuid: file.required("view-uuid")?,
            location: properties::read_location(&mut file)?,
            properties: properties::read(&mut file)?,
            schemas: Definitions::new(file.parts("schemas")?)?,
            versions: Definitions::new(file.parts("versions")?)?,
            current_version_id: file.required("current-version-id")?,
            version_log: file.parts("version-log")?,
            repaired: file.is_edited(),
            layout: file.into_layout(),
        };
        properties::check_uuid(&view.uuid)?;
        view.schemas.require(view.versions.require(view.current_version_id)?.schema_id)?;
        Ok(view)
    }
}
