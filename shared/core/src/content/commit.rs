//! How a table or view gets a new metadata file: reserve its folders, write the file, and
//! only then point at it, on a condition.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use serac_model::{Error, ErrorKind, Id, Location, Node, Outcome, Pointer, Result, Table};
use serac_store::{Record, Revision, Transaction};

use super::cache::CacheKey;
use super::claims::{Claimant, Reservation};
use super::encryption::{check_key_stays, key_hash};
use super::layout::{LocationRules, TableLocations};
use super::metadata::{Metadata, MetadataFile, check_size};
use crate::gate::Granted;

const DELETE_AFTER_COMMIT: &str = "write.metadata.delete-after-commit.enabled";
/// Deleting files is a courtesy, and must not hold up a reply for long.
const CLEAN_UP_TIME: Duration = Duration::from_secs(2);
const PARALLEL_DELETES: usize = 16;

/// A table's next state: checked, with its folders reserved, and not yet visible.
pub(crate) struct PendingCommit<M> {
    pub table: Table,
    pub file: Arc<MetadataFile<M>>,
    origin: Origin<M>,
    reservation: Reservation,
}

enum Origin<M> {
    /// This request writes the file, to follow the one given.
    Written { after: Option<Arc<MetadataFile<M>>> },
    /// The file was there already, so it is not ours to delete.
    Registered { returns_to: Vec<Location> },
}

/// Someone else's metadata file, which has passed every check but that of its folders' claims.
pub(crate) struct RegisteredFile<M> {
    file: MetadataFile<M>,
    locations: TableLocations,
    /// The folders that the same table had when it last lay in this namespace.
    returns_to: Vec<Location>,
}

impl<M: Metadata> RegisteredFile<M> {
    /// Writes nothing. `before` is the pointer that the file would replace.
    pub async fn examine(
        granted: &Granted<'_>,
        node: &Node,
        before: Option<&Pointer>,
        location: &Location,
        rules: &LocationRules,
    ) -> Result<Self> {
        granted.warehouse()?.admit(location)?;
        let former = Claimant::new(granted, node)
            .check_file(&location.without_empty_segments(), folders_of(before))
            .await;
        // A table that was renamed into this namespace still has its files in its first one.
        let returns_to = former.as_ref().cloned().unwrap_or_default();
        let rules = &rules.clone().with_own(&returns_to);
        rules.check(location).and(former)?;
        let file = MetadataFile::<M>::read(granted, location).await?;
        let mut locations = TableLocations::of(&file.metadata)?;
        rules.check_references(file.metadata.referenced_files())?;
        locations.keep(&file.metadata, folders_of(before), rules);
        locations.cover(file.metadata.referenced_files())?;
        rules.check_folders(&locations)?;
        rules.check_metadata_file(&locations, location)?;
        check_size(&file.document, true)?;
        if let Some(before) = before {
            check_key_stays(granted, node, before, &file.metadata).await?;
            check_current_snapshot(granted, &file, &locations).await?;
        }
        Ok(Self { file, locations, returns_to })
    }

    pub fn metadata(&self) -> &M {
        &self.file.metadata
    }

    pub fn file(&self) -> &MetadataFile<M> {
        &self.file
    }

    pub fn folders(&self) -> &[Location] {
        &self.locations.folders
    }
}

impl<M: Metadata> PendingCommit<M> {
    pub async fn create(
        granted: &Granted<'_>,
        node: Node,
        metadata: M,
        rules: LocationRules,
    ) -> Result<Self> {
        let locations = TableLocations::of(&metadata)?;
        rules.check_folders(&locations)?;
        let location = locations.next_file(granted, &metadata, None)?;
        rules.check_metadata_file(&locations, &location)?;
        let own = rules.narrowed_to(&locations.folders);
        own.check_references(metadata.referenced_files())?;
        let file = MetadataFile::new(location, metadata)?;
        check_size(&file.document, granted.caller().options().accepts_gzip)?;
        let mut pointer = next_pointer(granted, None, granted.new_id(), locations, &file);
        pointer.added = file.metadata.added_since(None);
        Self::reserve(granted, Table { node, pointer }, &[], file, Origin::Written { after: None })
            .await
    }

    /// Adopts the file at `location`, for a new table or in place of the file `before`.
    pub async fn register(
        granted: &Granted<'_>,
        node: Node,
        before: Option<&Pointer>,
        location: &Location,
        rules: LocationRules,
    ) -> Result<Self> {
        let candidate = RegisteredFile::examine(granted, &node, before, location, &rules).await?;
        Self::adopt(granted, node, before, candidate).await
    }

    pub async fn adopt(
        granted: &Granted<'_>,
        node: Node,
        before: Option<&Pointer>,
        RegisteredFile { file, locations, returns_to }: RegisteredFile<M>,
    ) -> Result<Self> {
        let owns = folders_of(before);
        let pointer = next_pointer(granted, before, granted.new_id(), locations, &file);
        let origin = Origin::Registered { returns_to };
        let pending = Self::reserve(granted, Table { node, pointer }, owns, file, origin).await?;
        // A purge may have come and gone since the file was read. None can begin now.
        let location = &pending.file.location;
        let again =
            MetadataFile::<M>::read_expecting(granted, location, Some(pending.file.checksum()));
        let again = again.await.map(drop);
        if again.is_err() {
            pending.withdraw(granted).await;
        }
        again.map(|()| pending)
    }

    /// `references` are the files that this commit is the first to name.
    pub async fn commit(
        granted: &Granted<'_>,
        id: Id,
        (table, current): (&Table, Arc<MetadataFile<M>>),
        metadata: M,
        references: &[&str],
        rules: LocationRules,
    ) -> Result<Self> {
        let before = &table.pointer;
        let mut locations = TableLocations::of(&metadata)?;
        rules.check_folders(&locations)?;
        let location = locations.next_file(granted, &metadata, Some(&before.metadata_location))?;
        if locations.location != before.location
            || location.parent() != before.metadata_location.parent()
        {
            rules.check_metadata_file(&locations, &location)?;
        }
        locations.keep(&metadata, &before.folders, &rules);
        rules.check_references(references.iter().copied())?;
        let file = MetadataFile::new(location, metadata)?;
        // A table at its limit must be able to shrink.
        if file.document.json().len() >= current.document.json().len() {
            check_size(&file.document, granted.caller().options().accepts_gzip)?;
        }
        let mut pointer = next_pointer(granted, Some(before), id, locations, &file);
        pointer.added = file.metadata.added_since(Some(&current.metadata));
        let (next, origin) = (Table { node: table.node.clone(), pointer }, Some(current));
        Self::reserve(granted, next, &before.folders, file, Origin::Written { after: origin }).await
    }

    async fn reserve(
        granted: &Granted<'_>,
        table: Table,
        owns: &[Location],
        file: MetadataFile<M>,
        origin: Origin<M>,
    ) -> Result<Self> {
        let returns_to = match &origin {
            Origin::Registered { returns_to } => returns_to.as_slice(),
            Origin::Written { .. } => &[],
        };
        let reservation = match owns == table.pointer.folders {
            true => Reservation::default(),
            false => {
                let claimant = Claimant::new(granted, &table.node).returning_to(returns_to);
                claimant.reserve(owns, &table.pointer.folders).await?
            }
        };
        Ok(Self { table, file: Arc::new(file), origin, reservation })
    }

    /// Starts the transaction of a change that is not a commit.
    pub fn begin(&self, granted: &Granted<'_>, after: Option<Revision>) -> Result<Transaction> {
        let Table { node, pointer } = &self.table;
        granted.begin_on(&self.table, pointer.added.clone(), after, &node.address)
    }

    pub fn outcome(&self) -> Outcome {
        self.file.outcome(self.table.node.id)
    }

    /// Frees the folders of a draft that is given up.
    pub async fn withdraw(&self, granted: &Granted<'_>) {
        self.reservation.withdraw(&granted.store()).await;
    }

    fn own_file(&self) -> Option<&Location> {
        matches!(self.origin, Origin::Written { .. }).then_some(&self.file.location)
    }

    async fn write_file(&self, granted: &Granted<'_>) -> Result<()> {
        let Some(location) = self.own_file() else { return Ok(()) };
        granted.write_file(&granted.warehouse()?.admit(location)?, self.file.stored_bytes()).await
    }

    /// The last resort after a lost reply. Finding our file proves that the write landed,
    /// and not finding it proves nothing.
    async fn is_in_the_log(&self, granted: &Granted<'_>) -> bool {
        let Some(ours) = self.own_file().map(Location::to_string) else { return false };
        let Ok(Some(now)) = granted.store().get(&self.table.key()).await else { return false };
        let Ok(file) = MetadataFile::<M>::current(granted, &now).await else { return false };
        now.node.id == self.table.node.id
            && (file.location == self.file.location
                || file.metadata.previous_files().any(|it| it == ours))
    }

    fn outdated_files(&self) -> Vec<Location> {
        let Origin::Written { after: Some(before) } = &self.origin else { return Vec::new() };
        outdated_files(before, &self.file, &self.table.pointer.folders)
    }
}

/// The files in `folders` that fell off the metadata log, if the table asks to have them deleted.
pub(crate) fn outdated_files<M: Metadata>(
    before: &MetadataFile<M>,
    after: &MetadataFile<M>,
    folders: &[Location],
) -> Vec<Location> {
    let enabled = after.metadata.properties().get(DELETE_AFTER_COMMIT);
    if !enabled.is_some_and(|enabled| enabled.eq_ignore_ascii_case("true")) {
        return Vec::new();
    }
    let kept: HashSet<&str> = after.metadata.previous_files().collect();
    let outdated = before.metadata.previous_files().filter(|file| !kept.contains(file));
    // A registered or remote file can have any path in its log.
    let is_ours = |file: &Location| {
        file.path().trim_end_matches(".gz").ends_with(".metadata.json")
            && !file.same_place(&before.location)
            && folders.iter().any(|folder| folder.contains(file))
    };
    outdated.filter_map(|file| Location::parse_metadata_file(file).ok()).filter(is_ours).collect()
}

/// Writes the drafts' files, and then `transaction`, which makes them current.
pub(crate) async fn land<M: Metadata>(
    granted: &Granted<'_>,
    pendings: &[PendingCommit<M>],
    mut transaction: Transaction,
    outcome: Outcome,
) -> Result<()> {
    let attempt = async {
        pendings.iter().try_for_each(|pending| pending.reservation.confirm(&mut transaction))?;
        let writes: Vec<_> = pendings.iter().map(|pending| pending.write_file(granted)).collect();
        join_all(writes).await.into_iter().collect::<Result<()>>()?;
        granted.finish(transaction, outcome).await
    };
    match attempt.await {
        Ok(()) => {}
        Err(error) if error.kind == ErrorKind::OutcomeUnknown => match pendings.first() {
            Some(pending) if pending.is_in_the_log(granted).await => return Ok(()),
            _ => return Err(error),
        },
        // The write did not land and never will, so nothing can point at our files.
        Err(error) => {
            delete(granted, pendings.iter().filter_map(PendingCommit::own_file).cloned().collect())
                .await;
            if error.kind != ErrorKind::Contended {
                for pending in pendings {
                    pending.withdraw(granted).await;
                }
            }
            return Err(error);
        }
    }
    pendings
        .iter()
        .for_each(|pending| pending.file.remember(granted, CacheKey::of(&pending.table)));
    prune(granted, pendings.iter().flat_map(PendingCommit::outdated_files).collect()).await;
    Ok(())
}

/// Deletes files that were once committed, unless another realm may still point at them.
pub(crate) async fn prune(granted: &Granted<'_>, files: Vec<Location>) {
    if !granted.caller().realm().shares_files {
        delete(granted, files).await;
    }
}

pub(crate) async fn delete(granted: &Granted<'_>, files: Vec<Location>) {
    let deadline = granted.deadline().at_most(CLEAN_UP_TIME);
    let delete = |file: Location| async move {
        let deleted =
            async { granted.delete_file(&granted.warehouse()?.admit(&file)?, deadline).await };
        if let Err(error) = deleted.await {
            tracing::warn!(%file, %error, "An unused metadata file was left behind");
        }
    };
    stream::iter(files).for_each_concurrent(PARALLEL_DELETES, delete).await;
}

/// Refuses to replace a table with a file whose rows cannot be read.
async fn check_current_snapshot<M: Metadata>(
    granted: &Granted<'_>,
    file: &MetadataFile<M>,
    locations: &TableLocations,
) -> Result<()> {
    for path in file.metadata.current_snapshot_files() {
        let named = granted.warehouse()?.admit_table_file(&locations.folders, path)?;
        let Some(named) = named else { continue };
        if !granted.file_exists(&named).await? {
            return Err(Error::bad_request(format!(
                "Cannot replace the table with {}: its current snapshot needs {path}, which does \
                 not exist. Choose a file whose snapshot has not been expired",
                file.location
            )));
        }
    }
    Ok(())
}

fn folders_of(pointer: Option<&Pointer>) -> &[Location] {
    pointer.map_or(&[], |pointer| &pointer.folders)
}

fn next_pointer<M: Metadata>(
    granted: &Granted<'_>,
    before: Option<&Pointer>,
    commit: Id,
    locations: TableLocations,
    file: &MetadataFile<M>,
) -> Pointer {
    let advanced = before.map(|before| before.advanced(commit));
    let (counter, recent, notified) =
        advanced.map(|it| (it.counter, it.recent, it.notified)).unwrap_or_default();
    Pointer {
        metadata_location: file.location.clone(),
        location: locations.location,
        folders: locations.folders,
        encryption_key: key_hash(&file.metadata),
        committer: granted.principal().name.clone(),
        committed: granted.now(),
        added: None,
        metadata_bytes: file.document.json().len(),
        commit,
        counter,
        recent,
        notified,
        imported: before.and_then(|before| before.imported.clone()),
        sha256: None,
    }
    .with_checksum(file.checksum())
}
