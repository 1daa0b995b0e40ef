//! What an operator decides about a realm's storage credentials.

use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
pub struct VendingSettings {
    /// The lifetime to ask for. Each cloud clamps it to its own bounds.
    pub duration_seconds: u32,
    /// What an STS session's name shows. Sessions that differ in one of these are not shared.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub session_name: Vec<SessionField>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub session_tags: Vec<SessionField>,
    #[serde(skip_serializing_if = "is_default")]
    pub azure: AzureSettings,
    #[serde(skip_serializing_if = "is_default")]
    pub gcs: GcsSettings,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SessionField {
    Realm,
    Catalog,
    Namespace,
    Table,
    Principal,
    Roles,
    TraceId,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
pub struct AzureSettings {
    /// The application that trusts the function's AWS identity.
    pub client_id: Option<String>,
    /// Lets a SAS cover a whole container where one directory will not do.
    pub container_scope: bool,
    /// Replaces the URL of Entra ID.
    pub login_endpoint: Option<String>,
    /// Replaces the URL of Blob Storage. The account becomes the first segment of the path.
    pub blob_endpoint: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
pub struct GcsSettings {
    /// The workload identity provider that trusts the function's AWS identity.
    pub identity_provider: Option<String>,
    /// Replaces the URL of Google's token services.
    pub token_endpoint: Option<String>,
    /// Replaces the URL of Cloud Storage.
    pub storage_endpoint: Option<String>,
}

impl VendingSettings {
    /// How long a vended credential can last. Google's last an hour, whatever is asked for.
    pub fn longest_life(&self) -> Duration {
        Duration::from_secs(self.duration_seconds.max(3600).into())
    }
}

impl Default for VendingSettings {
    fn default() -> Self {
        Self {
            duration_seconds: 3600,
            session_name: Vec::new(),
            session_tags: Vec::new(),
            azure: AzureSettings::default(),
            gcs: GcsSettings::default(),
        }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
