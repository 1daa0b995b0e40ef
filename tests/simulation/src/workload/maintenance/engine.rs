//! An engine, which writes real files and makes the commits that name them.

use bytes::Bytes;
use serde_json::{Value, json};

use super::lake::Lake;
use crate::rig::table_files::avro::{self, Entry, Manifest};
use crate::rig::table_files::{Row, head, items, parquet};

/// A table as an engine has loaded it. Each change is a commit's body, or `None` if the table does
/// not lend itself to it. The files of a commit that fails are left as orphans.
pub(super) struct Engine<'a> {
    pub lake: &'a Lake<'a>,
    pub metadata: Value,
    pub origin: u64,
}

impl Engine<'_> {
    pub fn folder(&self) -> &str {
        self.metadata["location"].as_str().unwrap_or_default()
    }

    pub fn append(&self, branch: &str) -> Option<Value> {
        let count = self.lake.world.dice.within(1..4);
        let ids: Vec<_> = (0..count).map(|_| self.new_number()).collect();
        self.add(branch, "append", self.data_file(&ids))
    }

    /// Appends the oldest data file that the table does not have, as Spark's `add_files` could.
    pub fn adopt(&self) -> Option<Value> {
        let files = self.lake.watch(|it| it.unreachable_in(self.folder()));
        let file = files.into_iter().find(|it| it.ends_with("-rows.parquet"))?;
        let rows = self.lake.reader.columns(self.lake.store(), &file)?.numbers.len();
        let bytes = self.lake.store().read(&file)?.len();
        self.lake.watch(|it| it.without_window.insert(file.clone()));
        self.add("main", "append", Entry::added(avro::DATA, file, rows, bytes))
    }

    pub fn delete_by_position(&self) -> Option<Value> {
        let row = self.any_row()?;
        let file = parquet::position_delete(&row.file, row.position);
        self.add("main", "delete", self.entry(avro::POSITION_DELETES, "deletes", 1, file))
    }

    pub fn delete_by_equality(&self) -> Option<Value> {
        let file = parquet::ids(&[self.any_row()?.id]);
        self.add("main", "delete", self.entry(avro::EQUALITY_DELETES, "deletes", 1, file))
    }

    /// Replaces a data file with a copy that lacks one row.
    pub fn delete_by_copy(&self) -> Option<Value> {
        let (reader, store, gone) = (&self.lake.reader, self.lake.store(), self.any_row()?);
        let rows = self.rows("main")?.into_iter();
        let left: Vec<_> =
            rows.filter(|it| it.file == gone.file && it.id != gone.id).map(|it| it.id).collect();
        let (id, mut manifests) = (self.new_number(), Vec::new());
        for manifest in reader.manifests(store, head(&self.metadata, "main"))?.iter() {
            let mut entries = reader.live_entries(store, manifest)?;
            if entries.iter().all(|it| it.data_file.file_path != gone.file) {
                manifests.push(manifest.clone());
                continue;
            }
            for entry in &mut entries {
                let is_gone = entry.data_file.file_path == gone.file;
                entry.status = if is_gone { avro::REMOVED } else { avro::EXISTING };
            }
            entries.extend((!left.is_empty()).then(|| self.data_file(&left)));
            manifests.push(self.manifest(id, &entries));
        }
        Some(self.snapshot("main", id, "overwrite", &manifests))
    }

    /// Points a branch or a tag at any snapshot. For `main`, that is a rollback.
    pub fn set_ref(&self, name: &str, kind: &str) -> Option<Value> {
        let mut update = set_ref(name, kind, self.any_snapshot()?);
        if name != "main" && self.lake.world.dice.one_in(2) {
            update["max-ref-age-ms"] = (self.lake.window.as_secs() * 2_000).into();
        }
        Some(self.change(name, vec![update]))
    }

    pub fn remove_ref(&self, name: &str) -> Option<Value> {
        self.metadata["refs"].get(name)?;
        Some(self.change(name, vec![json!({ "action": "remove-snapshot-ref", "ref-name": name })]))
    }

    /// Expires a snapshot and leaves its files, as PyIceberg does.
    pub fn remove_snapshot(&self) -> Option<Value> {
        let main = &head(&self.metadata, "main")["snapshot-id"];
        let id = self.any_snapshot().filter(|it| main != it)?;
        let update = json!({ "action": "remove-snapshots", "snapshot-ids": [id] });
        Some(self.change("main", vec![update]))
    }

    pub fn set_statistics(&self) -> Option<Value> {
        let statistics = json!({
            "snapshot-id": self.any_snapshot()?,
            "statistics-path": self.write("metadata", "statistics.puffin", "PFA1".into()),
            "file-size-in-bytes": 4, "file-footer-size-in-bytes": 0, "blob-metadata": [],
        });
        let update = json!({ "action": "set-statistics", "statistics": statistics });
        Some(self.change("main", vec![update]))
    }

    /// `None` if one of the branch's files is missing.
    pub fn rows(&self, branch: &str) -> Option<Vec<Row>> {
        self.lake.reader.rows(self.lake.store(), head(&self.metadata, branch))
    }

    fn any_row(&self) -> Option<Row> {
        let mut rows = self.rows("main")?;
        self.lake.world.dice.shuffle(&mut rows);
        rows.pop()
    }

    /// The id of one that has all its files.
    fn any_snapshot(&self) -> Option<i64> {
        let snapshots = Some(items(&self.metadata["snapshots"])).filter(|it| !it.is_empty())?;
        let snapshot = self.lake.world.dice.pick(snapshots);
        self.lake.reader.rows(self.lake.store(), snapshot).and(snapshot["snapshot-id"].as_i64())
    }

    fn add(&self, branch: &str, operation: &str, entry: Entry) -> Option<Value> {
        self.rows(branch)?;
        let earlier =
            self.lake.reader.manifests(self.lake.store(), head(&self.metadata, branch))?;
        let id = self.new_number();
        let manifests = [&[self.manifest(id, &[entry])], &earlier[..]].concat();
        Some(self.snapshot(branch, id, operation, &manifests))
    }

    fn snapshot(&self, branch: &str, id: i64, operation: &str, manifests: &[Manifest]) -> Value {
        let snapshot = json!({
            "snapshot-id": id,
            "parent-snapshot-id": head(&self.metadata, branch)["snapshot-id"],
            "sequence-number": self.sequence_number(),
            "timestamp-ms": self.lake.store().now(),
            "manifest-list": self.write("metadata", "list.avro", avro::manifest_list(manifests)),
            "schema-id": 0,
            "summary": { "operation": operation },
        });
        let rows = self.lake.reader.ids(self.lake.store(), &snapshot);
        self.lake.watch(|it| it.intended.insert(id, rows));
        let add = json!({ "action": "add-snapshot", "snapshot": snapshot });
        self.change(branch, vec![add, set_ref(branch, "branch", id)])
    }

    /// It conflicts with any change of the ref `name`.
    fn change(&self, name: &str, updates: Vec<Value>) -> Value {
        let at = &head(&self.metadata, name)["snapshot-id"];
        let requirements = json!([
            { "type": "assert-table-uuid", "uuid": self.metadata["table-uuid"] },
            { "type": "assert-ref-snapshot-id", "ref": name, "snapshot-id": at },
        ]);
        json!({ "requirements": requirements, "updates": updates })
    }

    fn manifest(&self, snapshot: i64, entries: &[Entry]) -> Manifest {
        let path = self.new_path("metadata", "manifest.avro");
        let (file, manifest) = avro::manifest(&path, snapshot, self.sequence_number(), entries);
        self.put(path, file);
        manifest
    }

    fn data_file(&self, ids: &[i64]) -> Entry {
        self.entry(avro::DATA, "rows", ids.len(), parquet::ids(ids))
    }

    fn entry(&self, content: i32, name: &str, rows: usize, file: Bytes) -> Entry {
        let bytes = file.len();
        Entry::added(content, self.write("data", &format!("{name}.parquet"), file), rows, bytes)
    }

    fn write(&self, folder: &str, name: &str, content: Bytes) -> String {
        let path = self.new_path(folder, name);
        self.put(path.clone(), content);
        path
    }

    fn put(&self, path: String, content: Bytes) {
        self.lake.store().write(&path, content);
        self.lake.watch(|it| it.note_write(path, self.origin, self.lake.store().now()));
    }

    fn new_path(&self, folder: &str, name: &str) -> String {
        format!("{}/{folder}/{}-{name}", self.folder(), self.new_number())
    }

    fn new_number(&self) -> i64 {
        self.lake.world.new_origin().cast_signed()
    }

    fn sequence_number(&self) -> i64 {
        self.metadata["last-sequence-number"].as_i64().unwrap_or(0) + 1
    }
}

fn set_ref(name: &str, kind: &str, snapshot: i64) -> Value {
    json!({ "action": "set-snapshot-ref", "ref-name": name, "type": kind, "snapshot-id": snapshot })
}
