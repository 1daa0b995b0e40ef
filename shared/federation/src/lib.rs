//! Clients of other catalogs, for federation and for import.
//!
//! Names here are the remote's own. A change ends in one of three ways: it landed; it provably
//! did not; or [`ErrorKind::OutcomeUnknown`](serac_model::ErrorKind::OutcomeUnknown).

mod bigquery;
mod connection;
mod exchange;
pub mod hive;
mod identity;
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

pub use connection::{RemoteConnection, Sessions};
pub use identity::RemoteCredentials;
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

    /// Loads a table or view. Unless `whole` is set, the remote may leave out old snapshots.
    async fn load(&self, kind: Kind, name: &ObjectName, whole: bool) -> Result<RemoteEntry>;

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
pub struct RemoteEntry {
    /// Empty for a staged create.
    pub metadata_location: String,
    /// `None` from a metastore, which keeps only the file's location.
    pub metadata: Option<Bytes>,
}

/// Who writes a table's next metadata file.
#[derive(Clone, Copy)]
pub enum Writer<'a> {
    /// The remote REST catalog writes it, when it is sent the request.
    Remote(&'a Rest),
    /// Serac writes it, and then has the metastore point at it.
    Serac(&'a dyn Metastore),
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

/// Makes the client for a connection, without calling the remote.
pub fn open(
    connection: &Connection,
    identity: RemoteCredentials,
    remote: RemoteConnection,
) -> Result<Box<dyn RemoteCatalog>> {
    let remote = remote.to(connection)?;
    let client = |remote| exchange::JsonClient { remote, identity };
    let uri = base_uri(connection)?;
    Ok(match &connection.service {
        Service::IcebergRest { remote_catalog_name: warehouse } => {
            let is_google = matches!(connection.authentication, Authentication::Gcp);
            Box::new(Rest::new(client(remote), uri, warehouse.clone(), is_google))
        }
        Service::Hive { warehouse } => {
            Box::new(hive::Hive::new(remote, uri, warehouse.clone(), &connection.properties)?)
        }
        Service::Bigquery => {
            Box::new(bigquery::BigQuery::new(client(remote), uri, &connection.properties)?)
        }
    })
}
