//! Drops, unregisters and renames tables and views.
//!
//! A drop deletes no file. A purge comes later, in `jobs/purge.rs`.

use serac_iceberg::TableMetadata;
use serac_model::{
    Address, Dropped, ErrorKind, Job, Kind, Outcome, Purge, Result, Switch, Table, Task,
};
use serac_store::{DroppedName, Stored};

use super::catalog_properties::check_may_purge;
use super::mounted;
use crate::authz::{Caller, Located, action};
use crate::context::Context;
use crate::ops::loaded::{LoadedMetadata, Snapshots};
use crate::tables::{Claimant, MetadataFile};

impl Caller {
    /// Drops a table, which can be undropped for a time. It never reads the metadata, so it works on
    /// a table whose files are gone.
    pub async fn drop_table(&self, address: &Address, purge: bool) -> Result<()> {
        let action =
            if purge { action::DROP_TABLE_WITH_PURGE } else { action::DROP_TABLE_WITHOUT_PURGE };
        self.retrying(|| async {
            let target = self.locate::<Table>(address).await?;
            let permit = match target.permit(action).await?.split() {
                Located::Native(permit) => permit,
                Located::Mounted(permit) => {
                    return Box::pin(mounted::drop::drop_object(permit, purge)).await;
                }
            };
            if purge {
                permit.refuse_if_external("purge a table")?;
                check_may_purge(&permit)?;
            }
            drop_recoverably(&permit, permit.target(), purge, Outcome::Done).await
        })
        .await
    }

    /// Drops a table only if it can be undropped, which a remote catalog's cannot.
    pub async fn drop_native_table(&self, address: &Address) -> Result<()> {
        let action = action::DROP_TABLE_WITHOUT_PURGE;
        self.retrying(|| async {
            let target = self.locate::<Table>(address).await?;
            let Located::Native(permit) = target.permit(action).await?.split() else {
                return Err(ErrorKind::Unsupported.because(format!(
                    "A remote catalog owns {address}, so its drop could not be undone"
                )));
            };
            drop_recoverably(&permit, permit.target(), false, Outcome::Done).await
        })
        .await
    }

    pub async fn drop_view(&self, address: &Address) -> Result<()> {
        self.retrying(|| async {
            let target = self.locate::<Table>(address).await?;
            let permit = match target.permit(action::DROP_VIEW).await?.split() {
                Located::Native(permit) => permit,
                Located::Mounted(permit) => {
                    return Box::pin(mounted::drop::drop_object(permit, false)).await;
                }
            };
            // The source of an import may still use the files, and nobody asked for this purge.
            let purge = permit.is_on(Switch::PurgeViews)
                && permit.target().pointer.imported.is_none()
                && check_may_purge(&permit).is_ok()
                && permit.refuse_if_external("purge a view").is_ok();
            drop_recoverably(&permit, permit.target(), purge, Outcome::Done).await
        })
        .await
    }

    /// Drops the table and returns its last state, for another catalog to register.
    pub async fn unregister_table(&self, address: &Address) -> Result<LoadedMetadata> {
        let unregistered = self.retrying(|| async {
            let permit =
                self.find::<Table>(address).await?.permit(action::UNREGISTER_TABLE).await?;
            let file = MetadataFile::<TableMetadata>::current(&permit, permit.target()).await?;
            let loaded = LoadedMetadata::on_request(&permit, &file, Snapshots::All)?;
            let outcome = file.outcome(permit.target().node.id);
            drop_recoverably(&permit, permit.target(), false, outcome).await.map(|()| loaded)
        });
        self.idempotent_metadata::<TableMetadata>(address, unregistered).await
    }

    /// Renames a table or a view, whichever `from` is. Its id, grants and files stay.
    pub async fn rename(&self, from: &Address, to: &Address) -> Result<()> {
        to.object_name().check_new()?;
        let action =
            if from.kind == Kind::View { action::RENAME_VIEW } else { action::RENAME_TABLE };
        self.retrying(|| async {
            let lookup = self.look_up(&[from, to]).await?;
            let (source, home) = (lookup.mounted(from)?, lookup.mounted_namespace_for(to)?);
            if source.is_some() || home.is_some() {
                return Box::pin(mounted::drop::rename(source, home, to, action)).await;
            }
            let (source, home) = (lookup.find::<Table>(from)?, lookup.namespace_for(to)?);
            if let Some(holder) = lookup.holder_of(to)? {
                return Err(ErrorKind::AlreadyExists.because(format!(
                    "Cannot rename {from} to {to}. {} already exists",
                    holder.noun()
                )));
            }
            let permit = source.permit_with(action, home).await?;
            permit.refuse_if_external("rename")?;
            let (seen, home) = permit.target();

            let renamed = seen.placed(home.node.id, to, permit.new_id(), permit.now());
            let detail = format!("{from} to {to}");
            let mut transaction = permit.begin_on(&renamed, None, Some(seen.revision), detail)?;
            transaction.rename(seen, &renamed)?;
            permit.finish(transaction, Outcome::Done).await
        })
        .await
    }
}

/// Takes a table or view out of the catalog. What an undrop needs stays until its time is up.
pub(crate) async fn drop_recoverably(
    context: &Context,
    seen: &Stored<Table>,
    purge: bool,
    outcome: Outcome,
) -> Result<()> {
    let (node, catalog) = (&seen.node, context.catalog()?);
    let dropped = Dropped {
        table: seen.value.clone(),
        catalog: catalog.node.id,
        namespaces: context.namespaces_above(&node.address)?,
        dropper: context.actor().name(),
        at: context.now(),
        until: context.now() + Dropped::retention(&catalog.properties)?,
        purge: purge.then(|| Purge { storage: catalog.storage.clone(), progress: None }),
    };
    let mut transaction = context.begin_on(seen, None, Some(seen.revision), &node.address)?;
    transaction.destroy(seen);
    transaction.put(&dropped)?;
    transaction.put(&DroppedName::from(&dropped))?;
    transaction.put(&Task::new(dropped.until, Job::FinalizeDrop { table: node.id }))?;
    let reservation = Claimant::new(context, node).reserve_for_drop(&seen.pointer.folders).await?;
    reservation.confirm(&mut transaction)?;
    context.finish(transaction, outcome).await
}
