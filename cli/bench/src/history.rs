//! Commits like those of a Spark job that appends. They name files that nobody writes.

use std::collections::VecDeque;

use serac_platform::{Clock, Entropy, SystemClock, SystemEntropy};
use serde::Deserialize;
use serde_json::{Value, json};

const COLUMNS: usize = 20;

/// What a writer must know of a table, so that it can commit without loading it.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct History {
    table_uuid: String,
    location: String,
    last_sequence_number: i64,
    last_updated_ms: i64,
    current_snapshot_id: Option<i64>,
    /// Those that this writer has added, oldest first.
    #[serde(skip)]
    added: VecDeque<i64>,
}

impl History {
    /// The body that creates a table, whose metadata log will be no longer than its history.
    pub fn definition(name: &str, snapshots: usize) -> Value {
        let column = |id: usize| {
            let kind = ["long", "string", "timestamptz", "double"][id % 4];
            json!({ "id": id, "name": format!("column_{id}"), "type": kind, "required": false })
        };
        let log = snapshots.clamp(1, 100).to_string();
        json!({
            "name": name,
            "schema": { "type": "struct", "fields": Value::from_iter((1..=COLUMNS).map(column)) },
            "properties": { "format-version": "2", "write.metadata.previous-versions-max": log },
        })
    }

    /// From the reply to a load or a create.
    pub fn of(reply: &[u8]) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Loaded {
            metadata: History,
        }
        let mut history = serde_json::from_slice::<Loaded>(reply)?.metadata;
        history.current_snapshot_id.take_if(|id| *id == -1);
        Ok(history)
    }

    pub fn head(&self) -> Option<i64> {
        self.current_snapshot_id
    }

    /// As many appends towards `snapshots` as keep one request under 4 MB.
    pub fn grow_towards(&mut self, snapshots: usize) -> Value {
        self.append(snapshots.saturating_sub(self.snapshots()).min(1_000))
    }

    pub fn snapshots(&self) -> usize {
        self.added.len()
    }

    /// One commit that adds `count` snapshots. This history then assumes that it landed.
    pub fn append(&mut self, count: usize) -> Value {
        let requirements = self.requirements();
        let updates = (0..count).flat_map(|_| {
            let snapshot = self.next_snapshot();
            let publish = json!({
                "action": "set-snapshot-ref", "ref-name": "main", "type": "branch",
                "snapshot-id": snapshot["snapshot-id"],
            });
            [json!({ "action": "add-snapshot", "snapshot": snapshot }), publish]
        });
        json!({ "requirements": requirements, "updates": Value::from_iter(updates) })
    }

    /// One commit that expires all but the newest `keep` snapshots.
    pub fn expire(&mut self, keep: usize) -> Value {
        let old = self.added.drain(..self.added.len().saturating_sub(keep.max(1)));
        let removal =
            json!({ "action": "remove-snapshots", "snapshot-ids": Value::from_iter(old) });
        json!({ "requirements": self.requirements(), "updates": [removal] })
    }

    fn requirements(&self) -> Value {
        json!([
            { "type": "assert-table-uuid", "uuid": self.table_uuid },
            { "type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": self.current_snapshot_id },
        ])
    }

    fn next_snapshot(&mut self) -> Value {
        let id = i64::from_be_bytes(random()) & i64::MAX;
        self.last_sequence_number += 1;
        self.last_updated_ms = self.last_updated_ms.max(SystemClock.now().0);
        self.added.push_back(id);
        let (n, rows) = (self.last_sequence_number, id % 1_000_000);
        let mut snapshot = json!({
            "snapshot-id": id,
            "sequence-number": n,
            "timestamp-ms": self.last_updated_ms,
            "schema-id": 0,
            "manifest-list": format!("{}/metadata/snap-{id}-1-{}.avro", self.location, new_uuid()),
            "summary": {
                "operation": "append",
                "spark.app.id": format!("application_{}", id % 10_000_000_000_000),
                "added-data-files": "4",
                "added-records": rows.to_string(),
                "added-files-size": (rows * 57).to_string(),
                "changed-partition-count": "1",
                "total-records": (n * 500_000 + rows).to_string(),
                "total-files-size": (n * 28_500_000 + rows).to_string(),
                "total-data-files": (n * 4).to_string(),
                "total-delete-files": "0",
                "total-position-deletes": "0",
                "total-equality-deletes": "0",
                "engine-name": "spark",
                "engine-version": "4.1.0",
            },
        });
        if let Some(parent) = self.current_snapshot_id.replace(id) {
            snapshot["parent-snapshot-id"] = parent.into();
        }
        snapshot
    }
}

pub(super) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    SystemEntropy.fill(&mut bytes);
    bytes
}

/// Of version 7, which the specification asks of an idempotency key.
pub(super) fn new_uuid() -> uuid::Uuid {
    let now = SystemClock.now().0.unsigned_abs();
    uuid::Builder::from_unix_timestamp_millis(now, &random()).into_uuid()
}
