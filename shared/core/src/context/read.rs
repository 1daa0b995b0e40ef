//! The half of a context that reads.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::FutureExt;
use serac_model::{
    Address, AllowedLocation, Catalog, CatalogKind, Checksum, Error, ErrorKind, Id, Kind,
    MaintenanceSwitch, Millis, Node, Realm, Result, Switch, Table, Warehouse,
};
use serac_platform::Deadline;
use serac_storage::{DeletedFile, FilePage};
use serac_store::{Batch, Key, Keys, Record, Store, StoreReader, Stored, TagVersion};
use uuid::Uuid;

use super::actor::Actor;
use super::cache::MetadataCache;
use super::derived_caches::{IndexCache, TagCache};
use super::mount_point::MountPoint;
use super::reply_limit::ReplyLimit;
use super::retry::retry;
use super::services::Services;
use super::turns::Turn;

/// Reads one realm's items and files, for one request or one run of a job.
#[derive(Clone)]
pub struct ReadContext {
    pub(super) services: Arc<Services>,
    realm: Arc<Realm>,
    actor: Actor,
    invocation: Invocation,
    batch_read: Arc<BatchRead>,
}

/// The request, or the run of a job, that a context serves.
#[derive(Clone)]
pub struct Invocation {
    pub id: String,
    pub deadline: Deadline,
    pub reply_limit: ReplyLimit,
}

/// The result of the one batch read with which an operation starts.
#[derive(Default)]
pub struct BatchRead {
    batch: Batch,
    catalog: Option<Stored<Catalog>>,
    /// The mounts at or above the addresses that were read.
    mounts: Vec<Arc<MountPoint>>,
}

impl BatchRead {
    /// Adds the keys of `addresses`, which are all in one catalog, and of their ancestors.
    pub fn add_keys(keys: &mut Keys, addresses: &[&Address]) {
        let levels = addresses.iter().flat_map(|address| address.lineage());
        levels.for_each(|level| keys.add(&Key::<Node>::at(&level)));
    }

    /// `batch` was read with [`Self::add_keys`].
    pub fn new(batch: Batch, addresses: &[&Address]) -> Result<Self> {
        let key = addresses.first().map(|it| Key::at(&Address::catalog(&it.catalog)));
        let catalog = key.map(|key| batch.get(&key)).transpose()?.flatten();
        let mounts = MountPoint::all_of(&batch, catalog.as_ref(), addresses)?;
        Ok(Self { batch, catalog, mounts })
    }
}

impl ReadContext {
    pub(crate) fn new(
        services: Arc<Services>,
        realm: Arc<Realm>,
        actor: Actor,
        invocation: Invocation,
        batch_read: BatchRead,
    ) -> Self {
        Self { services, realm, actor, invocation, batch_read: Arc::new(batch_read) }
    }

    /// The same context, after a new batch read of `address` and its ancestors.
    pub(crate) async fn reading(&self, address: &Address) -> Result<Self> {
        let mut keys = Keys::default();
        BatchRead::add_keys(&mut keys, &[address]);
        let batch_read = BatchRead::new(self.store().read(keys).await?, &[address])?;
        Ok(Self { batch_read: Arc::new(batch_read), ..self.clone() })
    }

    pub(crate) fn services(&self) -> &Arc<Services> {
        &self.services
    }

    pub fn realm(&self) -> &Arc<Realm> {
        &self.realm
    }

    pub fn actor(&self) -> &Actor {
        &self.actor
    }

    pub fn request_id(&self) -> &str {
        &self.invocation.id
    }

    pub fn deadline(&self) -> Deadline {
        self.invocation.deadline
    }

    pub fn reply_limit(&self) -> ReplyLimit {
        self.invocation.reply_limit
    }

    pub fn now(&self) -> Millis {
        self.services.platform.now()
    }

    pub fn new_id(&self) -> Id {
        self.services.platform.new_id()
    }

    pub fn new_uuid(&self) -> Uuid {
        uuid::Builder::from_random_bytes(self.services.platform.random()).into_uuid()
    }

    /// See [`retry`].
    pub async fn retrying<T, F: Future<Output = Result<T>>>(
        &self,
        attempt: impl Fn() -> F,
    ) -> Result<T> {
        retry(&self.services.platform, self.deadline(), attempt).await
    }

    /// The catalog's own value of a switch, or else the realm's.
    pub fn is_on(&self, switch: Switch) -> bool {
        let own = self.batch_read.catalog.as_ref().and_then(|it| switch.value_in(&it.properties));
        own.unwrap_or_else(|| self.realm.is_on(switch))
    }

    /// For a feature that can be switched off.
    pub fn require_on(&self, switch: Switch) -> Result<()> {
        let off =
            || ErrorKind::Unsupported.because(format!("Feature not enabled: {}", switch.name()));
        self.is_on(switch).then_some(()).ok_or_else(off)
    }

    /// An item from the batch read.
    pub fn seen<T: Record>(&self, key: &Key<T>) -> Result<Option<Stored<T>>> {
        self.batch_read.batch.get(key)
    }

    pub fn catalog(&self) -> Result<&Stored<Catalog>> {
        self.batch_read
            .catalog
            .as_ref()
            .ok_or_else(|| Error::internal("The request has no catalog"))
    }

    /// An external catalog's tables change only as their owner reports.
    pub fn refuse_if_external(&self, what: &str) -> Result<()> {
        match self.catalog()?.catalog_kind {
            CatalogKind::Internal => Ok(()),
            CatalogKind::External => Err(Error::bad_request(format!(
                "Cannot {what} on static-facade external catalogs."
            ))),
        }
    }

    /// The mount at or above an address that was in the batch read.
    pub fn mount_above(&self, address: &Address) -> Option<&Arc<MountPoint>> {
        self.batch_read.mounts.iter().find(|mount| mount.holds(address))
    }

    /// Refuses an address that a remote catalog owns.
    pub fn check_native(&self, address: &Address) -> Result<()> {
        self.mount_above(address).map_or(Ok(()), |mount| Err(mount.refusal()))
    }

    /// The ids of the namespaces that hold `address`, innermost first.
    pub fn namespaces_above(&self, address: &Address) -> Result<Vec<Id>> {
        let above = std::iter::successors(address.parent(), Address::parent);
        let id = |namespace: Address| {
            let seen = self.seen(&Key::<Node>::at(&namespace))?;
            seen.map(|it| it.id).ok_or_else(|| namespace.missing())
        };
        above.filter(|it| it.kind == Kind::Namespace).map(id).collect()
    }

    /// The entities from the catalog down to `address`, as far as the batch read found them.
    pub fn lineage(&self, address: &Address) -> Result<Vec<Stored<Node>>> {
        let levels = address.lineage().into_iter().map(|it| self.seen(&Key::<Node>::at(&it)));
        levels.filter_map(Result::transpose).collect()
    }

    /// The tags from the catalog down to `address`, each with the entity that has them.
    pub(crate) fn tag_versions(&self, address: &Address) -> Vec<(Address, TagVersion)> {
        let tagged = |level| self.batch_read.batch.tags_at(&level).map(|tags| (level, tags));
        address.lineage().into_iter().filter_map(tagged).collect()
    }

    pub(crate) fn has_stub_at(&self, address: &Address) -> bool {
        self.batch_read.batch.has_stub_at(address)
    }

    /// Those of [`Self::lineage`] that are protected.
    pub fn protected_in(&self, address: &Address) -> Result<Vec<Address>> {
        let protected = self.lineage(address)?.into_iter().filter(|it| it.protected == Some(true));
        Ok(protected.map(|it| it.value.address).collect())
    }

    /// Refuses to `verb` what is protected, or lies in something that is.
    pub fn check_unprotected(&self, verb: &str, address: &Address) -> Result<()> {
        let Some(holder) = self.protected_in(address)?.pop() else { return Ok(()) };
        Err(Error::forbidden(format!(
            "Cannot {verb} {address}: {} {holder} is protected. An access manager can lift that \
             with: serac unprotect NAME",
            holder.kind
        )))
    }

    /// The switch that decides whether `address` is maintained, and the entity that has it.
    pub fn maintenance_switch(
        &self,
        address: &Address,
    ) -> Result<Option<(Node, MaintenanceSwitch)>> {
        let mut upwards = self.lineage(address)?.into_iter().rev();
        Ok(upwards.find_map(|node| node.maintenance.map(|switch| (node.value, switch))))
    }

    /// When an administrator last said that no other catalog uses the table's files. What was said of
    /// a namespace does not count for a table that has moved in since.
    pub fn only_catalog(&self, table: &Table) -> Result<Option<Millis>> {
        let said = |node: Stored<Node>| {
            let at = node.maintenance?.only_catalog;
            at.filter(|_| node.address.kind != Kind::Namespace || at >= table.pointer.moved)
        };
        Ok(self.lineage(&table.node.address)?.into_iter().filter_map(said).max())
    }

    pub fn store(&self) -> StoreReader {
        self.writable_store().into_reader()
    }

    pub(super) fn writable_store(&self) -> Store {
        self.services.database.store(self.realm.id, self.deadline())
    }

    /// The one write that a read may cause. It adds to the pointer, and changes nothing in it.
    pub(crate) async fn record_checksum(
        &self,
        table: &Stored<Table>,
        checksum: &Checksum,
        key_hash: Option<String>,
    ) -> Result<()> {
        self.writable_store().record_checksum(table, checksum, key_hash).await
    }

    /// The catalog's storage, which admits only its allowed locations.
    pub fn warehouse(&self) -> Result<Arc<Warehouse>> {
        let catalog = self.catalog()?;
        Warehouse::open(self.realm.clone(), catalog.name(), &catalog.storage)
    }

    pub fn metadata_cache(&self) -> &MetadataCache {
        &self.services.metadata
    }

    pub(crate) async fn take_turn(&self, table: &Table) -> Result<Option<Turn<'_>>> {
        let state = (self.realm.id, table.node.id, table.pointer.commit);
        self.services.turns.take(state, self.deadline()).await
    }

    pub(crate) fn tag_cache(&self) -> &TagCache {
        &self.services.tags
    }

    pub(crate) fn index_cache(&self) -> &IndexCache {
        &self.services.indexes
    }

    pub async fn read_file(
        &self,
        file: &AllowedLocation,
        max_bytes: usize,
    ) -> Result<Option<Bytes>> {
        self.services.storage.read(file, max_bytes, self.deadline()).boxed().await
    }

    pub async fn file_exists(&self, file: &AllowedLocation) -> Result<bool> {
        self.services.storage.exists(file, self.deadline()).boxed().await
    }

    /// What the bucket keeps of a file that was deleted at or after `since`.
    pub async fn find_deleted(
        &self,
        file: &AllowedLocation,
        since: Millis,
    ) -> Result<Option<DeletedFile>> {
        self.services.storage.find_deleted(file, since, self.deadline()).boxed().await
    }

    pub async fn read_deleted(
        &self,
        file: &AllowedLocation,
        deleted: &DeletedFile,
        max_bytes: usize,
    ) -> Result<Option<Bytes>> {
        self.services.storage.read_deleted(file, deleted, max_bytes, self.deadline()).boxed().await
    }

    pub async fn has_files(&self, folder: &AllowedLocation) -> Result<bool> {
        self.services.storage.has_files(folder, self.deadline()).boxed().await
    }

    /// One page of the files below `folder`. `after` is the `next` of the page before.
    pub async fn list_files(
        &self,
        folder: &AllowedLocation,
        after: Option<&str>,
    ) -> Result<FilePage> {
        self.services.storage.list_files(folder, after, self.deadline()).boxed().await
    }
}
