//! The operator, who backs up and repairs a realm while it is in use.

use std::collections::BTreeSet;
use std::io::Cursor;

use serac_core::CheckOptions;
use serac_store::{Finding, Problem};
use serde_json::Value;

use super::forger;
use super::ledger::Ledger;
use crate::rig::{REALM, lock};

const COPY: &str = "copy";

/// Either command may fail in the storm. Neither may be wrong.
pub(super) async fn run(ledger: &Ledger<'_>) -> Option<Vec<u8>> {
    let world = ledger.world;
    let live = || BTreeSet::from_iter(lock(&world.network.watch).live_ids());
    world.dice.pause(500..4_000).await;
    let (before, mut backup) = (live(), Vec::new());
    let taken = world.admin.back_up(REALM, &mut backup, &|_| ()).await;
    if taken.is_ok() {
        let lines = serde_json::Deserializer::from_slice(&backup).into_iter::<Value>();
        let lines: Vec<Value> = lines.flatten().collect();
        for id in before.intersection(&live()) {
            // It may have been dropped for a while.
            let times = lines
                .iter()
                .filter(|line| line.get("table").unwrap_or(line)["id"] == id.to_string())
                .count();
            if times != 1 {
                ledger.violation(format!("the backup has {id} {times} times"));
            }
        }
    }
    let repair = CheckOptions { repair: true, ..CheckOptions::default() };
    if let Ok(findings) = world.check(REALM, repair).await {
        report(ledger, "under load", findings.iter().filter(|it| !is_expected(it)));
    }
    taken.ok().map(|_| backup)
}

pub(super) async fn audit(ledger: &Ledger<'_>, backup: Option<Vec<u8>>) {
    let admin = &ledger.world.admin;
    let findings = ledger.world.check(REALM, CheckOptions::default()).await.expect("it is calm");
    report(ledger, "at the end", findings.iter().filter(|it| !is_expected(it)));

    let Some(backup) = backup else { return };
    admin.restore(Cursor::new(backup), Some(COPY), &|_| ()).await.expect("the backup is sound");
    // The tables have moved on since, and pruned their files.
    let items_only = CheckOptions { skip_files: true, ..CheckOptions::default() };
    let findings = admin.check(COPY, items_only, &|_| ()).await.expect("it is calm");
    report(ledger, "in the restored realm", findings.iter());
}

/// What a request leaves behind by design if it dies, and what the forger does.
fn is_expected(finding: &Finding) -> bool {
    finding.problem == Problem::LapsedClaim
        || finding.problem == Problem::OverwrittenFile && finding.detail.contains(forger::TABLE)
        || finding.problem == Problem::StrayIndex && finding.detail.starts_with("links#")
        // The grant of a role that was deleted during an undrop. Nobody holds that role.
        || finding.problem == Problem::DanglingEdge && finding.detail.starts_with("table ")
}

fn report<'a>(ledger: &Ledger<'_>, when: &str, findings: impl Iterator<Item = &'a Finding>) {
    findings.for_each(|finding| ledger.violation(format!("the check {when} found {finding:?}")));
}
