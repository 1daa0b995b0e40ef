//! A client of Serac's HTTP APIs.
//!
//! A [`Profile`] says which server to call and as whom, a [`Route`] is a path on it, and a
//! [`Client`] sends the requests. A [`Session`] also trades its secret again when its token expires.

mod client;
mod error;
mod function_failure;
mod iam;
mod local;
mod name;
mod person;
mod profile;
mod provider;
mod reply;
mod request;
mod route;
mod session;
pub mod text;
mod transport;

pub use client::Client;
pub use error::{AllowStatus, ApiError};
pub use function_failure::FunctionFailure;
pub use iam::{IamLogin, NO_AWS_CREDENTIALS};
pub use local::LocalStack;
pub use name::{FullName, ObjectName};
pub use person::PersonLogin;
pub use profile::{LockedProfiles, Login, Profile, Profiles, SecretLogin};
pub use provider::{Endpoints, ProviderClient};
pub use reply::{WithJson, cell, items, parse};
pub use request::RequestBuilder;
pub use route::Route;
pub use session::Session;
pub use transport::{is_loopback, parse_url};
