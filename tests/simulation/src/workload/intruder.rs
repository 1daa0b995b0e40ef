//! A principal with every right in the namespace `a`, who keeps asking for the folder of a table
//! that is renamed out of `a` and dropped. The rig's watch checks which files it gets.

use futures_util::future::join;

use super::ledger::{Ledger, Promise};
use crate::rig::request::{self, Right};
use crate::rig::{Client, INTRUDERS_TABLE, Request, lock};

const BAIT: &str = "a.bait";
const HIDDEN: &str = "b.bait";

pub(super) async fn enrol(root: &Client) -> Client {
    let intruder = root.enrol("eve").await;
    root.ok(request::grant("eve", &Right::everything_in("a"))).await;
    intruder
}

pub(super) async fn run(ledger: &Ledger<'_>, root: &Client, intruder: &Client) {
    join(lay_bait(ledger, root), intrude(ledger, intruder)).await;
}

fn placed(ledger: &Ledger<'_>, create: Request) -> Request {
    let folder = ledger.world.dice.pick(&["pay", "pay", "pay/in", "pay/out"]);
    create.with("location", format!("{}/{folder}", request::folder_of("a")))
}

async fn lay_bait(ledger: &Ledger<'_>, root: &Client) {
    let dice = &ledger.world.dice;
    while ledger.is_open() {
        // A table that is dropped in `a` hands its folder back to the intruder.
        let name = *dice.pick(&[HIDDEN, HIDDEN, BAIT]);
        let drop = if dice.one_in(3) { request::purge_table } else { request::drop_table };
        let create = placed(ledger, request::create_table(BAIT));
        let rename = (name != BAIT).then(|| request::rename(BAIT, name));
        for request in [create].into_iter().chain(rename).chain([drop(name)]) {
            ledger.run(root, "lay bait", Promise::OneChange, request).await;
        }
        dice.pause(0..3_000).await;
    }
}

async fn intrude(ledger: &Ledger<'_>, intruder: &Client) {
    let (watch, dice) = (&ledger.world.network.watch, &ledger.world.dice);
    while ledger.is_open() {
        dice.pause(0..1_500).await;
        let mut create = placed(ledger, request::create_table(INTRUDERS_TABLE));
        if dice.one_in(4) {
            let before = lock(watch).forbidden_files();
            let stage = placed(ledger, request::stage_table(INTRUDERS_TABLE));
            let staged = ledger.run(intruder, "intrude", Promise::NoChange, stage).await;
            if !staged.is_ok() {
                continue;
            }
            let services = &ledger.world.network.services;
            lock(watch).check_staged(staged.text("/metadata/location"), &before, services);
            create = request::commit_staged(INTRUDERS_TABLE, &staged);
        }
        let created = ledger.run(intruder, "intrude", Promise::OneChange, create).await;
        if created.status != 403 {
            let drop = request::drop_table(INTRUDERS_TABLE);
            ledger.run(intruder, "drop", Promise::OneChange, drop).await;
        }
    }
}
