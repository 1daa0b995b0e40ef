//! Keys that an operator has put in the secret store, for stores that do not trust the
//! function's own identity.

use std::time::Duration;

use aws_lc_rs::signature::RsaKeyPair;
use base64::{Engine, engine::general_purpose::STANDARD};
use serac_model::{CloudKind, Error, Result, Secret};
use serac_platform::Lease;
use serde::Deserialize;

use crate::StorageCall;
use crate::validate::check_storage_name;

/// A key is cached for as long as the realm's settings are.
const MAX_AGE: Duration = Duration::from_secs(60);

#[derive(Debug, Clone)]
pub enum StoredKey {
    S3(S3Key),
    Azure(AzureKey),
    Gcs(GcsKey),
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct S3Key {
    pub access_key_id: String,
    pub secret_access_key: Secret,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct AzureKey {
    pub client_id: String,
    pub client_secret: Secret,
}

/// A service account's key file.
#[derive(Debug, Clone, Deserialize)]
pub struct GcsKey {
    pub client_email: String,
    pub private_key: Secret,
}

impl GcsKey {
    pub(crate) fn signer(&self) -> Result<RsaKeyPair> {
        let lines = self.private_key.expose().lines().map(str::trim);
        let der = STANDARD.decode(lines.filter(|it| !it.starts_with("-----")).collect::<String>());
        der.ok().and_then(|der| RsaKeyPair::from_pkcs8(&der).ok()).ok_or_else(|| {
            Error::illegal("The storage key is malformed. Its private_key must be RSA, in PKCS #8")
        })
    }
}

impl StoredKey {
    /// The secret's name within its realm, for catalogs with this `storageName`.
    pub fn name(cloud: CloudKind, storage_name: Option<&str>) -> Result<String> {
        let storage_name = storage_name.unwrap_or("default");
        check_storage_name(storage_name)?;
        let cloud = match cloud {
            CloudKind::S3 => "s3",
            CloudKind::Azure => "azure",
            CloudKind::Gcs => "gcs",
        };
        Ok(format!("storage/{cloud}/{storage_name}"))
    }

    pub fn parse(cloud: CloudKind, json: &Secret) -> Result<Self> {
        let text = json.expose();
        let (key, fields) = match cloud {
            CloudKind::S3 => {
                (serde_json::from_str(text).map(Self::S3), "access-key-id and secret-access-key")
            }
            CloudKind::Azure => {
                (serde_json::from_str(text).map(Self::Azure), "client-id and client-secret")
            }
            CloudKind::Gcs => {
                (serde_json::from_str(text).map(Self::Gcs), "client_email and private_key")
            }
        };
        // The parser's own message can quote the secret.
        let key = key.map_err(|error| {
            let fault = match error.is_data() {
                true => "a field is missing, or is not text".to_owned(),
                false => {
                    format!("it is not JSON at line {}, column {}", error.line(), error.column())
                }
            };
            Error::illegal(format!(
                "The storage key is malformed: {fault}. It must be JSON with {fields}"
            ))
        })?;
        if let Self::Gcs(key) = &key {
            key.signer()?;
        }
        Ok(key)
    }
}

impl StorageCall<'_> {
    pub(crate) async fn stored_key(self, cloud: CloudKind) -> Result<Option<StoredKey>> {
        let (realm, config) = (self.warehouse.realm().id, self.warehouse.config());
        let name = StoredKey::name(cloud, config.storage_name.as_deref())?;
        let fetch = async {
            let secret = Box::pin(self.storage.secrets.get(realm, &name)).await?;
            let value = secret.map(|json| StoredKey::parse(cloud, &json)).transpose()?;
            Ok(Lease { value, renew: self.platform.now() + MAX_AGE })
        };
        self.cached(&self.storage.stored_keys, &name, fetch).await
    }
}
