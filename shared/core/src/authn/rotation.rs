//! Gives a realm a new signing key.

use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use serac_model::{Error, PublicKey, Realm, Result, Secret};
use serac_platform::{Platform, SecretStore};

use super::token::TOKEN_LIFE;
use crate::context::Services;
use crate::keys::{SIGNING_KEYS, private_keys};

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
