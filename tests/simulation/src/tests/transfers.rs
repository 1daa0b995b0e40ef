//! A sample of the transfer workload, and proof that it can fail.

use crate::rig::Sabotage;
use crate::{Plan, Summary, simulate_transfers};

fn plan(seed: u64) -> Plan {
    Plan { operations: 250, ..Plan::new(seed) }
}

#[test]
fn every_rollback_and_backup_keeps_the_sum() {
    let mut total = Summary::default();
    for seed in 0..3 {
        let summary = simulate_transfers(&plan(seed));
        total.add(&summary.unwrap_or_else(|violations| panic!("seed {seed}:\n{violations}")));
    }
    for work in ["rollbacks that changed something", "backups"] {
        assert!(total.work.get(work) > Some(&0), "no {work}:\n{total}");
    }
}

#[test]
fn it_fails_if_the_tables_of_a_transaction_differ_in_time() {
    let sabotaged = |seed| Plan { sabotage: Some(Sabotage::TransactionTime), ..plan(seed) };
    let mut failures = (0..20).filter_map(|seed| simulate_transfers(&sabotaged(seed)).err());
    assert!(failures.any(|it| it.to_string().contains("the balances after apply a rollback")));
}
