//! Connections to remote catalogs, and the mounts that use them.

use serde::{Deserialize, Serialize};

use crate::{Id, Location, Millis, NamespacePath, Properties, Secret};

/// Polaris's `connectionConfigInfo`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Connection {
    #[serde(flatten)]
    pub service: Service,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uri: Option<String>,
    #[serde(rename = "authenticationParameters", default)]
    pub authentication: Authentication,
    #[serde(default)]
    pub properties: Properties,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, strum::AsRefStr)]
#[serde(tag = "connectionType", rename_all = "SCREAMING_SNAKE_CASE")]
#[serde(rename_all_fields = "camelCase")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Service {
    IcebergRest {
        /// What an Iceberg client calls `warehouse`.
        remote_catalog_name: Option<String>,
    },
    Hive {
        /// Where new databases go.
        warehouse: Option<String>,
    },
    Bigquery,
}

/// The secrets in it are read from a request, and never written to an item or a reply.
#[derive(Debug, Clone, Default, Serialize, Deserialize, strum::AsRefStr)]
#[serde(tag = "authenticationType", rename_all = "UPPERCASE", rename_all_fields = "camelCase")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Authentication {
    #[default]
    Implicit,
    Oauth {
        #[serde(skip_serializing_if = "Option::is_none")]
        token_uri: Option<String>,
        client_id: String,
        #[serde(skip_serializing)]
        client_secret: Option<Secret>,
        #[serde(default)]
        scopes: Vec<String>,
    },
    Bearer {
        #[serde(skip_serializing)]
        bearer_token: Option<Secret>,
    },
    Sigv4(SigningRole),
    Gcp,
}

/// A role whose session signs the requests.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SigningRole {
    pub role_arn: String,
    pub role_session_name: Option<String>,
    pub external_id: Option<String>,
    pub signing_region: String,
    pub signing_name: Option<String>,
    pub session_policy: Option<String>,
}

/// Forwards all requests inside a catalog or namespace to a remote catalog.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Mount {
    pub connection: Connection,
    /// Names the connection's secret. A new secret gets a new id, so none is cached stale.
    pub secret: Option<Id>,
    /// The remote namespace that appears here. The empty path mounts the whole remote catalog.
    pub root: NamespacePath,
    /// The folders of a mounted namespace's tables, which it claims to keep native tables out. A
    /// mounted catalog uses its allowed locations instead.
    pub folders: Vec<Location>,
    pub adoption: Option<Adoption>,
}

/// The stage of turning a mount into a native namespace. It forwards no more changes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Adoption {
    /// Waits for changes that were already forwarded, which can take effect up to `until`.
    Draining { until: Millis },
    /// Native entities may exist below the mount, so the adoption can no longer be cancelled.
    Copying,
}

impl Authentication {
    pub fn secret(&self) -> Option<&Secret> {
        match self {
            Self::Oauth { client_secret: secret, .. } | Self::Bearer { bearer_token: secret } => {
                secret.as_ref()
            }
            Self::Implicit | Self::Sigv4(_) | Self::Gcp => None,
        }
    }
}

impl Mount {
    /// The name of a connection's secret within its realm.
    pub fn secret_name(id: Id) -> String {
        // Secrets Manager takes a name that ends in a hyphen and six characters for an ARN's end.
        format!("connections/{}", hex::encode(id.0))
    }
}
