//! Works out one table's or view's way back, and whether anything stands in it.

use std::time::Duration;

use serac_iceberg::{TableMetadata, TableRollback, ViewMetadata};
use serac_model::{
    Difference, EarlierState, Error, ErrorKind, FileCheck, Kind, Millis, Result, ReturningGrant,
    Rollback, RollbackEntry, RollbackMove, RollbackTarget, StreamingWriter,
};
use serac_platform::Backoff;
use serac_protocol::display::{self, Table, View, table_differences, view_differences};
use serac_store::{Stored, Whereabouts};

use super::Plan;
use super::permits::Opened;
use crate::authz::Caller;
use crate::context::MetadataShare;
use crate::history::{PastName, file_at, name_at};
use crate::maintenance::batches_so_far;
use crate::ops::roles::grants::catalog_roles;
use crate::ops::tables::undrop::check_in_time;
use crate::tables::{Claimant, FileFinder, Metadata, MetadataFile, api_error};

/// How long after a plan's start it waits for the worker to record the latest commits.
const HISTORY_LAG: Duration = Duration::from_secs(6);
/// An entry is an item, and writers choose these texts.
const MOST_WRITERS: usize = 20;
const MOST_DIFFERENCES: usize = 20;

/// A table's or view's metadata now, and what takes it back.
pub(super) enum WayBack {
    Table(Box<MetadataFile<TableMetadata>>, Box<TableRollback>),
    View(Box<MetadataFile<ViewMetadata>>, Option<Box<ViewMetadata>>),
}

impl Caller {
    /// Leaves the entry as it is once the plan's turn has ended.
    pub(super) async fn examine_and_save(
        &self,
        plan: &Plan,
        seen: Stored<RollbackEntry>,
        share: MetadataShare,
    ) -> Result<Stored<RollbackEntry>> {
        if seen.is_examined {
            return Ok(seen);
        }
        share.make_room(3 * seen.metadata_bytes).await;
        if plan.is_late() {
            return Ok(seen);
        }
        let mut entry = seen.value.clone();
        match Box::pin(self.examine(plan, &mut entry)).await {
            Ok(is_finished) => entry.is_examined = is_finished,
            Err(error) if error.kind.is_final() => entry.block(&error),
            Err(error) => return Err(error),
        }
        plan.permit.store().save(Some(&seen), entry).await
    }

    /// Returns `false` if the check of its files has to go on in another request.
    async fn examine(&self, plan: &Plan, entry: &mut RollbackEntry) -> Result<bool> {
        let head = &plan.head;
        if let (None, RollbackTarget::Moment(moment)) = (entry.commit, head.target) {
            return match name_at(&plan.permit.store(), entry.table, None, moment).await {
                Ok(PastName::NotYetCreated | PastName::Dropped { .. }) => Ok(true),
                Err(error) if !error.kind.is_final() => Err(error),
                _ => {
                    Err(Error::bad_request("It was dropped, and the time to undrop it has passed"))
                }
            };
        }
        let mut opened = match (self.open_entry(entry, None).await, entry.left.clone()) {
            (Err(error), Some(left)) if error.kind == ErrorKind::Forbidden => {
                entry.address = left;
                return Err(Error::forbidden(
                    "It was moved or dropped, and you may not load it now",
                ));
            }
            (opened, _) => opened?,
        };
        match head.target {
            RollbackTarget::Moment(moment) => self.recall(head, moment, &opened, entry).await?,
            RollbackTarget::Snapshot(_) => entry.earlier = Some(state_now(&opened.now)),
        }
        if let Some(to) = entry.destination() {
            opened = self.open_entry(entry, Some(to)).await?;
            entry.needs_namespace = opened.context.namespaces_above(to).is_err();
        }
        if entry.earlier.is_none() {
            if entry.movement == RollbackMove::Drop {
                opened.permit(entry, None).await?;
            }
            return Ok(true);
        }
        let is_same =
            entry.earlier.as_ref().map(|it| &it.file) == Some(&state_now(&opened.now).file);
        if is_same && !entry.is_dropped && matches!(head.target, RollbackTarget::Moment(_)) {
            if entry.changes_anything() {
                opened.permit(entry, None).await?;
            }
            return Ok(true);
        }
        let context = &opened.context;
        if let Whereabouts::Dropped(dropped) = &opened.now {
            check_in_time(context, dropped)?;
            entry.grants = returning_grants(&opened).await?;
        }
        if entry.files.batches.is_none() {
            entry.files.batches = self.between_batches(plan, entry).await?;
        }
        if entry.files.batches.is_none() {
            return Ok(false);
        }
        let finder = FileFinder::new(context, &opened.now.table().pointer).back_to(head.target);
        let (way, is_deleted) = WayBack::find(&finder, head.target, &opened, entry).await?;
        way.describe(entry, context.now())?;
        if !entry.changes_anything() {
            return Ok(true);
        }
        opened.permit(entry, Some(&way)).await?;
        entry.files.deleted = entry.files.deleted.max(is_deleted.into());
        let has_ancestors =
            matches!(&way, WayBack::Table(_, it) if it.restored > 1) && !entry.heads_only;
        let is_finished = match way.find_files(&finder, entry, plan).await {
            Err(error) if error.kind == ErrorKind::NotFound && has_ancestors => {
                (entry.heads_only, entry.files) = (true, FileCheck::default());
                return Box::pin(self.examine(plan, entry)).await;
            }
            found => found?,
        };
        if let Whereabouts::Dropped(dropped) = &opened.now {
            let (node, folders) = (&dropped.table.node, &dropped.table.pointer.folders);
            let claimant = Claimant::new(&plan.permit, node).returning_to(folders);
            let is_shared = claimant.had_other_owner(folders, Some(dropped.at)).await?;
            if is_shared && entry.files.deleted > 0 {
                return Err(Error::bad_request(
                    "Its files are deleted, and another table has had its folder since",
                ));
            }
            claimant.probe(folders).await?;
        }
        Ok(is_finished)
    }

    /// How many batches of deletes the table has had, once none is under way. `None` if the plan's turn
    /// ends first.
    pub(super) async fn between_batches(
        &self,
        plan: &Plan,
        entry: &RollbackEntry,
    ) -> Result<Option<u64>> {
        let mut backoff = Backoff::new(self.platform(), plan.turn);
        loop {
            let batches = batches_so_far(&plan.permit, entry.table).await?;
            if batches.is_some() || !backoff.wait().await {
                return Ok(batches);
            }
        }
    }

    /// Fills in what history says of the entry at the moment.
    async fn recall(
        &self,
        head: &Rollback,
        moment: Millis,
        opened: &Opened,
        entry: &mut RollbackEntry,
    ) -> Result<()> {
        let (store, now) = (opened.context.store(), &opened.now);
        let is_inside =
            |it: &serac_model::Address| head.scope.holds(it) || head.scope.path == it.path;
        let then = match name_at(&store, entry.table, Some(now), moment).await? {
            PastName::Named(then)
                if is_inside(&then) || is_inside(&entry.address) && !entry.is_dropped =>
            {
                then
            }
            PastName::Dropped { is_back_by_rollback: true }
                if !entry.is_dropped && is_inside(&entry.address) =>
            {
                entry.movement = RollbackMove::Drop;
                entry.address.clone()
            }
            // It only passed through the scope, and is left out of the plan.
            _ if !entry.is_dropped && !is_inside(&entry.address) => {
                entry.earlier = Some(state_now(now));
                return Ok(());
            }
            _ => return Ok(()),
        };
        let patience = opened.context.now().until(head.made + HISTORY_LAG);
        let mut backoff =
            Backoff::new(self.platform(), opened.context.deadline().at_most(patience));
        let found = loop {
            match file_at(&store, now, moment).await {
                Err(error) if error.kind == ErrorKind::CommitConflict && backoff.wait().await => {}
                found => break found?,
            }
        };
        let Some((file, checksum)) = found else { return Ok(()) };
        if entry.movement == RollbackMove::Drop {
            // Only for the streaming writers whose commits go with it.
            let earlier = Some(EarlierState { address: then, file, checksum });
            let mut back = RollbackEntry { earlier, ..entry.clone() };
            let finder = FileFinder::new(&opened.context, &now.table().pointer);
            let (way, _) = WayBack::find(&finder, head.target, opened, &back).await?;
            way.describe(&mut back, opened.context.now())?;
            entry.writers = back.writers;
            return Ok(());
        }
        if entry.is_dropped || then != entry.address {
            entry.movement = RollbackMove::Return(then.clone());
        }
        entry.earlier = Some(EarlierState { address: then, file, checksum });
        Ok(())
    }
}

fn state_now(now: &Whereabouts) -> EarlierState {
    let serac_model::Table { node, pointer } = now.table();
    let (address, file) = (node.address.clone(), pointer.metadata_location.clone());
    EarlierState { address, file, checksum: pointer.checksum() }
}

async fn returning_grants(opened: &Opened) -> Result<Option<Vec<ReturningGrant>>> {
    let grants = &opened.now.table().node.grants;
    if !opened.may_see_grants || grants.is_empty() {
        return Ok(opened.may_see_grants.then(Vec::new));
    }
    let roles = catalog_roles(&opened.context).await?;
    let returning = grants.iter().filter_map(|(role, held)| {
        Some(ReturningGrant {
            catalog_role: roles.get(role)?.name.clone(),
            privileges: held.iter().collect(),
        })
    });
    Ok(Some(returning.collect()))
}

impl WayBack {
    /// Also says whether the current metadata file had been deleted.
    pub async fn find(
        finder: &FileFinder<'_>,
        target: RollbackTarget,
        opened: &Opened,
        entry: &RollbackEntry,
    ) -> Result<(Self, bool)> {
        let now = opened.context.now().0;
        if entry.address.kind == Kind::View {
            let (current, earlier, is_deleted) =
                both_files::<ViewMetadata>(finder, opened, entry).await?;
            let next = match (target, earlier) {
                (RollbackTarget::Snapshot(_), _) => {
                    return Err(Error::illegal("A view has no snapshots"));
                }
                (_, Some(earlier)) => {
                    current.metadata.rolled_back_to(&earlier, now).map_err(api_error)?
                }
                (_, None) => None,
            };
            return Ok((Self::View(Box::new(current), next.map(Box::new)), is_deleted));
        }
        let (current, earlier, is_deleted) =
            both_files::<TableMetadata>(finder, opened, entry).await?;
        let table = &current.metadata;
        let rollback = match target {
            RollbackTarget::Snapshot(id) => table.rollback_to_snapshot(id),
            RollbackTarget::Moment(_) => table
                .rollback_to(earlier.as_ref().unwrap_or(table), (!entry.heads_only).then_some(now)),
        };
        let rollback = Box::new(rollback.map_err(api_error)?);
        Ok((Self::Table(Box::new(current), rollback), is_deleted))
    }

    /// Goes on with the entry's check of its files, and says whether that is finished.
    pub async fn find_files(
        &self,
        finder: &FileFinder<'_>,
        entry: &mut RollbackEntry,
        plan: &Plan,
    ) -> Result<bool> {
        let Self::Table(current, rollback) = self else { return Ok(true) };
        let head =
            current.metadata.current_snapshot_id().and_then(|id| current.metadata.snapshot(id));
        let (snapshots, in_use) = match entry.is_dropped {
            true => (rollback.needed_by_all_refs(), None),
            false => (rollback.needed_snapshots().collect(), head),
        };
        finder.find_all(snapshots, in_use, &mut entry.files, plan.turn).await
    }

    fn describe(&self, entry: &mut RollbackEntry, now: Millis) -> Result<()> {
        let unreadable =
            |error| Error::bad_request(format!("Its metadata cannot be read: {error}"));
        let differences = match self {
            Self::Table(current, rollback) => {
                let writers = rollback.undone.iter().take(MOST_WRITERS).map(|it| StreamingWriter {
                    writer: Difference::clip(&it.last.writer),
                    branch: Difference::clip(&it.branch),
                    offsets: Difference::clip(&it.last.offsets),
                    offsets_after: it.offsets_after.as_deref().map(Difference::clip),
                });
                entry.writers = writers.collect();
                let next =
                    rollback.apply(&current.location.to_string(), now.0).map_err(api_error)?;
                let Some(next) = next.map(|it| it.to_json()) else { return Ok(()) };
                let before = Table::with_totals(current.document.json()).map_err(unreadable)?;
                table_differences(Some(&before), &Table::with_totals(&next).map_err(unreadable)?)
            }
            Self::View(current, next) => {
                let Some(next) = next.as_ref().map(|it| it.to_json()) else { return Ok(()) };
                let before: View = display::parse(current.document.json()).map_err(unreadable)?;
                view_differences(&before, &display::parse(&next).map_err(unreadable)?)
            }
        };
        (entry.commits, entry.differences) =
            (true, Difference::first(MOST_DIFFERENCES, differences));
        Ok(())
    }
}

/// The current file, the earlier metadata if that is another's, and whether the first was deleted.
async fn both_files<M: Metadata>(
    finder: &FileFinder<'_>,
    opened: &Opened,
    entry: &RollbackEntry,
) -> Result<(MetadataFile<M>, Option<M>, bool)> {
    let now = state_now(&opened.now);
    let (current, is_deleted) = finder.metadata::<M>(&now.file, now.checksum.as_ref()).await?;
    let Some(then) = entry.earlier.as_ref().filter(|it| it.file != now.file) else {
        return Ok((current, None, is_deleted));
    };
    // The new file does not name this one, so it is read and never restored.
    let (earlier, _) =
        finder.only_reading().metadata::<M>(&then.file, then.checksum.as_ref()).await?;
    Ok((current, Some(earlier.metadata), is_deleted))
}
