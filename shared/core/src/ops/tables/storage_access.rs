//! What a reply tells a client about how to reach a table's files.

use serac_model::{CatalogKind, Error, Location, Millis, Result, Switch, Warehouse};
use serac_storage::Credential;

use crate::authz::DataPermit;
use crate::context::ReadContext;

/// The mechanisms that a client can use.
#[derive(Debug, Clone, Copy, Default)]
pub struct RequestedAccess {
    pub credentials: bool,
    pub signing: bool,
}

pub struct StorageAccess {
    /// Where the store is. None of it is secret.
    pub config: Vec<(String, String)>,
    pub granted: GrantedAccess,
    scope: String,
}

pub enum GrantedAccess {
    Nothing,
    Credential { prefix: Location, credential: Credential },
    Signing,
}

impl RequestedAccess {
    pub(crate) fn is_wanted(self) -> bool {
        self.credentials || self.signing
    }
}

impl StorageAccess {
    pub(crate) fn none() -> Self {
        Self { config: Vec::new(), granted: GrantedAccess::Nothing, scope: String::new() }
    }

    pub(crate) fn config_only(warehouse: &Warehouse) -> Self {
        Self { config: serac_storage::client_config(warehouse), ..Self::none() }
    }

    /// As much of what is `wanted` as the permit, the catalog and the store allow.
    pub(crate) async fn new(data: &DataPermit, wanted: RequestedAccess) -> Result<Self> {
        let mut access = Self::config_only(data.warehouse());
        let Some(level) = data.access().filter(|_| check_vends(data.reader()).is_ok()) else {
            return Ok(access);
        };
        access.scope = format!("{level:?} {:?}", data.files().folders());
        if wanted.credentials
            && let Some(credential) = data.vend().await?
        {
            access.granted =
                GrantedAccess::Credential { prefix: data.files().location().clone(), credential };
        } else if wanted.signing && serac_storage::can_sign(data.warehouse()) {
            access.granted = GrantedAccess::Signing;
        }
        Ok(access)
    }

    pub(crate) fn expires(&self) -> Option<Millis> {
        match &self.granted {
            GrantedAccess::Credential { credential, .. } => Some(credential.expires),
            GrantedAccess::Nothing | GrantedAccess::Signing => None,
        }
    }

    pub(crate) fn fingerprint(&self) -> String {
        let mechanism = match &self.granted {
            GrantedAccess::Nothing => return format!("{:?}", self.config),
            GrantedAccess::Credential { .. } => "credential",
            GrantedAccess::Signing => "signing",
        };
        format!("{:?} {mechanism} {}", self.config, self.scope)
    }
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
