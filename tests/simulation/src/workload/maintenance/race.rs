//! Puts a user's move at a chosen point of a sweep. Left to chance, few would fall where it matters.

use std::pin::{Pin, pin};

use futures_util::future::{MaybeDone, maybe_done};

use super::lake::Lake;
use super::user::{Move, User};
use crate::rig::{Call, Held};

/// The call before which a sweep is stopped.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Stop {
    /// The commit of a compaction or an expiry.
    Swap,
    /// The claim on the folders. The sweep has chosen a batch, and has yet to check it again.
    Claim,
    /// The sweep has checked the batch.
    Delete,
    Nth(u64),
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Race {
    pub rival: Move,
    pub stop: Stop,
    /// The rival does its reading before the sweep starts, and only writes at the stop.
    pub reads_first: bool,
}

impl Race {
    pub async fn run(self, lake: &Lake<'_>, table: &str) {
        let (user, sweeper) = (User::new(lake), lake.world.new_origin());
        let mut rival = pin!(maybe_done(user.make(self.rival, table)));
        let mut sweep = pin!(maybe_done(lake.sweep(sweeper)));
        let mut write = None;
        if self.reads_first {
            let is_write = |call: &Call| call.is_transaction() || call.writes("table");
            write = run_until(lake, rival.as_mut(), user.origin, is_write).await;
        }
        let stopped = run_until(lake, sweep.as_mut(), sweeper, self.stop.matcher()).await;
        if self.rival != Move::Adopt || stopped.is_some() && lake.tables().len() == 1 {
            drop(write);
            rival.await;
        }
        if self.rival == Move::Adopt {
            lake.world.drain().await;
        }
        drop(stopped);
        sweep.await;
    }
}

impl Stop {
    fn matcher(self) -> impl FnMut(&Call) -> bool + Send + 'static {
        let mut calls = 0;
        move |call| {
            calls += 1;
            match self {
                Self::Swap => call.writes("table"),
                Self::Claim => call.claims_for_deletion(),
                Self::Delete => call.is("DELETE"),
                Self::Nth(count) => calls == count,
            }
        }
    }
}

/// Runs `task` up to a call that matches, or else to its end. The call goes on once it is dropped.
async fn run_until(
    lake: &Lake<'_>,
    task: Pin<&mut MaybeDone<impl Future>>,
    origin: u64,
    mut matches: impl FnMut(&Call) -> bool + Send + 'static,
) -> Option<Held> {
    let held = lake.world.network.hold(move |call| call.origin == origin && matches(call));
    tokio::select! {
        biased;
        held = held => Some(held),
        () = task => None,
    }
}
