//! Giving a client its way to a table's files: credentials, or signatures.

use serac_model::{
    Address, CatalogKind, Error, ErrorKind, Location, Millis, Result, Switch, Table, Warehouse,
};
use serac_protocol::{SignRequest, Signed};
use serac_storage::Credential;
use serac_store::Keys;

use super::mounted;
use super::stage::{keep_staged, staged};
use crate::authz::{Caller, DataPermit, Located, Lookup, action};
use crate::context::ReadContext;
use crate::tables::TableFiles;

/// The mechanisms that a client can use.
#[derive(Debug, Clone, Copy, Default)]
pub struct Delegation {
    pub credentials: bool,
    pub signing: bool,
}

/// What a reply tells a client about how to reach a table's files.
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

impl Delegation {
    pub(crate) fn is_wanted(self) -> bool {
        self.credentials || self.signing
    }
}

impl StorageAccess {
    pub(crate) fn none() -> Self {
        Self { config: Vec::new(), delegated: Delegated::Nothing, scope: String::new() }
    }

    pub(crate) fn config_only(warehouse: &Warehouse) -> Self {
        Self { config: serac_storage::client_config(warehouse), ..Self::none() }
    }

    /// As much of what is `wanted` as the permit, the catalog and the store allow.
    pub(crate) async fn new(data: &DataPermit, wanted: Delegation) -> Result<Self> {
        let mut access = Self::config_only(data.warehouse());
        let Some(level) = data.access().filter(|_| check_vends(data.reader()).is_ok()) else {
            return Ok(access);
        };
        access.scope = format!("{level:?} {:?}", data.files().folders());
        if wanted.credentials
            && let Some(credential) = data.vend().await?
        {
            access.delegated =
                Delegated::Credential { prefix: data.files().location().clone(), credential };
        } else if wanted.signing && serac_storage::can_sign(data.warehouse()) {
            access.delegated = Delegated::Signing;
        }
        Ok(access)
    }

    pub(crate) fn expires(&self) -> Option<Millis> {
        match &self.delegated {
            Delegated::Credential { credential, .. } => Some(credential.expires),
            Delegated::Nothing | Delegated::Signing => None,
        }
    }

    pub(crate) fn fingerprint(&self) -> String {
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
        let data = self.retrying(|| self.data_permit(address)).await?;
        Ok(data.vend().await?.map(|credential| (data.files().location().clone(), credential)))
    }

    pub async fn sign(&self, address: &Address, request: SignRequest) -> Result<Signed> {
        self.retrying(|| self.data_permit(address)).await?.sign(request).await
    }

    async fn data_permit(&self, address: &Address) -> Result<DataPermit> {
        let lookup = self.look_up(&[address], Keys::default()).await?;
        let target = match lookup.locate::<Table>(address) {
            Err(missing) if missing.kind == ErrorKind::NoSuchTable => {
                return staged_data_permit(&lookup, address, missing).await;
            }
            target => target?,
        };
        match target.permit_data(action::LOAD).await?.split() {
            Located::Native(permit) => check_vends(&permit).and_then(|()| permit.data()),
            Located::Mounted(permit) => Box::pin(mounted::load::data_permit(permit)).await,
        }
    }
}

/// A job that fills a staged table may need new credentials before it commits. Anyone else is
/// told that the table is `missing`.
async fn staged_data_permit(
    lookup: &Lookup,
    address: &Address,
    missing: Error,
) -> Result<DataPermit> {
    let parent = address.parent().and_then(|parent| lookup.container(&parent).ok());
    let permit = match parent.ok_or_else(|| missing.clone())?.permit_data(action::STAGE).await {
        Err(error) if error.kind == ErrorKind::Forbidden => return Err(missing),
        permit => permit?,
    };
    let staging = staged(&permit, permit.target(), address).await?.ok_or(missing)?;
    keep_staged(&permit, &staging).await?;
    check_vends(&permit)?;
    permit.data_for(TableFiles::staged(&staging)?)
}

pub(crate) fn check_vends(context: &ReadContext) -> Result<()> {
    let external = context.catalog()?.catalog_kind == CatalogKind::External;
    if external && !context.is_on(Switch::ExternalCatalogVending) {
        return Err(Error::forbidden(
            "Access Delegation is not enabled for this external catalog, because \
             polaris.config.enable.credential.vending is off",
        ));
    }
    Ok(())
}
