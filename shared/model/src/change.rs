//! History entries, and the recorded results of idempotent requests.

use serde::{Deserialize, Serialize};

use crate::{Address, Checksum, Error, Id, Location, Millis, Table};

/// Who changed an entity, when, and how. Every write but a commit carries one.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Change {
    pub entity: Id,
    pub principal: String,
    pub action: String,
    pub at: Millis,
    /// The entity's name, and whatever else the action named.
    pub detail: String,
    pub catalog: Option<String>,
    pub table: Option<ChangedTable>,
    /// When this entry leaves history.
    pub until: Millis,
}

/// The name and metadata file that a table or view had after a change.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ChangedTable {
    pub address: Address,
    #[serde(deserialize_with = "Location::deserialize_metadata_file")]
    pub metadata_location: Location,
    pub added: Option<AddedSnapshot>,
}

impl ChangedTable {
    pub fn of(table: &Table, added: Option<AddedSnapshot>) -> Self {
        let metadata_location = table.pointer.metadata_location.clone();
        Self { address: table.node.address.clone(), metadata_location, added }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AddedSnapshot {
    pub snapshot: i64,
    /// `append`, `overwrite`, `delete` or `replace`.
    pub operation: Option<String>,
}

/// The final result of a request that carried an `Idempotency-Key`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct IdempotencyRecord {
    pub principal: Id,
    pub key: String,
    /// A hash of the request, to detect a key that is reused for another request.
    pub request: String,
    pub outcome: Outcome,
    pub until: Millis,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Refused(Error),
    Done,
    /// A small reply, as JSON.
    Reply(String),
    /// The reply was the metadata in this file.
    Metadata {
        table: Id,
        #[serde(deserialize_with = "Location::deserialize_metadata_file")]
        file: Location,
        /// Absent if a remote catalog keeps the pointer.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        checksum: Option<Checksum>,
    },
}
