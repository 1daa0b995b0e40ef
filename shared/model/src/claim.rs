//! Claims on folders, which keep two owners from overlapping under any race.

use serde::{Deserialize, Serialize};

use crate::{Address, Id, Location, Millis};

/// Catalogs are compared only with catalogs, so their claims are kept apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ClaimSpace {
    Catalogs,
    Content,
}

/// Everyone who has, or is about to have, exactly this folder.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Claim {
    pub space: ClaimSpace,
    pub folder: Location,
    /// More than one only where a catalog allows overlap.
    pub holders: Vec<Holder>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Holder {
    pub entity: Id,
    pub role: HolderRole,
    #[serde(rename = "tenure")]
    pub state: HolderState,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HolderState {
    Pending(Pending),
    /// The entity exists.
    Owned,
    /// Yields to a table whose creator may take the folder over, which cancels the purge.
    Dropped,
    /// Files are being deleted, so no table may come near.
    Purging,
}

impl Holder {
    pub fn pending(&self) -> Option<&Pending> {
        match &self.state {
            HolderState::Pending(pending) => Some(pending),
            HolderState::Owned | HolderState::Dropped | HolderState::Purging => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HolderRole {
    /// Nothing else of its space may lie in or around the folder.
    Exclusive,
    /// A namespace: its own content lies in the folder, and its siblings must not.
    Container { parent: Id },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pending {
    /// A hash of who is creating which name. The same author may take the claim over.
    pub author: String,
    pub until: Millis,
    /// A staged create has credentials for the folder, so waiting will not free it.
    pub staged: bool,
}

/// A staged create: a table that does not exist yet, though its author has its folders.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Staging {
    pub principal: Id,
    pub address: Address,
    pub parent: Id,
    pub location: Location,
    pub folders: Vec<Location>,
    /// Where its first metadata file will go. An older Serac did not record that.
    #[serde(default)]
    pub metadata_folder: Option<Location>,
    pub until: Millis,
}
