//! How Iceberg keeps a table in a metastore: as parameters, of which one is the pointer.

use std::collections::BTreeSet;

use serac_model::{Error, ErrorKind, Kind, NamespacePath, Properties, Result};
use serde_json::Value;

use crate::{RemoteEntry, Swap};

pub const POINTER: &str = "metadata_location";
pub const PREVIOUS_POINTER: &str = "previous_metadata_location";
pub const LOCATION: &str = "location";
/// The longest value that Iceberg's own Hive catalog stores.
const VALUE_BYTES: usize = 32_672;
/// Hive acts on these, so a table's writers must not set them through its properties.
const HIVES_OWN: [&str; 4] = ["storage_handler", "transactional", "metadata_hash", POINTER];
/// Copies for Hive's users that Java writes and we do not. They would go stale.
const STALE: [&str; 3] =
    ["current-snapshot-summary", "default-partition-spec", "default-sort-order"];

/// The pointer, if `parameters` are those of an Iceberg table or view, whichever `kind` is.
pub fn entry(kind: Kind, parameters: &Properties) -> Result<RemoteEntry> {
    let wanted = if kind == Kind::View { "iceberg-view" } else { "iceberg" };
    let is_wanted = parameters.get("table_type").is_some_and(|it| it.eq_ignore_ascii_case(wanted));
    let file = parameters.get(POINTER).filter(|_| is_wanted).ok_or_else(|| {
        missing(kind).because(format!("What the remote catalog has there is no Iceberg {kind}"))
    })?;
    Ok(RemoteEntry { metadata_location: file.clone(), metadata: None })
}

impl Swap<'_> {
    /// Checks the pointer in `parameters`, and moves it.
    pub(crate) fn apply(self, parameters: &mut Properties) -> Result<()> {
        if let Some(before) = self.before {
            if entry(Kind::Table, parameters)?.metadata_location != before.file {
                return Err(Error::contended("The remote catalog's table has moved on"));
            }
            if parameters.contains_key("metadata_hash") {
                let why = "Serac cannot commit to an encrypted table in a metastore";
                return Err(ErrorKind::Unsupported.because(why));
            }
            let copied = before.metadata.properties().keys().map(String::as_str);
            for key in copied.filter(|key| !HIVES_OWN.contains(key)).chain(STALE) {
                parameters.remove(key);
            }
        }
        let table = self.after.metadata;
        let copied = table.properties().iter().filter(|(key, value)| {
            !HIVES_OWN.contains(&key.as_str()) && key.len() <= 256 && value.len() <= VALUE_BYTES
        });
        parameters.extend(copied.map(|(key, value)| (key.clone(), value.clone())));

        let snapshot = table.current_snapshot_id().and_then(|id| table.snapshot(id));
        let total = |key| snapshot?.summary_count(key).map(|count| count.to_string());
        let schema = table.current_schema_json().filter(|json| json.len() <= VALUE_BYTES);
        for (key, value) in [
            (POINTER, Some(self.after.file.to_owned())),
            (PREVIOUS_POINTER, self.before.map(|before| before.file.to_owned())),
            ("table_type", Some("ICEBERG".to_owned())),
            ("EXTERNAL", Some("TRUE".to_owned())),
            ("uuid", table.uuid().map(str::to_owned)),
            ("current-schema", schema.map(str::to_owned)),
            ("snapshot-count", Some(table.snapshots().count().to_string())),
            ("current-snapshot-id", snapshot.map(|it| it.id().to_string())),
            ("current-snapshot-timestamp-ms", snapshot.map(|it| it.timestamp_ms().to_string())),
            ("numFiles", total("total-data-files")),
            ("numRows", total("total-records")),
            ("totalSize", total("total-files-size")),
        ] {
            match value {
                Some(value) => parameters.insert(key.to_owned(), value),
                None => parameters.remove(key),
            };
        }
        Ok(())
    }
}

/// A metastore's namespaces have one level. `absent` is the error for any other depth.
pub fn database(path: &NamespacePath, absent: ErrorKind) -> Result<&str> {
    match path.0.as_slice() {
        [name] => Ok(name),
        _ => Err(absent.because("The remote catalog's namespaces have exactly one level")),
    }
}

/// `<warehouse>/<name>.db`, unless `properties` have a location.
pub fn with_location(properties: &Properties, warehouse: Option<&str>, name: &str) -> Properties {
    let default = warehouse.map(|it| format!("{}/{name}.db", it.trim_end_matches('/')));
    let mut all = Properties::from_iter(default.map(|folder| (LOCATION.to_owned(), folder)));
    all.extend(properties.clone());
    all
}

pub fn updated(
    mut all: Properties,
    updates: &Properties,
    removals: &BTreeSet<String>,
) -> Properties {
    all.retain(|key, _| !removals.contains(key));
    all.extend(updates.clone());
    all
}

pub fn refuse_purge(purge: bool) -> Result<()> {
    let why = "A metastore deletes no files. Drop the table without purge";
    if purge { Err(Error::bad_request(why)) } else { Ok(()) }
}

pub fn missing(kind: Kind) -> ErrorKind {
    match kind {
        Kind::View => ErrorKind::NoSuchView,
        Kind::Namespace => ErrorKind::NoSuchNamespace,
        _ => ErrorKind::NoSuchTable,
    }
}

/// The entries of a JSON object whose values are text.
pub fn strings(object: Option<&Value>) -> Properties {
    let entries = object.and_then(Value::as_object).into_iter().flatten();
    entries.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned()))).collect()
}
