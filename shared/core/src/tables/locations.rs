//! Where a table or view keeps its files, and the rules on where it may.

use std::sync::Arc;

use serac_model::{
    Address, CatalogKind, Error, ErrorKind, Id, Location, Millis, Namespace, Pointer, Result,
    Staging, Switch, Table, Warehouse, folder,
};
use serac_store::Key;

use super::metadata::Metadata;
use crate::context::ReadContext;

pub(crate) const METADATA_PATH: &str = "write.metadata.path";
/// About as many as fit one STS policy.
const FOLDERS_PER_TABLE: usize = 4;
pub(crate) const WRITE_PATHS: [&str; 2] = ["write.data.path", METADATA_PATH];

/// The folders that a table's metadata names. They are checked by a [`LocationRules`].
pub struct TableLocations {
    pub location: Location,
    /// The location and the write paths, less any that lies inside another.
    pub folders: Vec<Location>,
    /// All of them. On Azure, one that lies inside another can still name a different host.
    pub named: Vec<Location>,
    pub metadata_folder: Location,
}

/// The part of a catalog's storage that one request may name.
#[derive(Clone)]
pub struct LocationRules {
    warehouse: Arc<Warehouse>,
    /// Whether more is asked than lying in the catalog's allowed locations.
    structured: bool,
    external_metadata: bool,
    /// A location may lie strictly below this.
    namespace: Option<Location>,
    /// A location may be one of these or lie below one.
    owned: Vec<Location>,
}

impl TableLocations {
    pub fn of(metadata: &impl Metadata) -> Result<Self> {
        let path = |key| metadata.properties().get(key).map(|it| Location::parse_folder(it));
        let location = Location::parse_folder(metadata.location())?;
        let write_paths = WRITE_PATHS.into_iter().filter_map(path).collect::<Result<Vec<_>>>()?;
        let named = [vec![location.clone()], write_paths].concat();
        Ok(Self {
            metadata_folder: path(METADATA_PATH).unwrap_or_else(|| location.join("metadata"))?,
            folders: Location::outermost(named.clone()),
            named,
            location,
        })
    }

    pub fn default_location(
        context: &ReadContext,
        namespace: &Namespace,
        name: &str,
    ) -> Result<Location> {
        let unique = context.is_on(Switch::UniqueTableFolders);
        let unique = unique.then(|| context.new_uuid().simple().to_string());
        folder::for_table(&namespace.location, name, unique.as_deref())
    }

    /// A name that no other file has or will have, numbered as Iceberg's Java library does.
    pub fn next_file(
        &self,
        context: &ReadContext,
        metadata: &impl Metadata,
        previous: Option<&Location>,
    ) -> Result<Location> {
        let number = previous.map_or(0, next_number);
        let codec = if metadata.wants_gzip() { ".gz" } else { "" };
        self.metadata_folder
            .join(&format!("{number:05}-{}{codec}.metadata.json", context.new_uuid()))
    }

    /// The record of a table that `principal` has staged in these folders.
    pub fn staging(&self, principal: Id, address: &Address, parent: Id, until: Millis) -> Staging {
        let (location, folders) = (self.location.clone(), self.folders.clone());
        let (address, metadata_folder) = (address.clone(), Some(self.metadata_folder.clone()));
        Staging { principal, address, parent, location, folders, metadata_folder, until }
    }

    /// Adds the folders of any `files` that lie elsewhere. Without a claim on those, the purge of
    /// another table could take them.
    pub fn cover<'a>(&mut self, files: impl Iterator<Item = &'a str>) -> Result<()> {
        for file in files {
            let file = Location::parse_file(file)?;
            if self.folders.iter().any(|folder| folder.contains(&file)) {
                continue;
            }
            // No wider than the file proves, since credentials will cover it.
            let folder = file.parent().unwrap_or_else(|| file.clone());
            let folder = Location::parse_folder(&folder.to_string())?;
            self.folders = Location::outermost(self.folders.iter().chain([&folder]).cloned());
            self.named.push(folder);
            if self.folders.len() > FOLDERS_PER_TABLE {
                return Err(Error::bad_request(format!(
                    "A table may have files in {FOLDERS_PER_TABLE} folders, and {file} is in yet \
                     another. Expire its snapshot first"
                )));
            }
        }
        Ok(())
    }

    /// Adds folders that the table had before, since its snapshots may have files there.
    pub fn keep(&mut self, metadata: &impl Metadata, former: &[Location], rules: &LocationRules) {
        if metadata.referenced_files().next().is_none() {
            return;
        }
        for folder in former.iter().filter(|folder| rules.check(folder).is_ok()) {
            let folders = Location::outermost(self.folders.iter().chain([folder]).cloned());
            if folders.len() <= FOLDERS_PER_TABLE {
                self.folders = folders;
            }
        }
    }
}

impl LocationRules {
    /// For something new in `namespace`.
    pub fn of_namespace(context: &ReadContext, namespace: &Namespace) -> Result<Self> {
        Ok(Self { namespace: Some(namespace.location.clone()), ..Self::new(context)? })
    }

    /// For a commit. The right to commit must not lead to any files but the table's own.
    pub fn of_table(context: &ReadContext, pointer: &Pointer) -> Result<Self> {
        Ok(Self::new(context)?.with_own(&pointer.folders))
    }

    /// For a view's commit or a table's overwrite: its own folders, and the rest of its namespace's.
    pub fn of_table_and_namespace(context: &ReadContext, table: &Table) -> Result<Self> {
        let address = &table.node.address;
        let parent = address.parent().map(|parent| context.seen(&Key::<Namespace>::at(&parent)));
        let parent = parent.transpose()?.flatten().ok_or_else(|| address.missing())?;
        Ok(Self::of_namespace(context, &parent)?.with_own(&table.pointer.folders))
    }

    /// For an import. Another catalog chose the folders, so any allowed location will do.
    pub fn of_catalog(context: &ReadContext) -> Result<Self> {
        Ok(Self { structured: false, external_metadata: true, ..Self::new(context)? })
    }

    pub fn with_own(mut self, folders: &[Location]) -> Self {
        self.owned.extend_from_slice(folders);
        self
    }

    pub fn narrowed_to(self, folders: &[Location]) -> Self {
        Self { namespace: None, owned: folders.to_vec(), ..self }
    }

    fn new(context: &ReadContext) -> Result<Self> {
        Ok(Self {
            warehouse: context.warehouse()?,
            structured: context.catalog()?.catalog_kind == CatalogKind::Internal
                && !context.is_on(Switch::UnstructuredLocations),
            external_metadata: context.is_on(Switch::ExternalMetadataFiles)
                || context.is_on(Switch::ExternalTableLocations),
            namespace: None,
            owned: Vec::new(),
        })
    }

    pub fn check(&self, location: &Location) -> Result<()> {
        self.warehouse.admit(location)?;
        let in_namespace = |it: &Location| it.contains(location) && !it.same_place(location);
        if !self.structured
            || self.namespace.as_ref().is_some_and(in_namespace)
            || self.owned.iter().any(|folder| folder.contains(location))
        {
            return Ok(());
        }
        let rule = match &self.namespace {
            Some(namespace) => format!("below its namespace's location {namespace}"),
            None => {
                let folders: Vec<_> = self.owned.iter().map(Location::to_string).collect();
                format!("inside the table's own location {}", folders.join(", "))
            }
        };
        Err(Error::forbidden(format!(
            "Invalid locations: {location} is not in the list of allowed locations: it must lie \
             {rule}, unless the catalog sets polaris.config.allow.unstructured.table.location"
        )))
    }

    pub fn check_folders(&self, locations: &TableLocations) -> Result<()> {
        locations.named.iter().try_for_each(|folder| self.check(folder))
    }

    /// For manifest lists and statistics files.
    pub fn check_references<'a>(&self, files: impl IntoIterator<Item = &'a str>) -> Result<()> {
        files.into_iter().try_for_each(|file| self.check(&Location::parse_file(file)?))
    }

    pub fn check_metadata_file(&self, locations: &TableLocations, file: &Location) -> Result<()> {
        if self.external_metadata || locations.location.contains(file) {
            return Ok(());
        }
        Err(ErrorKind::BadRequest.because(format!(
            "Metadata location {file} is not allowed outside of table location {}, unless the \
             catalog sets polaris.config.allow.external.metadata.file.location",
            locations.location
        )))
    }
}

/// The number of the metadata file that a commit writes after `file`.
pub(crate) fn next_number(file: &Location) -> u32 {
    let number = || file.segments().last()?.split_once('-')?.0.parse::<u32>().ok();
    number().map_or(0, |number| number.saturating_add(1))
}

/// Refuses a location of the client's choosing where the catalog chooses them all.
pub(crate) fn check_client_may_place<'a>(
    context: &ReadContext,
    sets_location: bool,
    keys: impl IntoIterator<Item = &'a String>,
) -> Result<()> {
    let chooses = sets_location || keys.into_iter().any(|key| WRITE_PATHS.contains(&key.as_str()));
    if chooses && !context.is_on(Switch::ClientLocations) {
        return Err(Error::bad_request(
            "Specifying a location or a write path is not allowed, because \
             polaris.config.allow.client-specified.table.location is off",
        ));
    }
    Ok(())
}

/// The property in which a namespace shows its folder.
pub(crate) const LOCATION: &str = "location";
