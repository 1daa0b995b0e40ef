//! ```text
//! Client ─▶ World ─▶ an instance of the API ─▶ AWS clients ─▶ Network ─▶ Services
//!           kills                                          faults      Watch
//! ```

mod call;
mod capacity;
mod client;
mod dice;
mod fault;
mod file_watch;
mod network;
pub mod request;
mod sabotage;
pub(crate) mod services;
pub(crate) mod table_files;
mod watch;
mod world;

pub use call::Call;
pub use capacity::Capacity;
pub use client::{Client, Reply};
pub use dice::Dice;
pub use fault::Fault;
pub(crate) use file_watch::{FileWatch, ORPHAN_AGE};
pub use network::{Held, Network};
pub use request::Request;
pub use sabotage::Sabotage;
pub use services::FakeAws;
pub use watch::{INTRUDERS_TABLE, MARK, Watch};
pub use world::{REALM, World};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Everything runs in one thread. The locks are there for traits that demand `Sync`.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
