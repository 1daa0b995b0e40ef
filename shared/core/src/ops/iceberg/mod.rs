//! The Iceberg REST protocol.

mod commits;
mod config;
mod creates;
mod delegation;
mod forwarded;
mod loads;
mod namespaces;
mod removals;
mod replay;
mod staging;
mod views;

use serac_model::{CatalogKind, Error, Result};

pub use commits::TableCommit;
pub use config::Config;
pub(crate) use creates::creation;
pub use creates::{Registration, TableDefinition};
pub(crate) use delegation::check_vends;
pub use delegation::{Delegated, Delegation, StorageAccess};
pub(crate) use forwarded::Remote;
pub use loads::{Load, Loaded, LoadedTable, Report, Snapshots};
pub(crate) use namespaces::{LOCATION, make_namespace, make_namespace_over, place};
pub(crate) use removals::remove;
pub(crate) use replay::recorded;
pub use views::ViewDefinition;

use crate::gate::Granted;

/// An external catalog's tables change only as their owner reports.
pub(crate) fn check_internal(granted: &Granted<'_>, what: &str) -> Result<()> {
    match granted.catalog()?.catalog_kind {
        CatalogKind::Internal => Ok(()),
        CatalogKind::External => {
            Err(Error::bad_request(format!("Cannot {what} on static-facade external catalogs.")))
        }
    }
}
