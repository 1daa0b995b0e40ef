//! One seed's run of the maintenance workload, in rounds with hours or days between them.
//!
//! In each round, users change tables while two sweeps of the maintenance queue overlap, under random
//! faults and kills. The rig's file watch checks every delete and every commit. At the end, in calm,
//! maintenance must delete all that was unreachable.

mod engine;
pub(crate) mod lake;
pub(crate) mod race;
pub(crate) mod user;

use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::future::{join_all, join4};
use serac_api::Api;
use serac_platform::Deadline;
use serde_json::json;

use self::lake::Lake;
use self::race::{Race, Stop};
use self::user::{Move, User};
use super::{Plan, Summary, brew_storm};
use crate::rig::table_files::items;
use crate::rig::{Dice, ORPHAN_AGE, Request, World, lock, request};

const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(3600);
const MOST_SHARERS: usize = 20;

/// With their weights.
const MOVES: [(Move, usize); 22] = [
    (Move::Append, 24),
    (Move::AppendToBranch, 2),
    (Move::DeleteByPosition, 5),
    (Move::DeleteByEquality, 5),
    (Move::DeleteByCopy, 6),
    (Move::RollBack, 3),
    (Move::RollBackInTime, 2),
    (Move::SetRef, 2),
    (Move::RemoveRef, 4),
    (Move::RemoveSnapshot, 2),
    (Move::SetStatistics, 2),
    (Move::Abandon, 2),
    (Move::Rename, 3),
    (Move::DropAndUndrop, 2),
    (Move::Undrop, 1),
    (Move::Purge, 1),
    (Move::Overwrite, 1),
    (Move::OverwriteWithLast, 1),
    (Move::DropAndRegister, 1),
    (Move::RequestRun, 2),
    (Move::Undo, 2),
    (Move::Resume, 6),
];

/// Each of these needs one guard, and none of the others would do.
pub(crate) const CLOSE_RACES: [Race; 6] = [
    Race { rival: Move::Adopt, stop: Stop::Claim, reads_first: false },
    Race { rival: Move::Undo, stop: Stop::Delete, reads_first: true },
    Race { rival: Move::Overwrite, stop: Stop::Delete, reads_first: true },
    Race { rival: Move::RollBackInTime, stop: Stop::Delete, reads_first: true },
    Race { rival: Move::DropAndRegister, stop: Stop::Delete, reads_first: false },
    Race { rival: Move::DeleteByEquality, stop: Stop::Swap, reads_first: false },
];

/// The error lists the violations.
pub fn simulate_maintenance(plan: &Plan) -> anyhow::Result<Summary> {
    let dice = Dice::new(!plan.seed);
    let skew = *dice.pick(&[0, 2_000]);
    World::run(plan.seed, &[0, skew, -skew], async |world, root| {
        world.network.tracing.store(plan.trace, Ordering::Relaxed);
        *lock(&world.network.sabotage) = plan.sabotage;
        let window = HOUR * *dice.pick(&[2, 24, 7 * 24]);
        let (days, snapshots) = (dice.pick(&[0.0, 0.0, 0.5]), dice.within(1..3));
        let settings = json!({ "keep-days": days, "keep-snapshots": snapshots });
        let lake = Lake::open(&world, &root, window, settings).await;
        if dice.one_in(2) {
            lake.compact_eagerly().await;
        }
        // A run makes a hundred calls, and should often get to its end.
        brew_storm(&world, &dice, &[10, 30, 100, 300]);

        let (follows_stream, mut place) = (dice.one_in(4), None);
        if !follows_stream {
            lake.store().end_stream();
        }
        while lake.operations() < plan.operations {
            round(&lake).await;
            if follows_stream {
                place = follow_stream(&world, place).await;
            }
            lake.check()?;
            let (just_under, just_over) = (window - 5 * MINUTE, window + MINUTE);
            let times = [MINUTE, window / 3, just_under, just_over, just_over, window + ORPHAN_AGE];
            lake.wait(*dice.pick(&times)).await;
        }
        world.network.calm();
        require_cleanup(&lake).await;
        lake.audit()
    })
}

async fn round(lake: &Lake<'_>) {
    let (world, dice) = (lake.world, &lake.world.dice);
    if lake.tables().is_empty() {
        User::new(lake).create_table().await;
    }
    let Some(table) = any_table(lake) else { return };
    if !dice.one_in(4) {
        User::new(lake).make(Move::RequestRun, &table).await;
    }
    let stop = *dice.pick(&[Stop::Swap, Stop::Claim, Stop::Delete, Stop::Nth(dice.within(1..99))]);
    let any_race = Race { rival: any_move(dice), stop, reads_first: dice.one_in(2) };
    let race = if dice.one_in(2) { *dice.pick(&CLOSE_RACES) } else { any_race };
    world.network.trace(format_args!("{race:?}"));
    let second_sweep = async {
        dice.pause(0..1_500).await;
        lake.sweep(world.new_origin()).await;
    };
    let users = (0..3).map(|_| async {
        dice.pause(0..3_000).await;
        for _ in 0..6 {
            let Some(table) = any_table(lake) else { return };
            User::new(lake).make(any_move(dice), &table).await;
        }
    });
    join4(race.run(lake, &table), second_sweep, join_all(users), world.sweep()).await;
}

fn any_table(lake: &Lake<'_>) -> Option<String> {
    let mut tables = lake.tables();
    lake.world.dice.shuffle(&mut tables);
    tables.pop()
}

fn any_move(dice: &Dice) -> Move {
    let moves: Vec<Move> = MOVES.iter().flat_map(|(it, weight)| vec![*it; *weight]).collect();
    *dice.pick(&moves)
}

/// Has commits queue runs of their own. Returns the place in the stream to go on from.
pub(crate) async fn follow_stream(world: &World, place: Option<String>) -> Option<String> {
    let (records, next) = world.network.services.stream(place.clone());
    let done = world.worker.handle_stream(&records, Deadline::after(Api::BUDGET)).await;
    if done == records.len() { next } else { place }
}

/// Without this, a maintenance that deleted nothing would pass.
async fn require_cleanup(lake: &Lake<'_>) {
    lake.wait(ORPHAN_AGE + lake.window).await;
    // A dropped table has a share in its folders until the worker has removed it. Of several that
    // share a folder, each sweep may remove only one.
    for _ in 0..MOST_SHARERS {
        lake.world.sweep().await;
        let dropped = lake.send(0, "list dropped", Request::get(request::own("dropped"))).await;
        if items(&dropped.body["dropped"]).is_empty() {
            break;
        }
        lake.wait(MINUTE).await;
    }
    let mut unreachable = Vec::new();
    for table in lake.tables() {
        let user = User::new(lake);
        user.make(Move::ConfirmOnlyCatalog, &table).await;
        let Some(engine) = user.load(&table).await else { continue };
        // Serac deletes nothing while a snapshot lacks a manifest.
        let snapshots = items(&engine.metadata["snapshots"]);
        if snapshots.iter().all(|it| lake.reader.rows(lake.store(), it).is_some()) {
            let folder = engine.folder().to_owned();
            unreachable.push((lake.watch(|it| it.unreachable_in(&folder)), folder));
        }
    }
    // The first may only finish a run that was killed. The next takes the checkpoint for the last.
    for _ in 0..3 {
        for table in lake.tables() {
            User::new(lake).make(Move::RequestRun, &table).await;
        }
        lake.sweep(lake.world.new_origin()).await;
        lake.wait(lake.window + HOUR).await;
    }
    for (mut files, folder) in unreachable {
        files.retain(|file| lake.store().read(file).is_some());
        if !files.is_empty() {
            lake.watch(|it| it.violations.push(format!("{folder} still has {files:?}")));
        }
    }
}
