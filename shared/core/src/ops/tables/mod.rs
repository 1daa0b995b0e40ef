//! All that a request can do to a table. `mounted/` has the same for a remote catalog's tables.

pub mod catalog_properties;
pub mod commit;
pub mod create;
pub mod credentials;
pub mod drop;
mod erase;
pub mod import;
mod list_dropped;
pub mod load;
pub mod messages;
pub mod mounted;
pub mod notifications;
mod purge_dropped;
mod stage;
mod staging;
pub mod storage_access;
pub mod undrop;
