//! Every test goes through the public API, with JSON in and JSON out.

mod create;
mod definitions;
mod entries;
mod expiry;
mod files;
mod pass_through;
mod random;
mod requirements;
mod rig;
mod samples;
mod snapshots;
mod totals;
mod types;
mod upgrades;
mod views;
