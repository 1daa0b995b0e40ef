//! Access to a table's files: vended credentials, remote signing, and the check of a catalog's storage.

use std::collections::BTreeMap;

use serac_iceberg::Properties;
use serde::{Deserialize, Serialize};

/// A request's HTTP headers, each with all of its values.
pub type Headers = BTreeMap<String, Vec<String>>;

/// What follows the metadata in a table's reply. It can hold secrets, so it has no `Debug`.
#[serde_with::skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct FileAccess {
    pub storage_credentials: Option<Vec<StorageCredential>>,
    /// Present, and empty, if the client is to have its requests signed.
    pub remote_signing_config: Option<Properties>,
    /// Settings for the client's file access.
    pub config: Option<Properties>,
}

/// A temporary credential for the files below `prefix`.
#[derive(Clone, Serialize, Deserialize)]
pub struct StorageCredential {
    pub prefix: String,
    pub config: Properties,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct StorageCredentialList {
    pub storage_credentials: Vec<StorageCredential>,
}

/// The Iceberg spec's `RemoteSignRequest`.
#[serde_with::skip_serializing_none]
#[derive(Clone, Serialize, Deserialize)]
pub struct SignRequest {
    pub region: String,
    pub uri: String,
    pub method: String,
    pub headers: Headers,
    pub body: Option<String>,
    pub provider: Option<String>,
}

/// The Iceberg spec's `RemoteSignResult`. It holds a signature, so it has no `Debug`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Signed {
    pub uri: String,
    pub headers: Headers,
}

/// What happened when Serac tried a catalog's storage as a client would.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StorageCheck {
    pub steps: Vec<CheckStep>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckStep {
    pub step: String,
    pub outcome: CheckOutcome,
    pub detail: String,
    pub remedy: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CheckOutcome {
    Passed,
    Failed,
    Skipped,
}
