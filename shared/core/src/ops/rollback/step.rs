//! One step of a rollback: new metadata files, and then one transaction for all its entries.

use std::time::Duration;

use futures_util::future::try_join;
use futures_util::{StreamExt, stream};
use serac_model::{
    Change, Error, ErrorKind, Id, Location, Node, Result, Rollback, RollbackEntry, RollbackStage,
    Table, TableMaintenance,
};
use serac_store::{Key, Record, Stored, Transaction, Whereabouts};

use super::examine::WayBack;
use super::permits::{Permitted, has_changed};
use super::{PARALLEL_TABLES, Plan};
use crate::authz::Caller;
use crate::context::{Context, MetadataBudget, MetadataShare};
use crate::history::kinds::{ROLLBACK_DROP, ROLLBACK_RENAME, ROLLBACK_UNDROP};
use crate::maintenance::exclude_cleanup;
use crate::ops::tables::drop::{begin_drop, begin_rename};
use crate::ops::tables::undrop::{
    begin_undrop, check_in_time, drop_dead_edges, is_metadata_deleted, reserve_again,
};
use crate::tables::{FileFinder, Reservation, api_error, delete_unused, write_in_place};

/// An entry that is ready for the transaction.
struct Prepared<'a> {
    entry: &'a RollbackEntry,
    permitted: Permitted,
    now: Whereabouts,
    next: Table,
    maintenance: Option<Stored<TableMaintenance>>,
    reservation: Reservation,
}

impl Caller {
    /// Changes the entries with these indexes, and returns the plan's head as it then is. The head
    /// changes in the same transaction, so no step is taken twice.
    pub(super) async fn take_step(
        &self,
        plan: &Plan,
        step: &[usize],
        steps: usize,
    ) -> Result<Stored<Rollback>> {
        let (context, head) = (&*plan.permit, &plan.head);
        let reread = || async {
            let now = context.store().get(&head.key()).await?;
            now.ok_or_else(|| ErrorKind::NotFound.because("The plan is no longer kept"))
        };
        // Another request is carrying out the same plan.
        let now = reread().await?;
        if now.revision != head.revision {
            return Ok(now);
        }
        let (id, budget) = (context.new_id(), MetadataBudget::new());
        let entries: Vec<_> = step.iter().map(|at| &plan.entries[*at].value).collect();
        let each = entries.iter().map(|it| self.prepare(plan, it, &entries, id, budget.share()));
        let each: Vec<_> = each.collect();
        let outcomes: Vec<_> = stream::iter(each).buffered(PARALLEL_TABLES).collect().await;
        let failure = outcomes.iter().find_map(|it| it.as_ref().err().cloned());
        let mut prepared: Vec<_> = outcomes.into_iter().flatten().collect();

        let written = match failure {
            Some(error) => Err(error),
            None => Box::pin(write_step(context, head, id, &mut prepared, steps)).await,
        };
        if written.as_ref().is_err_and(|error| error.kind != ErrorKind::OutcomeUnknown) {
            delete_unused(context, prepared.iter().filter_map(Prepared::new_file).collect()).await;
            for each in &prepared {
                each.reservation.withdraw(&context.store()).await;
            }
        }
        written?;
        reread().await
    }

    /// `id` is the transaction's.
    async fn prepare<'a>(
        &self,
        plan: &Plan,
        entry: &'a RollbackEntry,
        step: &[&RollbackEntry],
        id: Id,
        share: MetadataShare,
    ) -> Result<Prepared<'a>> {
        share.make_room(3 * entry.metadata_bytes).await;
        let opened = self.open_entry(entry, entry.destination()).await?;
        let (reader, table) = (&opened.context, opened.now.table());
        let finding = async {
            let finder = FileFinder::new(reader, &table.pointer).back_to(plan.head.target);
            match entry.commits {
                true => WayBack::find(&finder, plan.head.target, &opened, entry)
                    .await
                    .map(|it| Some(it.0)),
                false => Ok(None),
            }
        };
        let store = reader.store();
        let (way, maintenance) =
            try_join(finding, store.get(&Key::table_maintenance(entry.table))).await?;
        let permitted = opened.permit(entry, way.as_ref()).await?;
        let context = permitted.context();

        let (mut next, mut reservation) = (table.clone(), Reservation::default());
        if let (Permitted::Moves(_, home), Some(to)) = (&permitted, entry.destination()) {
            let holder = reader.seen(&Key::<Node>::at(to))?;
            let leaves = |holder: Stored<Node>| step.iter().any(|it| it.table == holder.id);
            if Some(&home.address) != to.parent().as_ref() || !holder.is_none_or(leaves) {
                let why = format!("The name {to} is no longer free. Make a new plan");
                return Err(ErrorKind::CommitConflict.because(why));
            }
            next = table.placed(home.id, to, context.new_id(), context.now());
        }
        if let Whereabouts::Dropped(dropped) = &opened.now {
            check_in_time(context, dropped)?;
            drop_dead_edges(context, &mut next.node).await?;
            reservation = reserve_again(context, &next).await?;
        }
        let writing = async {
            // Another table's purge may have come and gone since the plan. None can begin now.
            if let Whereabouts::Dropped(dropped) = &opened.now
                && is_metadata_deleted(context, dropped).await?
            {
                return Err(has_changed(entry));
            }
            // The worker records a commit whose id is its transaction's. A move has its own record.
            let commit = if entry.destination().is_some() { context.new_id() } else { id };
            let mut pointer = match way {
                None => return Ok(next.pointer.clone()),
                Some(WayBack::Table(current, rollback)) => {
                    let metadata = rollback.apply(&current.location.to_string(), context.now().0);
                    let metadata =
                        metadata.map_err(api_error)?.ok_or_else(|| has_changed(entry))?;
                    write_in_place(context, &next.pointer, metadata, commit).await?
                }
                Some(WayBack::View(_, metadata)) => {
                    let metadata = metadata.ok_or_else(|| has_changed(entry))?;
                    write_in_place(context, &next.pointer, *metadata, commit).await?
                }
            };
            pointer.rolled_back = Some(commit);
            Ok::<_, Error>(pointer)
        };
        match Box::pin(writing).await {
            Ok(pointer) => next.pointer = pointer,
            Err(error) => {
                reservation.withdraw(&context.store()).await;
                return Err(error);
            }
        }
        Ok(Prepared { entry, permitted, now: opened.now, next, maintenance, reservation })
    }
}

async fn write_step(
    context: &Context,
    head: &Stored<Rollback>,
    id: Id,
    prepared: &mut [Prepared<'_>],
    steps: usize,
) -> Result<()> {
    // One time for all, so that no moment lies in the middle of the step.
    let earliest = context.now().max(head.made + Duration::from_millis(1));
    let at = prepared.iter().map(|it| it.next.pointer.committed).fold(earliest, Ord::max);
    let steps_done = head.steps_done + 1;
    let stage =
        if steps_done as usize == steps { RollbackStage::Done } else { RollbackStage::Running };
    let part = if steps == 1 { String::new() } else { format!(", step {steps_done} of {steps}") };
    let catalog = context.catalog()?;
    let change =
        context.change_at(&catalog.node, format!("{} to {}{part}", head.scope, head.target));
    let change = Change { subject: Some(head.scope.clone()), ..change };
    let mut transaction = context.as_part_of(id, at).begin_with(change, Some(catalog.revision))?;
    transaction.replace(head, &Rollback { steps_done, stage, ..head.value.clone() })?;
    for each in prepared {
        if each.entry.commits {
            each.next.pointer.committed = at;
            let (state, batches) = (each.maintenance.as_ref(), each.entry.files.batches);
            exclude_cleanup(&mut transaction, &each.next, state, batches)?;
        }
        transaction.absorb(each.begin(&each.permitted.context().as_part_of(id, at)).await?);
    }
    context.store().write(transaction).await
}

impl Prepared<'_> {
    fn new_file(&self) -> Option<Location> {
        self.entry.commits.then(|| self.next.pointer.metadata_location.clone())
    }

    async fn begin(&self, context: &Context) -> Result<Transaction> {
        match (&self.permitted, &self.now) {
            (Permitted::InPlace(permit), _) => permit.writer().begin_in_place(&self.next.pointer),
            (_, Whereabouts::Dropped(seen)) => begin_undrop(
                &context.recorded_as(ROLLBACK_UNDROP),
                seen,
                &self.next,
                &self.reservation,
            ),
            (Permitted::Moves(..), Whereabouts::Live(seen)) => {
                begin_rename(&context.recorded_as(ROLLBACK_RENAME), seen, &self.next)
            }
            (Permitted::Drops(_), Whereabouts::Live(seen)) => {
                begin_drop(&context.recorded_as(ROLLBACK_DROP), seen, false).await
            }
        }
    }
}
