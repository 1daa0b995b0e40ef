//! Talks to the remote catalog behind a mount.
//!
//! Serac's grants decide, the remote acts, and what it sends back is checked like any other input.

mod connect;
mod forward;
pub mod location_rules;
mod metastore;
mod placement;
pub mod remote;
pub mod stubs;
