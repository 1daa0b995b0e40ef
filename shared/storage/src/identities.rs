//! The realm's cloud credentials, for calls to remote catalogs such as Glue and BigQuery.

use aws_credential_types::Credentials;
use serac_model::{Backend, GcsConfig, Result, Secret, SigningRole, Warehouse};
use serac_platform::Deadline;

use crate::Storage;
use crate::gcs::Gcs;

impl Storage {
    /// A session of `role`, which the operator must have allowed.
    pub async fn signing_keys(
        &self,
        warehouse: &Warehouse,
        role: &SigningRole,
        deadline: Deadline,
    ) -> Result<Credentials> {
        let realm = warehouse.realm();
        realm.settings.limits.check_role(&realm.name, &role.role_arn)?;
        self.call(warehouse, deadline).signing_session(role).await
    }

    /// A token of the catalog's service account, or else of the realm's own identity on Google
    /// Cloud. It is not downscoped, so it must go to nobody but Google.
    pub async fn google_token(&self, warehouse: &Warehouse, deadline: Deadline) -> Result<Secret> {
        let (realm, own) = (warehouse.realm(), GcsConfig { gcs_service_account: None });
        let config = match &warehouse.config().backend {
            Backend::Gcs(config) => config,
            _ => realm.settings.limits.check_role(&realm.name, "self").map(|()| &own)?,
        };
        Ok(Gcs::new(self.call(warehouse, deadline), config).source().await?.text)
    }
}
