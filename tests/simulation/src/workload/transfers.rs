//! One seed's run of the transfer workload, under random faults and skewed clocks.
//!
//! Each table is an account, whose current snapshot gives its balance. Transactions move money between
//! them, while the namespace is rolled back and the realm is backed up. Half of a transaction on either
//! side of a moment would change the sum.

use std::cell::RefCell;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::future::{join_all, join4};
use serac_api::Api;
use serac_platform::Deadline;
use serde_json::{Value, json};

use super::{Plan, Summary, brew_storm};
use crate::rig::request::{self, Base};
use crate::rig::table_files::{avro, head};
use crate::rig::{Client, Dice, REALM, Reply, Request, World, lock};

const NAMESPACE: &str = "bank";
const ACCOUNTS: usize = 6;
const NAMES: u64 = 8;

struct Bank<'a> {
    world: &'a World,
    root: &'a Client,
    operations: u64,
    summary: RefCell<Summary>,
    /// A rollback stops if a table changes, so people stop the writers first. They may be late.
    is_paused: RefCell<bool>,
}

/// The error lists the violations.
pub fn simulate_transfers(plan: &Plan) -> anyhow::Result<Summary> {
    let dice = Dice::new(!plan.seed);
    let skew = *dice.pick(&[0, 300, 2_000]);
    World::run(plan.seed, &[0, skew, -skew], async |world, root| {
        world.network.tracing.store(plan.trace, Ordering::Relaxed);
        root.ok(request::create_namespace(NAMESPACE)).await;
        for number in 0..ACCOUNTS {
            root.ok(request::create_table(&format!("{NAMESPACE}.t{number}"))).await;
        }
        // No moment may fall among the creates.
        world.drain().await;
        *lock(&world.network.sabotage) = plan.sabotage;
        brew_storm(&world, &dice, &[30, 100, 300]);
        let (summary, is_paused) = Default::default();
        let bank =
            Bank { world: &world, root: &root, operations: plan.operations, summary, is_paused };
        let tellers = join_all((0..dice.within(2..5)).map(|_| bank.transfer_all_day()));
        join4(tellers, bank.roll_back_all_day(), bank.back_up_all_day(), bank.follow_stream())
            .await;
        world.network.calm();
        world.drain().await;
        bank.check_sum("at the end");

        let watch = lock(&world.network.watch);
        anyhow::ensure!(watch.violations.is_empty(), watch.violations.join("\n"));
        Ok(Summary { faults: watch.faults, ..bank.summary.into_inner() })
    })
}

impl Bank<'_> {
    fn is_open(&self) -> bool {
        self.summary.borrow().operations < self.operations
    }

    async fn transfer_all_day(&self) {
        let dice = &self.world.dice;
        while self.is_open() {
            dice.pause(0..600).await;
            let mut names = lock(&self.world.network.watch).live_tables();
            dice.shuffle(&mut names);
            if *self.is_paused.borrow() {
                continue;
            } else if dice.one_in(15) {
                let other = format!("{NAMESPACE}.t{}", dice.within(0..NAMES));
                self.send("rename", request::rename(&names[0], &other)).await;
            } else {
                self.transfer(&names[..*dice.pick(&[2, 2, 3])]).await;
            }
        }
    }

    /// The first account pays each of the others.
    async fn transfer(&self, names: &[String]) -> Option<Reply> {
        let (store, amount) =
            (&self.world.network.services, self.world.dice.within(1..1_000).cast_signed());
        let mut changes = Vec::new();
        for name in names {
            let loaded = self.send("load", request::load(name)).await?;
            let gain = if changes.is_empty() { -amount * (names.len() as i64 - 1) } else { amount };
            let mut change = Base::of(&loaded).append(self.world.new_origin());
            let snapshot = &mut change["updates"][0]["snapshot"];
            snapshot["summary"]["balance"] =
                json!((balance(&loaded.body["metadata"]) + gain).to_string());
            store.write(snapshot["manifest-list"].as_str()?, avro::manifest_list(&[]));
            changes.push((name.as_str(), change));
        }
        self.send("transfer", request::transaction(changes)).await
    }

    async fn roll_back_all_day(&self) {
        let (dice, store) = (&self.world.dice, &self.world.network.services);
        let opened = store.now();
        while self.is_open() {
            dice.pause(1_000..5_000).await;
            self.is_paused.replace(!dice.one_in(4));
            dice.pause(0..1_500).await;
            let moment = opened.max(store.now() - Duration::from_millis(dice.within(0..8_000)));
            if let Some(plan) =
                self.send("plan a rollback", request::plan_rollback(NAMESPACE, moment)).await
            {
                let done = self.send("apply a rollback", request::apply_rollback(&plan)).await;
                let has_changed = done.is_some_and(|it| it.body["steps-done"] == 1);
                self.count("rollbacks that changed something", has_changed);
            }
            self.is_paused.replace(false);
        }
    }

    async fn back_up_all_day(&self) {
        while self.is_open() {
            self.world.dice.pause(3_000..12_000).await;
            let mut backup = Vec::new();
            // It may fail in the storm, but never be wrong.
            if self.world.admin.back_up(REALM, &mut backup, &|_| ()).await.is_err() {
                continue;
            }
            let items =
                serde_json::Deserializer::from_slice(&backup).into_iter::<Value>().flatten();
            let tables =
                items.filter(|it| it["pk"].as_str().is_some_and(|key| key.starts_with("table#")));
            let files = tables.filter_map(|it| {
                self.world.network.services.read(it["metadata_location"].as_str()?)
            });
            self.check("in a backup", &files.collect::<Vec<_>>());
            self.count("backups", true);
        }
    }

    /// History lags, and gets each batch at least once.
    async fn follow_stream(&self) {
        let (world, mut place) = (self.world, None);
        while self.is_open() || *self.is_paused.borrow() {
            world.dice.pause(50..1_000).await;
            let (records, next) = world.network.services.stream(place.clone());
            let done = world.worker.handle_stream(&records, Deadline::after(Api::BUDGET)).await;
            if done == records.len() && !world.dice.one_in(8) {
                place = next;
            }
        }
    }

    async fn send(&self, kind: &'static str, request: Request) -> Option<Reply> {
        let reply = self.root.send(request.clone()).await;
        if reply.text("/error/type") == "IllegalStateException" {
            lock(&self.world.network.watch)
                .violations
                .push(format!("{request} was answered {reply}"));
        }
        self.check_sum(&format!("after {kind}"));
        self.summary.borrow_mut().note(kind, reply.status);
        Some(reply).filter(Reply::is_ok)
    }

    fn count(&self, what: &'static str, has_happened: bool) {
        *self.summary.borrow_mut().work.entry(what).or_default() += u64::from(has_happened);
    }

    fn check_sum(&self, when: &str) {
        let files = lock(&self.world.network.watch).last_files();
        self.check(when, &files);
    }

    fn check(&self, when: &str, files: &[bytes::Bytes]) {
        let metadata = files.iter().map(|it| serde_json::from_slice(it).expect("it is JSON"));
        let balances: Vec<_> = metadata.map(|it| balance(&it)).collect();
        if balances.len() != ACCOUNTS || balances.iter().sum::<i64>() != 0 {
            lock(&self.world.network.watch)
                .violations
                .push(format!("the balances {when} are {balances:?}"));
        }
    }
}

fn balance(metadata: &Value) -> i64 {
    head(metadata, "main")["summary"]["balance"]
        .as_str()
        .and_then(|it| it.parse().ok())
        .unwrap_or(0)
}
