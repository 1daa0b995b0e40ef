//! The files of one table, as credentials and signatures see them.

use serac_model::{Address, Location, Result, Staging, Table};
use serac_storage::MetadataFiles;

use super::locations::TableLocations;

/// The folders that one table has a claim on, or that its remote catalog has proven.
pub struct TableFiles {
    address: Address,
    location: Location,
    folders: Vec<Location>,
    metadata: MetadataFiles,
}

impl TableFiles {
    pub(crate) fn of(Table { node, pointer }: &Table) -> Self {
        Self {
            address: node.address.clone(),
            location: pointer.location.clone(),
            folders: pointer.folders.clone(),
            metadata: MetadataFiles::around(&pointer.metadata_location),
        }
    }

    pub(crate) fn staged(staging: &Staging) -> Result<Self> {
        let Staging { address, location, folders, metadata_folder, .. } = staging.clone();
        let folder = metadata_folder.map_or_else(|| location.join("metadata"), Ok)?;
        Ok(Self { address, location, folders, metadata: MetadataFiles::in_folder(&folder) })
    }

    /// For a table with no item of its own. A staged one has no metadata `file` yet.
    pub(crate) fn in_locations(
        address: &Address,
        locations: &TableLocations,
        file: Option<&Location>,
    ) -> Self {
        let in_folder = || MetadataFiles::in_folder(&locations.metadata_folder);
        Self {
            address: address.clone(),
            location: locations.location.clone(),
            folders: locations.folders.clone(),
            metadata: file.map_or_else(in_folder, MetadataFiles::around),
        }
    }

    pub fn address(&self) -> &Address {
        &self.address
    }

    pub fn location(&self) -> &Location {
        &self.location
    }

    pub fn folders(&self) -> &[Location] {
        &self.folders
    }

    pub fn metadata(&self) -> &MetadataFiles {
        &self.metadata
    }
}
