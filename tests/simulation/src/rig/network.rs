//! The fault layer: all that lies between Serac's AWS clients and the services.
//!
//! Even with no fault injected, calls take time, transactions that share an item cancel each
//! other, and a scan comes in short pages.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use http::Response;
use serac_platform::{Transport, TransportError};
use serde_json::{Value, json};
use tokio::sync::{oneshot, watch};
use tokio::time::{Instant, sleep};

use super::call::{is_shared, response};
use super::sabotage::StaleReads;
use super::services::TABLE;
use super::{Call, Capacity, Dice, FakeAws, Fault, Sabotage, Watch, lock};

const ITEMS_PER_SCAN: usize = 40;

type Outcome = Result<Response<Bytes>, TransportError>;
type Rule = Box<dyn FnMut(&Call) -> Option<Fault> + Send>;
type Trap = (Box<dyn FnMut(&Call) -> bool + Send>, oneshot::Sender<Held>);

pub struct Network {
    pub services: FakeAws,
    pub watch: Mutex<Watch>,
    pub sabotage: Mutex<Option<Sabotage>>,
    /// Without it, DynamoDB takes any rate.
    pub capacity: Mutex<Option<Capacity>>,
    pub tracing: AtomicBool,
    stale_reads: Mutex<StaleReads>,
    dice: Arc<Dice>,
    started: Instant,
    rules: Mutex<Vec<Rule>>,
    traps: Mutex<Vec<Trap>>,
    /// The items of the transactions that are under way.
    locked: Mutex<HashSet<(String, String)>>,
}

/// One instance's end of the network. Raising `deaths` kills the instance.
pub(super) struct Wire {
    pub network: Arc<Network>,
    pub deaths: watch::Sender<u64>,
}

/// A call that has been stopped on its way. Its caller waits, until its own time-out.
pub struct Held {
    call: Call,
    verdict: oneshot::Sender<Verdict>,
}

enum Verdict {
    Resume,
    Lose,
}

impl Held {
    pub fn call(&self) -> &Call {
        &self.call
    }

    pub fn resume(self) {
        assert!(self.verdict.send(Verdict::Resume).is_ok(), "the caller has stopped waiting");
    }

    /// Breaks the connection. The call can still be [landed](Network::land), before or after.
    pub fn lose(self) -> Call {
        assert!(self.verdict.send(Verdict::Lose).is_ok(), "the caller has stopped waiting");
        self.call
    }
}

impl Network {
    pub(super) fn new(services: FakeAws, dice: Arc<Dice>) -> Self {
        let (watch, sabotage, capacity, tracing, stale_reads, rules, traps, locked) =
            Default::default();
        let started = Instant::now();
        Self {
            services,
            watch,
            sabotage,
            capacity,
            tracing,
            stale_reads,
            dice,
            started,
            rules,
            traps,
            locked,
        }
    }

    /// Asks `rule` about every call, until [`Self::calm`].
    pub fn inject(&self, rule: impl FnMut(&Call) -> Option<Fault> + Send + 'static) {
        lock(&self.rules).push(Box::new(rule));
    }

    pub fn calm(&self) {
        lock(&self.rules).clear();
    }

    /// Stops the next call that matches.
    pub fn hold<F>(&self, matches: F) -> impl Future<Output = Held> + use<F>
    where
        F: FnMut(&Call) -> bool + Send + 'static,
    {
        let (spring, sprung) = oneshot::channel();
        lock(&self.traps).push((Box::new(matches), spring));
        async {
            let held = tokio::time::timeout(Duration::from_secs(3600), sprung).await;
            held.ok().and_then(Result::ok).expect("the awaited call is made")
        }
    }

    /// Has the service act on `call` now.
    pub fn land(&self, call: &Call) -> Response<Bytes> {
        let sabotaged = lock(&self.sabotage).and_then(|sabotage| sabotage.rewrite(call));
        let mut answer = self.services.answer(sabotaged.as_ref().unwrap_or(call));
        if *lock(&self.sabotage) == Some(Sabotage::BatchCheck) {
            lock(&self.stale_reads).apply(call, answer.body_mut());
        }
        self.trace(format_args!("    {call} -> {}", answer.status().as_u16()));
        if answer.status().is_success() {
            lock(&self.watch).observe(call, &self.services);
        }
        if let Some(capacity) = lock(&self.capacity).as_mut() {
            capacity.note_written(call);
        }
        answer
    }

    pub fn trace(&self, line: std::fmt::Arguments<'_>) {
        if self.tracing.load(Ordering::Relaxed) {
            println!("{:>9.3} {line}", self.started.elapsed().as_secs_f64());
        }
    }

    /// Once sent, a call arrives whatever becomes of its caller.
    fn dispatch(
        self: &Arc<Self>,
        call: Call,
        delay: Duration,
    ) -> impl Future<Output = Outcome> + use<> {
        let network = self.clone();
        let arrival = tokio::spawn(async move {
            sleep(delay + Duration::from_millis(network.dice.within(1..6))).await;
            let answer = network.admit(&call).await;
            network.dice.pause(1..6).await;
            answer
        });
        async { Ok(arrival.await.expect("the service does not panic")) }
    }

    async fn admit(&self, call: &Call) -> Response<Bytes> {
        let exhausted = lock(&self.capacity).as_mut().map(|it| it.charge(call, &self.services));
        match exhausted.filter(|it| !it.is_empty()) {
            None => self.arrive(call).await,
            Some(exhausted) if call.is("BatchGetItem") => {
                self.read_without(call, |partition| exhausted.iter().any(|it| it == partition))
            }
            Some(_) => call.throttled(),
        }
    }

    /// Leaves the keys of the throttled partitions unprocessed. If that is all, it is an error.
    fn read_without(&self, call: &Call, is_throttled: impl Fn(&str) -> bool) -> Response<Bytes> {
        let mut left = call.json()["RequestItems"].take();
        let keys = left[TABLE]["Keys"].as_array_mut().expect("a batch has keys");
        let is_read = |key: &mut Value| !is_throttled(key["pk"]["S"].as_str().unwrap_or_default());
        let read: Vec<Value> = keys.extract_if(.., is_read).collect();
        if read.is_empty() {
            return call.throttled();
        }
        let part = call.edited(|batch| batch["RequestItems"][TABLE]["Keys"] = read.into());
        let mut answer = body_of(&self.land(&part));
        answer["UnprocessedKeys"] = left;
        response(200, answer.to_string())
    }

    async fn arrive(&self, call: &Call) -> Response<Bytes> {
        if call.is("Scan") {
            return self.land(&call.edited(|scan| scan["Limit"] = ITEMS_PER_SCAN.into()));
        }
        while call.keys.iter().any(|key| lock(&self.locked).contains(key)) {
            if Fault::Conflict.can_strike(call) {
                return call.conflicted();
            }
            self.dice.pause(1..3).await;
        }
        if call.is_transaction() {
            lock(&self.locked).extend(call.keys.iter().cloned());
            self.dice.pause(2..15).await;
            lock(&self.locked).retain(|key| !call.keys.contains(key));
        }
        self.land(call)
    }

    async fn tear(&self, call: &Call) -> Response<Bytes> {
        let mut keys = call.json()["RequestItems"][TABLE]["Keys"].take();
        let keys = keys.as_array_mut().expect("a batch has keys");
        self.dice.shuffle(keys);
        let mut items = Vec::new();
        for part in keys.chunks(keys.len().div_ceil(4)) {
            let read = call.edited(|batch| batch["RequestItems"][TABLE]["Keys"] = json!(part));
            let mut found = body_of(&self.land(&read));
            items.append(found["Responses"][TABLE].as_array_mut().unwrap_or(&mut Vec::new()));
            self.dice.pause(5..40).await;
        }
        response(200, json!({ "Responses": { TABLE: items } }).to_string())
    }

    async fn in_part(&self, call: &Call) -> Response<Bytes> {
        let (list, field) = match call.is("BatchGetItem") {
            true => ("/serac/Keys", "UnprocessedKeys"),
            false => ("/serac", "UnprocessedItems"),
        };
        let mut left = call.json()["RequestItems"].take();
        let entries = left.pointer_mut(list).and_then(Value::as_array_mut).expect("it is a batch");
        self.dice.shuffle(entries);
        let done = entries.split_off(entries.len() / 2);
        if entries.is_empty() {
            return call.throttled();
        }
        let part = call.edited(|batch| {
            *batch["RequestItems"].pointer_mut(list).expect("it is a batch") = done.into();
        });
        let mut answer = body_of(&self.arrive(&part).await);
        answer[field] = left;
        response(200, answer.to_string())
    }
}

#[async_trait]
impl Transport for Wire {
    async fn send(&self, request: http::Request<Bytes>) -> Outcome {
        let (call, network) = (Call::new(request), &self.network);
        let trap = lock(&network.traps).extract_if(.., |(matches, _)| matches(&call)).next();
        if let Some((_, spring)) = trap {
            let (verdict, decided) = oneshot::channel();
            drop(spring.send(Held { call: call.clone(), verdict }));
            if let Ok(Verdict::Lose) = decided.await {
                return lost();
            }
        }
        let fault = lock(&network.rules).iter_mut().find_map(|rule| rule(&call));
        match fault.filter(|fault| fault.can_strike(&call)) {
            Some(fault) => self.suffer(call, fault).await,
            None => network.dispatch(call, Duration::ZERO).await,
        }
    }
}

impl Wire {
    async fn suffer(&self, call: Call, fault: Fault) -> Outcome {
        let network = &self.network;
        network.trace(format_args!("    {call} suffers {fault:?}"));
        lock(&network.watch).faults += 1;
        let deliver = |delay| network.dispatch(call.clone(), delay);
        match fault {
            Fault::NotSent => Err(TransportError::NotSent("connection refused".into())),
            Fault::LostRequest => lost(),
            Fault::LostReply => {
                deliver(Duration::ZERO).await?;
                let sabotage = *lock(&network.sabotage);
                sabotage.and_then(|it| it.in_place_of_lost_reply(&call)).map_or_else(lost, Ok)
            }
            Fault::ErrorAfter => {
                deliver(Duration::ZERO).await.map(|_| call.refusal(500, "InternalError", None))
            }
            Fault::Silence => {
                deliver(Duration::ZERO).await?;
                // As long as the real client waits for a byte.
                sleep(Duration::from_secs(10)).await;
                lost()
            }
            Fault::Late(delay) => {
                drop(deliver(delay));
                lost()
            }
            Fault::Slow(delay) => deliver(delay).await,
            Fault::Throttle => Ok(call.throttled()),
            Fault::Conflict => Ok(call.conflicted()),
            Fault::Tear => Ok(network.tear(&call).await),
            Fault::Partial => Ok(network.in_part(&call).await),
            Fault::Hot => Ok(network.read_without(&call, is_shared)),
            Fault::KillBefore | Fault::KillAfter => {
                drop((fault == Fault::KillAfter).then(|| deliver(Duration::ZERO)));
                self.deaths.send_modify(|deaths| *deaths += 1);
                std::future::pending().await
            }
        }
    }
}

fn lost() -> Outcome {
    Err(TransportError::Lost("connection reset".into()))
}

fn body_of(response: &Response<Bytes>) -> Value {
    serde_json::from_slice(response.body()).expect("DynamoDB answers in JSON")
}
