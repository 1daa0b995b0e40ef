//! The operations that neither Iceberg nor Polaris has.

mod access;
mod adopt;
mod history;
mod import;
mod mounts;
mod standing;
mod undrop;

pub use import::ImportMode;
pub use standing::{CallerCatalogInfo, CallerInfo, TableStorageInfo};
