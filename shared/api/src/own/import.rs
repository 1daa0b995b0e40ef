//! Names travel in the body, since an imported one may hold anything.

use serac_core::{Caller, ImportMode};
use serac_model::{Address, Error, Kind, NamespacePath, Properties, Result};
use serde::Deserialize;

use crate::{Reply, Request};

/// A misspelt `dry-run` must not write.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct ImportRequest {
    kind: Kind,
    path: Vec<String>,
    metadata_location: Option<String>,
    #[serde(default)]
    properties: Properties,
    #[serde(default)]
    sync: bool,
    #[serde(default)]
    dry_run: bool,
}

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
