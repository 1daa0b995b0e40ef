//! Clients of other catalogs, for federation and for import.
//!
//! Names here are the remote's own. A change ends in one of three ways: it landed; it provably
//! did not; or [`ErrorKind::OutcomeUnknown`](serac_model::ErrorKind::OutcomeUnknown).

mod bigquery;
mod exchange;
pub mod hive;
mod identity;
mod line;
mod parameters;
mod rest;
mod validate;

use std::collections::BTreeSet;

use async_trait::async_trait;
use bytes::Bytes;
use serac_iceberg::TableMetadata;
use serac_model::{
    Authentication, Connection, Kind, NamespacePath, ObjectName, Properties, Result, Service,
};

pub use identity::Identity;
pub use line::{Line, Sessions};
pub use rest::Rest;
pub use validate::{base_uri, validate};

/// What every kind of remote can do. `kind` is a namespace, a table or a view.
#[async_trait]
pub trait RemoteCatalog: Send + Sync {
    /// The names of `parent`'s children of one kind, in no order.
    async fn list(&self, kind: Kind, parent: &NamespacePath) -> Result<Vec<String>>;

    async fn namespace(&self, path: &NamespacePath) -> Result<Properties>;

    async fn create_namespace(&self, path: &NamespacePath, properties: &Properties) -> Result<()>;

    async fn update_namespace(
        &self,
        path: &NamespacePath,
        updates: &Properties,
        removals: &BTreeSet<String>,
    ) -> Result<()>;

    async fn drop_namespace(&self, path: &NamespacePath) -> Result<()>;

    /// With `whole` false, a remote that sends metadata may leave out old snapshots.
    async fn load(&self, kind: Kind, name: &ObjectName, whole: bool) -> Result<Entry>;

    async fn drop_object(&self, kind: Kind, name: &ObjectName, purge: bool) -> Result<()>;

    async fn rename(&self, kind: Kind, from: &ObjectName, to: &ObjectName) -> Result<()>;

    /// For a table that another catalog takes over: a drop here must not delete its files unasked.
    /// A dry run changes nothing, and fails if it can tell that the real one would.
    async fn release_files(&self, _table: &ObjectName, _dry_run: bool) -> Result<()> {
        Ok(())
    }

    fn writer(&self) -> Writer<'_>;
}

/// A remote's table or view. None of it has been checked.
pub struct Entry {
    /// Empty for a staged create.
    pub metadata_location: String,
    /// A metastore keeps only the pointer.
    pub metadata: Option<Bytes>,
}

/// Who writes a table's next metadata file.
#[derive(Clone, Copy)]
pub enum Writer<'a> {
    /// The remote does, when it is sent the request.
    Remote(&'a Rest),
    /// The caller does, and then has the remote point at it.
    Caller(&'a dyn Metastore),
}

#[async_trait]
pub trait Metastore: Send + Sync {
    /// Fails with `Contended` if the table no longer points at `before`.
    async fn swap(&self, name: &ObjectName, swap: Swap<'_>) -> Result<()>;
}

#[derive(Clone, Copy)]
pub struct Swap<'a> {
    /// `None` creates the table.
    pub before: Option<Version<'a>>,
    pub after: Version<'a>,
}

#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub file: &'a str,
    pub metadata: &'a TableMetadata,
}

/// Sends nothing yet.
pub fn open(
    connection: &Connection,
    identity: Identity,
    line: Line,
) -> Result<Box<dyn RemoteCatalog>> {
    let line = line.to(connection)?;
    let web = |line| exchange::Web { line, identity };
    let uri = base_uri(connection)?;
    Ok(match &connection.service {
        Service::IcebergRest { remote_catalog_name: warehouse } => {
            let is_google = matches!(connection.authentication, Authentication::Gcp);
            Box::new(Rest::new(web(line), uri, warehouse.clone(), is_google))
        }
        Service::Hive { warehouse } => {
            Box::new(hive::Hive::new(line, uri, warehouse.clone(), &connection.properties)?)
        }
        Service::Bigquery => {
            Box::new(bigquery::BigQuery::new(web(line), uri, &connection.properties)?)
        }
    })
}
