//! Carries out a plan: checks that it still holds, restores deleted files, and takes its steps.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use serac_model::{
    Address, Difference, Error, ErrorKind, FileCheck, Id, Kind, Properties, Result, RollbackEntry,
    RollbackStage, RollbackTarget,
};
use serac_protocol::{ApplyRollback, RollbackPlan};
use serac_store::{Stored, Whereabouts};

use super::arrange::steps;
use super::examine::WayBack;
use super::permits::has_changed;
use super::{PARALLEL_TABLES, Plan};
use crate::authz::Caller;
use crate::context::{MetadataBudget, MetadataShare};
use crate::ops::paging::Paging;
use crate::ops::tables::undrop::{check_in_time, reserve_again};
use crate::tables::{Claimant, FileFinder, restore_after_drop};

/// After that long, the files that a plan has found are looked for again.
const FRESH: Duration = Duration::from_secs(120);

impl Caller {
    /// Goes on for as long as the request has time. Unless the plan is then done, send it again.
    pub async fn apply_rollback(
        &self,
        catalog: &str,
        id: Id,
        consent: ApplyRollback,
    ) -> Result<RollbackPlan> {
        let mut plan = self.open_plan(catalog, id).await?;
        match plan.head.stage {
            RollbackStage::Planning => {
                return Err(ErrorKind::CommitConflict.because("The plan is not finished"));
            }
            RollbackStage::Planned => {
                check_consent(&plan.entries, consent)?;
                plan.enter(RollbackStage::Running).await?;
            }
            RollbackStage::Running | RollbackStage::Done => {}
        }
        if plan.head.stage == RollbackStage::Running {
            let outcome = Box::pin(self.run_plan(&mut plan)).await;
            let (done, all) = (plan.head.steps_done, steps(&plan.entries).len());
            outcome.map_err(|error| match (done, error.kind) {
                (_, ErrorKind::OutcomeUnknown) => error,
                (0, kind) => kind.because(format!("Nothing was rolled back. {error}")),
                (_, kind) => kind.because(format!("Stopped after {done} of {all} steps. {error}")),
            })?;
        }
        plan.report(&Paging::default())
    }

    /// A transaction that landed during the survey could be in the plan by half. So nothing in the
    /// scope may have changed since, whether or not the plan does anything to it.
    async fn check_still_holds(&self, plan: &Plan) -> Result<()> {
        let head = &plan.head;
        let (RollbackTarget::Moment(moment), Kind::Catalog | Kind::Namespace) =
            (head.target, head.scope.kind)
        else {
            return Ok(());
        };
        let mut found = self.survey_scope(head, moment).await?;
        for entry in &plan.entries {
            let now = found.entries.remove(&entry.table);
            let is_left =
                entry.obstacle.is_some() || entry.earlier.is_none() && !entry.changes_anything();
            let state = |it: &RollbackEntry| (it.commit, it.is_dropped, it.address.clone());
            if !is_left && now.as_ref().map(state) != Some(state(entry)) {
                return Err(has_changed(entry));
            }
        }
        let mut others = found.entries.values();
        others
            .find(|it| found.older_than_plan.contains(&it.table))
            .map_or(Ok(()), |it| Err(has_changed(it)))
    }

    async fn run_plan(&self, plan: &mut Plan) -> Result<()> {
        let is_starting = plan.head.steps_done == 0;
        if is_starting {
            Box::pin(self.check_still_holds(plan)).await?;
        }
        let (budget, mut entries) = (MetadataBudget::new(), plan.entries.clone());
        let left = steps(&entries).split_off(plan.head.steps_done as usize).concat();
        let each =
            left.iter().map(|at| self.restore_and_save(plan, &plan.entries[*at], budget.share()));
        let each: Vec<_> = each.collect();
        let outcomes: Vec<_> = stream::iter(each).buffered(PARALLEL_TABLES).try_collect().await?;
        let (mut is_ready, mut took_time) = (true, false);
        for (at, (entry, is_checked)) in left.into_iter().zip(outcomes) {
            is_ready &= is_checked;
            took_time |= entry.revision != entries[at].revision;
            entries[at] = entry;
        }
        plan.entries = entries;
        if !is_ready {
            return Ok(());
        }
        if is_starting && took_time {
            Box::pin(self.check_still_holds(plan)).await?;
        }
        if is_starting {
            self.create_namespaces(plan).await?;
        }
        let steps = steps(&plan.entries);
        if steps.is_empty() {
            return plan.enter(RollbackStage::Done).await;
        }
        let mut is_first = true;
        // Every request takes a step, so that even short ones finish in the end.
        while let Some(step) =
            steps.get(plan.head.steps_done as usize).filter(|_| is_first || !plan.is_late())
        {
            let taken = self.retrying(|| self.take_step(plan, step, steps.len())).await;
            (plan.head, is_first) = (taken?, false);
        }
        Ok(())
    }

    /// Looks again for the entry's files if any may be gone, and restores them. Says whether that is done.
    async fn restore_and_save(
        &self,
        plan: &Plan,
        seen: &Stored<RollbackEntry>,
        share: MetadataShare,
    ) -> Result<(Stored<RollbackEntry>, bool)> {
        if !seen.commits && !seen.is_dropped {
            return Ok((seen.clone(), true));
        }
        let Some(batches) = self.between_batches(plan, seen).await? else {
            return Ok((seen.clone(), false));
        };
        let mut start = seen.value.clone();
        if Some(batches) != start.files.batches {
            start.files = FileCheck {
                batches: Some(batches),
                deleted: start.files.deleted,
                ..FileCheck::default()
            };
        } else if start.files.is_restored || !may_lack_files(&start, plan) {
            return Ok((seen.clone(), true));
        }
        share.make_room(3 * seen.metadata_bytes).await;
        if plan.is_late() {
            return Ok((seen.clone(), false));
        }
        let attempt = || async {
            let mut entry = start.clone();
            match self.restore_files(plan, &mut entry).await {
                Err(error) if error.kind == ErrorKind::Unfinished => Ok(entry),
                restored => restored.map(|()| entry),
            }
        };
        let entry = self.retrying(attempt).await?;
        let is_restored = entry.files.is_restored;
        Ok((plan.permit.store().save(Some(seen), entry).await?, is_restored))
    }

    async fn restore_files(&self, plan: &Plan, entry: &mut RollbackEntry) -> Result<()> {
        let opened = self.open_entry(entry, entry.destination()).await?;
        let table = opened.now.table();
        let reader = FileFinder::new(&opened.context, &table.pointer).back_to(plan.head.target);
        let (way, _) = WayBack::find(&reader, plan.head.target, &opened, entry).await?;
        let context = opened.permit(entry, Some(&way)).await?.context().clone();
        let restorer = FileFinder::restoring(&context, &table.pointer).back_to(plan.head.target);
        let mut progress = entry.clone();
        progress.files.done = entry.files.restored;
        let is_finished = match &opened.now {
            Whereabouts::Live(table) => {
                restorer.restore(&table.pointer.metadata_location).await?;
                way.find_files(&restorer, &mut progress, plan).await?
            }
            Whereabouts::Dropped(dropped) => {
                check_in_time(&context, dropped)?;
                // Nobody else may have the folders while files come back into them.
                let reservation = reserve_again(&context, table).await?;
                let restoring = async {
                    let claimant = Claimant::for_purge(&context, &table.node);
                    if claimant.had_other_owner(&table.pointer.folders, Some(dropped.at)).await? {
                        // What is deleted there now may be the other table's.
                        let is_finished = way.find_files(&reader, &mut progress, plan).await?;
                        return (progress.files.deleted == 0)
                            .then_some(is_finished)
                            .ok_or_else(|| has_changed(entry));
                    }
                    // That also brings back the files of its other snapshots.
                    if entry.files.restored == (0, 0) {
                        restore_after_drop(&context, dropped, entry.files.deleted > 0, plan.turn)
                            .await?;
                    }
                    restorer.restore(&table.pointer.metadata_location).await?;
                    way.find_files(&restorer, &mut progress, plan).await
                };
                let restored = restoring.await;
                reservation.withdraw(&context.store()).await;
                restored?
            }
        };
        (entry.files.restored, entry.files.is_restored) = (progress.files.done, is_finished);
        Ok(())
    }

    /// A namespace has no undrop, so one that is gone comes back empty of grants and properties.
    async fn create_namespaces(&self, plan: &Plan) -> Result<()> {
        let moving = plan.entries.iter().filter(|it| it.changes_anything() && it.needs_namespace);
        let levels = moving.filter_map(|it| it.destination()?.parent()).flat_map(|it| it.lineage());
        for level in levels.filter(|it| it.kind == Kind::Namespace).collect::<BTreeSet<Address>>() {
            if self.look_up(&[&level]).await?.holder_of(&level)?.is_none() {
                match self.create_namespace(&level, &Properties::new()).await {
                    Err(error) if error.kind != ErrorKind::AlreadyExists => return Err(error),
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

/// An engine that expires snapshots or purges a table commits first, and may still be deleting.
fn may_lack_files(entry: &RollbackEntry, plan: &Plan) -> bool {
    let was_expired =
        entry.differences.iter().any(|it| matches!(it, Difference::SnapshotsRestored { .. }));
    entry.files.deleted > 0
        || entry.is_dropped
        || was_expired
        || plan.head.made + FRESH < plan.permit.now()
}

fn check_consent(entries: &[Stored<RollbackEntry>], consent: ApplyRollback) -> Result<()> {
    let refusal = |why: String| Err::<(), Error>(ErrorKind::CommitConflict.because(why));
    let blocked = entries.iter().find_map(|it| Some((&it.address, it.obstacle.as_ref()?)));
    if let Some((name, why)) = blocked.filter(|_| !consent.skip_blocked) {
        return refusal(format!(
            "Nothing was rolled back, because {name} cannot go back: {why}. To leave such tables as they \
             are, go on with skip-blocked"
        ));
    }
    let changing = entries.iter().filter(|it| it.changes_anything());
    let streaming = changing.filter_map(|it| Some((&it.address, it.writers.first()?))).next();
    if let Some((name, it)) = streaming.filter(|_| !consent.undo_streaming) {
        return refusal(format!(
            "Nothing was rolled back, because that would undo commits to {name} by {}, which does not \
             send those rows again. To do so anyway, go on with undo-streaming",
            it.writer
        ));
    }
    Ok(())
}
