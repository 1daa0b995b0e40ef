//! The OAuth token endpoint.

use serac_model::Secret;
use serde::{Deserialize, Serialize};

use crate::secrets;

/// Sent as a form, and not as JSON.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct TokenRequest {
    pub grant_type: Option<String>,
    pub client_id: Option<String>,
    pub client_secret: Option<Secret>,
    pub scope: Option<String>,
    pub requested_token_type: Option<String>,
    /// The token to exchange for a new one.
    pub subject_token: Option<Secret>,
    pub subject_token_type: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TokenReply {
    #[serde(serialize_with = "secrets::exposed")]
    pub access_token: Secret,
    #[serde(default)]
    pub token_type: String,
    pub issued_token_type: Option<String>,
    /// In seconds.
    pub expires_in: Option<u64>,
}

/// The body with which the token endpoint refuses a request.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OAuthError {
    pub error: String,
    #[serde(default)]
    pub error_description: String,
}
