//! A principal's client id and secret.

use serac_model::{Error, Result, Secret, SecretHash};
use serac_platform::{Platform, SecretStore};
use serde::Deserialize;
use serde_json::json;

#[derive(Debug, Clone, Deserialize)]
pub struct Credentials {
    pub client_id: String,
    pub client_secret: Secret,
}

impl Credentials {
    pub fn random(platform: &Platform) -> Self {
        Self {
            client_id: hex::encode(platform.random::<8>()),
            client_secret: Secret::new(hex::encode(platform.random::<16>())),
        }
    }

    /// Reads those that a stack had Secrets Manager generate.
    pub async fn read(secrets: &SecretStore, arn: &str) -> Result<Self> {
        let secret = secrets.get_by_id(arn).await?;
        let secret = secret.ok_or_else(|| Error::illegal(format!("There is no secret {arn}")))?;
        // The parser's own message could quote the secret.
        serde_json::from_str(secret.expose()).map_err(|_| {
            Error::illegal(format!(
                "The secret {arn} must be JSON with client_id and client_secret"
            ))
        })
    }

    pub fn hash(&self, platform: &Platform) -> SecretHash {
        SecretHash::new(&self.client_secret, platform.new_id())
    }

    /// As they are kept in the secret store.
    pub fn to_secret(&self) -> Secret {
        let secret = self.client_secret.expose();
        Secret::new(json!({ "client_id": self.client_id, "client_secret": secret }).to_string())
    }
}
