//! Giving a client its way to a table's files: credentials, or signatures.

use serac_model::{Address, Error, ErrorKind, Location, Result, Table};
use serac_protocol::{SignRequest, Signed};
use serac_storage::Credential;

use super::mounted;
use super::stage::keep_staged;
use super::staging::staged;
use super::storage_access::check_vends;
use crate::authz::{Caller, DataPermit, Located, Lookup, action};
use crate::tables::TableFiles;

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
        let lookup = self.look_up(&[address]).await?;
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
    let staging = staged(&permit, permit.target().id, address).await?.ok_or(missing)?;
    keep_staged(&permit, &staging).await?;
    check_vends(&permit)?;
    permit.data_for(TableFiles::staged(&staging)?)
}
