//! Who is calling, and what they may touch.
//!
//! ```text
//! Serac::call ─▶ Call ─look_up─▶ Lookup ─find─▶ Target ─permit─▶ Permit
//!   realm, token        one batch read      404 or not        403 or not
//! ```
//!
//! The store and the storage clients are private to this module. An operation reaches them
//! through a [`Permit`](permit::Permit), which only the authorizer makes, so an operation
//! that forgets its check has nothing to work with and does not compile.

pub(crate) mod action;
mod admin;
mod audit;
pub mod auth;
mod authorizer;
mod browse;
mod caller;
mod connect;
mod dropped;
mod former_owner;
mod forward;
mod idempotency;
mod lookup;
mod opa;
mod permit;
mod remote;
mod service;
mod settings;
mod submission;
mod worker;

pub use admin::{Admin, CheckOptions, ROOT_CREDENTIALS, Seal};
pub(crate) use browse::Visible;
pub use caller::{Caller, RequestOptions};
pub use dropped::DroppedRef;
pub use idempotency::IdempotencyKey;
pub(crate) use lookup::{Lookup, Target, lineage};
pub(crate) use permit::{DataPermit, Granted, Permit};
pub(crate) use remote::{MountPoint, RemoteName};
pub use service::Services;
pub use settings::Settings;
pub use submission::Acted;
pub(crate) use worker::Steward;
pub use worker::Worker;
