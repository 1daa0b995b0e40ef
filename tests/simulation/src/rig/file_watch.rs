//! Checks each delete against the files that tables reach at that moment, or reached within the
//! undrop window. It also checks that only writers change rows, and as they meant to.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use serac_model::{Id, Millis};
use serde_json::Value;

use super::table_files::{TableReader, head, items};
use super::{Call, FakeAws};

pub const ORPHAN_AGE: Duration = Duration::from_secs(3 * 24 * 3600);
/// The instances' clocks differ, and storage gives whole seconds.
const CLOCK_ERROR: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct FileWatch {
    pub violations: Vec<String>,
    /// How often maintenance did each thing.
    pub work: BTreeMap<&'static str, u64>,
    /// Every metadata file that has been current, oldest first, with the time that it became so.
    pub history: Vec<(String, Millis)>,
    /// The files that Serac keeps only while they are reachable: old ones that a commit has named anew.
    pub without_window: BTreeSet<String>,
    /// The rows that each snapshot's writer meant it to have.
    pub intended: BTreeMap<i64, Option<Vec<i64>>>,
    window: Duration,
    reader: Arc<TableReader>,
    tables: BTreeMap<Id, Version>,
    /// The files in storage, with the origin and the time of their write.
    written: BTreeMap<String, (u64, Millis)>,
    /// When a table last stopped reaching each file, by a commit or a drop.
    released: BTreeMap<String, Millis>,
    /// The snapshots that a user registered although some of their files were gone.
    damaged: BTreeSet<i64>,
}

#[derive(Default)]
struct Version {
    file: String,
    metadata: Arc<Value>,
    reachable: BTreeSet<String>,
}

impl FileWatch {
    pub fn new(window: Duration, reader: Arc<TableReader>) -> Self {
        Self { window, reader, ..Self::default() }
    }

    pub fn note_write(&mut self, file: String, origin: u64, now: Millis) {
        self.written.insert(file, (origin, now));
    }

    /// The files below `folder` that no table reaches, oldest first.
    pub fn unreachable_in(&self, folder: &str) -> Vec<String> {
        let (prefix, mut files) = (format!("{folder}/"), Vec::from_iter(&self.written));
        files.retain(|(file, _)| file.starts_with(&prefix) && !self.is_reachable(file));
        files.sort_by_key(|(_, (_, written))| *written);
        files.into_iter().map(|(file, _)| file.clone()).collect()
    }

    pub fn count(&mut self, what: &'static str, times: usize) {
        *self.work.entry(what).or_default() += times as u64;
    }

    /// `pointers` has the metadata file of each table, now that `call` has landed.
    pub(super) fn observe(
        &mut self,
        call: &Call,
        pointers: impl FnOnce() -> BTreeMap<Id, String>,
        store: &FakeAws,
    ) {
        if call.is("PUT") {
            self.note_write(format!("s3:/{}", call.path), call.origin, store.now());
        } else if call.is("DELETE") {
            for path in call.deleted() {
                self.check_delete(call, &format!("s3:/{path}"), store.now());
            }
        } else if call.writes("table") {
            self.follow(call, pointers(), store);
        }
    }

    fn is_reachable(&self, file: &str) -> bool {
        self.tables.values().any(|it| it.reachable.contains(file))
    }

    fn check_delete(&mut self, call: &Call, file: &str, now: Millis) {
        let Some((writer, written)) = self.written.remove(file) else { return };
        let is_within = |time: Millis, span: Duration| now + CLOCK_ERROR < time + span;
        let released =
            self.released.get(file).filter(|_| !self.without_window.contains(file)).copied();
        // A purge takes files of any age, and so does a writer whose commit failed.
        let is_cleanup = call.origin != 0 && call.origin != writer;
        let least_age = if file.ends_with(".json") { self.window } else { ORPHAN_AGE };
        if self.is_reachable(file) {
            self.violations.push(format!("{call} deleted a reachable file"));
        } else if let Some(at) = released.filter(|at| is_within(*at, self.window)) {
            let ago = at.until(now);
            self.violations.push(format!("{call} deleted a file that was reachable {ago:?} ago"));
        } else if is_cleanup && !self.released.contains_key(file) {
            if is_within(written, least_age.min(ORPHAN_AGE)) {
                self.violations.push(format!("{call} deleted a file that is too young"));
            }
            self.count("files deleted that no table ever reached", 1);
        } else if is_cleanup {
            self.count("files deleted that a table once reached", 1);
        }
    }

    fn follow(&mut self, call: &Call, pointers: BTreeMap<Id, String>, store: &FakeAws) {
        let is_past = |id: &Id, it: &mut Version| pointers.get(id) != Some(&it.file);
        let past: BTreeMap<_, _> = self.tables.extract_if(.., is_past).collect();
        for file in past.values().flat_map(|it| &it.reachable) {
            self.released.insert(file.clone(), store.now());
        }
        for (id, file) in pointers {
            if self.tables.contains_key(&id) {
                continue;
            }
            // The main watch reports a pointer to a missing file.
            let metadata = self.reader.metadata(store, &file).unwrap_or_default();
            let before = past.get(&id).map(|it| it.metadata.clone()).unwrap_or_default();
            self.check_new_snapshots(call, &before, &metadata, store);
            if call.mentions("system$maintenance") || call.mentions("UNDO_MAINTENANCE") {
                self.check_rows(call, &before, &metadata, store);
                self.count_work(call, &before, &metadata);
            }
            if call.mentions("ROLLBACK") && past.contains_key(&id) {
                self.count("rollbacks in time", 1);
                self.count("snapshots that a rollback restored", added(&before, &metadata).count());
            }
            let reachable = self.reader.reachable(store, &file, &metadata);
            self.history.push((file.clone(), store.now()));
            self.tables.insert(id, Version { file, metadata, reachable });
        }
    }

    fn check_new_snapshots(&mut self, call: &Call, before: &Value, after: &Value, store: &FakeAws) {
        for snapshot in added(before, after) {
            let [id, parent] = ["snapshot-id", "parent-snapshot-id"]
                .map(|key| snapshot[key].as_i64().unwrap_or(0));
            let rows = self.reader.ids(store, snapshot);
            let is_known = self.damaged.contains(&id) || self.damaged.contains(&parent);
            if rows.is_none() && (is_known || call.mentions("REGISTER_TABLE")) {
                self.damaged.insert(id);
            } else if rows.is_none() {
                self.violations.push(format!("{call} brought in snapshot {id}, which lacks files"));
            } else if let Some(intended) = self.intended.get(&id).filter(|it| **it != rows) {
                let wrong =
                    format!("{call} gave snapshot {id} the rows {rows:?}, not {intended:?}");
                self.violations.push(wrong);
            }
        }
    }

    fn check_rows(&mut self, call: &Call, before: &Value, after: &Value, store: &FakeAws) {
        let refs = before["refs"].as_object().into_iter().flatten();
        for (name, _) in refs.filter(|(_, it)| it["max-ref-age-ms"].is_null()) {
            let [old, new] = [before, after].map(|it| self.reader.ids(store, head(it, name)));
            if old.is_some() && old != new {
                self.violations
                    .push(format!("{call} changed the rows of {name} from {old:?} to {new:?}"));
            }
        }
    }

    fn count_work(&mut self, call: &Call, before: &Value, after: &Value) {
        let is_undo = call.mentions("UNDO_MAINTENANCE");
        let what = if is_undo { "snapshots restored" } else { "compactions" };
        self.count(what, added(before, after).count());
        self.count("snapshots expired", added(after, before).count());
    }
}

/// The snapshots that `after` has and `before` has not.
fn added<'a>(before: &'a Value, after: &'a Value) -> impl Iterator<Item = &'a Value> {
    let known = items(&before["snapshots"]);
    let is_new = |new: &&Value| known.iter().all(|it| it["snapshot-id"] != new["snapshot-id"]);
    items(&after["snapshots"]).iter().filter(is_new)
}
