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
use crate::content::confines::{RemoteLocationRules, vends};
use crate::content::layout::TableLocations;
use crate::content::metadata::{Metadata, MetadataFile, refusal};
use crate::gate::{Granted, Permit, RemoteName, Target, action};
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
    home: Target<'_, RemoteName>,
    address: &Address,
    definition: &TableDefinition,
    delegation: Delegation,
) -> Result<LoadedTable> {
    let permit = home.permit_widest(action::CREATE, delegation.is_wanted()).await?;
    let remote_name = &permit.target.at(address);
    let remote = Remote::open(&permit, remote_name).await?;
    let create = async {
        let new = remote.new_table(remote_name, definition).await?;
        match remote.catalog.writer() {
            Writer::Remote(rest) => {
                let entry =
                    named(remote_name, rest.create_table(&remote_name.name(), &new, false).await)?;
                remote.landed(remote_name, entry).await
            }
            Writer::Serac(metastore) => {
                remote.publish(metastore, remote_name, None, remote.first_metadata(new)?).await
            }
        }
    };
    remote
        .with_access(&permit, remote_name, remote.change(remote_name, create).await?, delegation)
        .await
}

pub async fn stage_table(
    home: Target<'_, RemoteName>,
    address: &Address,
    definition: &TableDefinition,
    delegation: Delegation,
) -> Result<LoadedTable> {
    let permit = home.permit_widest(action::STAGE, delegation.is_wanted()).await?;
    let remote_name = &permit.target.at(address);
    let remote = Remote::open(&permit, remote_name).await?;
    let mut new = remote.new_table(remote_name, definition).await?;
    let seen = permit.store().get(&Key::staging(permit.principal().id, address)).await?;
    // Staging a name again keeps its folder, so that the first job can still commit.
    if let Some(live) = seen.as_ref().filter(|it| is_live(it, &permit, remote_name))
        && definition.location.is_none()
    {
        new.location = live.location.to_string();
    }
    let metadata = match remote.catalog.writer() {
        Writer::Remote(rest) => {
            let entry =
                named(remote_name, rest.create_table(&remote_name.name(), &new, true).await)?;
            let json = entry.metadata.unwrap_or_default();
            TableMetadata::parse_for_clients(&json).map_err(|error| unusable(refusal(error)))?
        }
        Writer::Serac(_) => match remote.entry(remote_name, false).await {
            Ok(_) => return Err(address.taken_by(address.kind)),
            Err(error) if error.kind == ErrorKind::NoSuchTable => remote.first_metadata(new)?,
            Err(error) => return Err(error),
        },
    };
    let mut access = StorageAccess::none();
    if !matches!(remote.rules, RemoteLocationRules::Anywhere) {
        let TableLocations { location, folders, metadata_folder, .. } =
            TableLocations::of(&metadata)?;
        remote.rules.check_paths(&location, metadata.properties())?;
        if vends(&permit)? {
            let files = MetadataFiles::in_folder(&metadata_folder);
            access = StorageAccess::to_folders(
                &permit, address, &location, &folders, &files, delegation,
            )
            .await?;
        }
        let (principal, until) = (permit.principal().id, permit.now() + STAGING_LIFE);
        let (address, parent) = (address.clone(), remote_name.owner.node.id);
        let metadata_folder = Some(metadata_folder);
        let staging =
            Staging { principal, address, parent, location, folders, metadata_folder, until };
        permit.store().save(seen.as_ref(), staging).await?;
    }
    let loaded = Loaded { metadata_location: None, document: Document::new(metadata.to_json()) };
    Ok(LoadedTable::new(loaded, access, Snapshots::All))
}

pub async fn register_table(
    home: Target<'_, RemoteName>,
    address: &Address,
    registration: &Registration,
    delegation: Delegation,
) -> Result<LoadedTable> {
    let permit = home.permit_widest(action::REGISTER, delegation.is_wanted()).await?;
    if registration.overwrite {
        return Err(Error::bad_request("Cannot register with overwrite in a remote catalog"));
    }
    let remote_name = &permit.target.at(address);
    let remote = Remote::open(&permit, remote_name).await?;
    let register = async {
        let file = &registration.metadata_location;
        match (remote.examine::<TableMetadata>(file).await?, remote.catalog.writer()) {
            (_, Writer::Remote(rest)) => {
                let entry = named(
                    remote_name,
                    rest.register(address.kind, &remote_name.name(), file).await,
                )?;
                remote.landed(remote_name, entry).await
            }
            (Some(file), Writer::Serac(metastore)) => {
                remote.point(metastore, remote_name, None, file).await
            }
            (None, Writer::Serac(_)) => Err(Error::internal("A metastore's file was not read")),
        }
    };
    remote
        .with_access(&permit, remote_name, remote.change(remote_name, register).await?, delegation)
        .await
}

pub async fn create_view(
    home: Target<'_, RemoteName>,
    address: &Address,
    definition: &ViewDefinition,
) -> Result<Loaded> {
    let permit = home.permit(action::CREATE_VIEW).await?;
    let remote_name = &permit.target.at(address);
    let remote = Remote::open(&permit, remote_name).await?;
    let create = async {
        let rest = remote.view_writer()?;
        let ViewDefinition { schema, version, location, properties } = definition.clone();
        let properties = with_catalog_properties(&permit, properties, "view")?;
        let location = remote.place(remote_name, location, &properties).await?;
        let new = NewView { schema, version, location, properties };
        let entry = named(remote_name, rest.create_view(&remote_name.name(), &new).await)?;
        remote.landed::<ViewMetadata>(remote_name, entry).await
    };
    Ok(remote.change(remote_name, create).await?.0)
}

pub async fn register_view(
    home: Target<'_, RemoteName>,
    address: &Address,
    file: &str,
) -> Result<Loaded> {
    let permit = home.permit(action::REGISTER_VIEW).await?;
    let remote_name = &permit.target.at(address);
    let remote = Remote::open(&permit, remote_name).await?;
    let register = async {
        let rest = remote.view_writer()?;
        remote.examine::<ViewMetadata>(file).await?;
        let entry =
            named(remote_name, rest.register(address.kind, &remote_name.name(), file).await)?;
        remote.landed::<ViewMetadata>(remote_name, entry).await
    };
    Ok(remote.change(remote_name, register).await?.0)
}

/// What the caller has staged under this name, if it has not lapsed.
pub(super) async fn staged(
    granted: &Granted<'_>,
    remote_name: &RemoteName,
) -> Result<Option<Stored<Staging>>> {
    let seen =
        granted.store().get(&Key::staging(granted.principal().id, &remote_name.address)).await?;
    Ok(seen.filter(|staging| is_live(staging, granted, remote_name)))
}

fn is_live(staging: &Staging, granted: &Granted<'_>, remote_name: &RemoteName) -> bool {
    staging.parent == remote_name.owner.node.id && staging.until > granted.now()
}

impl Remote<'_> {
    async fn new_table(
        &self,
        remote_name: &RemoteName,
        definition: &TableDefinition,
    ) -> Result<NewTable> {
        let TableDefinition { schema, partition_spec, write_order, location, properties } =
            definition.clone();
        let properties = with_catalog_properties(self.granted, properties, "table")?;
        let location = self.place(remote_name, location, &properties).await?;
        Ok(NewTable { schema, partition_spec, write_order, location, properties })
    }

    fn first_metadata(&self, new: NewTable) -> Result<TableMetadata> {
        TableMetadata::create(new, self.granted.new_uuid(), self.granted.now().0).map_err(refusal)
    }

    /// The folder of something new. Empty if the remote may choose.
    pub(super) async fn place(
        &self,
        remote_name: &RemoteName,
        given: Option<String>,
        properties: &Properties,
    ) -> Result<String> {
        if matches!(self.rules, RemoteLocationRules::Anywhere) {
            return Ok(given.unwrap_or_default());
        }
        let home = self.folder_of_home(remote_name).await?;
        let location = match given {
            Some(given) => {
                let given = Location::parse_folder(&given)?;
                self.rules.admit(&given)?;
                if self.rules.is_strict() && !self.is_fresh(&home, &given).await? {
                    self.rules.check_trusting("choose a location")?;
                }
                given
            }
            None => {
                let unique = self.granted.new_uuid().simple().to_string();
                folder::for_table(&home, remote_name.address.name(), Some(&unique))?
            }
        };
        self.rules.check_paths(&location, properties).map(|()| location.to_string())
    }

    /// The remote namespace's own folder, if the mount may use that.
    async fn folder_of_home(&self, remote_name: &RemoteName) -> Result<Location> {
        let home = remote_name
            .at(&remote_name.address.parent().ok_or_else(|| remote_name.address.missing())?);
        let properties = named(&home, self.catalog.namespace(&home.path()).await)?;
        let own = properties.get(LOCATION).and_then(|it| Location::parse_folder(it).ok());
        if let Some(own) = own.filter(|own| self.rules.admit(own).is_ok()) {
            return Ok(own);
        }
        let first = remote_name.owner.mount.folders.first().cloned();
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
    async fn examine<M: Metadata>(&self, file: &str) -> Result<Option<Arc<MetadataFile<M>>>> {
        // The file could be another table's.
        self.rules.check_trusting("register")?;
        if matches!(self.rules, RemoteLocationRules::Anywhere) {
            return Ok(None);
        }
        let location = Location::parse_metadata_file(file)?;
        self.rules.admit(&location)?;
        let file = MetadataFile::<M>::read(self.granted, &location).await?;
        self.rules.check(&file.metadata).map(|()| Some(Arc::new(file)))
    }

    async fn with_access(
        &self,
        permit: &Permit<'_, RemoteName>,
        remote_name: &RemoteName,
        (loaded, file): (Loaded, Arc<MetadataFile<TableMetadata>>),
        wanted: Delegation,
    ) -> Result<LoadedTable> {
        // The table exists, so the reply must not be a refusal. The next load will say why.
        let access =
            self.access(permit, remote_name, &file, wanted).await.unwrap_or_else(|error| {
                tracing::warn!(%error, "A new remote table got no credentials");
                StorageAccess::none()
            });
        Ok(LoadedTable::new(loaded, access, Snapshots::All))
    }
}
