//! The body of a failed request. The token endpoint has its own, [`OAuthError`](crate::OAuthError).

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ErrorReply {
    pub error: ErrorInfo,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ErrorInfo {
    pub message: String,
    /// The name of the exception that a client should raise.
    #[serde(rename = "type")]
    pub exception: String,
    /// The HTTP status.
    pub code: u16,
}
