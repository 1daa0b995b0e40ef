//! Where a remote catalog's tables may lie.
//!
//! Serac has no claim on each of them, only on the mount's folders. And a table's writers can
//! overwrite its metadata file, and so have it name any folder. What they cannot choose is the
//! path at which the remote looks for that file, so credentials cover only the folder that this
//! path proves.

use std::sync::Arc;

use serac_iceberg::{Properties, TableUpdate};
use serac_model::{CatalogKind, Error, Location, Result, Service, Switch, Warehouse};

use crate::context::{MountPoint, ReadContext};
use crate::tables::{METADATA_PATH, Metadata, MetadataFile, TableLocations, WRITE_PATHS};

const HINT: &str = "unless the catalog sets polaris.config.allow.unstructured.table.location, \
    and so trusts the writers of each remote table with all the others";

pub enum RemoteLocationRules {
    /// Serac vends nothing and touches no file.
    Anywhere,
    Inside {
        warehouse: Arc<Warehouse>,
        folders: Vec<Location>,
        /// Whether each table is kept to its own folder.
        strict: bool,
    },
}

/// Whether the catalog hands out access to a remote catalog's files.
pub(crate) fn vends_for_mounts(context: &ReadContext) -> Result<bool> {
    let internal = context.catalog()?.catalog_kind == CatalogKind::Internal;
    Ok(context.is_on(Switch::FederatedVending)
        && (internal || context.is_on(Switch::ExternalCatalogVending)))
}

impl RemoteLocationRules {
    pub fn of(context: &ReadContext, owner: &MountPoint) -> Result<Self> {
        let (vends, mount) = (vends_for_mounts(context)?, &owner.mount);
        if !vends && matches!(mount.connection.service, Service::IcebergRest { .. }) {
            return Ok(Self::Anywhere);
        }
        let warehouse = context.warehouse()?;
        let folders = if mount.folders.is_empty() { warehouse.allowed() } else { &mount.folders };
        let strict = vends && !context.is_on(Switch::UnstructuredLocations);
        Ok(Self::Inside { folders: folders.to_vec(), warehouse, strict })
    }

    pub fn is_strict(&self) -> bool {
        matches!(self, Self::Inside { strict: true, .. })
    }

    pub fn admit(&self, location: &Location) -> Result<()> {
        let Self::Inside { warehouse, folders, .. } = self else { return Ok(()) };
        warehouse.admit(location)?;
        if folders.iter().any(|folder| folder.contains(location)) {
            return Ok(());
        }
        let folders: Vec<_> = folders.iter().map(Location::to_string).collect();
        Err(Error::forbidden(format!(
            "Invalid locations: {location} is not in the locations of the mount: {}",
            folders.join(", ")
        )))
    }

    pub fn admit_text(&self, location: &str) -> Result<()> {
        match self {
            Self::Anywhere => Ok(()),
            Self::Inside { .. } => self.admit(&Location::parse(location)?),
        }
    }

    /// For metadata that is to be shown.
    pub fn check(&self, metadata: &impl Metadata) -> Result<()> {
        match self {
            Self::Anywhere => Ok(()),
            Self::Inside { .. } => {
                TableLocations::of(metadata)?.named.iter().try_for_each(|it| self.admit(it))
            }
        }
    }

    /// The folders of a table that is to get credentials or a commit.
    pub fn verified_locations<M: Metadata>(
        &self,
        file: &MetadataFile<M>,
    ) -> Result<TableLocations> {
        let locations = TableLocations::of(&file.metadata)?;
        self.check_paths(&locations.location, file.metadata.properties())?;
        let expected = locations.location.join("metadata")?;
        let folder = file.location.without_empty_segments().parent();
        let is_in_place = locations.location.contains(&file.location)
            && folder.is_some_and(|it| it.same_place(&expected));
        if self.is_strict() && !is_in_place {
            return Err(Error::forbidden(format!(
                "Invalid locations: the metadata file {} of a remote table must lie in \
                 {expected}, {HINT}",
                file.location
            )));
        }
        Ok(locations)
    }

    /// For a table at `location`, and the write paths among `properties`.
    pub fn check_paths(&self, location: &Location, properties: &Properties) -> Result<()> {
        self.admit(location)?;
        for (key, path) in WRITE_PATHS.iter().filter_map(|key| Some((*key, properties.get(*key)?)))
        {
            match key {
                METADATA_PATH => self.check_same(&location.join("metadata")?, path)?,
                _ => self.check_inside(location, path)?,
            }
        }
        Ok(())
    }

    /// For a commit to a table at `location`.
    pub fn check_updates(&self, location: &Location, updates: &[TableUpdate]) -> Result<()> {
        updates.iter().try_for_each(|update| match update {
            TableUpdate::SetLocation { location: next } => self.check_same(location, next),
            TableUpdate::SetProperties { updates } => self.check_paths(location, updates),
            _ => update.referenced_files().iter().try_for_each(|file| {
                self.check_by(file, Location::parse_file, "lie in", location, Location::contains)
            }),
        })
    }

    /// For what only the remote could tell to be harmless.
    pub fn refuse_if_strict(&self, what: &str) -> Result<()> {
        match self.is_strict() {
            true => Err(Error::forbidden(format!("Cannot {what} in a remote catalog, {HINT}"))),
            false => Ok(()),
        }
    }

    pub fn check_same(&self, own: &Location, path: &str) -> Result<()> {
        self.check_by(path, Location::parse, "be", own, Location::same_place)
    }

    fn check_inside(&self, own: &Location, path: &str) -> Result<()> {
        self.check_by(path, Location::parse, "lie in", own, Location::contains)
    }

    fn check_by(
        &self,
        path: &str,
        parse: fn(&str) -> Result<Location>,
        verb: &str,
        own: &Location,
        holds: fn(&Location, &Location) -> bool,
    ) -> Result<()> {
        if matches!(self, Self::Anywhere) {
            return Ok(());
        }
        let location = parse(path)?;
        self.admit(&location)?;
        if !self.is_strict() || holds(own, &location) {
            return Ok(());
        }
        Err(Error::forbidden(format!("Invalid locations: {path} must {verb} {own}, {HINT}")))
    }
}
