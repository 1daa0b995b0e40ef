//! Keeping things from being dropped, and erasing what an undo could bring back.

use serac_model::{Id, Kind};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Protection {
    pub protected: bool,
    /// What is protected among the entity and those above it, outermost first.
    pub by: Vec<ProtectedEntity>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ProtectedEntity {
    pub kind: Kind,
    /// Its name within the catalog. Empty for the catalog.
    pub path: Vec<String>,
}

/// The erasure that a request has begun. The maintenance function and the worker carry it out.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Erasure {
    /// Whether a table has the name now.
    pub live: bool,
    /// How many snapshots that table still has. Their files stay.
    pub snapshots_kept: u64,
    /// The tables that were dropped under the name. Each leaves the dropped list once it is erased.
    pub dropped: Vec<Id>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ErasureStatus {
    pub finished: bool,
    /// Why some of it was not erased.
    pub failures: Vec<String>,
}
