//! Settings for external authentication (OpenID Connect) and authorization (Open Policy Agent).

use serde::{Deserialize, Serialize};

use crate::Id;

/// An OpenID Connect provider whose tokens the realm accepts.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
pub struct OidcSettings {
    pub mode: OidcMode,
    /// Exactly as tokens give it in `iss`.
    pub issuer: String,
    /// The URL of the provider's keys. Without it, OpenID discovery finds them.
    pub jwks_url: Option<String>,
    pub algorithms: Vec<String>,
    /// A token must name one of these.
    pub audiences: Vec<String>,
    /// This and the next two are claim names, or paths with `/` between the levels.
    pub audience_claim: String,
    pub name_claim: String,
    pub roles_claim: String,
    /// A regular expression that a role must match as a whole.
    pub role_filter: Option<String>,
    /// Applied one after another, each to every match.
    pub role_mappings: Vec<RoleMapping>,
    /// Whether a token may sign in as root. Off by default, since root can reset anyone's secret.
    pub allow_root: bool,
    /// The console's public OAuth client. Without one, the console does not offer this provider.
    pub console_client_id: Option<String>,
    /// The scope that the console asks for, if not just `openid`.
    pub console_scope: Option<String>,
    /// The token endpoint that the console uses, if not the one from discovery.
    pub console_token_url: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OidcMode {
    /// The provider's tokens and Serac's own.
    Mixed,
    /// Only the provider's tokens.
    External,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RoleMapping {
    pub regex: String,
    pub replacement: String,
}

/// An Open Policy Agent that decides in place of the realm's grants.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
pub struct OpaSettings {
    /// The decision's document, such as `https://opa.example.com/v1/data/serac/authz`.
    pub url: String,
    pub timeout_ms: u32,
    /// Set if the secret store has a bearer token for it, and changed with the token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token_version: Option<Id>,
}

impl Default for OidcSettings {
    fn default() -> Self {
        Self {
            mode: OidcMode::Mixed,
            issuer: String::new(),
            jwks_url: None,
            algorithms: ["RS256", "ES256"].map(String::from).into(),
            audiences: Vec::new(),
            audience_claim: "aud".into(),
            name_claim: "sub".into(),
            roles_claim: "scope".into(),
            role_filter: None,
            role_mappings: Vec::new(),
            allow_root: false,
            console_client_id: None,
            console_scope: None,
            console_token_url: None,
        }
    }
}

impl Default for OpaSettings {
    fn default() -> Self {
        Self { url: String::new(), timeout_ms: 2000, token_version: None }
    }
}
