//! A client of Serac's HTTP APIs.
//!
//! A [`Profile`] says which server to call and as whom, a [`Route`] is a path on it, and a
//! [`Client`] sends the requests. A [`Session`] also logs in again when its token expires.

mod client;
mod local;
mod name;
mod profile;
mod reply;
mod route;
mod session;
pub mod text;

pub use client::{AllowStatus, ApiError, Client, is_loopback};
pub use local::LocalStack;
pub use name::{FullName, ObjectName};
pub use profile::{Profile, Profiles};
pub use reply::{WithJson, cell, items, parse};
pub use route::Route;
pub use session::Session;
