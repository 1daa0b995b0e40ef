//! New tables and views in a remote's namespace.
//!
//! Serac does not know which folders the remote's other tables have, so a new table gets one that
//! none of them can have.

use std::sync::Arc;
use std::time::Duration;

use serac_federation::Writer;
use serac_iceberg::{NewTable, NewView, Properties, TableMetadata, ViewMetadata};
use serac_model::{Address, Error, ErrorKind, Location, Result, Staging, folder};
use serac_storage::MetadataFiles;
use serac_store::{Key, Stored};

use super::{Remote, named, unusable};
use crate::Document;
use crate::content::confines::{Confines, vends};
use crate::content::layout::Layout;
use crate::content::metadata::{File, Metadata, refusal};
use crate::gate::{Far, Granted, Permit, Target, action};
use crate::ops::iceberg::creates::with_catalog_properties;
use crate::ops::iceberg::{
    Delegation, LOCATION, Loaded, LoadedTable, Registration, Snapshots, StorageAccess,
    TableDefinition, ViewDefinition,
};

/// A staged create holds no claim here, so it can outlast any job.
const STAGING_LIFE: Duration = Duration::from_secs(48 * 3600);
/// The end of the folder names that Serac and Trino make up.
const RANDOM_DIGITS: usize = 32;

pub async fn create_table(
    home: Target<'_, Far>,
    address: &Address,
    definition: &TableDefinition,
    delegation: Delegation,
) -> Result<LoadedTable> {
    let permit = home.permit_widest(action::CREATE, delegation.is_wanted()).await?;
    let far = &permit.target.at(address);
    let remote = Remote::open(&permit, far).await?;
    let create = async {
        let new = remote.new_table(far, definition).await?;
        match remote.catalog.writer() {
            Writer::Remote(rest) => {
                let entry = named(far, rest.create_table(&far.name(), &new, false).await)?;
                remote.landed(far, entry).await
            }
            Writer::Caller(metastore) => {
                remote.publish(metastore, far, None, remote.first_metadata(new)?).await
            }
        }
    };
    remote.with_access(&permit, far, remote.change(far, create).await?, delegation).await
}

pub async fn stage_table(
    home: Target<'_, Far>,
    address: &Address,
    definition: &TableDefinition,
    delegation: Delegation,
) -> Result<LoadedTable> {
    let permit = home.permit_widest(action::STAGE, delegation.is_wanted()).await?;
    let far = &permit.target.at(address);
    let remote = Remote::open(&permit, far).await?;
    let mut new = remote.new_table(far, definition).await?;
    let seen = permit.store().get(&Key::staging(permit.caller().id, address)).await?;
    // Staging a name again keeps its folder, so that the first job can still commit.
    if let Some(live) = seen.as_ref().filter(|it| is_live(it, &permit, far))
        && definition.location.is_none()
    {
        new.location = live.location.to_string();
    }
    let metadata = match remote.catalog.writer() {
        Writer::Remote(rest) => {
            let entry = named(far, rest.create_table(&far.name(), &new, true).await)?;
            let json = entry.metadata.unwrap_or_default();
            TableMetadata::parse_for_clients(&json).map_err(|error| unusable(refusal(error)))?
        }
        Writer::Caller(_) => match remote.entry(far, false).await {
            Ok(_) => return Err(address.taken_by(address.kind)),
            Err(error) if error.kind == ErrorKind::NoSuchTable => remote.first_metadata(new)?,
            Err(error) => return Err(error),
        },
    };
    let mut access = StorageAccess::none();
    if !matches!(remote.confines, Confines::Anywhere) {
        let Layout { location, folders, metadata_folder, .. } = Layout::of(&metadata)?;
        remote.confines.check_paths(&location, metadata.properties())?;
        if vends(&permit)? {
            let files = MetadataFiles::in_folder(&metadata_folder);
            access = StorageAccess::to_folders(
                &permit, address, &location, &folders, &files, delegation,
            )
            .await?;
        }
        let (principal, until) = (permit.caller().id, permit.now() + STAGING_LIFE);
        let (address, parent) = (address.clone(), far.owner.node.id);
        let metadata_folder = Some(metadata_folder);
        let staging =
            Staging { principal, address, parent, location, folders, metadata_folder, until };
        permit.store().save(seen.as_ref(), staging).await?;
    }
    let loaded = Loaded { metadata_location: None, document: Document::new(metadata.to_json()) };
    Ok(LoadedTable::new(loaded, access, Snapshots::All))
}

pub async fn register_table(
    home: Target<'_, Far>,
    address: &Address,
    registration: &Registration,
    delegation: Delegation,
) -> Result<LoadedTable> {
    let permit = home.permit_widest(action::REGISTER, delegation.is_wanted()).await?;
    if registration.overwrite {
        return Err(Error::bad_request("Cannot register with overwrite in a remote catalog"));
    }
    let far = &permit.target.at(address);
    let remote = Remote::open(&permit, far).await?;
    let register = async {
        let file = &registration.metadata_location;
        match (remote.examine::<TableMetadata>(file).await?, remote.catalog.writer()) {
            (_, Writer::Remote(rest)) => {
                let entry = named(far, rest.register(address.kind, &far.name(), file).await)?;
                remote.landed(far, entry).await
            }
            (Some(file), Writer::Caller(metastore)) => {
                remote.point(metastore, far, None, file).await
            }
            (None, Writer::Caller(_)) => Err(Error::internal("A metastore's file was not read")),
        }
    };
    remote.with_access(&permit, far, remote.change(far, register).await?, delegation).await
}

pub async fn create_view(
    home: Target<'_, Far>,
    address: &Address,
    definition: &ViewDefinition,
) -> Result<Loaded> {
    let permit = home.permit(action::CREATE_VIEW).await?;
    let far = &permit.target.at(address);
    let remote = Remote::open(&permit, far).await?;
    let create = async {
        let rest = remote.view_writer()?;
        let ViewDefinition { schema, version, location, properties } = definition.clone();
        let properties = with_catalog_properties(&permit, properties, "view")?;
        let location = remote.place(far, location, &properties).await?;
        let new = NewView { schema, version, location, properties };
        let entry = named(far, rest.create_view(&far.name(), &new).await)?;
        remote.landed::<ViewMetadata>(far, entry).await
    };
    Ok(remote.change(far, create).await?.0)
}

pub async fn register_view(home: Target<'_, Far>, address: &Address, file: &str) -> Result<Loaded> {
    let permit = home.permit(action::REGISTER_VIEW).await?;
    let far = &permit.target.at(address);
    let remote = Remote::open(&permit, far).await?;
    let register = async {
        let rest = remote.view_writer()?;
        remote.examine::<ViewMetadata>(file).await?;
        let entry = named(far, rest.register(address.kind, &far.name(), file).await)?;
        remote.landed::<ViewMetadata>(far, entry).await
    };
    Ok(remote.change(far, register).await?.0)
}

/// What the caller has staged under this name, if it has not lapsed.
pub(super) async fn staged(granted: &Granted<'_>, far: &Far) -> Result<Option<Stored<Staging>>> {
    let seen = granted.store().get(&Key::staging(granted.caller().id, &far.address)).await?;
    Ok(seen.filter(|staging| is_live(staging, granted, far)))
}

fn is_live(staging: &Staging, granted: &Granted<'_>, far: &Far) -> bool {
    staging.parent == far.owner.node.id && staging.until > granted.now()
}

impl Remote<'_> {
    async fn new_table(&self, far: &Far, definition: &TableDefinition) -> Result<NewTable> {
        let TableDefinition { schema, partition_spec, write_order, location, properties } =
            definition.clone();
        let properties = with_catalog_properties(self.granted, properties, "table")?;
        let location = self.place(far, location, &properties).await?;
        Ok(NewTable { schema, partition_spec, write_order, location, properties })
    }

    fn first_metadata(&self, new: NewTable) -> Result<TableMetadata> {
        TableMetadata::create(new, self.granted.new_uuid(), self.granted.now().0).map_err(refusal)
    }

    /// The folder of something new. Empty if the remote may choose.
    pub(super) async fn place(
        &self,
        far: &Far,
        given: Option<String>,
        properties: &Properties,
    ) -> Result<String> {
        if matches!(self.confines, Confines::Anywhere) {
            return Ok(given.unwrap_or_default());
        }
        let home = self.folder_of_home(far).await?;
        let location = match given {
            Some(given) => {
                let given = Location::parse_folder(&given)?;
                self.confines.admit(&given)?;
                if self.confines.is_strict() && !self.is_fresh(&home, &given).await? {
                    self.confines.check_trusting("choose a location")?;
                }
                given
            }
            None => {
                let unique = self.granted.new_uuid().simple().to_string();
                folder::for_table(&home, far.address.name(), Some(&unique))?
            }
        };
        self.confines.check_paths(&location, properties).map(|()| location.to_string())
    }

    /// The remote namespace's own folder, if the mount may use that.
    async fn folder_of_home(&self, far: &Far) -> Result<Location> {
        let home = far.at(&far.address.parent().ok_or_else(|| far.address.missing())?);
        let properties = named(&home, self.catalog.namespace(&home.path()).await)?;
        let own = properties.get(LOCATION).and_then(|it| Location::parse_folder(it).ok());
        if let Some(own) = own.filter(|own| self.confines.admit(own).is_ok()) {
            return Ok(own);
        }
        let first = far.owner.mount.folders.first().cloned();
        let base = first.map_or_else(|| self.granted.catalog()?.base_location(), Ok)?;
        home.below().iter().try_fold(base, |parent, level| folder::for_namespace(&parent, level))
    }

    /// Whether no table has the folder, and none will come to have it by chance.
    async fn is_fresh(&self, home: &Location, folder: &Location) -> Result<bool> {
        let digits = folder.path().bytes().rev().take_while(u8::is_ascii_hexdigit).count();
        Ok(digits >= RANDOM_DIGITS
            && folder.parent().is_some_and(|parent| parent.same_place(home))
            && !self.granted.has_files(&self.granted.warehouse()?.admit(folder)?).await?)
    }

    /// Reads a file that is to be registered, unless Serac touches none.
    async fn examine<M: Metadata>(&self, file: &str) -> Result<Option<Arc<File<M>>>> {
        // The file could be another table's.
        self.confines.check_trusting("register")?;
        if matches!(self.confines, Confines::Anywhere) {
            return Ok(None);
        }
        let location = Location::parse_metadata_file(file)?;
        self.confines.admit(&location)?;
        let file = File::<M>::read(self.granted, &location).await?;
        self.confines.check(&file.metadata).map(|()| Some(Arc::new(file)))
    }

    async fn with_access(
        &self,
        permit: &Permit<'_, Far>,
        far: &Far,
        (loaded, file): (Loaded, Arc<File<TableMetadata>>),
        wanted: Delegation,
    ) -> Result<LoadedTable> {
        // The table exists, so the reply must not be a refusal. The next load will say why.
        let access = self.access(permit, far, &file, wanted).await.unwrap_or_else(|error| {
            tracing::warn!(%error, "A new remote table got no credentials");
            StorageAccess::none()
        });
        Ok(LoadedTable::new(loaded, access, Snapshots::All))
    }
}
