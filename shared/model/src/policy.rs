//! Maintenance policies. They tune Serac's own maintenance, and elsewhere make it send events.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Node, PolicyContent, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum PolicyType {
    #[serde(rename = "system.data-compaction")]
    DataCompaction,
    #[serde(rename = "system.metadata-compaction")]
    MetadataCompaction,
    #[serde(rename = "system.orphan-file-removal")]
    OrphanFileRemoval,
    #[serde(rename = "system.snapshot-expiry")]
    SnapshotExpiry,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Policy {
    #[serde(flatten)]
    pub node: Node,
    pub policy_type: PolicyType,
    pub description: Option<String>,
    /// JSON, as it was given.
    pub content: String,
    pub version: i32,
    /// Set first when the policy is dropped, so that it is attached to nothing new.
    pub deleting: bool,
}

impl Policy {
    /// Why the policy has no effect, if it was stored with content that would be refused today.
    pub fn problem(&self) -> Option<String> {
        let error = PolicyContent::parse(self.policy_type, &self.content).err()?;
        Some(format!("{error}. It makes no table due until that is mended"))
    }

    pub fn is_attached_to(&self, node: &Node) -> bool {
        node.policies.get(&self.policy_type).is_some_and(|it| it.policy == self.node.id)
    }

    /// Returns whether it was attached.
    pub fn detach_from(&self, node: &mut Node) -> bool {
        self.is_attached_to(node) && node.policies.remove(&self.policy_type).is_some()
    }
}

impl FromStr for PolicyType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        serde_json::from_value(name.into())
            .map_err(|_| Error::bad_request(format!("Unknown policy type: {name}")))
    }
}
