//! Commits to a remote catalog's tables.

use serac_federation::Writer;
use serac_iceberg::{TableChange, TableMetadata, TableUpdate};
use serac_model::{Address, ErrorKind, Location, Result};

use crate::authz::Permit;
use crate::context::{RemoteName, ReplyLimit};
use crate::mounts::{RemoteLocationRules, RemoteWriter};
use crate::ops::loaded::LoadedMetadata;
use crate::ops::tables::catalog_properties::change_with_catalog_properties;
use crate::ops::tables::staging::staged;
use crate::tables::{TableFile, api_error, as_commit_failure};

/// What a forwarded commit may add to the metadata, and still have room in a buffered reply.
const GROWTH_BYTES: usize = 1 << 20;

pub async fn commit_table(
    permit: Permit<RemoteName>,
    change: &TableChange,
) -> Result<LoadedMetadata> {
    let target = permit.target();
    let remote = RemoteWriter::open(&permit, target).await?;
    let check_locations = |current: &TableFile| {
        let own = remote.rules.verified_locations(current)?.location;
        remote.rules.check_updates(&own, &change.updates)
    };
    let commit = async {
        match remote.catalog().writer() {
            Writer::Remote(rest) => {
                let mut change = change.clone();
                // The reply's size is known only once the change is made. With gzip it is rarely too
                // large, and that saves those clients the whole table's download.
                let may_not_fit = permit.reply_limit() == ReplyLimit::Plain;
                let needs_checks = !matches!(remote.rules, RemoteLocationRules::Anywhere)
                    || change.touches_encryption_key()
                    || change.may_assert_made_up_uuid();
                if needs_checks || may_not_fit {
                    let current = remote.current(may_not_fit).await?;
                    if needs_checks {
                        check_locations(&current)?;
                        current.metadata.check_encryption_key_stays(&change).map_err(api_error)?;
                        change = current.metadata.assigning_made_up_uuid(&change);
                    }
                    permit.reply_limit().check_fits_beside(&current.document, GROWTH_BYTES)?;
                }
                remote.accepted(rest.commit_table(&target.name(), &change).await).await
            }
            Writer::Serac(metastore) => {
                let attempt = || async {
                    let current = remote.current(true).await?;
                    check_locations(&current)?;
                    permit.reply_limit().check_fits(&current.document)?;
                    let (file, now) = (current.location.to_string(), permit.now().0);
                    match current.metadata.commit(&[change], &file, now).map_err(api_error)? {
                        Some(next) => remote.publish(metastore, Some(&current), next).await,
                        None => Ok(current),
                    }
                };
                permit.retrying(attempt).await.map_err(as_commit_failure)
            }
        }
    };
    Ok(LoadedMetadata::after_change(&*remote.change(commit).await?))
}

pub async fn commit_staged(
    permit: Permit<RemoteName>,
    address: &Address,
    change: &TableChange,
) -> Result<LoadedMetadata> {
    let target = &permit.target().at(address);
    let remote = RemoteWriter::open(&permit, target).await?;
    let staging = staged(&permit, target.mount_point.node.id, address).await?;
    let commit = async {
        let mut change = change_with_catalog_properties(&permit, change)?;
        let given = change.updates.iter().find_map(|update| match update {
            TableUpdate::SetLocation { location } => Some(location.clone()),
            _ => None,
        });
        let location = match &staging {
            Some(staging) => staging.location.to_string(),
            None => remote.choose_location(given.clone(), &Default::default()).await?,
        };
        if !matches!(remote.rules, RemoteLocationRules::Anywhere) {
            remote.rules.check_updates(&Location::parse(&location)?, &change.updates)?;
            if given.is_none() {
                change.updates.push(TableUpdate::SetLocation { location: location.clone() });
            }
        }
        let committed = match remote.catalog().writer() {
            Writer::Remote(rest) => {
                let entry = rest.commit_table(&target.name(), &change).await?;
                remote.accepted(Ok(entry)).await
            }
            Writer::Serac(metastore) => {
                let (uuid, now) = (permit.new_uuid(), permit.now().0);
                let first = TableMetadata::create_from_change(&change, uuid, &location, now);
                remote.publish(metastore, None, first.map_err(api_error)?).await
            }
        };
        committed.map_err(|error| match error.kind {
            ErrorKind::AlreadyExists => {
                ErrorKind::CommitFailed.because("Requirement failed: table already exists")
            }
            _ => error,
        })
    };
    let committed = remote.change(commit).await;
    // The folder may be a table's now, which a rename must not open to its stager again.
    let refused = committed.as_ref().is_err_and(|error| error.kind != ErrorKind::OutcomeUnknown);
    if let Some(staging) = staging.as_ref().filter(|_| !refused)
        && let Err(error) = permit.store().discard(staging).await
    {
        tracing::warn!(%error, "A staged create was left to lapse");
    }
    Ok(LoadedMetadata::after_change(&*committed?))
}
