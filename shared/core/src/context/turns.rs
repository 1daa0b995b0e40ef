//! Lets one commit at a time build on a table's state, among the requests of one instance.
//!
//! Only one of them can land, and the files of the others would be written just to be deleted.
//! This only saves work: the conditional write still decides.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serac_model::{Error, Id, RealmId, Result};
use serac_platform::Deadline;
use tokio::sync::watch;

/// After this, the commit that is under way may be stuck, and is raced.
const PATIENCE: Duration = Duration::from_millis(250);

/// A realm, a table, and the table's last commit.
type State = (RealmId, Id, Id);

#[derive(Default)]
pub struct Turns(Mutex<HashMap<State, watch::Receiver<()>>>);

/// Lasts until it is dropped.
pub struct Turn<'a> {
    turns: &'a Turns,
    state: State,
    _wakes_waiters: watch::Sender<()>,
}

impl Turns {
    /// If another commit has the turn, waits for its end and fails as a lost race does. `None` if
    /// that commit takes too long.
    pub async fn take(&self, state: State, deadline: Deadline) -> Result<Option<Turn<'_>>> {
        let mut other = match self.taken().entry(state) {
            Entry::Occupied(taken) => taken.get().clone(),
            Entry::Vacant(free) => {
                let (sender, receiver) = watch::channel(());
                free.insert(receiver);
                return Ok(Some(Turn { turns: self, state, _wakes_waiters: sender }));
            }
        };
        match deadline.spare(PATIENCE).limit(other.changed()).await {
            Some(_) => Err(Error::lost_race()),
            None => Ok(None),
        }
    }

    fn taken(&self) -> MutexGuard<'_, HashMap<State, watch::Receiver<()>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.turns.taken().remove(&self.state);
    }
}

#[cfg(test)]
mod tests {
    use serac_model::ErrorKind;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_second_commit_loses_to_one_that_ends_and_races_one_that_is_stuck() {
        let (turns, deadline) = (Turns::default(), Deadline::after(Duration::from_secs(20)));
        let take =
            |commit| turns.take((RealmId(Id([0; 12])), Id([0; 12]), Id([commit; 12])), deadline);
        let first = take(1).await.unwrap().expect("nobody has the turn");
        assert!(take(2).await.unwrap().is_some());
        assert!(take(1).await.unwrap().is_none());

        let (second, ()) = tokio::join!(biased; take(1), async { drop(first) });
        assert_eq!(second.err().map(|it| it.kind), Some(ErrorKind::Contended));
        assert!(take(1).await.unwrap().is_some());
    }
}
