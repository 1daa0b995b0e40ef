//! Staged creates: a table that its author can write to, and that nobody can see yet.

use std::time::Duration;

use serac_model::{Address, Error, Location, Millis, Namespace, Node, Outcome, Result, Staging};
use serac_storage::MetadataFiles;
use serac_store::{Key, Keys, Stored};

use super::creates::{Choices, check_new, first_metadata};
use super::{
    Delegation, Loaded, LoadedTable, Snapshots, StorageAccess, TableDefinition, check_internal,
    forwarded, recorded,
};
use crate::content::claims::Claimant;
use crate::content::layout::TableLocations;
use crate::gate::{Granted, Permit, action};
use crate::{Caller, Document};

/// Covers the difference between our clock and the store's.
const STAGING_MARGIN: Duration = Duration::from_secs(120);

impl Caller {
    /// Makes nothing visible. The table appears when a commit asserts its creation.
    pub async fn stage_table(
        &self,
        address: &Address,
        definition: &TableDefinition,
        delegation: Delegation,
    ) -> Result<LoadedTable> {
        check_new(address, &definition.properties)?;
        let error = match self.retrying(|| self.stage(address, definition, delegation, None)).await
        {
            Err(error) => error,
            staged => return staged,
        };
        let earlier = match self.replay_or_record(error).await? {
            Outcome::Reply(json) => serde_json::from_str::<Choices>(&json).ok(),
            _ => None,
        };
        let earlier =
            earlier.ok_or_else(|| Error::internal("The recorded answer is not a stage's"))?;
        self.retrying(|| self.stage(address, definition, delegation, Some(&earlier))).await
    }

    /// With the `earlier` choices of a request with the same idempotency key, repeats its reply.
    async fn stage(
        &self,
        address: &Address,
        definition: &TableDefinition,
        delegation: Delegation,
        earlier: Option<&Choices>,
    ) -> Result<LoadedTable> {
        let lookup = self.look_up(&[address], Keys::default()).await?;
        if let Some(home) = lookup.remote_home(address)? {
            return Box::pin(forwarded::creates::stage_table(
                home, address, definition, delegation,
            ))
            .await;
        }
        if earlier.is_none() {
            lookup.check_not_visibly_taken(address).await?;
        }
        let permit =
            lookup.home_of(address)?.permit_widest(action::STAGE, delegation.is_wanted()).await?;
        check_internal(&permit, "create table")?;
        let is_free = match lookup.check_free(address) {
            Err(taken) if earlier.is_none() => return Err(taken),
            free => free.is_ok(),
        };

        // Staging a name again keeps its folder, so the first job's credentials stay good.
        let seen = permit.store().get(&Key::staging(permit.principal().id, address)).await?;
        let live = seen.as_ref().filter(|it| is_live(it, &permit, &permit.target.node));
        let choices = match earlier {
            Some(earlier) => earlier.clone(),
            None => Choices::new(&permit, address, live.map(|it| it.location.clone()))?,
        };
        let metadata = first_metadata(&permit, definition, &choices)?;
        let locations = TableLocations::of(&metadata)?;
        let rules = permit.rules()?;
        rules.check_folders(&locations)?;
        rules.check_metadata_file(&locations, &locations.next_file(&permit, &metadata, None)?)?;

        let mut access = StorageAccess::none();
        if is_free {
            hold(&permit, address, seen.as_ref(), &locations).await?;
            access = StorageAccess::to_folders(
                &permit,
                address,
                &locations.location,
                &locations.folders,
                &MetadataFiles::in_folder(&locations.metadata_folder),
                delegation,
            )
            .await?;
        }
        if earlier.is_none() {
            permit.finish_unchanged(recorded(&choices)?).await?;
        }
        let loaded =
            Loaded { metadata_location: None, document: Document::new(metadata.to_json()) };
        Ok(LoadedTable::new(loaded, access, Snapshots::All))
    }
}

async fn hold(
    permit: &Permit<'_, Stored<Namespace>>,
    address: &Address,
    seen: Option<&Stored<Staging>>,
    locations: &TableLocations,
) -> Result<()> {
    if permit.data.is_none() {
        // With no credentials out there is nothing to hold, but the client should hear of an
        // overlap before it writes its files.
        let node = permit.new_node(address);
        return Claimant::new(permit, &node).probe(&locations.folders).await;
    }
    let staging = Staging {
        principal: permit.principal().id,
        address: address.clone(),
        parent: permit.target.node.id,
        location: locations.location.clone(),
        folders: locations.folders.clone(),
        metadata_folder: Some(locations.metadata_folder.clone()),
        until: permit.now(),
    };
    renew(permit, seen, staging).await
}

/// What the caller has staged under this name, if it has not lapsed.
pub(super) async fn staged(
    granted: &Granted<'_>,
    namespace: &Node,
    address: &Address,
) -> Result<Option<Stored<Staging>>> {
    let seen = granted.store().get(&Key::staging(granted.principal().id, address)).await?;
    Ok(seen.filter(|staging| is_live(staging, granted, namespace)))
}

pub(super) fn metadata_files_of(staging: &Staging) -> Result<MetadataFiles> {
    let folder = staging.metadata_folder.clone();
    Ok(MetadataFiles::in_folder(&folder.map_or_else(|| staging.location.join("metadata"), Ok)?))
}

/// Holds the folders for as long as credentials that are vended now could last, and returns
/// them with the table's location.
pub(super) async fn keep_staged(
    granted: &Granted<'_>,
    seen: Stored<Staging>,
) -> Result<(Location, Vec<Location>)> {
    if seen.until < credentials_end(granted) {
        renew(granted, Some(&seen), seen.value.clone()).await?;
    } else {
        // The claims decide, and a table of this name may have come and gone since.
        claim(granted, &seen).await?;
    }
    Ok((seen.value.location, seen.value.folders))
}

async fn renew(
    granted: &Granted<'_>,
    seen: Option<&Stored<Staging>>,
    staging: Staging,
) -> Result<()> {
    // The second margin lets a run of requests share one renewal.
    let staging = Staging { until: credentials_end(granted) + STAGING_MARGIN, ..staging };
    claim(granted, &staging).await?;
    granted.store().save(seen, staging).await.map(drop)
}

async fn claim(granted: &Granted<'_>, staging: &Staging) -> Result<()> {
    let node = Node::new(granted.new_id(), staging.parent, staging.address.clone());
    Claimant::new(granted, &node).stage(&staging.folders, staging.until).await
}

fn is_live(staging: &Staging, granted: &Granted<'_>, namespace: &Node) -> bool {
    staging.parent == namespace.id && staging.until > granted.now()
}

fn credentials_end(granted: &Granted<'_>) -> Millis {
    granted.now() + granted.caller().realm().settings.vending.longest_life() + STAGING_MARGIN
}
