//! Authorization: what a caller may do.
//!
//! ```text
//! Services::caller ─▶ Caller ─look_up─▶ Lookup ─find─▶ Target ─permit─▶ Permit
//!   checks the token        one batch read      404 or not        403 or not
//! ```
//!
//! An operation reaches the store and the files only through its permit. One that forgets to ask
//! for a permit has nothing to work with, and does not compile.

pub mod action;
mod authorizer;
pub mod browse;
pub mod caller;
pub mod data_permit;
pub mod dropped;
mod former_owner;
pub mod idempotency;
pub mod located;
pub mod lookup;
pub mod opa;
pub mod permit;
mod sign_out;
pub mod submission;
