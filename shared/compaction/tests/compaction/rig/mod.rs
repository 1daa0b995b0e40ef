//! A table in memory. Its spec 0 is the identity of `part`, and its spec 1 is unpartitioned.

pub mod avro;
pub mod batches;
mod scan;
mod store;
mod write;

use std::sync::Arc;

use apache_avro::Codec;
use bytes::Bytes;
use serac_compaction::ParquetCompactor;
use serac_iceberg::{TableChange, TableMetadata};
use serac_model::{Compaction, Compactor, DataCompaction, Proposal, Result, Rewrite};
use serde_json::{Value as Json, json};

pub use self::scan::Found;
pub use self::store::{FOLDER, Store};

const NOW: i64 = 1_800_000_000_000;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row {
    pub id: i64,
    pub part: i32,
    pub name: Option<String>,
}

/// Every fifth has no name.
pub fn rows(part: i32, ids: impl IntoIterator<Item = i64>) -> Vec<Row> {
    let name = |id: i64| {
        (id % 5 != 0).then(|| format!("{:x}", fastrand::Rng::with_seed(id as u64).u64(..)))
    };
    ids.into_iter().map(|id| Row { id, part, name: name(id) }).collect()
}

pub fn number(json: &Json) -> i64 {
    json.as_i64().unwrap()
}

pub fn text(json: &Json) -> &str {
    json.as_str().unwrap()
}

pub fn optional(id: i32, name: &str, kind: impl Into<Json>) -> Json {
    json!({ "id": id, "name": name, "required": false, "type": kind.into() })
}

/// One column's figure in a `data_file`.
pub fn metric(file: &Json, name: &str, id: i32) -> Json {
    let pair = file[name].as_array().into_iter().flatten().find(|pair| pair["key"] == id);
    pair.map_or(Json::Null, |pair| pair["value"].clone())
}

/// A function on a table, and a part of the reason that it should lead to.
pub type Case<T = ()> = (fn(&mut Table) -> T, &'static str);

pub struct Table {
    pub store: Arc<Store>,
    pub metadata: Json,
    pub settings: DataCompaction,
    /// How the engine writes manifests.
    pub partition_fields: Vec<Json>,
    pub extra_fields: Vec<Json>,
    pub codec: Codec,
    names: u64,
}

impl Table {
    pub fn new(version: u64) -> Self {
        let fields =
            [optional(1, "id", "long"), optional(2, "part", "int"), optional(3, "name", "string")];
        let part =
            json!({ "source-id": 2, "field-id": 1000, "name": "part", "transform": "identity" });
        Self {
            store: Arc::default(),
            metadata: json!({
                "format-version": version, "table-uuid": "9c12d441-03fe-4693-9a96-a0705ddf69c1",
                "location": FOLDER, "last-updated-ms": NOW, "properties": {},
                "last-column-id": 99, "current-schema-id": 0,
                "schemas": [{ "type": "struct", "schema-id": 0, "fields": fields }],
                "last-partition-id": 1000, "default-spec-id": 1,
                "partition-specs": [{ "spec-id": 0, "fields": [part] }, { "spec-id": 1, "fields": [] }],
                "default-sort-order-id": 0, "sort-orders": [{ "order-id": 0, "fields": [] }],
                "last-sequence-number": 0, "next-row-id": 0, "snapshots": [],
            }),
            settings: DataCompaction {
                target_file_bytes: 1 << 20,
                min_input_files: 2,
                min_delete_files: 1,
            },
            partition_fields: vec![avro::optional(1000, "part", "int")],
            extra_fields: Vec::new(),
            codec: Codec::Null,
            names: 0,
        }
    }

    /// With files of three rows each in partition 0, whose paths it returns too.
    pub fn with_files(version: u64, files: i64) -> (Self, Vec<String>) {
        let mut table = Self::new(version);
        let paths = (0..files).map(|file| table.append(0, file * 3..file * 3 + 3)).collect();
        (table, paths)
    }

    pub fn version(&self) -> u64 {
        self.metadata["format-version"].as_u64().unwrap()
    }

    pub fn json(&self) -> Bytes {
        self.metadata.to_string().into()
    }

    pub fn set(&mut self, property: &str, value: &str) {
        self.metadata["properties"][property] = value.into();
    }

    pub fn set_schema(&mut self, fields: impl IntoIterator<Item = Json>) {
        let schemas = self.metadata["schemas"].as_array_mut().unwrap();
        let id = schemas.len();
        schemas
            .push(json!({ "type": "struct", "schema-id": id, "fields": Json::from_iter(fields) }));
        self.metadata["current-schema-id"] = id.into();
    }

    /// Each field is a column, a transform, a direction and a null order.
    pub fn sort_by(&mut self, fields: &[(i32, &str, &str, &str)]) {
        let fields = fields.iter().map(|(id, transform, direction, nulls)| {
            json!({ "source-id": id, "transform": transform, "direction": direction, "null-order": nulls })
        });
        self.metadata["sort-orders"] =
            json!([{ "order-id": 4, "fields": Json::from_iter(fields) }]);
        self.metadata["default-sort-order-id"] = 4.into();
    }

    pub fn roll_back(&mut self, snapshot: &Json) {
        self.metadata["current-snapshot-id"] = snapshot["snapshot-id"].clone();
        self.metadata["refs"]["main"] =
            json!({ "type": "branch", "snapshot-id": snapshot["snapshot-id"] });
    }

    fn add_snapshot(&mut self, snapshot: Json) {
        self.roll_back(&snapshot);
        self.metadata["last-sequence-number"] =
            snapshot["sequence-number"].as_i64().unwrap_or(0).into();
        if let Some(first) = snapshot["first-row-id"].as_i64() {
            self.metadata["next-row-id"] = (first + number(&snapshot["added-rows"])).into();
        }
        self.metadata["snapshots"].as_array_mut().unwrap().push(snapshot);
    }

    pub async fn try_start(&self) -> Result<Compaction> {
        ParquetCompactor.compact_data(self.store.clone(), self.json(), &self.settings).await
    }

    /// A data compaction that has yet to be committed.
    pub async fn start(&self) -> Box<dyn Rewrite> {
        let compaction = self.try_start().await.unwrap();
        assert_eq!(compaction.left_for_engine, [""; 0]);
        compaction.rewrite.expect("nothing was due")
    }

    pub async fn start_manifests(&self, min_manifests: u64) -> Compaction {
        let compaction =
            ParquetCompactor.compact_manifests(self.store.clone(), self.json(), min_manifests);
        compaction.await.unwrap()
    }

    /// Commits the proposal and returns the counts of removed and added files, or else the
    /// conflict. Either way it deletes the spare files, so a wrong one fails the next scan.
    pub async fn finish(&mut self, mut rewrite: Box<dyn Rewrite>) -> Result<(u64, u64), String> {
        let proposal = rewrite.propose(self.json()).await.unwrap();
        for path in rewrite.spare_files() {
            self.store.state().files.remove(&path);
        }
        match proposal {
            Proposal::Conflict(reason) => Err(reason),
            Proposal::Snapshot { json, removed, added } => {
                self.accept(&json);
                Ok((removed, added))
            }
        }
    }

    /// Commits a proposed snapshot, which the catalog's own rules must allow.
    pub fn accept(&mut self, json: &str) {
        let update = format!(r#"{{"action": "add-snapshot", "snapshot": {json}}}"#);
        let change = TableChange {
            requirements: Vec::new(),
            updates: vec![serde_json::from_str(&update).unwrap()],
        };
        TableMetadata::parse(&self.json())
            .unwrap()
            .commit(&[&change], "previous.json", NOW)
            .unwrap();
        let snapshot: Json = serde_json::from_str(json).unwrap();
        assert_eq!(snapshot["parent-snapshot-id"], self.head()["snapshot-id"]);
        assert_eq!(snapshot["summary"]["operation"], "replace");
        self.add_snapshot(snapshot);
    }

    /// Compacts the data, and checks that a second call does nothing.
    pub async fn compact(&mut self) -> (u64, u64) {
        let counts = self.finish(self.start().await).await.unwrap();
        self.assert_idle().await;
        counts
    }

    /// The same, for a table of `Row`s, which must not change.
    pub async fn compact_rows(&mut self) -> (u64, u64) {
        let before = self.lineage();
        let counts = self.compact().await;
        assert_eq!(self.lineage(), before);
        counts
    }

    pub async fn assert_idle(&self) {
        assert_eq!(self.reasons().await, "");
    }

    /// Checks that nothing is written, and returns why.
    pub async fn reasons(&self) -> String {
        let writes = self.store.state().writes.len();
        let compaction = self.try_start().await.unwrap();
        assert!(compaction.rewrite.is_none() && !compaction.has_more);
        assert_eq!(self.store.state().writes.len(), writes);
        compaction.left_for_engine.join("\n")
    }

    pub fn only_file(&self) -> Json {
        let [file] = self.data_files().try_into().unwrap();
        file
    }
}

#[track_caller]
pub fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "{text:?} lacks {part:?}");
}
