//! The OAuth token endpoint.

use serac_model::Secret;
use serde::{Deserialize, Serialize};

use crate::secrets;

/// Sent as a form, and not as JSON.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TokenRequest {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "secrets::optional")]
    pub client_secret: Option<Secret>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requested_token_type: Option<String>,
    /// The token to exchange for a new one.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "secrets::optional")]
    pub subject_token: Option<Secret>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject_token_type: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TokenReply {
    #[serde(serialize_with = "secrets::exposed")]
    pub access_token: Secret,
    #[serde(default)]
    pub token_type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issued_token_type: Option<String>,
    /// In seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_in: Option<u64>,
}

/// The body with which the token endpoint refuses a request.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OAuthError {
    pub error: String,
    #[serde(default)]
    pub error_description: String,
}
