//! The ways in which a table or view gives up its name: dropped, unregistered, or renamed.

use serac_iceberg::TableMetadata;
use serac_model::{
    Address, Dropped, Error, ErrorKind, Job, Kind, Node, Outcome, Purge, Result, Switch, Table,
    Task,
};
use serac_store::{DroppedName, Keys, Stored};

use super::{Loaded, Snapshots, check_internal, forwarded};
use crate::Caller;
use crate::content::claims::Claimant;

use crate::content::metadata::MetadataFile;
use crate::gate::{Granted, action};

impl Caller {
    /// Never reads the metadata, so it works on a table whose files are gone.
    pub async fn drop_table(&self, address: &Address, purge: bool) -> Result<()> {
        let action =
            if purge { action::DROP_TABLE_WITH_PURGE } else { action::DROP_TABLE_WITHOUT_PURGE };
        self.retrying(|| async {
            let lookup = self.look_up(&[address], Keys::default()).await?;
            if let Some(target) = lookup.remote(address)? {
                return Box::pin(forwarded::removals::drop_object(target, action, purge)).await;
            }
            let permit = lookup.find::<Table>(address)?.permit(action).await?;
            if purge {
                check_internal(&permit, "purge a table")?;
                check_may_purge(&permit)?;
            }
            remove(&permit, &permit.target, purge, Outcome::Done).await
        })
        .await
    }

    /// For a caller that counts on an undrop, which a remote catalog's table does not have.
    pub async fn drop_native_table(&self, address: &Address) -> Result<()> {
        let action = action::DROP_TABLE_WITHOUT_PURGE;
        self.retrying(|| async {
            let lookup = self.look_up(&[address], Keys::default()).await?;
            if let Some(target) = lookup.remote(address)? {
                target.permit(action).await?;
                return Err(ErrorKind::Unsupported.because(format!(
                    "A remote catalog owns {address}, so its drop could not be undone"
                )));
            }
            let permit = lookup.find::<Table>(address)?.permit(action).await?;
            remove(&permit, &permit.target, false, Outcome::Done).await
        })
        .await
    }

    pub async fn drop_view(&self, address: &Address) -> Result<()> {
        self.retrying(|| async {
            let lookup = self.look_up(&[address], Keys::default()).await?;
            if let Some(target) = lookup.remote(address)? {
                return Box::pin(forwarded::removals::drop_object(
                    target,
                    action::DROP_VIEW,
                    false,
                ))
                .await;
            }
            let permit = lookup.find::<Table>(address)?.permit(action::DROP_VIEW).await?;
            // The source of an import may still use the files, and nobody asked for this purge.
            let purge = permit.is_on(Switch::PurgeViews)
                && permit.target.pointer.imported.is_none()
                && check_may_purge(&permit).is_ok()
                && check_internal(&permit, "purge a view").is_ok();
            remove(&permit, &permit.target, purge, Outcome::Done).await
        })
        .await
    }

    /// Drops the table and returns its last state, for another catalog to register.
    pub async fn unregister_table(&self, address: &Address) -> Result<Loaded> {
        let unregistered = self.retrying(|| async {
            let permit =
                self.find::<Table>(address).await?.permit(action::UNREGISTER_TABLE).await?;
            let file = MetadataFile::<TableMetadata>::current(&permit, &permit.target).await?;
            let loaded = Loaded::on_request(&permit, &file, Snapshots::All)?;
            let outcome = file.outcome(permit.target.node.id);
            remove(&permit, &permit.target, false, outcome).await.map(|()| loaded)
        });
        self.or_replay::<TableMetadata>(address, unregistered.await).await
    }

    /// Renames a table or a view, whichever `from` is. Its id, grants and files stay.
    pub async fn rename(&self, from: &Address, to: &Address) -> Result<()> {
        to.object_name().check_new()?;
        let action =
            if from.kind == Kind::View { action::RENAME_VIEW } else { action::RENAME_TABLE };
        self.retrying(|| async {
            let lookup = self.look_up(&[from, to], Keys::default()).await?;
            let (source, home) = (lookup.remote(from)?, lookup.remote_home(to)?);
            if source.is_some() || home.is_some() {
                return Box::pin(forwarded::removals::rename(source, home, to, action)).await;
            }
            let (source, home) = (lookup.find::<Table>(from)?, lookup.home_of(to)?);
            if let Some(holder) = lookup.holder_of(to)? {
                return Err(ErrorKind::AlreadyExists.because(format!(
                    "Cannot rename {from} to {to}. {} already exists",
                    holder.noun()
                )));
            }
            let permit = source.permit_with(action, home).await?;
            check_internal(&permit, "rename")?;
            let (seen, home) = &permit.target;

            let renamed = Table {
                node: Node { parent: home.node.id, address: to.clone(), ..seen.node.clone() },
                // A swap that is still on its way must not land if the old name comes back.
                pointer: seen.pointer.advanced(permit.new_id()),
            };
            let detail = format!("{from} to {to}");
            let mut transaction = permit.begin_on(&renamed, None, Some(seen.revision), detail)?;
            transaction.rename(seen, &renamed)?;
            permit.finish(transaction, Outcome::Done).await
        })
        .await
    }
}

/// Leaves all that an undrop needs, and has the worker clear that away when its time is up.
pub(crate) async fn remove(
    granted: &Granted<'_>,
    seen: &Stored<Table>,
    purge: bool,
    outcome: Outcome,
) -> Result<()> {
    let (node, catalog) = (&seen.node, granted.catalog()?);
    let dropped = Dropped {
        table: seen.value.clone(),
        catalog: catalog.node.id,
        namespaces: granted.namespaces_above(&node.address)?,
        dropper: granted.principal().name.clone(),
        at: granted.now(),
        until: granted.now() + Dropped::retention(&catalog.properties)?,
        purge: purge.then(|| Purge { storage: catalog.storage.clone(), progress: None }),
    };
    let mut transaction = granted.begin_on(seen, None, Some(seen.revision), &node.address)?;
    transaction.destroy(seen);
    transaction.put(&dropped)?;
    transaction.put(&DroppedName::from(&dropped))?;
    transaction.put(&Task::new(dropped.until, Job::FinalizeDrop { table: node.id }))?;
    Claimant::new(granted, node).leave(&seen.pointer.folders).await?.confirm(&mut transaction)?;
    granted.finish(transaction, outcome).await
}

pub(super) fn check_may_purge(granted: &Granted<'_>) -> Result<()> {
    if granted.is_on(Switch::DropWithPurge) {
        return Ok(());
    }
    Err(Error::forbidden(
        "Unable to purge entity: polaris.config.drop-with-purge.enabled (DROP_WITH_PURGE_ENABLED) is off",
    ))
}
