//! Many writers on one table, each on an instance of its own as on Lambda. Time is simulated, so no
//! instance takes CPU from another.

use std::cell::Cell;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::Instant;

use crate::rig::request::{self, Base, commit};
use crate::rig::{Fault, World};

/// So many that two requests seldom meet on one, and that it seldom has the table's last file.
const INSTANCES: usize = 300;
const S3_DELAY: Duration = Duration::from_millis(20);
const COMMITS: u64 = 30;

/// Each writer loads the table and appends to it, over and over, with no pause.
fn time_for_commits(writers: u64) -> Duration {
    World::run(0, &[0; INSTANCES], async |world, root| {
        root.ok(request::create_namespace("a")).await;
        root.new_table("a.t").await;
        world
            .network
            .inject(|call| (call.is("GET") || call.is("PUT")).then_some(Fault::Slow(S3_DELAY)));
        let (began, marks, landed) = (Instant::now(), Cell::new(0), Cell::new(0));
        let write = async |_| {
            while landed.get() < COMMITS {
                let base = Base::of(&root.ok(request::load("a.t")).await);
                let mark = marks.replace(marks.get() + 1) + 1;
                let reply = root.send(commit("a.t", base.append(mark))).await;
                assert!(matches!(reply.status, 200 | 409), "{reply}");
                landed.set(landed.get() + u64::from(reply.is_ok()));
            }
            began.elapsed()
        };
        let ends = join_all((0..writers).map(write)).await;
        assert_eq!(root.marks_of("a.t").await.len() as u64, landed.get());
        ends.into_iter().min().unwrap()
    })
}

#[test]
fn losers_do_not_hold_up_the_commits_that_land() {
    let (alone, crowd) = (time_for_commits(1), time_for_commits(32));
    println!("{COMMITS} commits: {alone:?} by one writer, {crowd:?} by 32");
    assert!(crowd.mul_f64(0.8) <= alone, "{alone:?} alone, {crowd:?} in a crowd");
}
