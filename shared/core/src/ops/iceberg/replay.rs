//! Answers as an earlier request with the same idempotency key was answered.

use std::sync::Arc;

use serac_model::{
    Address, Checksum, Error, ErrorKind, Id, Kind, Location, Outcome, Result, Table,
};

use serde::Serialize;

use super::Loaded;
use crate::Caller;
use crate::content::metadata::{Metadata, MetadataFile};
use crate::gate::{Granted, action};

/// The outcome from which a small `reply` can be sent again.
pub(crate) fn recorded(reply: &impl Serialize) -> Result<Outcome> {
    let json = serde_json::to_string(reply).map_err(|error| Error::internal(error.to_string()))?;
    Ok(Outcome::Reply(json))
}

impl Caller {
    /// For a change that stopped with `error` and whose reply is metadata. Also returns the id
    /// of the table that an earlier request changed.
    pub(super) async fn replay<M: Metadata>(
        &self,
        address: &Address,
        error: Error,
    ) -> Result<(Id, Loaded)> {
        let Outcome::Metadata { table, file, checksum } = self.replay_or_record(error).await?
        else {
            return Err(Error::internal("The recorded answer is of another kind of request"));
        };
        let loaded = async {
            let granted = self.permit_replay(&address.catalog).await?;
            let file = recorded_or_current::<M>(&granted, address, table, &file, checksum).await?;
            Ok((table, Loaded::after_change(&granted, &file)))
        };
        // Any other status would tell the client that the change was not made.
        loaded.await.map_err(|cause: Error| {
            ErrorKind::OutcomeUnknown.because(format!(
                "An earlier request with this Idempotency-Key succeeded, but its reply cannot be \
                 sent again: {cause}"
            ))
        })
    }

    pub(super) async fn or_replay<M: Metadata>(
        &self,
        address: &Address,
        result: Result<Loaded>,
    ) -> Result<Loaded> {
        match result {
            Err(error) => Ok(self.replay::<M>(address, error).await?.1),
            loaded => loaded,
        }
    }
}

/// The recorded file may have been pruned or overwritten since.
async fn recorded_or_current<M: Metadata>(
    granted: &Granted<'_>,
    address: &Address,
    table: Id,
    file: &Location,
    checksum: Option<Checksum>,
) -> Result<Arc<MetadataFile<M>>> {
    match MetadataFile::read_expecting(granted, file, checksum.as_ref()).await {
        Err(error) if matches!(error.kind, ErrorKind::NotFound | ErrorKind::Unprocessable) => {
            // The caller was never sent this one, so it needs the right to load it now.
            let load = if M::KIND == Kind::View { action::LOAD_VIEW } else { action::LOAD_TABLE };
            let permit = granted.caller().find::<Table>(address).await?.permit(load).await?;
            let same = Some(&permit.target).filter(|now| now.node.id == table);
            MetadataFile::current(&permit, same.ok_or(error)?).await
        }
        other => other.map(Arc::new),
    }
}
