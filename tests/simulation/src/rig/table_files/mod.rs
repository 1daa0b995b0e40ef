//! The files of an unpartitioned table of format version 2, whose one column is `id`.
//!
//! They are read as the specification says, and with none of Serac's code.

pub mod avro;
pub mod parquet;

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use serde_json::Value;

use self::avro::{DATA, EQUALITY_DELETES, Entry, Manifest, POSITION_DELETES, REMOVED};
use self::parquet::Columns;
use super::{FakeAws, lock};

type Cache<T> = Mutex<HashMap<String, Arc<T>>>;

/// Decodes each file once. A method gives `None` if a file that it needs is not in storage.
#[derive(Default)]
pub struct TableReader {
    metadata: Cache<Value>,
    lists: Cache<Vec<Manifest>>,
    manifests: Cache<Vec<Entry>>,
    columns: Cache<Columns>,
}

pub struct Row {
    pub id: i64,
    pub file: String,
    pub position: i64,
}

impl TableReader {
    pub fn metadata(&self, store: &FakeAws, file: &str) -> Option<Arc<Value>> {
        read(&self.metadata, store, file, |it| serde_json::from_slice(&it).expect("it is JSON"))
    }

    pub fn columns(&self, store: &FakeAws, file: &str) -> Option<Arc<Columns>> {
        read(&self.columns, store, file, parquet::read)
    }

    /// A null `snapshot`, which is the head of an empty table, has no manifests.
    pub fn manifests(&self, store: &FakeAws, snapshot: &Value) -> Option<Arc<Vec<Manifest>>> {
        match snapshot["manifest-list"].as_str() {
            Some(list) => read(&self.lists, store, list, avro::read),
            None => Some(Arc::default()),
        }
    }

    /// With what they inherit from the manifest filled in.
    pub fn live_entries(&self, store: &FakeAws, manifest: &Manifest) -> Option<Vec<Entry>> {
        let entries = read(&self.manifests, store, &manifest.manifest_path, avro::read)?;
        let mut live: Vec<_> = entries.iter().filter(|it| it.status != REMOVED).cloned().collect();
        for entry in &mut live {
            entry.snapshot_id.get_or_insert(manifest.added_snapshot_id);
            entry.sequence_number.get_or_insert(manifest.sequence_number);
            entry.file_sequence_number.get_or_insert(manifest.sequence_number);
        }
        Some(live)
    }

    /// In the order of their ids.
    pub fn rows(&self, store: &FakeAws, snapshot: &Value) -> Option<Vec<Row>> {
        let mut files = Vec::new();
        for manifest in self.manifests(store, snapshot)?.iter() {
            for entry in self.live_entries(store, manifest)? {
                files.push((self.columns(store, &entry.data_file.file_path)?, entry));
            }
        }
        let mut rows = Vec::new();
        for (columns, data) in files.iter().filter(|(_, it)| it.data_file.content == DATA) {
            for (id, position) in columns.numbers.iter().zip(0..) {
                let row = Row { id: *id, file: data.data_file.file_path.clone(), position };
                if !files.iter().any(|(columns, it)| deletes(it, columns, data, &row)) {
                    rows.push(row);
                }
            }
        }
        rows.sort_by_key(|row| row.id);
        Some(rows)
    }

    pub fn ids(&self, store: &FakeAws, snapshot: &Value) -> Option<Vec<i64>> {
        Some(self.rows(store, snapshot)?.iter().map(|row| row.id).collect())
    }

    /// The metadata `file`, and all that can be found from it.
    pub fn reachable(&self, store: &FakeAws, file: &str, metadata: &Value) -> BTreeSet<String> {
        let named = [
            ("metadata-log", "metadata-file"),
            ("statistics", "statistics-path"),
            ("snapshots", "manifest-list"),
        ];
        let named = named.iter().flat_map(|(list, key)| {
            items(&metadata[list]).iter().filter_map(move |it| it[key].as_str())
        });
        let mut files: BTreeSet<_> = named.chain([file]).map(str::to_owned).collect();
        for list in items(&metadata["snapshots"]).iter().filter_map(|it| self.manifests(store, it))
        {
            for manifest in list.iter() {
                if files.insert(manifest.manifest_path.clone()) {
                    let entries = self.live_entries(store, manifest).into_iter().flatten();
                    files.extend(entries.map(|it| it.data_file.file_path));
                }
            }
        }
        files
    }
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The snapshot that a branch or tag points at, or else null.
pub fn head<'a>(metadata: &'a Value, name: &str) -> &'a Value {
    let id = &metadata["refs"][name]["snapshot-id"];
    let mut snapshots = items(&metadata["snapshots"]).iter();
    snapshots.find(|it| it["snapshot-id"] == *id).unwrap_or(&Value::Null)
}

/// Whether `file`, which holds `columns`, deletes a row of the file `data`.
fn deletes(file: &Entry, columns: &Columns, data: &Entry, row: &Row) -> bool {
    match file.data_file.content {
        POSITION_DELETES if file.sequence_number >= data.sequence_number => {
            let mut deleted = columns.paths.iter().zip(&columns.numbers);
            deleted.any(|it| it == (&row.file, &row.position))
        }
        EQUALITY_DELETES if file.sequence_number > data.sequence_number => {
            columns.numbers.contains(&row.id)
        }
        _ => false,
    }
}

fn read<T>(
    cache: &Cache<T>,
    store: &FakeAws,
    file: &str,
    decode: impl FnOnce(Bytes) -> T,
) -> Option<Arc<T>> {
    let content = store.read(file)?;
    Some(lock(cache).entry(file.to_owned()).or_insert_with(|| Arc::new(decode(content))).clone())
}
