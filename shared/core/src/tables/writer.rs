//! Changes the pointer of a table or view that exists.

use std::future::ready;
use std::sync::Arc;

use futures_util::future::join_all;
use serac_iceberg::{TableChange, TableMetadata, TableUpdate, ViewChange, ViewMetadata};
use serac_model::{Error, ErrorKind, Id, Outcome, Pointer, Result, Table, properties};
use serac_store::{Stored, Transaction};

use super::commit::PendingCommit;
use super::locations::LocationRules;
use super::metadata::{Metadata, MetadataFile, api_error};
use super::rebase::rebase;
use super::swap::{Swap, give_up, swap_all, write_files};
use crate::context::{CacheKey, Context};

/// How much metadata a transaction works on at a time, unless one table has more.
const GROUP_BYTES: usize = 16 << 20;

/// The right to change one table's or view's metadata. A request gets it from its write permit,
/// and a job from the worker.
pub struct TableWriter<'a> {
    context: &'a Context,
    table: &'a Stored<Table>,
}

pub(crate) type TableFile = Arc<MetadataFile<TableMetadata>>;

/// What a table's changes come to.
enum Applied {
    Unchanged(TableFile),
    Changed(Box<PendingCommit<TableMetadata>>),
}

/// One table of a transaction, with its changes in order.
type Part<'a> = (TableWriter<'a>, &'a [&'a TableChange]);

/// The tables of a transaction that have been dealt with.
#[derive(Default)]
struct Written<'a> {
    /// As they were read, in the order of `swaps`.
    changed: Vec<&'a Stored<Table>>,
    swaps: Vec<Swap>,
    unchanged: Vec<&'a Stored<Table>>,
}

impl<'a> TableWriter<'a> {
    pub(crate) fn new(context: &'a Context, table: &'a Stored<Table>) -> Self {
        Self { context, table }
    }

    /// Checks the change's requirements, applies its updates, and returns the current metadata.
    pub async fn commit(&self, change: &TableChange) -> Result<TableFile> {
        let _turn = self.context.take_turn(self.table).await?;
        match self.apply(self.context.new_id(), &[change]).await? {
            Applied::Unchanged(file) => self.keep(file).await,
            Applied::Changed(pending) => self.swap(*pending).await,
        }
    }

    /// Changes every table or none. Each needs its own writer.
    pub async fn commit_together(parts: &[Part<'a>]) -> Result<()> {
        let Some((Self { context, .. }, _)) = parts.first() else { return Ok(()) };
        let (id, mut written) = (context.new_id(), Written::default());
        for group in groups_that_fit(parts) {
            if let Err(error) = Self::write_group(context, id, group, &mut written).await {
                give_up(context, &written.swaps, &error).await;
                return Err(error);
            }
        }
        let Written { changed, mut swaps, unchanged } = written;

        // One time for all, so that no moment lies in the middle of the transaction.
        let times = swaps.iter().map(|it| &it.table).chain(unchanged.iter().map(|it| &it.value));
        let at = times.map(|it| it.pointer.committed).fold(context.now(), Ord::max);
        swaps.iter_mut().for_each(|swap| swap.table.pointer.committed = at);
        let mut pointers = changed.iter().zip(swaps.iter().map(|swap| &swap.table.pointer));
        let Some((first, next)) = pointers.next() else {
            return context.finish_unchanged(Outcome::Done).await;
        };
        let mut transaction = Transaction::commit(first, next)?;
        for (table, next) in pointers {
            transaction.swap(table, next)?;
        }
        // Their requirements must still hold at the moment of the commit.
        unchanged.into_iter().for_each(|table| transaction.require_pointer(table));
        swap_all(context, &swaps, ready(Ok(())), transaction, Outcome::Done).await
    }

    /// Applies the changes of some of a transaction's tables, and writes their files if all apply.
    async fn write_group(
        context: &Context,
        id: Id,
        group: &[Part<'a>],
        written: &mut Written<'a>,
    ) -> Result<()> {
        let applying: Vec<_> = group.iter().map(|(it, changes)| it.apply(id, changes)).collect();
        let (mut commits, mut failure) = (vec![], None);
        for ((writer, _), applied) in group.iter().zip(join_all(applying).await) {
            match applied {
                Ok(Applied::Unchanged(_)) => written.unchanged.push(writer.table),
                Ok(Applied::Changed(pending)) => commits.push((writer.table, *pending)),
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        if let Some(error) = failure {
            for (_, pending) in &commits {
                pending.withdraw(context).await;
            }
            return Err(error);
        }
        let mut files = Vec::new();
        for (before, pending) in commits {
            files.extend(pending.unwritten());
            // The entry answers only for this commit, so it does no harm if that never lands.
            pending.file.remember(context, CacheKey::of_pending(&pending.table));
            written.changed.push(before);
            written.swaps.push(pending.into_swap(context));
        }
        write_files(context, files).await
    }

    pub async fn commit_view(
        &self,
        change: &ViewChange,
    ) -> Result<Arc<MetadataFile<ViewMetadata>>> {
        let Self { context, table } = *self;
        let current = MetadataFile::<ViewMetadata>::current(context, table).await?;
        // The reply carries this file if the commit changes nothing.
        context.reply_limit().check_fits(&current.document)?;
        let Some(next) = current.metadata.commit(change, context.now().0).map_err(api_error)?
        else {
            return self.keep(current).await;
        };
        let rules = LocationRules::of_table_and_namespace(context, table)?;
        let pending =
            PendingCommit::update(context, context.new_id(), (table, current), next, &[], rules);
        self.swap(pending.await?).await
    }

    /// The transaction that points the table at a registered file.
    pub fn begin_overwrite<M: Metadata>(&self, pending: &PendingCommit<M>) -> Result<Transaction> {
        self.begin_recorded(pending, &self.table.node.address)
    }

    /// For metadata that maintenance has made from `current`, and that names no new file.
    pub(crate) async fn prepare(
        &self,
        current: TableFile,
        next: TableMetadata,
    ) -> Result<PendingCommit<TableMetadata>> {
        let Self { context, table } = *self;
        let rules = LocationRules::of_table(context, &table.pointer)?;
        PendingCommit::update(context, context.new_id(), (table, current), next, &[], rules).await
    }

    /// The transaction of a commit, to which more writes can be added.
    pub(crate) fn begin<M: Metadata>(&self, pending: &PendingCommit<M>) -> Result<Transaction> {
        self.check_own(pending)?;
        Transaction::commit(self.table, &pending.table.pointer)
    }

    /// [`Self::begin`] for a file from [`super::write_in_place`].
    pub(crate) fn begin_in_place(&self, next: &Pointer) -> Result<Transaction> {
        Transaction::commit(self.table, next)
    }

    /// As [`Self::begin`], for a change that carries its own record for history.
    pub(crate) fn begin_recorded<M: Metadata>(
        &self,
        pending: &PendingCommit<M>,
        detail: impl ToString,
    ) -> Result<Transaction> {
        self.check_own(pending)?;
        let (next, after) = (&pending.table, Some(self.table.revision));
        let mut transaction = self.context.begin_on(Some(self.table), next, after, detail)?;
        transaction.swap(self.table, &next.pointer).map(|()| transaction)
    }

    fn check_own<M: Metadata>(&self, pending: &PendingCommit<M>) -> Result<()> {
        match pending.table.node.id == self.table.node.id {
            true => Ok(()),
            false => Err(Error::internal("The file was prepared for another table")),
        }
    }

    async fn apply(&self, id: Id, changes: &[&TableChange]) -> Result<Applied> {
        let Self { context, table } = *self;
        let current = MetadataFile::<TableMetadata>::current(context, table).await?;
        // The reply carries this file if the commit changes nothing.
        context.reply_limit().check_fits(&current.document)?;
        let (file, now) = (current.location.to_string(), context.now().0);
        let (mut changes, mut next) = (changes, current.metadata.commit(changes, &file, now));
        let rebased = match (&next, changes) {
            (Err(serac_iceberg::Error::Conflict(_)), [only]) => {
                Box::pin(rebase(context, &table.pointer, &current.metadata, only)).await
            }
            _ => None,
        };
        let rebased = Vec::from_iter(&rebased);
        if !rebased.is_empty() {
            (changes, next) = (&rebased, current.metadata.commit(&rebased, &file, now));
        }
        let Some(next) = next.map_err(api_error)? else { return Ok(Applied::Unchanged(current)) };
        let references: Vec<&str> =
            updates(changes).flat_map(TableUpdate::referenced_files).collect();
        let rules = LocationRules::of_table(context, &table.pointer)?;
        let pending =
            PendingCommit::update(context, id, (table, current), next, &references, rules).await?;
        Ok(Applied::Changed(Box::new(pending)))
    }

    async fn swap<M: Metadata>(&self, pending: PendingCommit<M>) -> Result<Arc<MetadataFile<M>>> {
        let transaction = self.begin(&pending)?;
        pending.commit(self.context, transaction).await
    }

    async fn keep<M: Metadata>(&self, file: Arc<MetadataFile<M>>) -> Result<Arc<MetadataFile<M>>> {
        self.context.finish_unchanged(file.outcome(self.table.node.id)).await.map(|()| file)
    }
}

fn groups_that_fit<'p, 'a>(mut parts: &'p [Part<'a>]) -> Vec<&'p [Part<'a>]> {
    let mut groups = Vec::new();
    while !parts.is_empty() {
        let mut bytes = 0;
        let fitting = parts.iter().take_while(|(writer, _)| {
            bytes += writer.table.pointer.metadata_bytes;
            bytes <= GROUP_BYTES
        });
        let (group, rest) = parts.split_at(fitting.count().max(1));
        groups.push(group);
        parts = rest;
    }
    groups
}

/// A commit that lost every race did not land, and engines know how to retry a 409.
pub(crate) fn as_commit_failure(error: Error) -> Error {
    match error.kind {
        ErrorKind::Contended => ErrorKind::CommitFailed
            .because(format!("Cannot commit: other commits kept coming first. {error}")),
        _ => error,
    }
}

pub(crate) fn updates<'a>(changes: &[&'a TableChange]) -> impl Iterator<Item = &'a TableUpdate> {
    changes.iter().flat_map(|change| &change.updates)
}

pub(crate) fn keys_set(change: &TableChange) -> Vec<&String> {
    let sets = change.updates.iter().filter_map(|update| match update {
        TableUpdate::SetProperties { updates } => Some(updates.keys()),
        _ => None,
    });
    sets.flatten().collect()
}

/// Refuses a change that sets or removes a property which Serac reserves.
pub(crate) fn check_keys(change: &TableChange) -> Result<()> {
    properties::check_content_keys(keys_set(change))?;
    change.updates.iter().try_for_each(|update| match update {
        TableUpdate::RemoveProperties { removals } => properties::check_unreserved(removals),
        _ => Ok(()),
    })
}
