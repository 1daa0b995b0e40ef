//! Keys that an operator has put in the secret store, for stores that do not trust the
//! function's own identity.

use std::time::Duration;

use serac_model::{CloudKind, Error, Result, Secret};
use serde::Deserialize;

use crate::StorageCall;
use crate::cache::Lease;
use crate::validate::check_storage_name;

/// As long as realm settings may be old.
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

impl StoredKey {
    /// The secret's name within its realm, for catalogs with this `storageName`.
    pub fn name(store: CloudKind, storage_name: Option<&str>) -> Result<String> {
        let storage_name = storage_name.unwrap_or("default");
        check_storage_name(storage_name)?;
        let cloud = match store {
            CloudKind::S3 => "s3",
            CloudKind::Azure => "azure",
            CloudKind::Gcs => "gcs",
        };
        Ok(format!("storage/{cloud}/{storage_name}"))
    }

    pub fn parse(store: CloudKind, json: &Secret) -> Result<Self> {
        let text = json.expose();
        let (key, fields) = match store {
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
    pub(crate) async fn stored_key(self, store: CloudKind) -> Result<Option<StoredKey>> {
        let (realm, config) = (self.warehouse.realm().id, self.warehouse.config());
        let name = StoredKey::name(store, config.storage_name.as_deref())?;
        let fetch = async {
            let secret = Box::pin(self.storage.secrets.get(realm, &name)).await?;
            let value = secret.map(|json| StoredKey::parse(store, &json)).transpose()?;
            Ok(Lease { value, renew: self.platform.now() + MAX_AGE })
        };
        self.storage.stored_keys.get(self, &name, fetch).await
    }
}
