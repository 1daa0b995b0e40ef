//! Serac under faults and races.
//!
//! [`rig`] runs several instances of the real API, with its real AWS clients, over a network that
//! misbehaves on demand. All of it is in one thread, on paused Tokio time and with one source
//! of randomness, so a seed replays exactly and a time-out costs nothing.
//!
//! [`simulate`] races random operations through that, and [`simulate_maintenance`] races them
//! with maintenance on tables that have real files. [`simulate_transfers`] races transactions
//! with rollbacks and backups. [`simulate_hot_catalog`] sends more loads than DynamoDB serves from
//! one item. The tests force chosen interleavings.

pub mod rig;
mod workload;

#[cfg(test)]
mod tests;

pub use workload::hot_catalog::{Size, simulate_hot_catalog};
pub use workload::maintenance::simulate_maintenance;
pub use workload::transfers::simulate_transfers;
pub use workload::{Plan, Summary, simulate};
