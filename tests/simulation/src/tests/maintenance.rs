//! A sample of the maintenance workload, and proof that it fails without each guard.

use std::time::Duration;

use serde_json::json;

use crate::rig::{Sabotage, World, lock};
use crate::workload::maintenance::lake::Lake;
use crate::workload::maintenance::race::Race;
use crate::workload::maintenance::user::{Move, User};
use crate::workload::maintenance::{CLOSE_RACES, follow_stream};
use crate::{Plan, Summary, simulate_maintenance};

const WINDOW: Duration = Duration::from_secs(7 * 24 * 3600);
const HOUR: Duration = Duration::from_secs(3600);

#[test]
fn no_needed_file_is_deleted_and_no_row_changes_under_random_faults() {
    let mut total = Summary::default();
    for seed in 0..2 {
        let summary = simulate_maintenance(&Plan { operations: 250, ..Plan::new(seed) });
        total.add(&summary.unwrap_or_else(|violations| panic!("seed {seed}:\n{violations}")));
    }
    for work in ["compactions", "snapshots expired", "files deleted that a table once reached"] {
        assert!(total.work.get(work) > Some(&0), "no {work}:\n{total}");
    }
}

#[test]
fn a_seed_replays() {
    let plan = Plan { operations: 40, ..Plan::new(100) };
    assert_eq!(simulate_maintenance(&plan).unwrap(), simulate_maintenance(&plan).unwrap());
}

/// Runs `scenario` with no faults, once as it is and once without a guard.
fn needs(guard: Sabotage, violation: &str, scenario: impl AsyncFn(&Lake<'_>, &str)) {
    let run = |sabotage| {
        World::run(0, &[0], async |world, root| {
            *lock(&world.network.sabotage) = sabotage;
            let lake = Lake::open(&world, &root, WINDOW, json!({ "keep-days": 0 })).await;
            User::new(&lake).create_table().await;
            scenario(&lake, &lake.tables()[0]).await;
            world.drain().await;
            lake.check()
        })
    };
    run(None).unwrap();
    let violations = run(Some(guard)).unwrap_err().to_string();
    assert!(violations.contains(violation), "{violations}");
}

async fn make(lake: &Lake<'_>, table: &str, moves: &[Move]) {
    for chosen in moves {
        User::new(lake).make(*chosen, table).await.unwrap();
    }
}

/// Has a snapshot expire that alone has a data file, and asks for a run after `time`.
async fn expire_and_wait(lake: &Lake<'_>, table: &str, time: Duration) {
    make(lake, table, &[Move::Append, Move::DeleteByCopy, Move::RequestRun]).await;
    lake.wait(HOUR).await;
    lake.sweep(lake.world.new_origin()).await;
    follow_stream(lake.world, None).await;
    lake.wait(time).await;
    make(lake, table, &[Move::RequestRun]).await;
}

fn race_with(rival: Move) -> Race {
    CLOSE_RACES.into_iter().find(|race| race.rival == rival).unwrap()
}

fn keeps_a_cleanup_from(rival: Move, guard: Sabotage) {
    needs(guard, "deleted a reachable file", async |lake, table| {
        expire_and_wait(lake, table, WINDOW + HOUR).await;
        race_with(rival).run(lake, table).await;
    });
}

#[test]
fn it_fails_without_the_check_before_each_batch() {
    keeps_a_cleanup_from(Move::Adopt, Sabotage::BatchCheck);
}

#[test]
fn it_fails_without_the_undos_condition() {
    keeps_a_cleanup_from(Move::Undo, Sabotage::UndoCondition);
}

#[test]
fn it_fails_without_the_overwrites_condition() {
    keeps_a_cleanup_from(Move::Overwrite, Sabotage::OverwriteCondition);
}

#[test]
fn it_fails_without_the_rollbacks_condition() {
    keeps_a_cleanup_from(Move::RollBackInTime, Sabotage::RollbackCondition);
}

#[test]
fn it_fails_without_the_claim_on_the_folders() {
    keeps_a_cleanup_from(Move::DropAndRegister, Sabotage::DeletionClaim);
}

#[test]
fn it_fails_without_the_window() {
    needs(Sabotage::Window, "deleted a file that was reachable", async |lake, table| {
        expire_and_wait(lake, table, WINDOW - HOUR).await;
        lake.sweep(lake.world.new_origin()).await;
    });
}

#[test]
fn it_fails_if_a_compaction_commits_over_a_delete() {
    needs(Sabotage::SwapCondition, "changed the rows of main", async |lake, table| {
        make(lake, table, &[Move::Append; 5]).await;
        make(lake, table, &[Move::RequestRun]).await;
        race_with(Move::DeleteByEquality).run(lake, table).await;
    });
}
