//! Interleavings and faults that are forced, one at a time.

mod backup;
mod check;
mod commits;
mod contention;
mod copies;
mod every_write;
mod golden;
mod index;
mod journal;
mod maintenance;
mod races;
mod seeds;
mod transfers;

use std::sync::Arc;

use serac_core::CheckOptions;
use serac_store::{Finding, Problem};

use crate::rig::request::{self, Base};
use crate::rig::{Call, Client, Held, REALM, Reply, Request, World, lock};

/// Runs in a world that has the namespace `a`, and then checks that world's invariants.
fn scenario(body: impl AsyncFnOnce(&Arc<World>, &Client)) {
    World::run(0, &[0, 0], async |world, root| {
        root.ok(request::create_namespace("a")).await;
        body(&world, &root).await;
        world.network.calm();
        world.drain().await;
        assert_eq!(lock(&world.network.watch).violations, [""; 0]);
        let mut findings = check(&world, REALM, false).await;
        findings.retain(|finding| finding.problem != Problem::LapsedClaim);
        assert!(findings.is_empty(), "{findings:#?}");
    });
}

async fn check(world: &World, realm: &str, repair: bool) -> Vec<Finding> {
    let options = CheckOptions { repair, ..CheckOptions::default() };
    world.check(realm, options).await.unwrap()
}

/// A request that has been stopped at one of its calls.
struct Stopped {
    held: Held,
    reply: tokio::task::JoinHandle<Reply>,
}

impl Stopped {
    async fn at(
        world: &World,
        client: &Client,
        request: Request,
        call: impl FnMut(&Call) -> bool + Send + 'static,
    ) -> Self {
        let held = world.network.hold(call);
        let reply = client.start(request);
        Self { held: held.await, reply }
    }

    /// At the write that would make it take effect.
    async fn before_effect(world: &World, client: &Client, request: Request) -> Self {
        Self::at(world, client, request, |call| call.is_transaction() || call.writes("table")).await
    }

    async fn resume(self) -> Reply {
        self.held.resume();
        self.reply.await.unwrap()
    }

    /// Breaks the connection, and also gives the call, which may yet be landed.
    async fn lose(self) -> (Reply, Call) {
        let call = self.held.lose();
        (self.reply.await.unwrap(), call)
    }

    #[track_caller]
    fn land(&self, world: &World) {
        assert!(world.network.land(self.held.call()).status().is_success());
    }
}

impl Client {
    async fn new_table(&self, name: &str) -> Base {
        Base::of(&self.ok(request::create_table(name)).await)
    }

    async fn marks_of(&self, table: &str) -> Vec<u64> {
        request::marks(&self.ok(request::load(table)).await.body["metadata"])
    }
}

impl Reply {
    #[track_caller]
    fn expect(&self, status: u16) -> &Self {
        assert_eq!(self.status, status, "{self}");
        self
    }
}
