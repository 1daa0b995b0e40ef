//! A plan as the API shows it.

use std::collections::{BTreeSet, HashSet};

use serac_model::{Error, Result, RollbackEntry, RollbackMove, RollbackStage, RollbackTarget};
use serac_protocol::{PlannedChange, RollbackAction, RollbackPlan};

use super::Plan;
use super::arrange::steps;
use crate::ops::paging::Paging;

const MOST_NAMESPACES_NAMED: usize = 20;

impl Plan {
    pub fn report(&self, paging: &Paging) -> Result<RollbackPlan> {
        let (head, entries) = (&self.head, &self.entries);
        let is_planned = head.stage != RollbackStage::Planning;
        let steps = if is_planned { steps(entries) } else { Vec::new() };
        let done = steps.iter().take(head.steps_done as usize).flatten();
        let done: HashSet<_> = done.map(|at| entries[*at].table).collect();
        let is_shown =
            |it: &&RollbackEntry| it.obstacle.is_some() || it.changes_anything() || it.is_new();
        let mut shown: Vec<_> = entries.iter().map(|it| &it.value).filter(is_shown).collect();
        shown.retain(|_| is_planned);
        shown.sort_by_key(|it| {
            (
                it.obstacle.is_none(),
                it.writers.is_empty(),
                !it.changes_anything(),
                &it.address.path,
                it.table,
            )
        });
        let changing = || shown.iter().filter(|it| it.changes_anything());

        let homes =
            changing().filter(|it| it.needs_namespace).filter_map(|it| it.destination()?.parent());
        let homes = homes.collect::<BTreeSet<_>>().into_iter().take(MOST_NAMESPACES_NAMED);
        let made = homes
            .map(|it| format!("The namespace {it} is created again, with no grants or properties"));

        let cursor = paging.series_cursor(&format!("rollback {}", head.id))?;
        let start = cursor.after.as_deref().map_or(Ok(0), str::parse::<usize>);
        let start =
            start.map_err(|_| Error::illegal("pageToken did not come from this listing"))?;
        let page = shown.iter().skip(start).take(cursor.size);
        let end = start.saturating_add(cursor.size);
        let (to_ms, to_snapshot) = match head.target {
            RollbackTarget::Moment(moment) => (Some(moment), None),
            RollbackTarget::Snapshot(id) => (None, Some(id)),
        };
        Ok(RollbackPlan {
            id: head.id,
            kind: head.scope.kind,
            path: head.scope.path.clone(),
            to: head.target.to_string(),
            to_ms,
            to_snapshot,
            planned_at_ms: head.made,
            stage: head.stage,
            unexamined: entries.iter().filter(|it| !it.is_examined).count(),
            changing: changing().count(),
            blocked: shown.iter().filter(|it| it.obstacle.is_some()).count(),
            streaming: changing().filter(|it| !it.writers.is_empty()).count(),
            steps: steps.len() as u32,
            steps_done: head.steps_done,
            notes: head.notes.iter().cloned().chain(made).collect(),
            entries: page.map(|it| planned_change(it, done.contains(&it.table))).collect(),
            next_page_token: (end < shown.len()).then(|| cursor.after(end.to_string())).flatten(),
        })
    }
}

fn planned_change(entry: &RollbackEntry, done: bool) -> PlannedChange {
    let blocked = PlannedChange {
        id: entry.table,
        kind: entry.address.kind,
        name: entry.address.object_name(),
        actions: Vec::new(),
        destination: None,
        differences: Vec::new(),
        loses_checkpoints: entry.heads_only,
        files_to_restore: 0,
        streaming_writers: Vec::new(),
        grants: None,
        blocked: entry.obstacle.clone(),
        done,
    };
    if entry.obstacle.is_some() {
        return blocked;
    }
    let movement = match entry.movement {
        RollbackMove::Stay => entry.is_new().then_some(RollbackAction::Leave),
        RollbackMove::Return(_) if entry.is_dropped => Some(RollbackAction::Undrop),
        RollbackMove::Return(_) => Some(RollbackAction::Rename),
        RollbackMove::Aside(_) => Some(RollbackAction::MoveAside),
        RollbackMove::Drop => Some(RollbackAction::Drop),
    };
    PlannedChange {
        actions: movement
            .into_iter()
            .chain(entry.commits.then_some(RollbackAction::Commit))
            .collect(),
        destination: entry.destination().map(|it| it.object_name()),
        differences: entry.differences.clone(),
        files_to_restore: entry.files.deleted,
        streaming_writers: entry.writers.clone(),
        grants: entry.grants.clone(),
        ..blocked
    }
}
