//! Settles who gets which name, and packs the entries into transactions.
//!
//! Each name has one holder and at most one entry that wants it, so the entries that depend on each
//! other form lines and circles. A line can be cut anywhere if the holders go first. A circle cannot.

use std::collections::{HashMap, HashSet};

use serac_model::{Address, Error, Id, Node, Result, RollbackEntry, RollbackMove};
use serac_store::{Key, Stored, Transaction};

use super::Plan;
use crate::authz::Caller;

/// The plan's head and the step's record in history take one action each.
const ACTIONS_PER_STEP: usize = Transaction::MAX_ACTIONS - 2;
/// So that a step's files can be read and written within one request.
const METADATA_BYTES_PER_STEP: usize = 128 << 20;
const LONGEST_LINE: usize = 6;
const ASIDE_NAME_CHARS: usize = 200;

impl Caller {
    /// Moves aside the newer tables whose names are needed, and blocks what cannot get its name.
    pub(super) async fn settle_names(&self, plan: &mut Plan) -> Result<()> {
        let mut entries: Vec<_> = plan.entries.iter().map(|it| it.value.clone()).collect();
        let wanted = entries.iter().filter_map(RollbackEntry::destination).map(Key::<Node>::at);
        let holders = plan.permit.store().get_all(wanted.collect::<Vec<_>>()).await?;
        let holders: HashMap<_, _> = holders.iter().map(|it| (&it.address.path, it.id)).collect();
        let index: HashMap<Id, usize> =
            entries.iter().zip(0..).map(|(it, at)| (it.table, at)).collect();
        block_rivals(&mut entries);
        block_long_circles(&mut entries);

        let mut is_settled = false;
        while !is_settled {
            is_settled = true;
            for at in 0..entries.len() {
                let RollbackMove::Return(to) = entries[at].movement.clone() else { continue };
                let Some(holder) = holders.get(&to.path).filter(|_| entries[at].obstacle.is_none())
                else {
                    continue;
                };
                let freed = match index.get(holder).map(|holder| &mut entries[*holder]) {
                    Some(it) if it.obstacle.is_none() && it.movement != RollbackMove::Stay => {
                        Ok(())
                    }
                    Some(it) if it.is_new() => self.move_aside(plan, it).await,
                    _ => Err(Error::bad_request("What has that name now stays where it is")),
                };
                match freed {
                    Err(error) if error.kind.is_final() => {
                        entries[at]
                            .block(&Error::bad_request(format!("It needs the name {to}. {error}")));
                        is_settled = false;
                    }
                    freed => freed?,
                }
            }
        }
        for (seen, entry) in plan.entries.iter_mut().zip(entries) {
            if (&seen.movement, &seen.obstacle) != (&entry.movement, &entry.obstacle) {
                *seen = plan.permit.store().save(Some(seen), entry).await?;
            }
        }
        Ok(())
    }

    async fn move_aside(&self, plan: &Plan, entry: &mut RollbackEntry) -> Result<()> {
        let start: String = entry.address.name().chars().take(ASIDE_NAME_CHARS).collect();
        let time: String = plan.head.made.in_full().chars().filter(char::is_ascii_digit).collect();
        let mut to = entry.address.clone();
        to.path.pop();
        to.path.push(format!("{start}_aside_{time}"));
        to.object_name().check_imported()?;
        let moved = RollbackEntry { movement: RollbackMove::Aside(to), ..entry.clone() };
        let opened = self.open_entry(&moved, moved.destination()).await?;
        opened.permit(&moved, None).await?;
        *entry = moved;
        Ok(())
    }
}

/// Clocks differ a little, so two renames that came close together can seem to have overlapped.
fn block_rivals(entries: &mut [RollbackEntry]) {
    let mut wants = HashMap::<Vec<String>, usize>::new();
    for to in entries.iter().filter_map(RollbackEntry::destination) {
        *wants.entry(to.path.clone()).or_default() += 1;
    }
    for entry in entries {
        if let Some(to) = entry.destination().filter(|to| wants[&to.path] > 1) {
            let why =
                format!("The name {to} was changing hands at that moment. Choose an earlier one");
            entry.block(&Error::bad_request(why));
        }
    }
}

fn block_long_circles(entries: &mut [RollbackEntry]) {
    let all: Vec<_> = entries.iter().collect();
    let too_long = |unit: &Vec<usize>| {
        unit.iter().map(|at| actions(all[*at])).sum::<usize>() > ACTIONS_PER_STEP
    };
    let blocked: Vec<_> = units(&all).into_iter().filter(too_long).flatten().collect();
    for at in blocked {
        entries[at]
            .block(&Error::bad_request("Too many tables have swapped their names in a circle"));
    }
}

/// The indexes of the entries that each transaction changes, in order. The same entries always give
/// the same steps.
pub(super) fn steps(entries: &[Stored<RollbackEntry>]) -> Vec<Vec<usize>> {
    let all: Vec<_> = entries.iter().map(|it| &it.value).collect();
    let mut steps: Vec<Vec<usize>> = Vec::new();
    let fits = |step: &[usize], unit: &[usize]| {
        let both = || step.iter().chain(unit).map(|at| all[*at]);
        both().map(actions).sum::<usize>() <= ACTIONS_PER_STEP
            && both().map(|it| it.metadata_bytes).sum::<usize>() <= METADATA_BYTES_PER_STEP
    };
    for unit in units(&all) {
        match steps.last_mut().filter(|step| fits(step, &unit)) {
            Some(step) => step.extend(unit),
            None => steps.push(unit),
        }
    }
    steps
}

/// The groups of entries that must, or should, change together.
fn units(entries: &[&RollbackEntry]) -> Vec<Vec<usize>> {
    let mut changing: Vec<_> =
        (0..entries.len()).filter(|at| entries[*at].changes_anything()).collect();
    changing.sort_by_key(|at| (&entries[*at].address.path, entries[*at].table));
    let live = changing.iter().filter(|at| !entries[**at].is_dropped);
    let names: HashMap<_, _> = live.map(|at| (&entries[*at].address.path, *at)).collect();
    let holder =
        |at: usize| entries[at].destination().and_then(|to: &Address| names.get(&to.path).copied());
    let needed: HashSet<_> = changing.iter().filter_map(|at| holder(*at)).collect();

    let (mut units, mut taken) = (Vec::new(), HashSet::new());
    let (circling, starts): (Vec<usize>, Vec<usize>) =
        changing.iter().partition(|at| needed.contains(at));
    for (start, is_line) in
        starts.iter().map(|at| (*at, true)).chain(circling.iter().map(|at| (*at, false)))
    {
        let onward = std::iter::successors(Some(start), |at| holder(*at));
        let mut unit: Vec<_> = onward.take_while(|at| taken.insert(*at)).collect();
        unit.reverse();
        units.extend(
            unit.chunks(if is_line { LONGEST_LINE } else { usize::MAX }).map(<[usize]>::to_vec),
        );
    }
    units
}

/// The most actions that an entry adds to a transaction.
fn actions(entry: &RollbackEntry) -> usize {
    match entry.movement {
        RollbackMove::Stay => 2,
        RollbackMove::Drop => 16,
        RollbackMove::Return(_) if entry.is_dropped => 14,
        RollbackMove::Return(_) | RollbackMove::Aside(_) => 10,
    }
}
