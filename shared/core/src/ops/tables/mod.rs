//! All that a request can do to a table. `mounted/` has the same for a remote catalog's tables.

pub mod catalog_properties;
pub mod commit;
pub mod create;
pub mod credentials;
mod drop;
pub mod import;
pub mod load;
pub mod messages;
pub mod mounted;
pub mod notifications;
mod purge_dropped;
mod stage;
mod staging;
pub mod storage_access;
mod undrop;
