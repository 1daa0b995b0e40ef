//! Iceberg tables, and the bodies that views share with them.
//!
//! Schemas, updates and the like keep the JSON text that they arrived in, so these requests cannot
//! be deserialized beneath `#[serde(flatten)]`.

use serac_iceberg::{PartitionSpec, Properties, Schema, SortOrder, TableRequirement, TableUpdate};
use serac_model::ObjectName;
use serde::{Deserialize, Serialize};

use crate::FileAccess;

/// One page of the tables, views, generic tables or policies in a namespace.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct IdentifierList {
    pub identifiers: Vec<ObjectName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_page_token: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct CreateTableRequest {
    pub name: String,
    pub schema: Schema,
    pub location: Option<String>,
    pub partition_spec: Option<PartitionSpec>,
    pub write_order: Option<SortOrder>,
    /// Only prepares the metadata. A later commit creates the table.
    pub stage_create: Option<bool>,
    pub properties: Option<Properties>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct RegisterTableRequest {
    pub name: String,
    pub metadata_location: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overwrite: Option<bool>,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CommitTableRequest {
    /// Needed only in a transaction.
    pub identifier: Option<ObjectName>,
    pub requirements: Option<Vec<TableRequirement>>,
    pub updates: Option<Vec<TableUpdate>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct CommitTransactionRequest {
    pub table_changes: Vec<CommitTableRequest>,
}

/// Renames a table or a view.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RenameRequest {
    pub source: ObjectName,
    pub destination: ObjectName,
}

/// A client's report on a scan or a commit. Serac ignores its figures.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct MetricsRequest {
    pub report_type: String,
}

/// The reply to a load, a create, a register or a commit, of a table or a view.
///
/// `M` is what the client reads the metadata as. The server writes this shape around the stored
/// text, without parsing that.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct MetadataReply<M> {
    /// A staged table has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata_location: Option<String>,
    pub metadata: M,
    #[serde(flatten)]
    pub access: FileAccess,
}
