//! Catalogs: how they are managed, and what a client is told about one.

use serac_model::{Catalog, CatalogKind, Connection, Properties, StorageConfig};
use serde::{Deserialize, Serialize};

use crate::{EntityInfo, secrets};

/// The body of `POST /catalogs`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CreateCatalogRequest<T = NewCatalog> {
    pub catalog: T,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NewCatalog<T = StorageConfig> {
    #[serde(rename = "type", default)]
    pub kind: CatalogKind,
    pub name: String,
    pub properties: Properties,
    pub storage_config_info: T,
    #[serde(
        skip_serializing_if = "Option::is_none",
        serialize_with = "secrets::optional_connection"
    )]
    pub connection_config_info: Option<Connection>,
}

/// The body of `PUT /catalogs/{name}`. What it leaves out stays as it is.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CatalogUpdate {
    /// Without it, the update applies to whatever version there is.
    pub current_entity_version: Option<i32>,
    /// Replaces the whole map, but for a base location that it leaves out.
    pub properties: Option<Properties>,
    pub storage_config_info: Option<StorageConfig>,
    /// Replaces a federated catalog's connection, secret and all. Polaris has no such field.
    #[serde(serialize_with = "secrets::optional_connection")]
    pub connection_config_info: Option<Connection>,
}

/// A catalog as the management API shows it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CatalogInfo<T = StorageConfig> {
    #[serde(flatten)]
    pub entity: EntityInfo,
    #[serde(rename = "type", default)]
    pub kind: CatalogKind,
    pub storage_config_info: T,
    /// Never holds the connection's secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connection_config_info: Option<Connection>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CatalogList<T = CatalogInfo> {
    pub catalogs: Vec<T>,
}

/// The reply of `GET /v1/config`: the settings that an Iceberg client starts with.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
pub struct CatalogConfig {
    pub defaults: Properties,
    pub overrides: ConfigOverrides,
    pub endpoints: Vec<String>,
    /// An ISO 8601 duration.
    pub idempotency_key_lifetime: String,
}

/// The settings that replace a client's own. Both are percent-encoded.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
pub struct ConfigOverrides {
    pub prefix: String,
    pub namespace_separator: String,
}

impl From<&Catalog> for CatalogInfo {
    fn from(catalog: &Catalog) -> Self {
        Self {
            entity: EntityInfo::new(catalog.name(), &catalog.properties, catalog.version),
            kind: catalog.catalog_kind,
            storage_config_info: catalog.storage.clone(),
            connection_config_info: catalog.mount.as_ref().map(|mount| mount.connection.clone()),
        }
    }
}
