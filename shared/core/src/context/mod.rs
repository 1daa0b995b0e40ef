//! What requests and jobs both work through: one realm's store and files, on behalf of an actor.
//!
//! [`ReadContext`](read::ReadContext) can only read, and [`Context`](write::Context) can also
//! write. A request gets one from its permit, and a job from the worker.

mod actor;
mod cache;
mod derived_caches;
mod document;
mod iam_hints;
mod idempotency_key;
mod metadata_budget;
mod mount_point;
mod read;
mod reply_limit;
mod retry;
mod services;
mod settings;
mod turns;
mod write;

pub use actor::Actor;
pub use cache::CacheKey;
pub(crate) use derived_caches::{CachedIndex, ChangedDocument};
pub use document::Document;
pub(crate) use iam_hints::IamHint;
pub use idempotency_key::IdempotencyKey;
pub(crate) use metadata_budget::{MetadataBudget, MetadataShare};
pub use mount_point::{MountPoint, RemoteName};
pub use read::{BatchRead, Invocation, ReadContext};
pub use reply_limit::ReplyLimit;
pub(crate) use reply_limit::check_readable;
pub(crate) use retry::retry;
pub(crate) use services::ListingHint;
pub use services::Services;
pub use settings::Settings;
pub use write::{Context, FormerOwnerRights};
