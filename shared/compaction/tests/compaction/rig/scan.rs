//! Reads a table as the specification says, with no regard for speed.

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::{Array, RecordBatch};
use roaring::RoaringTreemap;
use serde_json::{Value as Json, json};

use super::batches::{by_id, decode};
use super::{Row, Table, avro, number, text};

/// A row, its place, and its lineage from version 3 on.
#[derive(Debug, Clone)]
pub struct Found {
    pub row: Row,
    pub path: String,
    pub position: u64,
    pub lineage: Option<(i64, i64)>,
}

impl Table {
    pub fn head(&self) -> &Json {
        let id = &self.metadata["current-snapshot-id"];
        let snapshots = self.metadata["snapshots"].as_array().unwrap();
        snapshots.iter().find(|snapshot| snapshot["snapshot-id"] == *id).unwrap_or(&Json::Null)
    }

    pub fn manifests(&self) -> Vec<Json> {
        let list = self.head()["manifest-list"].as_str();
        list.map(|path| avro::read(&self.store.get(path))).unwrap_or_default()
    }

    /// Every entry, with what it inherits filled in, and with its `spec_id`.
    pub fn entries(&self) -> Vec<Json> {
        let mut entries = Vec::new();
        for manifest in self.manifests() {
            let file = self.store.get(text(&manifest["manifest_path"]));
            assert_eq!(manifest["manifest_length"], file.len());
            let mut next_row_id = manifest["first_row_id"].as_i64();
            let inherited = manifest["sequence_number"].as_i64().unwrap_or(0);
            for mut entry in avro::read(&file) {
                entry["spec_id"] = manifest["partition_spec_id"].clone();
                if entry["snapshot_id"].is_null() {
                    entry["snapshot_id"] = manifest["added_snapshot_id"].clone();
                }
                for key in ["sequence_number", "file_sequence_number"] {
                    if entry[key].is_null() {
                        assert!(entry["status"] == 1 || inherited == 0);
                        entry[key] = inherited.into();
                    }
                }
                if entry["status"] != 2 {
                    let least = manifest["min_sequence_number"].as_i64().unwrap_or(0);
                    assert!(least <= number(&entry["sequence_number"]));
                    let file = &mut entry["data_file"];
                    if let Some(next) = next_row_id.filter(|_| file["first_row_id"].is_null()) {
                        file["first_row_id"] = next.into();
                        next_row_id = Some(next + number(&file["record_count"]));
                    }
                }
                entries.push(entry);
            }
        }
        entries
    }

    pub fn live(&self) -> Vec<Json> {
        self.entries().into_iter().filter(|entry| entry["status"] != 2).collect()
    }

    /// The `data_file` of each live data file.
    pub fn data_files(&self) -> Vec<Json> {
        self.live().into_iter().filter(is_data).map(|entry| entry["data_file"].clone()).collect()
    }

    pub fn delete_files(&self) -> Vec<Json> {
        let deletes = self.live().into_iter().filter(|entry| !is_data(entry));
        deletes.map(|entry| entry["data_file"].clone()).collect()
    }

    pub fn read(&self, file: &Json) -> RecordBatch {
        decode(self.store.get(text(&file["file_path"])))
    }

    pub fn scan(&self) -> Vec<Found> {
        let (data, deletes): (Vec<_>, Vec<_>) = self.live().into_iter().partition(is_data);
        let mut found = Vec::new();
        for entry in data {
            let (file, sequence) = (&entry["data_file"], number(&entry["sequence_number"]));
            let batch = self.read(file);
            assert_eq!(file["record_count"], batch.num_rows());
            let positions = self.deleted_positions(&entry, &deletes);
            let keys = self.deleted_keys(&entry, &deletes);
            for at in (0..batch.num_rows()).filter(|at| !positions.contains(*at as u64)) {
                let key = |ids: &[i32]| Json::from_iter(ids.iter().map(|id| cell(&batch, *id, at)));
                if keys.iter().any(|(ids, deleted)| key(ids) == *deleted) {
                    continue;
                }
                let lineage = file["first_row_id"].as_i64().map(|first| {
                    let id = cell(&batch, 2_147_483_540, at).as_i64().unwrap_or(first + at as i64);
                    (id, cell(&batch, 2_147_483_539, at).as_i64().unwrap_or(sequence))
                });
                let row = Row {
                    id: number(&cell(&batch, 1, at)),
                    part: number(&cell(&batch, 2, at)) as i32,
                    name: cell(&batch, 3, at).as_str().map(str::to_owned),
                };
                assert!(entry["spec_id"] == 1 || file["partition"]["part"] == row.part);
                let path = text(&file["file_path"]).to_owned();
                found.push(Found { row, path, position: at as u64, lineage });
            }
        }
        found.sort_by_key(|found| (found.row.clone(), found.lineage));
        found
    }

    pub fn rows(&self) -> Vec<Row> {
        self.scan().into_iter().map(|found| found.row).collect()
    }

    pub fn ids(&self) -> Vec<i64> {
        self.rows().into_iter().map(|row| row.id).collect()
    }

    pub fn lineage(&self) -> Vec<(Row, Option<(i64, i64)>)> {
        self.scan().into_iter().map(|found| (found.row, found.lineage)).collect()
    }

    pub(super) fn deleted_positions(&self, data: &Json, deletes: &[Json]) -> RoaringTreemap {
        let (path, mut positions) = (&data["data_file"]["file_path"], RoaringTreemap::new());
        for delete in
            deletes.iter().filter(|it| same_partition(it, data) && newer_by(it, data) >= 0)
        {
            let file = &delete["data_file"];
            if file["file_format"] == "PUFFIN" {
                if file["referenced_data_file"] == *path {
                    let puffin = self.store.get(text(&file["file_path"]));
                    let bitmap = &puffin[number(&file["content_offset"]) as usize + 8..];
                    return RoaringTreemap::deserialize_from(bitmap).unwrap();
                }
            } else if file["content"] == 1 {
                let batch = self.read(file);
                let rows =
                    (0..batch.num_rows()).filter(|at| cell(&batch, 2_147_483_546, *at) == *path);
                positions.extend(rows.map(|at| number(&cell(&batch, 2_147_483_545, at)) as u64));
            }
        }
        positions
    }

    fn deleted_keys(&self, data: &Json, deletes: &[Json]) -> Vec<(Vec<i32>, Json)> {
        let mut keys = Vec::new();
        for delete in deletes.iter().filter(|delete| delete["data_file"]["content"] == 2) {
            if newer_by(delete, data) > 0
                && (delete["spec_id"] == 1 || same_partition(delete, data))
            {
                let ids = delete["data_file"]["equality_ids"].clone();
                let ids: Vec<i32> = serde_json::from_value(ids).unwrap();
                let batch = self.read(&delete["data_file"]);
                for at in 0..batch.num_rows() {
                    keys.push((ids.clone(), ids.iter().map(|id| cell(&batch, *id, at)).collect()));
                }
            }
        }
        keys
    }
}

pub fn is_data(entry: &Json) -> bool {
    entry["data_file"]["content"].as_i64().unwrap_or(0) == 0
}

fn same_partition(a: &Json, b: &Json) -> bool {
    a["spec_id"] == b["spec_id"] && a["data_file"]["partition"] == b["data_file"]["partition"]
}

fn newer_by(delete: &Json, data: &Json) -> i64 {
    number(&delete["sequence_number"]) - number(&data["sequence_number"])
}

fn cell(batch: &RecordBatch, id: i32, at: usize) -> Json {
    let Some(column) = by_id(batch, id).filter(|column| column.is_valid(at)) else {
        return Json::Null;
    };
    (column.as_primitive_opt::<Int64Type>().map(|values| json!(values.value(at))))
        .or(column.as_primitive_opt::<Int32Type>().map(|values| json!(values.value(at))))
        .unwrap_or_else(|| json!(column.as_string::<i32>().value(at)))
}
