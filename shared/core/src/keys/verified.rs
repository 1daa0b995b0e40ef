//! Serac's own tokens whose signature this instance has checked, since that check is slow.
//!
//! Each request still checks the token's key, its expiry and its principal.

use std::sync::Arc;

use quick_cache::sync::Cache;
use serac_model::{Id, Realm, RealmId, Secret, sha256_hex};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Claims {
    pub iss: String,
    /// The realm's id.
    pub aud: String,
    pub sub: String,
    pub iat: i64,
    pub exp: i64,
    pub jti: Id,
    pub client_id: String,
    pub scope: String,
    pub principal_id: Id,
    pub generation: u32,
    pub roles: Vec<Id>,
    /// Whether it was issued to the console.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub session: bool,
}

pub struct VerifiedToken {
    pub key: Id,
    pub claims: Claims,
}

/// By the token's hash.
pub struct VerifiedTokens(Cache<(RealmId, String), Arc<VerifiedToken>>);

impl Default for VerifiedTokens {
    fn default() -> Self {
        Self(Cache::new(1024))
    }
}

impl VerifiedTokens {
    /// `None` also if the realm has retired the token's key.
    pub fn get(&self, realm: &Realm, token: &Secret) -> Option<Arc<VerifiedToken>> {
        let known = self.0.get(&cache_key(realm, token));
        known.filter(|known| realm.keys.iter().any(|key| key.id == known.key))
    }

    pub fn insert(&self, realm: &Realm, token: &Secret, it: VerifiedToken) -> Arc<VerifiedToken> {
        let verified = Arc::new(it);
        self.0.insert(cache_key(realm, token), verified.clone());
        verified
    }
}

fn cache_key(realm: &Realm, token: &Secret) -> (RealmId, String) {
    (realm.id, sha256_hex(token.expose().as_bytes()))
}
