//! Bounds the table metadata that tasks that run side by side hold in memory.

use std::sync::Arc;

use tokio::sync::{OnceCell, OwnedSemaphorePermit, Semaphore};

/// Of JSON. Parsed, it takes about four times as much.
const BYTES: u32 = 64 << 20;

#[derive(Clone)]
pub(crate) struct MetadataBudget(Arc<Semaphore>);

/// One task's part of a budget, which goes back when this is dropped.
pub(crate) struct MetadataShare {
    budget: MetadataBudget,
    taken: OnceCell<Option<OwnedSemaphorePermit>>,
}

impl MetadataBudget {
    pub fn new() -> Self {
        Self(Arc::new(Semaphore::new(BYTES as usize)))
    }

    pub fn share(&self) -> MetadataShare {
        MetadataShare { budget: self.clone(), taken: OnceCell::new() }
    }
}

impl MetadataShare {
    /// Waits until a file of this size fits. Only a task's first call waits, so that no two tasks
    /// wait for each other.
    pub async fn make_room(&self, bytes: usize) {
        let bytes = u32::try_from(bytes).unwrap_or(BYTES).min(BYTES);
        let take = || async { self.budget.0.clone().acquire_many_owned(bytes).await.ok() };
        self.taken.get_or_init(take).await;
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use serac_model::limits::METADATA_BYTES;

    use super::*;

    #[test]
    fn the_largest_files_take_turns_and_small_ones_fit_beside_them() {
        let budget = MetadataBudget::new();
        let [first, second, small] = [(); 3].map(|()| budget.share());
        let fits = |share: &MetadataShare, bytes| share.make_room(bytes).now_or_never().is_some();
        assert!(fits(&first, METADATA_BYTES) && fits(&first, METADATA_BYTES));
        assert!(fits(&small, 1 << 20) && !fits(&second, METADATA_BYTES));
        drop(first);
        assert!(fits(&second, METADATA_BYTES));
    }
}
