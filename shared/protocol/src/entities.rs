//! What the management API's catalogs, principals and roles have in common.

use serac_model::{Millis, Properties, Version};
use serde::{Deserialize, Serialize};

/// A principal or a role that is to be created.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Named {
    pub name: String,
    #[serde(default)]
    pub properties: Properties,
}

/// An update of a principal or a role.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PropertiesUpdate {
    pub current_entity_version: i32,
    /// Replaces the whole map.
    pub properties: Properties,
}

/// An entity that a body refers to. Its other fields are ignored.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reference {
    pub name: String,
}

/// The fields that every catalog, principal and role is shown with.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EntityInfo {
    pub name: String,
    #[serde(default)]
    pub properties: Properties,
    pub create_timestamp: Millis,
    pub last_update_timestamp: Millis,
    /// An update must quote this, which shows that it is based on the current state.
    pub entity_version: i32,
}

impl EntityInfo {
    pub(crate) fn new(name: &str, properties: &Properties, version: Version) -> Self {
        Self {
            name: name.to_owned(),
            properties: properties.clone(),
            create_timestamp: version.created,
            last_update_timestamp: version.updated,
            entity_version: version.number,
        }
    }
}
