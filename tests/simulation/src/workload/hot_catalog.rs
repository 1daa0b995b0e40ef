//! One principal loads the tables of one namespace at a steady rate, against a DynamoDB that
//! throttles each partition. Meanwhile its access is revoked and given back, by each item in turn.
//!
//! It also holds a role that has no binding in the catalog, so every load reads a missing item.

use std::cell::Cell;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::ensure;
use futures_util::future::join;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until};

use super::{COPYINGS, Plan, Summary};
use crate::rig::request::{self, Right};
use crate::rig::{Capacity, Client, Fault, Request, Sabotage, World, lock};

const LOADS_PER_SECOND: u32 = 10_000;
/// At the full rate, about as many as there are loads under way.
const INSTANCES: u32 = 500;
const TABLES: u32 = 200;
/// Any longer, and the catalog is falling behind.
const LONGEST_LOAD: Duration = Duration::from_secs(3);
const BETWEEN_REVOCATIONS: Duration = Duration::from_secs(2);
const READER: &str = "reader";

/// How large a run is.
#[derive(Debug, Clone, Copy)]
pub struct Size {
    /// It divides the rate and DynamoDB's limits, and also the numbers of instances and tables.
    pub scale: u32,
    pub seconds: u32,
}

impl Size {
    pub const FULL: Self = Self { scale: 1, seconds: 14 };
}

struct Load {
    sent: Instant,
    answered: Instant,
    status: u16,
}

/// From the acknowledgment of a revocation, or of a grant, until the next change was sent.
struct Period {
    from: Instant,
    until: Instant,
    status: u16,
}

pub fn simulate_hot_catalog(plan: &Plan, size: Size) -> anyhow::Result<Summary> {
    let skews = vec![0; (INSTANCES / size.scale).max(2) as usize];
    World::run(plan.seed, &skews, async |world, root| {
        let tables: Vec<_> =
            (0..(TABLES / size.scale).max(20)).map(|n| format!("a.t{n}")).collect();
        let reader = furnish(&world, &root, &tables).await;
        world.network.tracing.store(plan.trace, Ordering::Relaxed);
        *lock(&world.network.capacity) = Some(Capacity::divided_by(size.scale));
        *lock(&world.network.sabotage) = plan.sabotage;
        if plan.sabotage == Some(Sabotage::Copies) {
            world.network.inject(|call| call.makes_copies().then_some(Fault::Conflict));
        }

        let (start, is_sending) = (Instant::now(), Cell::new(true));
        let sending = async {
            let (rate, mut loads) = (LOADS_PER_SECOND / size.scale, Vec::<JoinHandle<_>>::new());
            for number in 0..rate * size.seconds {
                sleep_until(start + Duration::from_secs(1) * number / rate).await;
                // The audit will fail, and more loads would only pile up.
                let overdue = number.checked_sub(rate * (LONGEST_LOAD.as_secs() as u32 + 1));
                if overdue.is_some_and(|it| !loads[it as usize].is_finished()) {
                    break;
                }
                let table = world.dice.pick(&tables).clone();
                loads.push(tokio::spawn(load(reader.clone(), table)));
            }
            is_sending.set(false);
            let mut answered = Vec::new();
            for load in loads {
                answered.push(load.await.expect("a load does not panic"));
            }
            answered
        };
        let (loads, periods) = join(sending, revoke(&root, &reader, start, &is_sending)).await;
        audit(&world, &loads, &periods?)
    })
}

async fn furnish(world: &World, root: &Client, tables: &[String]) -> Client {
    world.network.services.end_stream();
    let reader = root.enrol(READER).await;
    root.ok(request::create_principal_role("unbound")).await;
    root.ok(request::assign_principal_role(READER, "unbound")).await;
    root.ok(request::create_namespace("a")).await;
    root.ok(request::grant(READER, &Right::everything_in("a"))).await;
    for table in tables {
        root.ok(request::create_table(table)).await;
    }
    reader.ok(request::load(&tables[0])).await;
    reader
}

async fn load(reader: Client, table: String) -> Load {
    let sent = Instant::now();
    let status = reader.send(request::load(&table)).await.status;
    Load { sent, answered: Instant::now(), status }
}

/// Each revocation, with the request that undoes it. They write the namespace, the binding and the
/// principal.
fn revocations() -> [[Request; 2]; 3] {
    let right = Right::everything_in("a");
    [
        [request::revoke(READER, &right), request::grant(READER, &right)],
        [
            request::revoke_catalog_role(READER, READER),
            request::assign_catalog_role(READER, READER),
        ],
        [
            request::revoke_principal_role(READER, READER),
            request::assign_principal_role(READER, READER),
        ],
    ]
}

async fn revoke(
    root: &Client,
    reader: &Client,
    start: Instant,
    is_sending: &Cell<bool>,
) -> anyhow::Result<Vec<Period>> {
    let (mut periods, mut due) = (Vec::new(), start + BETWEEN_REVOCATIONS);
    sleep_until(due).await;
    periods.push(Period { from: start, until: due, status: 200 });
    for [revocation, grant] in revocations().into_iter().cycle() {
        if !is_sending.get() {
            break;
        }
        for (request, status, share) in [(revocation, 403, 1), (grant, 200, 3)] {
            let reply = root.send(request.clone()).await;
            ensure!(reply.is_ok(), "{request} was answered {reply}");
            let from = Instant::now();
            let next = reader.send(request::load("a.t0")).await;
            ensure!(next.status == status, "the next load after {request} was answered {next}");
            due += BETWEEN_REVOCATIONS / 4 * share;
            sleep_until(due).await;
            periods.push(Period { from, until: Instant::now(), status });
        }
    }
    Ok(periods)
}

fn audit(world: &World, loads: &[Load], periods: &[Period]) -> anyhow::Result<Summary> {
    let (watch, mut summary) = (lock(&world.network.watch), Summary::default());
    ensure!(watch.violations.is_empty(), watch.violations.join("\n"));
    for load in loads {
        let (status, took) = (load.status, load.answered - load.sent);
        ensure!(
            matches!(status, 200 | 403) && took <= LONGEST_LOAD,
            "the rate was not reached: a load was answered {status} after {took:?}"
        );
        // A load that overlaps a change may have either answer.
        let period = periods.iter().find(|it| it.from <= load.sent && load.answered < it.until);
        if let Some(Period { status: expected, .. }) = period {
            ensure!(status == *expected, "a load was answered {status} in place of {expected}");
        }
        summary.note("load", status);
    }
    let mut millis: Vec<_> = loads.iter().map(|it| (it.answered - it.sent).as_millis()).collect();
    millis.sort_unstable();
    let percentile = |n: usize| millis.get(millis.len() * n / 100).map_or(0, |it| *it as u64);
    summary.work.extend([
        (COPYINGS, watch.copyings),
        ("revocations", periods.iter().filter(|it| it.status == 403).count() as u64),
        ("calls throttled", lock(&world.network.capacity).as_ref().map_or(0, |it| it.throttled)),
        ("ms for the median load", percentile(50)),
        ("ms for the 99th percentile", percentile(99)),
    ]);
    Ok(summary)
}
