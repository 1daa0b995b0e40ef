//! Maintenance policies, and where they are attached.

use serac_model::{
    Address, ErrorKind, Kind, NamespacePath, Policy, PolicyType, Properties, Result,
};
use serde::{Deserialize, Serialize};

/// The body that creates a policy.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NewPolicy {
    pub name: String,
    #[serde(rename = "type")]
    pub policy_type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default)]
    pub content: String,
}

/// Replaces both the description and the content.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct PolicyUpdate {
    pub current_policy_version: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default)]
    pub content: String,
}

/// A policy as the API shows it.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct PolicyInfo {
    pub name: String,
    pub policy_type: PolicyType,
    pub inheritable: bool,
    /// JSON, as it was given.
    #[serde(default)]
    pub content: String,
    pub version: i32,
    pub description: Option<String>,
    /// Why the policy has no effect, if its content is not valid.
    pub problem: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PolicyReply<T = PolicyInfo> {
    pub policy: T,
}

/// The body that attaches a policy, or detaches it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PolicyMapping {
    pub target: PolicyTarget,
    #[serde(default)]
    pub parameters: Properties,
}

/// What a policy can be attached to: a catalog, a namespace or an Iceberg table.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PolicyTarget {
    #[serde(rename = "type")]
    pub kind: TargetKind,
    #[serde(default)]
    pub path: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TargetKind {
    Catalog,
    Namespace,
    TableLike,
}

/// The policies that apply to a target: at most one of each type.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct ApplicablePolicyList {
    pub applicable_policies: Vec<ApplicablePolicyInfo>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ApplicablePolicyInfo {
    #[serde(flatten)]
    pub policy: PolicyInfo,
    /// It is attached further up, and not to the target itself.
    pub inherited: bool,
    /// Where the policy itself is kept.
    pub namespace: NamespacePath,
}

impl From<&Policy> for PolicyInfo {
    fn from(policy: &Policy) -> Self {
        Self {
            name: policy.node.address.name().to_owned(),
            policy_type: policy.policy_type,
            inheritable: true,
            content: policy.content.clone(),
            version: policy.version,
            description: policy.description.clone(),
            problem: policy.problem(),
        }
    }
}

impl PolicyTarget {
    pub fn table(address: &Address) -> Self {
        Self { kind: TargetKind::TableLike, path: address.path.clone() }
    }

    /// The table in `namespace`, or else the namespace, or with no levels the catalog.
    pub fn nearest(mut namespace: Vec<String>, table: Option<&str>) -> Self {
        let kind = match table {
            _ if namespace.is_empty() => TargetKind::Catalog,
            None => TargetKind::Namespace,
            Some(table) => {
                namespace.push(table.to_owned());
                TargetKind::TableLike
            }
        };
        Self { kind, path: namespace }
    }

    pub fn address_in(&self, catalog: &str) -> Result<Address> {
        let kind = match self.kind {
            TargetKind::Catalog => return Ok(Address::catalog(catalog)),
            _ if self.path.is_empty() => {
                return Err(ErrorKind::InvalidValue
                    .because("Invalid value: a target other than the catalog needs a path"));
            }
            TargetKind::Namespace => Kind::Namespace,
            TargetKind::TableLike => Kind::Table,
        };
        Ok(Address { kind, catalog: catalog.to_owned(), path: self.path.clone() })
    }
}
