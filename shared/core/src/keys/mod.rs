//! The keys that sign and verify tokens, cached for the life of an instance.

pub mod provider;
pub mod signing;
