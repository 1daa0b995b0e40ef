//! A realm's signing keys. The public halves are in the realm's item, so only the function
//! that issues tokens needs the secret store, and no other function can forge one.

use std::collections::BTreeMap;
use std::sync::Arc;

use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use jsonwebtoken::EncodingKey;
use quick_cache::sync::Cache;
use serac_model::{Error, Id, PublicKey, Realm, RealmId, Result, Secret};
use serac_platform::{Platform, SecretStore};

use super::token::TOKEN_LIFE;
use crate::Services;

/// The secret that holds a realm's private keys: PKCS #8 in hex, by key id.
pub const SIGNING_KEYS: &str = "signing-keys";

pub(super) struct Signer {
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
    pub(super) async fn signer(&self, secrets: &SecretStore, realm: &Realm) -> Result<Arc<Signer>> {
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

/// Stores a new private key and adds its public half to `realm`, which the caller then saves.
/// An older key stays for as long as a token that it signed can live.
pub async fn add_signing_key(
    platform: &Platform,
    secrets: &SecretStore,
    realm: &mut Realm,
) -> Result<()> {
    let failed = |_| Error::internal("Could not generate a signing key");
    let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).map_err(failed)?;
    let pkcs8 = pair.to_pkcs8v1().map_err(failed)?;
    let (id, now) = (platform.new_id(), platform.now());

    let unused_since = now - TOKEN_LIFE - 2 * Services::REALM_CACHE_LIFE;
    let oldest_in_use = realm.keys.iter().rposition(|key| key.created < unused_since);
    realm.keys.drain(..oldest_in_use.unwrap_or(0));

    let mut private = private_keys(secrets, realm.id).await?;
    private.retain(|id, _| realm.keys.iter().any(|key| key.id == *id));
    private.insert(id, hex::encode(pkcs8));
    let text = serde_json::to_string(&private).map_err(|e| Error::internal(e.to_string()))?;
    secrets.put(realm.id, SIGNING_KEYS, &Secret::new(text)).await?;
    realm.keys.push(PublicKey { id, point: hex::encode(pair.public_key()), created: now });
    Ok(())
}

async fn private_keys(secrets: &SecretStore, realm: RealmId) -> Result<BTreeMap<Id, String>> {
    let Some(secret) = secrets.get(realm, SIGNING_KEYS).await? else { return Ok(BTreeMap::new()) };
    // The parser's own message could quote a key.
    serde_json::from_str(secret.expose())
        .map_err(|_| Error::internal("The signing keys in the secret store cannot be read"))
}
