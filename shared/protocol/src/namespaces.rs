//! Namespaces.

use std::collections::BTreeSet;

use serac_model::{NamespacePath, Properties};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CreateNamespaceRequest {
    pub namespace: NamespacePath,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub properties: Option<Properties>,
}

/// A namespace, as a create or a load returns it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LoadedNamespace {
    pub namespace: Vec<String>,
    pub properties: Properties,
}

/// One page of the namespaces directly below a parent.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct NamespaceList {
    pub namespaces: Vec<NamespacePath>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_page_token: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct UpdateNamespaceRequest {
    pub updates: Option<Properties>,
    pub removals: Option<BTreeSet<String>>,
}

/// What became of each key that an update named.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PropertyChanges {
    pub updated: Vec<String>,
    pub removed: Vec<String>,
    pub missing: Vec<String>,
}
