//! Writes a table as an engine would: data files, then manifests, then a commit.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use http::Method;
use serac_model::Millis;
use serde_json::{Value, json};

use super::Demo;
use super::manifest::{self, ManifestEntry, PARTITION_FIELD_ID, Status};
use super::parquet::{self, Column};

pub const MAIN: &str = "main";

pub struct Table<'a> {
    demo: &'a Demo<'a>,
    route: String,
    location: String,
    schema: Value,
    spec: Vec<Value>,
    sequence_number: i64,
    /// Each branch's newest snapshot, with the files in it.
    branches: BTreeMap<&'static str, (i64, Vec<ManifestEntry>)>,
}

pub struct Write {
    pub branch: &'static str,
    pub operation: &'static str,
    pub at: Millis,
    /// The partitions whose files go.
    pub removes: Vec<&'static str>,
    /// New files, each with its partition.
    pub adds: Vec<(Option<&'static str>, Vec<Column>)>,
}

impl Write {
    pub fn append(at: Millis, adds: Vec<(Option<&'static str>, Vec<Column>)>) -> Self {
        Self { branch: MAIN, operation: "append", at, removes: Vec::new(), adds }
    }
}

pub fn schema(id: i64, columns: &[Column]) -> Value {
    let field = |it: &Column| {
        let kind = it.values.iceberg_type();
        json!({ "id": it.id, "name": it.name, "required": it.required, "type": kind, "doc": it.doc })
    };
    json!({ "type": "struct", "schema-id": id, "fields": Value::from_iter(columns.iter().map(field)) })
}

impl<'a> Table<'a> {
    /// A table with no partitions, and one file of these rows.
    pub async fn filled(
        demo: &'a Demo<'a>,
        name: (&str, &str),
        comment: &str,
        columns: Vec<Column>,
    ) -> Result<Self> {
        let mut table = Self::create(demo, name, comment, &columns, None).await?;
        table.write(Write::append(demo.now(), vec![(None, columns)])).await.map(|()| table)
    }

    /// The ids of the `columns` must count from 1, which is how a new table numbers them.
    pub async fn create(
        demo: &'a Demo<'a>,
        (namespace, name): (&str, &str),
        comment: &str,
        columns: &[Column],
        partitioned_by: Option<&Column>,
    ) -> Result<Self> {
        let schema = schema(0, columns);
        let spec = Vec::from_iter(partitioned_by.map(|it| {
            json!({ "source-id": it.id, "field-id": PARTITION_FIELD_ID, "name": it.name, "transform": "identity" })
        }));
        let body = json!({
            "name": name,
            "schema": schema,
            "partition-spec": { "spec-id": 0, "fields": spec },
            "properties": { "comment": comment, "format-version": "2" },
        });
        let created = demo.iceberg(Method::POST, &format!("{namespace}/tables"), body).await?;
        let location = created["metadata"]["location"].as_str().context("no location")?.to_owned();
        let route = format!("{namespace}/tables/{name}");
        Ok(Self {
            demo,
            route,
            location,
            schema,
            spec,
            sequence_number: 0,
            branches: BTreeMap::new(),
        })
    }

    pub async fn drop(self) -> Result<()> {
        self.demo.iceberg(Method::DELETE, &self.route, Value::Null).await.map(drop)
    }

    pub async fn evolve(&mut self, columns: &[Column]) -> Result<()> {
        self.schema = schema(self.schema["schema-id"].as_i64().unwrap_or(0) + 1, columns);
        self.commit(json!([
            { "action": "add-schema", "schema": self.schema },
            { "action": "set-current-schema", "schema-id": -1 },
        ]))
        .await
    }

    /// Names the newest snapshot of `main`.
    pub async fn tag(&self, name: &str) -> Result<()> {
        let (snapshot, _) = self.branches.get(MAIN).context("nothing to tag")?;
        self.commit(json!([set_ref(name, "tag", *snapshot)])).await
    }

    /// A new branch starts at `main`.
    pub async fn write(&mut self, write: Write) -> Result<()> {
        let id = (i64::from_le_bytes(self.demo.platform.random()) & i64::MAX) | 1 << 62;
        self.sequence_number += 1;
        let head = self.branches.get(write.branch).or(self.branches.get(MAIN)).cloned();
        let (parent, entries) = head.unzip();
        let mut entries = entries.unwrap_or_default();
        for entry in &mut entries {
            entry.status = Status::Existing;
            if entry.partition.is_some_and(|partition| write.removes.contains(&partition)) {
                (entry.status, entry.snapshot) = (Status::Deleted, id);
            }
        }
        for (number, (partition, columns)) in write.adds.iter().enumerate() {
            let (path, file) =
                (format!("{}/data/{id}-{number}.parquet", self.location), parquet::write(columns));
            entries.push(ManifestEntry {
                status: Status::Added,
                snapshot: id,
                sequence_number: self.sequence_number,
                path: path.clone(),
                partition: *partition,
                rows: columns.first().map_or(0, |column| column.values.len()),
                bytes: file.len(),
            });
            self.demo.write(&path, file).await?;
        }

        let mut snapshot = json!({
            "snapshot-id": id,
            "sequence-number": self.sequence_number,
            "timestamp-ms": write.at,
            "schema-id": self.schema["schema-id"],
            "manifest-list": self.write_manifests(id, &entries).await?,
            "summary": summary(write.operation, &entries),
        });
        if let Some(parent) = parent {
            snapshot["parent-snapshot-id"] = parent.into();
        }
        let add = json!({ "action": "add-snapshot", "snapshot": snapshot });
        self.commit(json!([add, set_ref(write.branch, "branch", id)])).await?;
        entries.retain(|entry| entry.status != Status::Deleted);
        self.branches.insert(write.branch, (id, entries));
        Ok(())
    }

    /// Returns the manifest list's location.
    async fn write_manifests(&self, snapshot: i64, entries: &[ManifestEntry]) -> Result<String> {
        let [manifest_path, list_path] = ["manifest", "snap"]
            .map(|kind| format!("{}/metadata/{kind}-{snapshot}.avro", self.location));
        let manifest = manifest::manifest(&self.schema, &self.spec, entries)?;
        let list = manifest::list(
            (snapshot, self.sequence_number),
            (&manifest_path, manifest.len()),
            entries,
        )?;
        self.demo.write(&manifest_path, manifest).await?;
        self.demo.write(&list_path, list).await.map(|()| list_path)
    }

    async fn commit(&self, updates: Value) -> Result<()> {
        let body = json!({ "requirements": [], "updates": updates });
        self.demo.iceberg(Method::POST, &self.route, body).await.map(drop)
    }
}

fn set_ref(name: &str, kind: &str, snapshot: i64) -> Value {
    json!({ "action": "set-snapshot-ref", "ref-name": name, "type": kind, "snapshot-id": snapshot })
}

fn summary(operation: &str, entries: &[ManifestEntry]) -> Value {
    use Status::*;
    let mut summary = json!({
        "operation": operation,
        "total-delete-files": "0",
        "total-position-deletes": "0",
        "total-equality-deletes": "0",
    });
    for (statuses, [files, rows, bytes]) in [
        (&[Added][..], ["added-data-files", "added-records", "added-files-size"]),
        (&[Deleted], ["deleted-data-files", "deleted-records", "removed-files-size"]),
        (&[Added, Existing], ["total-data-files", "total-records", "total-files-size"]),
    ] {
        let counted = || entries.iter().filter(|entry| statuses.contains(&entry.status));
        summary[files] = counted().count().to_string().into();
        summary[rows] = counted().map(|entry| entry.rows).sum::<usize>().to_string().into();
        summary[bytes] = counted().map(|entry| entry.bytes).sum::<usize>().to_string().into();
    }
    summary
}
