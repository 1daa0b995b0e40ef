//! Generic tables: records of tables in formats other than Iceberg.

use serac_model::{GenericTable, Properties, is_client_setting};
use serde::{Deserialize, Serialize};

/// A generic table, as it is created and as it is loaded.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct GenericTableDefinition {
    pub name: String,
    pub format: String,
    pub base_location: Option<String>,
    pub doc: Option<String>,
    #[serde(default)]
    pub properties: Properties,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GenericTableReply<T = GenericTableDefinition> {
    pub table: T,
}

impl From<GenericTable> for GenericTableDefinition {
    fn from(table: GenericTable) -> Self {
        let GenericTable { node, format, base_location, doc, mut properties, .. } = table;
        properties.retain(|key, _| !is_client_setting(key));
        Self { name: node.address.name().to_owned(), format, base_location, doc, properties }
    }
}
