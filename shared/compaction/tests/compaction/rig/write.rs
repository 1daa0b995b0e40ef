//! What an engine does to a table. A new file is a manifest entry, with the `spec_id` it is for.

use std::collections::BTreeMap;

use arrow_array::{ArrayRef, Int32Array, Int64Array, StringArray};
use arrow_schema::Field;
use bytes::Bytes;
use roaring::RoaringTreemap;
use serde_json::{Value as Json, json};

use super::batches::{column, encode};
use super::scan::is_data;
use super::{FOLDER, Found, NOW, Row, Table, avro, number, text};

fn columns(rows: &[Row]) -> Vec<(Field, ArrayRef)> {
    vec![
        column(1, "id", Int64Array::from_iter_values(rows.iter().map(|row| row.id))),
        column(2, "part", Int32Array::from_iter_values(rows.iter().map(|row| row.part))),
        column(3, "name", StringArray::from_iter(rows.iter().map(|row| row.name.as_deref()))),
    ]
}

impl Table {
    fn store_new(&mut self, extension: &str, body: impl Into<Bytes>) -> String {
        self.names += 1;
        let path = format!("{FOLDER}/engine/{:06}.{extension}", self.names);
        self.store.put(&path, body);
        path
    }

    /// With no partition, it has the unpartitioned spec.
    pub fn file(&mut self, part: Option<i32>, rows: usize, body: Bytes) -> Json {
        json!({ "status": 1, "spec_id": i32::from(part.is_none()), "data_file": {
            "content": 0,
            "file_size_in_bytes": body.len(),
            "file_path": self.store_new("parquet", body),
            "file_format": "parquet",
            "partition": part.map_or(json!({}), |part| json!({ "part": part })),
            "record_count": rows,
        }})
    }

    pub fn file_of(&mut self, part: Option<i32>, columns: Vec<(Field, ArrayRef)>) -> Json {
        self.file(part, columns[0].1.len(), encode(columns))
    }

    pub fn data(&mut self, part: Option<i32>, rows: &[Row]) -> Json {
        self.file_of(part, columns(rows))
    }

    /// Commits a file with these ids to a partition, and returns its path.
    pub fn append(&mut self, part: i32, ids: impl IntoIterator<Item = i64>) -> String {
        let file = self.data(Some(part), &super::rows(part, ids));
        self.commit(vec![file.clone()]);
        text(&file["data_file"]["file_path"]).to_owned()
    }

    pub fn append_columns(&mut self, columns: Vec<(Field, ArrayRef)>) {
        let file = self.file_of(None, columns);
        self.commit(vec![file]);
    }

    pub fn position_deletes(&mut self, part: Option<i32>, deleted: &[(&str, u64)]) -> Json {
        let paths = StringArray::from_iter_values(deleted.iter().map(|it| it.0));
        let positions = Int64Array::from_iter_values(deleted.iter().map(|it| it.1 as i64));
        let columns = vec![
            column(2_147_483_546, "file_path", paths),
            column(2_147_483_545, "pos", positions),
        ];
        let mut entry = self.file_of(part, columns);
        entry["data_file"]["content"] = 1.into();
        entry
    }

    pub fn equality_deletes(&mut self, part: Option<i32>, ids: &[usize], keys: &[Row]) -> Json {
        let all = columns(keys);
        let mut entry = self.file_of(part, ids.iter().map(|id| all[id - 1].clone()).collect());
        entry["data_file"]["content"] = 2.into();
        entry["data_file"]["equality_ids"] = ids.into();
        entry
    }

    /// Deletes rows by position, as the table's version asks. Deletion vectors share a file.
    pub fn delete_where(&mut self, chosen: impl Fn(&Found) -> bool) {
        let (data, deletes): (Vec<_>, Vec<_>) = self.live().into_iter().partition(is_data);
        let found: Vec<_> = self.scan().into_iter().filter(chosen).collect();
        let (mut new, mut puffin, mut targets) = (Vec::new(), b"PFA1".to_vec(), Vec::new());
        for entry in data {
            let path = text(&entry["data_file"]["file_path"]);
            let positions = found.iter().filter(|it| it.path == path).map(|it| it.position);
            let mut positions = RoaringTreemap::from_iter(positions);
            if positions.is_empty() {
                continue;
            }
            let part = entry["data_file"]["partition"]["part"].as_i64().map(|part| part as i32);
            let mut delete =
                self.position_deletes(part, &Vec::from_iter(positions.iter().map(|at| (path, at))));
            let file = &mut delete["data_file"];
            if self.version() == 2 {
                let bounds = json!([{ "key": 2_147_483_546, "value": path.as_bytes() }]);
                (file["lower_bounds"], file["upper_bounds"]) = (bounds.clone(), bounds);
            } else {
                positions |= self.deleted_positions(&entry, &deletes);
                let mut blob = vec![0xd1, 0xd3, 0x39, 0x64];
                positions.serialize_into(&mut blob).unwrap();
                file["file_format"] = "PUFFIN".into();
                file["referenced_data_file"] = path.into();
                file["record_count"] = positions.len().into();
                file["content_offset"] = puffin.len().into();
                file["content_size_in_bytes"] = (blob.len() + 8).into();
                puffin.extend((blob.len() as u32).to_be_bytes());
                puffin.extend(&blob);
                puffin.extend(crc32fast::hash(&blob).to_be_bytes());
                targets.push(json!(path));
            }
            new.push(delete);
        }
        if targets.is_empty() {
            return self.commit(new);
        }
        let (bytes, path) = (puffin.len(), self.store_new("puffin", puffin));
        for delete in &mut new {
            delete["data_file"]["file_path"] = path.as_str().into();
            delete["data_file"]["file_size_in_bytes"] = bytes.into();
        }
        self.overwrite(new, |file| targets.contains(&file["referenced_data_file"]));
    }

    /// Adds files in new manifests.
    pub fn commit(&mut self, entries: Vec<Json>) {
        self.snapshot(entries, self.manifests());
    }

    /// Adds and removes files, and merges all manifests as it does.
    pub fn overwrite(&mut self, mut entries: Vec<Json>, is_removed: impl Fn(&Json) -> bool) {
        for mut entry in self.live().into_iter().filter(|entry| !is_removed(&entry["data_file"])) {
            entry["status"] = 0.into();
            entry["data_file"]["content"] =
                entry["data_file"]["content"].as_i64().unwrap_or(0).into();
            entries.push(entry);
        }
        self.snapshot(entries, Vec::new());
    }

    fn snapshot(&mut self, entries: Vec<Json>, mut list: Vec<Json>) {
        self.names += 1;
        let (id, version) = (self.names, self.version());
        let sequence =
            if version == 1 { 0 } else { number(&self.metadata["last-sequence-number"]) + 1 };
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for entry in entries {
            groups.entry((number(&entry["spec_id"]), !is_data(&entry))).or_default().push(entry);
        }
        for ((spec_id, has_deletes), entries) in groups {
            let partition = if spec_id == 0 { &self.partition_fields[..] } else { &[] };
            let schema = avro::manifest_schema(version, partition, &self.extra_fields);
            let body = avro::write(&schema, &entries, self.codec);
            let numbers =
                entries.iter().map(|it| it["sequence_number"].as_i64().unwrap_or(sequence));
            let mut manifest = json!({
                "manifest_length": body.len(), "manifest_path": self.store_new("avro", body),
                "partition_spec_id": spec_id, "content": i32::from(has_deletes),
                "added_snapshot_id": id, "list_note": "of the engine",
                "sequence_number": sequence, "min_sequence_number": numbers.min(),
            });
            for (status, name) in ["existing", "added", "deleted"].iter().enumerate() {
                let entries = entries.iter().filter(|entry| entry["status"] == status);
                let rows: Vec<_> =
                    entries.map(|it| number(&it["data_file"]["record_count"])).collect();
                manifest[format!("{name}_files_count")] = rows.len().into();
                manifest[format!("{name}_rows_count")] = rows.iter().sum::<i64>().into();
            }
            list.insert(0, manifest);
        }
        let first_row_id = number(&self.metadata["next-row-id"]);
        let mut next = first_row_id;
        for manifest in &mut list {
            for key in ["content", "sequence_number", "min_sequence_number"] {
                manifest[key] = manifest[key].as_i64().unwrap_or(0).into();
            }
            if version >= 3 && manifest["content"] == 0 && manifest["first_row_id"].is_null() {
                manifest["first_row_id"] = next.into();
                next += number(&manifest["added_rows_count"])
                    + number(&manifest["existing_rows_count"]);
            }
        }
        let list = avro::write(&avro::list_schema(version), &list, self.codec);
        let snapshot = json!({
            "snapshot-id": id, "parent-snapshot-id": self.head()["snapshot-id"],
            "sequence-number": sequence, "timestamp-ms": NOW,
            "manifest-list": self.store_new("avro", list),
            "first-row-id": first_row_id, "added-rows": next - first_row_id,
            "summary": { "operation": "overwrite", "flink.max-committed-checkpoint-id": "7" },
        });
        self.add_snapshot(snapshot);
    }
}
