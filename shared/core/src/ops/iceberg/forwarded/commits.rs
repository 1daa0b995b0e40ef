//! Commits to a remote's tables and views.

use std::sync::Arc;

use serac_federation::{Metastore, Rest, Swap, Version, Writer};
use serac_iceberg::{
    TableChange, TableMetadata, TableUpdate, ViewChange, ViewMetadata, ViewUpdate,
};
use serac_model::{Address, ErrorKind, Location, Result};

use super::creates::staged;
use super::{Remote, cache_key, named};
use crate::content::commit::{delete, outdated_files, prune};
use crate::content::confines::RemoteLocationRules;
use crate::content::layout::TableLocations;
use crate::content::metadata::{MetadataFile, check_size, refusal};
use crate::gate::{Permit, RemoteName, Target, action};
use crate::ops::iceberg::Loaded;
use crate::ops::iceberg::commits::gave_up;
use crate::ops::iceberg::creates::change_with_catalog_properties;

type TableFile = Arc<MetadataFile<TableMetadata>>;

pub async fn commit_table(permit: Permit<'_, RemoteName>, change: &TableChange) -> Result<Loaded> {
    let remote_name = &permit.target;
    let remote = Remote::open(&permit, remote_name).await?;
    let checked = async |whole| -> Result<TableFile> {
        let current = remote.current(remote_name, whole).await?;
        let own = remote.rules.proven(&current)?.location;
        remote.rules.check_updates(&own, &change.updates).map(|()| current)
    };
    let commit = async {
        match remote.catalog.writer() {
            Writer::Remote(rest) => {
                let mut change = change.clone();
                if !matches!(remote.rules, RemoteLocationRules::Anywhere)
                    || change.touches_encryption_key()
                    || change.may_assert_made_up_uuid()
                {
                    let current = &checked(false).await?.metadata;
                    current.check_encryption_key_stays(&change).map_err(refusal)?;
                    change = current.assigning_made_up_uuid(&change);
                }
                remote
                    .landed(
                        remote_name,
                        named(remote_name, rest.commit_table(&remote_name.name(), &change).await)?,
                    )
                    .await
            }
            Writer::Serac(metastore) => {
                let attempt = || async {
                    let current = checked(true).await?;
                    let (file, now) = (current.location.to_string(), permit.now().0);
                    match current.metadata.commit(&[change], &file, now).map_err(refusal)? {
                        Some(next) => {
                            remote.publish(metastore, remote_name, Some(&current), next).await
                        }
                        None => Ok(current),
                    }
                };
                permit.caller().retrying(attempt).await.map_err(gave_up)
            }
        }
    };
    Ok(remote.change(remote_name, commit).await?.0)
}

pub async fn commit_staged(
    home: Target<'_, RemoteName>,
    address: &Address,
    change: &TableChange,
) -> Result<Loaded> {
    let permit = home.permit(action::UPDATE_TABLE_FOR_STAGED_CREATE).await?;
    let remote_name = &permit.target.at(address);
    let remote = Remote::open(&permit, remote_name).await?;
    let staging = staged(&permit, remote_name).await?;
    let commit = async {
        let mut change = change_with_catalog_properties(&permit, change)?;
        let given = change.updates.iter().find_map(|update| match update {
            TableUpdate::SetLocation { location } => Some(location.clone()),
            _ => None,
        });
        let location = match &staging {
            Some(staging) => staging.location.to_string(),
            None => remote.place(remote_name, given.clone(), &Default::default()).await?,
        };
        if !matches!(remote.rules, RemoteLocationRules::Anywhere) {
            remote.rules.check_updates(&Location::parse(&location)?, &change.updates)?;
            if given.is_none() {
                change.updates.push(TableUpdate::SetLocation { location: location.clone() });
            }
        }
        let committed = match remote.catalog.writer() {
            Writer::Remote(rest) => {
                remote
                    .landed(remote_name, rest.commit_table(&remote_name.name(), &change).await?)
                    .await
            }
            Writer::Serac(metastore) => {
                let (uuid, now) = (permit.new_uuid(), permit.now().0);
                let first = TableMetadata::create_from_change(&change, uuid, &location, now);
                remote.publish(metastore, remote_name, None, first.map_err(refusal)?).await
            }
        };
        committed.map_err(|error| match error.kind {
            ErrorKind::AlreadyExists => {
                ErrorKind::CommitFailed.because("Requirement failed: table already exists")
            }
            _ => error,
        })
    };
    let committed = remote.change(remote_name, commit).await;
    // The folder may be a table's now, which a rename must not open to its stager again.
    let refused = committed.as_ref().is_err_and(|error| error.kind != ErrorKind::OutcomeUnknown);
    if let Some(staging) = staging.as_ref().filter(|_| !refused)
        && let Err(error) = permit.store().discard(staging).await
    {
        tracing::warn!(%error, "A staged create was left to lapse");
    }
    Ok(committed?.0)
}

pub async fn replace_view(target: Target<'_, RemoteName>, change: &ViewChange) -> Result<Loaded> {
    let permit = target.permit(action::REPLACE_VIEW).await?;
    let remote_name = &permit.target;
    let remote = Remote::open(&permit, remote_name).await?;
    let commit = async {
        let rest = remote.view_writer()?;
        if !matches!(remote.rules, RemoteLocationRules::Anywhere) {
            let current = remote.current::<ViewMetadata>(remote_name, true).await?;
            let own = remote.rules.proven(&current)?.location;
            change.updates.iter().try_for_each(|update| match update {
                ViewUpdate::SetLocation { location } => remote.rules.check_same(&own, location),
                ViewUpdate::SetProperties { updates } => remote.rules.check_paths(&own, updates),
                _ => Ok(()),
            })?;
        }
        let entry = named(remote_name, rest.commit_view(&remote_name.name(), change).await)?;
        remote.landed::<ViewMetadata>(remote_name, entry).await
    };
    Ok(remote.change(remote_name, commit).await?.0)
}

impl Remote<'_> {
    pub(super) fn view_writer(&self) -> Result<&Rest> {
        match self.catalog.writer() {
            Writer::Remote(rest) => Ok(rest),
            Writer::Serac(_) => {
                Err(ErrorKind::Unsupported.because("Serac cannot write views to a metastore"))
            }
        }
    }

    /// Writes a table's next file, and has the metastore point at it.
    pub(super) async fn publish(
        &self,
        metastore: &dyn Metastore,
        remote_name: &RemoteName,
        before: Option<&MetadataFile<TableMetadata>>,
        next: TableMetadata,
    ) -> Result<TableFile> {
        let granted = self.granted;
        self.rules.check(&next)?;
        let locations = TableLocations::of(&next)?;
        let location = locations.next_file(granted, &next, before.map(|it| &it.location))?;
        let file = Arc::new(MetadataFile::new(location.clone(), next)?);
        // A table at its limit must be able to shrink.
        if before.is_none_or(|it| file.document.json().len() >= it.document.json().len()) {
            check_size(&file.document, granted.caller().options().accepts_gzip)?;
        }
        // The metastore's own clients may count on the properties that Serac's do not get.
        let stored = match file.metadata.with_withheld_properties() {
            Some(whole) => MetadataFile::new(location.clone(), whole)?.stored_bytes(),
            None => file.stored_bytes(),
        };
        granted.write_file(&granted.warehouse()?.admit(&location)?, stored).await?;
        let pointed = self.point(metastore, remote_name, before, file).await;
        if pointed.as_ref().is_err_and(|error| error.kind != ErrorKind::OutcomeUnknown) {
            delete(granted, vec![location]).await;
        }
        if let (Some(before), Ok(after)) = (before, &pointed) {
            prune(granted, outdated_files(before, after, &locations.folders)).await;
        }
        pointed
    }

    pub(super) async fn point(
        &self,
        metastore: &dyn Metastore,
        remote_name: &RemoteName,
        before: Option<&MetadataFile<TableMetadata>>,
        after: TableFile,
    ) -> Result<TableFile> {
        let (from, to) = (before.map(|it| it.location.to_string()), after.location.to_string());
        let before = from.as_deref().zip(before);
        let swap = Swap {
            before: before.map(|(file, it)| Version { file, metadata: &it.metadata }),
            after: Version { file: &to, metadata: &after.metadata },
        };
        named(remote_name, metastore.swap(&remote_name.name(), swap).await)?;
        after.remember(self.granted, cache_key(remote_name, &after.location));
        Ok(after)
    }
}
