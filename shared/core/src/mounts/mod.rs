//! Talks to the remote catalog behind a mount.
//!
//! Serac's grants decide, the remote acts, and what it sends back is checked like any other input.

mod connect;
mod forward;
mod location_rules;
mod metastore;
mod placement;
mod remote;
pub mod stubs;

pub(crate) use location_rules::{RemoteLocationRules, vends_for_mounts};
pub(crate) use remote::{Remote, RemoteWriter, unusable};
