//! A catalog's `storageConfigInfo`, in the shape of Polaris's management API.

use serde::{Deserialize, Serialize};

use crate::{CloudKind, Error, Location, Result, limits};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StorageConfig {
    #[serde(flatten)]
    pub backend: Backend,
    /// As they were given, trailing slashes included.
    #[serde(default)]
    pub allowed_locations: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage_name: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "storageType", rename_all = "UPPERCASE")]
pub enum Backend {
    S3(Box<S3Config>),
    Azure(AzureConfig),
    Gcs(GcsConfig),
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct S3Config {
    pub role_arn: Option<String>,
    pub external_id: Option<String>,
    pub user_arn: Option<String>,
    pub current_kms_key: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allowed_kms_keys: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub encryption_keys: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub decryption_keys: Vec<String>,
    pub region: Option<String>,
    pub endpoint: Option<String>,
    pub endpoint_internal: Option<String>,
    pub sts_endpoint: Option<String>,
    pub path_style_access: bool,
    pub sts_unavailable: Option<bool>,
    pub kms_unavailable: Option<bool>,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AzureConfig {
    pub tenant_id: String,
    pub multi_tenant_app_name: Option<String>,
    pub consent_url: Option<String>,
    pub hierarchical: Option<bool>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GcsConfig {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gcs_service_account: Option<String>,
}

/// The Blob service behind an Azure location, whichever of its two hosts was written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AzureHost(String);

impl AzureHost {
    /// Each cloud's storage domain and its Entra ID.
    const CLOUDS: [(&str, &str); 3] = [
        ("blob.core.windows.net", "https://login.microsoftonline.com"),
        ("blob.core.usgovcloudapi.net", "https://login.microsoftonline.us"),
        ("blob.core.chinacloudapi.cn", "https://login.chinacloudapi.cn"),
    ];

    pub fn of(location: &Location) -> Option<Self> {
        let host = location.host()?;
        let dfs = host.split_once('.').and_then(|(a, rest)| Some((a, rest.strip_prefix("dfs.")?)));
        Some(Self(dfs.map_or(host.into(), |(account, domain)| format!("{account}.blob.{domain}"))))
    }

    pub fn url(&self) -> String {
        format!("https://{}", self.0)
    }

    /// Where tokens for this host come from, or `None` if the host is not Azure's own.
    pub fn login_url(&self) -> Option<&'static str> {
        let (account, domain) = self.0.split_once('.')?;
        let plain = account.bytes().all(|byte| byte.is_ascii_alphanumeric());
        Self::CLOUDS.into_iter().find(|cloud| plain && cloud.0 == domain).map(|cloud| cloud.1)
    }
}

impl S3Config {
    /// The account of the role. Empty on stores whose ARNs have none.
    pub fn account(&self) -> Option<&str> {
        self.role_arn.as_deref()?.split(':').nth(4)
    }
}

impl StorageConfig {
    pub fn cloud(&self) -> CloudKind {
        match self.backend {
            Backend::S3(_) => CloudKind::S3,
            Backend::Azure(_) => CloudKind::Azure,
            Backend::Gcs(_) => CloudKind::Gcs,
        }
    }

    pub fn allowed(&self) -> Result<Vec<Location>> {
        if self.allowed_locations.len() > limits::ALLOWED_LOCATIONS {
            return Err(Error::illegal(format!(
                "A catalog may have at most {} allowed locations",
                limits::ALLOWED_LOCATIONS
            )));
        }
        self.allowed_locations.iter().map(|text| self.folder(text)).collect()
    }

    /// Parses a folder, which must be on this kind of store.
    pub fn folder(&self, text: &str) -> Result<Location> {
        let folder = Location::parse_folder(text)?;
        if folder.cloud() != self.cloud() {
            return Err(Error::illegal(format!(
                "Location prefix not allowed: {folder} does not match storage type {:?}",
                self.cloud()
            )));
        }
        Ok(folder)
    }

    /// Refuses an update that would aim the catalog at another owner's storage.
    pub fn check_update(&self, next: &Self, any_role: bool) -> Result<()> {
        let changed = match (&self.backend, &next.backend) {
            _ if self.cloud() != next.cloud() => "storage type",
            _ if any_role => return Ok(()),
            (Backend::S3(a), Backend::S3(b)) if a.account() != b.account() => "AWS account ID",
            (Backend::S3(a), Backend::S3(b)) if a.external_id != b.external_id => "ExternalId",
            (Backend::Azure(a), Backend::Azure(b)) if a.tenant_id != b.tenant_id => "TenantId",
            _ => return Ok(()),
        };
        Err(Error::bad_request(format!("Cannot modify {changed} in storage config")))
    }
}
