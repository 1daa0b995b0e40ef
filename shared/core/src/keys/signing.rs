//! A realm's signing keys. The public halves are in the realm's item, so only the function
//! that issues tokens needs the secret store, and no other function can forge one.

use std::collections::BTreeMap;
use std::sync::Arc;

use jsonwebtoken::EncodingKey;
use quick_cache::sync::Cache;
use serac_model::{Error, Id, Realm, RealmId, Result};
use serac_platform::SecretStore;

/// The secret that holds a realm's private keys: PKCS #8 in hex, by key id.
pub const SIGNING_KEYS: &str = "signing-keys";

pub struct Signer {
    pub id: Id,
    pub key: EncodingKey,
}

/// Signers by realm and by the newest key that the realm had published.
pub struct SigningKeys(Cache<(RealmId, Option<Id>), Arc<Signer>>);

impl Default for SigningKeys {
    fn default() -> Self {
        Self(Cache::new(1024))
    }
}

impl SigningKeys {
    /// The newest published key whose private half is in the secret store.
    pub(crate) async fn signer(&self, secrets: &SecretStore, realm: &Realm) -> Result<Arc<Signer>> {
        let cache_key = (realm.id, realm.keys.last().map(|key| key.id));
        let load = async {
            let private = private_keys(secrets, realm.id).await?;
            let newest = realm.keys.iter().rev().find_map(|key| {
                let der = hex::decode(private.get(&key.id)?).ok()?;
                Some(Arc::new(Signer { id: key.id, key: EncodingKey::from_ec_der(&der) }))
            });
            newest.ok_or_else(|| {
                Error::internal(format!("The secret store has no signing key for {}", realm.name))
            })
        };
        self.0.get_or_insert_async(&cache_key, load).await
    }
}

pub(crate) async fn private_keys(
    secrets: &SecretStore,
    realm: RealmId,
) -> Result<BTreeMap<Id, String>> {
    let Some(secret) = secrets.get(realm, SIGNING_KEYS).await? else { return Ok(BTreeMap::new()) };
    // The parser's own message could quote a key.
    serde_json::from_str(secret.expose())
        .map_err(|_| Error::internal("The signing keys in the secret store cannot be read"))
}
