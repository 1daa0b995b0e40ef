//! Giving a client its way to a table's files: credentials, or signatures.

use serac_model::{
    Address, CatalogKind, Error, ErrorKind, Location, Millis, Result, Switch, Table,
};
use serac_protocol::{SignRequest, Signed};
use serac_storage::{Credential, MetadataFiles};
use serac_store::Keys;

use super::forwarded;
use super::staging::{keep_staged, metadata_files_of, staged};
use crate::Caller;
use crate::gate::{DataPermit, Granted, Permit, action};

/// The mechanisms that a client can use.
#[derive(Debug, Clone, Copy, Default)]
pub struct Delegation {
    pub credentials: bool,
    pub signing: bool,
}

pub struct StorageAccess {
    /// Where the store is. None of it is secret.
    pub config: Vec<(String, String)>,
    pub delegated: Delegated,
    scope: String,
}

pub enum Delegated {
    Nothing,
    Credential { prefix: Location, credential: Credential },
    Signing,
}

/// The folders of a table or of a staged create, with leave to hand out access to them.
pub(super) struct Files<'c> {
    pub permit: DataPermit<'c>,
    pub location: Location,
    pub folders: Vec<Location>,
    pub metadata: MetadataFiles,
}

impl Delegation {
    pub(super) fn is_wanted(self) -> bool {
        self.credentials || self.signing
    }
}

impl StorageAccess {
    pub(super) fn none() -> Self {
        Self { config: Vec::new(), delegated: Delegated::Nothing, scope: String::new() }
    }

    pub(super) async fn to_table<T>(
        permit: &Permit<'_, T>,
        table: &Table,
        wanted: Delegation,
    ) -> Result<Self> {
        let Table { node, pointer } = table;
        let (location, folders) = (&pointer.location, &pointer.folders);
        let metadata = MetadataFiles::around(&pointer.metadata_location);
        Self::to_folders(permit, &node.address, location, folders, &metadata, wanted).await
    }

    /// The folders must be the table's own, or claimed for it.
    pub(super) async fn to_folders<T>(
        permit: &Permit<'_, T>,
        address: &Address,
        location: &Location,
        folders: &[Location],
        metadata: &MetadataFiles,
        wanted: Delegation,
    ) -> Result<Self> {
        let warehouse = permit.warehouse()?;
        folders.iter().try_for_each(|folder| warehouse.admit(folder).map(drop))?;
        let mut access = Self { config: serac_storage::client_config(&warehouse), ..Self::none() };
        let Some(data) = permit.data.as_ref().filter(|_| check_vends(permit).is_ok()) else {
            return Ok(access);
        };
        access.scope = format!("{:?} {folders:?}", data.access());
        if wanted.credentials
            && let Some(credential) = data.vend(address, folders, metadata).await?
        {
            access.delegated = Delegated::Credential { prefix: location.clone(), credential };
        } else if wanted.signing && serac_storage::can_sign(&warehouse) {
            access.delegated = Delegated::Signing;
        }
        Ok(access)
    }

    pub(super) fn expires(&self) -> Option<Millis> {
        match &self.delegated {
            Delegated::Credential { credential, .. } => Some(credential.expires),
            Delegated::Nothing | Delegated::Signing => None,
        }
    }

    pub(super) fn fingerprint(&self) -> String {
        let mechanism = match &self.delegated {
            Delegated::Nothing => return format!("{:?}", self.config),
            Delegated::Credential { .. } => "credential",
            Delegated::Signing => "signing",
        };
        format!("{:?} {mechanism} {}", self.config, self.scope)
    }
}

impl Caller {
    /// The table's location and a fresh credential, unless its store has no way to make one.
    pub async fn table_credentials(
        &self,
        address: &Address,
    ) -> Result<Option<(Location, Credential)>> {
        let Files { permit, location, folders, metadata } =
            self.retrying(|| self.files(address)).await?;
        Ok(permit
            .vend(address, &folders, &metadata)
            .await?
            .map(|credential| (location, credential)))
    }

    pub async fn sign(&self, address: &Address, request: SignRequest) -> Result<Signed> {
        let Files { permit, folders, metadata, .. } = self.retrying(|| self.files(address)).await?;
        permit.sign(address, &folders, &metadata, request).await
    }

    async fn files(&self, address: &Address) -> Result<Files<'_>> {
        let lookup = self.look_up(&[address], Keys::default()).await?;
        if let Some(target) = lookup.remote(address)? {
            return Box::pin(forwarded::loads::files(target)).await;
        }
        let files = match lookup.find::<Table>(address) {
            Ok(target) => {
                let (table, permit) = target.permit_data(action::LOAD).await?;
                let pointer = table.value.pointer;
                let metadata = MetadataFiles::around(&pointer.metadata_location);
                Files { permit, location: pointer.location, folders: pointer.folders, metadata }
            }
            Err(missing) if missing.kind == ErrorKind::NoSuchTable => {
                let parent = address.parent().and_then(|parent| lookup.container(&parent).ok());
                let stager =
                    parent.ok_or_else(|| missing.clone())?.permit_data(action::STAGE).await;
                let (namespace, permit) = stager.map_err(|error| match error.kind {
                    ErrorKind::Forbidden => missing.clone(),
                    _ => error,
                })?;
                // A job that fills a staged table may need new credentials before it commits.
                let staging =
                    staged(permit.granted(), &namespace, address).await?.ok_or(missing)?;
                let metadata = metadata_files_of(&staging)?;
                let (location, folders) = keep_staged(permit.granted(), staging).await?;
                Files { permit, location, folders, metadata }
            }
            Err(error) => return Err(error),
        };
        check_vends(files.permit.granted()).map(|()| files)
    }
}

pub(crate) fn check_vends(granted: &Granted<'_>) -> Result<()> {
    let external = granted.catalog()?.catalog_kind == CatalogKind::External;
    if external && !granted.is_on(Switch::ExternalCatalogVending) {
        return Err(Error::forbidden(
            "Access Delegation is not enabled for this external catalog, because \
             polaris.config.enable.credential.vending is off",
        ));
    }
    Ok(())
}
