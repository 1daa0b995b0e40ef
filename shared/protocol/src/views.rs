//! Iceberg views. Their replies, listings and renames are those of tables.

use serac_iceberg::{Properties, Schema, ViewRequirement, ViewUpdate, ViewVersion};
use serde::Deserialize;

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct CreateViewRequest {
    pub name: String,
    pub schema: Schema,
    pub view_version: ViewVersion,
    pub location: Option<String>,
    pub properties: Option<Properties>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct RegisterViewRequest {
    pub name: String,
    pub metadata_location: String,
}

#[derive(Debug, Clone, Deserialize)]
pub struct CommitViewRequest {
    pub requirements: Option<Vec<ViewRequirement>>,
    pub updates: Vec<ViewUpdate>,
}
