//! What a table remembers of the catalog that it came from.

use serde::{Deserialize, Serialize};

use crate::{Location, sha256_hex};

/// The source table's file and UUID at the last import, hashed to keep each commit's write small.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Imported {
    file: String,
    uuid: String,
}

impl Imported {
    pub fn new(file: &Location, uuid: Option<&str>) -> Self {
        Self { file: of_file(file), uuid: hash(&uuid.unwrap_or_default().to_ascii_lowercase()) }
    }

    pub fn was_from(&self, file: &Location) -> bool {
        self.file == of_file(file)
    }

    /// Whether `next` is a later state of this table, which may have gained its UUID since.
    pub fn continues_as(&self, next: &Self) -> bool {
        self.uuid == next.uuid || self.uuid == hash("")
    }
}

fn of_file(file: &Location) -> String {
    hash(&format!("{}/{}", file.volume(), file.path()))
}

fn hash(text: &str) -> String {
    sha256_hex(text.as_bytes()).chars().take(32).collect()
}
