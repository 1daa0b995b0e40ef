//! Tokens that the console keeps in a cookie, and that signing out ends.
//!
//! A signed-out session has an item, which each request asks for in the batch that it reads
//! anyway. The token endpoint's tokens belong to no session, so they pay nothing for that.

use serac_model::{ErrorKind, Millis, Result, Secret, sha256_hex};
use serac_store::{Batch, Key, Keys};

use super::Identity;

#[derive(Debug, Clone)]
pub struct Session {
    pub id: String,
    pub expires: Millis,
}

impl Session {
    /// The signature is left out, because anyone can turn an ECDSA signature into another
    /// that is valid too.
    pub(crate) fn of(token: &Secret, expires: Millis) -> Self {
        let signed = token.expose().rsplit_once('.').map_or("", |(signed, _)| signed);
        Self { id: sha256_hex(signed.as_bytes()), expires }
    }
}

impl Identity {
    pub fn add_session_key(&self, keys: &mut Keys) {
        self.session.iter().for_each(|session| keys.add(&Key::sign_out(&session.id)));
    }

    /// `batch` was read with [`Self::add_session_key`].
    pub fn check_signed_in(&self, batch: &Batch) -> Result<()> {
        match &self.session {
            Some(session) if batch.get(&Key::sign_out(&session.id))?.is_some() => {
                Err(ErrorKind::NotAuthenticated.because("The token's session was signed out"))
            }
            _ => Ok(()),
        }
    }
}
