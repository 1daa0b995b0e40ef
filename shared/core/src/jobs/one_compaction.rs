//! Lets the tables of one sweep compact one at a time. A compaction may take most of the function's
//! memory, while the other steps of maintenance can run beside it.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use serac_model::{Compaction, Compactor, DataCompaction, FileCounts, Result, TableIo};
use serac_platform::Deadline;
use tokio::sync::Mutex;

pub(super) struct OneCompaction {
    compactor: Arc<dyn Compactor>,
    turn: Mutex<()>,
}

impl OneCompaction {
    pub fn new(compactor: Arc<dyn Compactor>) -> Self {
        Self { compactor, turn: Mutex::new(()) }
    }

    /// If the turn does not come by `deadline`, the work is left for a later call.
    async fn in_turn(
        &self,
        deadline: Deadline,
        work: impl Future<Output = Result<Compaction>>,
    ) -> Result<Compaction> {
        let Some(_turn) = deadline.limit(self.turn.lock()).await else {
            let (found, left_for_engine) = (FileCounts::default(), Vec::new());
            return Ok(Compaction { found, rewrite: None, has_more: true, left_for_engine });
        };
        work.await
    }
}

#[async_trait]
impl Compactor for OneCompaction {
    async fn compact_data(
        &self,
        io: Arc<dyn TableIo>,
        metadata: Bytes,
        settings: &DataCompaction,
    ) -> Result<Compaction> {
        let deadline = Deadline::after(io.time_left());
        self.in_turn(deadline, self.compactor.compact_data(io, metadata, settings)).await
    }

    async fn compact_manifests(
        &self,
        io: Arc<dyn TableIo>,
        metadata: Bytes,
        min_manifests: u64,
    ) -> Result<Compaction> {
        let deadline = Deadline::after(io.time_left());
        self.in_turn(deadline, self.compactor.compact_manifests(io, metadata, min_manifests)).await
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serac_model::Error;

    use super::*;

    struct Unused;

    #[async_trait]
    impl Compactor for Unused {
        async fn compact_data(
            &self,
            _: Arc<dyn TableIo>,
            _: Bytes,
            _: &DataCompaction,
        ) -> Result<Compaction> {
            unreachable!("the test brings its own work")
        }

        async fn compact_manifests(
            &self,
            _: Arc<dyn TableIo>,
            _: Bytes,
            _: u64,
        ) -> Result<Compaction> {
            unreachable!("the test brings its own work")
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_compaction_waits_for_the_one_before_it_while_it_has_time() {
        let (one, start) = (OneCompaction::new(Arc::new(Unused)), tokio::time::Instant::now());
        let compact = async |patience| {
            let work = async {
                tokio::time::sleep(Duration::from_secs(10)).await;
                Err(Error::internal("It ran"))
            };
            let outcome = one.in_turn(Deadline::after(Duration::from_secs(patience)), work).await;
            (outcome.ok().map(|it| it.has_more), start.elapsed().as_secs())
        };
        let outcomes = futures_util::future::join3(compact(60), compact(60), compact(5)).await;
        assert_eq!(outcomes, ((None, 10), (None, 20), (Some(true), 5)));
    }
}
