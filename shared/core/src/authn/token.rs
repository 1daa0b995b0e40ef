//! Serac's own tokens: ES256 JWTs.

use std::sync::Arc;
use std::time::Duration;

use jsonwebtoken::{Algorithm, DecodingKey, Header, Validation};
use serac_model::{Error, ErrorKind, Id, Millis, Principal, Realm, Result, Secret};
use serac_platform::Deadline;

use super::scope::TokenScope;
use super::session::Session;
use super::{Identity, Proof};
use crate::context::Services;
use crate::keys::{Claims, VerifiedToken};

pub(crate) const TOKEN_LIFE: Duration = Duration::from_secs(3600);
const ISSUER: &str = "serac";

impl Services {
    pub(crate) async fn sign_token(
        &self,
        realm: &Realm,
        principal: &Principal,
        scope: &TokenScope,
        session: bool,
    ) -> Result<Secret> {
        let now = self.platform.now();
        let roles = principal.roles.iter().filter(|(_, name)| scope.includes(name));
        let claims = Claims {
            iss: ISSUER.into(),
            aud: realm.id.to_string(),
            sub: principal.name.clone(),
            iat: now.seconds(),
            exp: (now + TOKEN_LIFE).seconds(),
            jti: self.platform.new_id(),
            client_id: principal.client_id.clone(),
            scope: scope.to_string(),
            principal_id: principal.id,
            generation: principal.generation,
            roles: roles.map(|(id, _)| *id).collect(),
            session,
        };
        let signer = self.signing_keys.signer(&self.secrets, realm).await?;
        let mut header = Header::new(Algorithm::ES256);
        header.kid = Some(signer.id.to_string());
        jsonwebtoken::encode(&header, &claims, &signer.key)
            .map(Secret::new)
            .map_err(|error| Error::internal(format!("Could not sign a token: {error}")))
    }

    /// Replaces `realm` with a fresh copy if the token's key is newer than the cached one.
    pub(crate) async fn verify_token(
        &self,
        realm: &mut Arc<Realm>,
        token: &Secret,
        deadline: Deadline,
    ) -> Result<Identity> {
        let verified = match self.verified_tokens.get(realm, token) {
            Some(verified) => verified,
            None => {
                let verified = self.check_signature(realm, token, deadline).await?;
                self.verified_tokens.insert(realm, token, verified)
            }
        };
        let claims = &verified.claims;
        if claims.exp <= self.platform.now().seconds() {
            return Err(ErrorKind::NotAuthenticated.because("The token has expired"));
        }
        Ok(Identity {
            name: claims.sub.clone(),
            proof: Proof::OwnToken { id: claims.principal_id, generation: claims.generation },
            scope: TokenScope::parse(&claims.scope).ok_or_else(invalid)?,
            id_hint: Some(claims.principal_id),
            role_hint: claims.roles.clone(),
            session: claims.session.then(|| Session::of(token, Millis(claims.exp * 1000))),
        })
    }

    async fn check_signature(
        &self,
        realm: &mut Arc<Realm>,
        token: &Secret,
        deadline: Deadline,
    ) -> Result<VerifiedToken> {
        let header = jsonwebtoken::decode_header(token.expose()).map_err(|_| invalid())?;
        let key_id: Id = header.kid.and_then(|kid| kid.parse().ok()).ok_or_else(invalid)?;
        if !realm.keys.iter().any(|key| key.id == key_id) {
            *realm = self.reread_realm(&realm.name, deadline).await?;
        }
        let key = realm.keys.iter().find(|key| key.id == key_id).ok_or_else(invalid)?;
        let key = DecodingKey::from_ec_der(&hex::decode(&key.point).map_err(|_| invalid())?);

        let mut validation = Validation::new(Algorithm::ES256);
        validation.set_issuer(&[ISSUER]);
        validation.set_audience(&[realm.id]);
        // Checked at each use, against our own clock.
        validation.validate_exp = false;
        let decoded = jsonwebtoken::decode::<Claims>(token.expose(), &key, &validation);
        Ok(VerifiedToken { key: key_id, claims: decoded.map_err(|_| invalid())?.claims })
    }
}

fn invalid() -> Error {
    ErrorKind::NotAuthenticated.because("The token is not valid in this realm")
}
