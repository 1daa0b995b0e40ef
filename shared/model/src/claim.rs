//! Claims on storage folders. They keep two entities' folders from overlapping, even in a race.

use serde::{Deserialize, Serialize};

use crate::{Address, Id, Location, Millis};

/// Which claims are checked against each other: those of catalogs, or those of their content.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ClaimSpace {
    Catalogs,
    Content,
}

/// All the entities that own exactly this folder, or are about to.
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
    /// The table was dropped. A permitted new table may take the folder, which cancels the purge.
    Dropped,
    /// Files are being deleted, so no table may claim an overlapping folder.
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
    /// No other claim of the same [`ClaimSpace`] may overlap the folder.
    Exclusive,
    /// A namespace: its own content lies in the folder, and its siblings must not.
    Container { parent: Id },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pending {
    /// A hash of the creator and the new name. A retry with the same hash may take the claim over.
    pub author: String,
    pub until: Millis,
    /// A staged create has credentials for the folder, so waiting will not free it.
    pub staged: bool,
    /// The folder's owner is having files deleted, so no other table may come to share it now.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub deleting: bool,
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

impl Staging {
    /// Whether it still holds. `parent` is the namespace, or the mount, that has the name now.
    pub fn is_live(&self, parent: Id, now: Millis) -> bool {
        self.parent == parent && self.until > now
    }
}
