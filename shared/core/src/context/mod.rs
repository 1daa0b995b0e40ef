//! What requests and jobs both work through: one realm's store and files, on behalf of an actor.
//!
//! [`ReadContext`](read::ReadContext) can only read, and [`Context`](write::Context) can also
//! write. A request gets one from its permit, and a job from the worker.

pub mod actor;
pub mod cache;
pub mod document;
pub mod idempotency_key;
pub mod mount_point;
pub mod read;
pub mod reply_limit;
pub mod retry;
pub mod services;
pub mod settings;
pub mod write;
