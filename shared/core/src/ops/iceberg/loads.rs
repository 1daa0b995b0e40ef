//! Reading tables.

use futures_util::future::try_join;
use serac_iceberg::TableMetadata;
use serac_model::{Address, Kind, Location, Millis, Node, Result, Table, sha256_hex};
use serac_store::Keys;

use super::{Delegation, StorageAccess, forwarded};
use crate::content::metadata::{Metadata, MetadataFile, check_size};
use crate::gate::Granted;
use crate::gate::action::{self, Action};
use crate::{Caller, Document, Listed, Paging};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Snapshots {
    #[default]
    All,
    /// Only those that a branch or tag points at.
    Refs,
}

#[derive(Debug, Default)]
pub struct Load {
    pub snapshots: Snapshots,
    pub delegation: Delegation,
    /// The tags of the replies that the client still has.
    pub known_tags: Vec<String>,
}

/// A table's or view's metadata.
pub struct Loaded {
    /// Absent for a staged create.
    pub metadata_location: Option<Location>,
    pub document: Document,
}

pub struct LoadedTable {
    pub loaded: Loaded,
    pub access: StorageAccess,
    /// Changes whenever a client that kept the reply would miss something.
    pub tag: Option<String>,
}

#[derive(Debug, Clone, Copy)]
pub enum Report {
    Scan,
    Commit,
}

impl Loaded {
    pub(super) fn after_change<M: Metadata>(granted: &Granted<'_>, file: &MetadataFile<M>) -> Self {
        let document = file.document_that_fits(granted.caller().options().accepts_gzip);
        Self { metadata_location: Some(file.location.clone()), document }
    }

    pub(super) fn on_request<M: Metadata>(
        granted: &Granted<'_>,
        file: &MetadataFile<M>,
        snapshots: Snapshots,
    ) -> Result<Self> {
        let document = match snapshots {
            Snapshots::All => &file.document,
            Snapshots::Refs => file.short_document(),
        };
        check_size(document, granted.caller().options().accepts_gzip)?;
        Ok(Self { metadata_location: Some(file.location.clone()), document: document.clone() })
    }
}

impl LoadedTable {
    pub(super) fn new(loaded: Loaded, access: StorageAccess, snapshots: Snapshots) -> Self {
        let tag = loaded.metadata_location.as_ref().map(|file| tag(file, snapshots, &access));
        Self { loaded, access, tag }
    }
}

fn tag(file: &Location, snapshots: Snapshots, access: &StorageAccess) -> String {
    let hash = sha256_hex(format!("{file} {snapshots:?} {}", access.fingerprint()).as_bytes());
    access.expires().map_or_else(|| hash.clone(), |expires| format!("{hash}-{}", expires.0))
}

/// Each instance has credentials of its own, so the client's need not end when ours do. They
/// will do while they have half of the time that ours have left.
fn still_good(known: &str, current: &str, now: Millis) -> bool {
    let left = |expires: &str| expires.parse().ok().map(|expires| now.until(Millis(expires)));
    match (known.split_once('-'), current.split_once('-')) {
        (Some((known, theirs)), Some((current, ours))) => {
            known == current && left(theirs).zip(left(ours)).is_some_and(|(a, b)| a >= b / 2)
        }
        _ => known == current,
    }
}

impl Caller {
    pub async fn list_tables(&self, namespace: &Address, paging: &Paging) -> Result<Listed> {
        self.list_children(namespace, Kind::Table, action::LIST_TABLES, paging).await
    }

    pub async fn table_exists(&self, address: &Address) -> Result<()> {
        self.object_exists(address, action::TABLE_EXISTS).await
    }

    pub(super) async fn object_exists(&self, address: &Address, action: Action) -> Result<()> {
        let lookup = self.look_up(&[address], Keys::default()).await?;
        if let Some(target) = lookup.remote(address)? {
            return Box::pin(forwarded::loads::exists(target, action)).await;
        }
        lookup.find::<Node>(address)?.permit(action).await.map(drop)
    }

    /// `Err` holds the tag of the client's own copy, if that is still good.
    pub async fn load_table(
        &self,
        address: &Address,
        load: &Load,
    ) -> Result<Result<LoadedTable, String>> {
        self.retrying(|| async {
            let lookup = self.look_up(&[address], Keys::default()).await?;
            let known = |tag: &str| {
                let now = self.platform().now();
                load.known_tags.iter().find(|known| still_good(known, tag, now)).cloned()
            };
            if let Some(target) = lookup.remote(address)? {
                let table = Box::pin(forwarded::loads::load_table(target, load)).await?;
                return Ok(table.tag.as_deref().and_then(known).map_or(Ok(table), Err));
            }
            let target = lookup.find::<Table>(address)?;
            let permit = target.permit_widest(action::LOAD, load.delegation.is_wanted()).await?;
            let table = &permit.target;
            let access = StorageAccess::to_table(&permit, table, load.delegation);
            let file = MetadataFile::<TableMetadata>::current(&permit, table);

            let (access, file) = if load.known_tags.is_empty() {
                try_join(access, file).await?
            } else {
                let access = access.await?;
                let tag = tag(&table.pointer.metadata_location, load.snapshots, &access);
                if let Some(known) = known(&tag) {
                    return Ok(Err(known));
                }
                (access, file.await?)
            };
            let loaded = Loaded::on_request(&permit, &file, load.snapshots)?;
            Ok(Ok(LoadedTable::new(loaded, access, load.snapshots)))
        })
        .await
    }

    /// Serac keeps no metrics, so a report is only checked.
    pub async fn report_metrics(&self, address: &Address, report: Report) -> Result<()> {
        let action = match report {
            Report::Scan => action::REPORT_READ_METRICS,
            Report::Commit => action::REPORT_WRITE_METRICS,
        };
        self.find_anywhere(address).await?.permit(action).await.map(drop)
    }
}
