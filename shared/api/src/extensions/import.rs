//! The route that imports a namespace, table or view from another catalog.

use serac_core::{Caller, ImportMode};
use serac_model::{Address, Error, Kind, NamespacePath, Result};
use serac_protocol::ImportRequest;

use crate::{Reply, Request};

pub async fn import(caller: &Caller, request: &Request) -> Result<Reply> {
    let ImportRequest { kind, path, metadata_location, properties, sync, dry_run } =
        request.json()?;
    let (catalog, mode) = (request.catalog()?, ImportMode { sync, dry_run });
    let reply = match (kind, metadata_location) {
        (Kind::Namespace, None) => {
            let address = Address::namespace(&catalog, &NamespacePath(path));
            caller.import_namespace(&address, &properties, mode).await
        }
        (Kind::Table | Kind::View, Some(file)) if properties.is_empty() => {
            caller.import_table(&Address { kind, catalog, path }, &file, mode).await
        }
        _ => Err(Error::illegal(
            "An import takes a namespace with properties, or a table or view with a \
             metadata-location",
        )),
    };
    Reply::json(&reply?)
}
