//! Tokens that the console keeps in a cookie, and that signing out ends.
//!
//! A signed-out session has an item, which each request asks for in the batch that it reads
//! anyway. The token endpoint's tokens belong to no session, so they pay nothing for that.

use std::time::Duration;

use serac_model::{ErrorKind, Millis, Result, Secret, SignOut, sha256_hex};
use serac_store::{Batch, Key, Keys};

use super::Identity;
use crate::Caller;

const CLOCK_SKEW: Duration = Duration::from_secs(60);

#[derive(Debug, Clone)]
pub(in crate::gate) struct Session {
    id: String,
    pub expires: Millis,
}

impl Session {
    /// The signature is left out, because anyone can turn an ECDSA signature into another
    /// that is valid too.
    pub(super) fn of(token: &Secret, expires: Millis) -> Self {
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

impl Caller {
    /// Refuses a token that [`Self::sign_out`] could not end.
    pub fn check_session(&self) -> Result<()> {
        self.session().map(drop)
    }

    /// Ends the token on every instance. It needs no permit: whoever holds a token may end it,
    /// even while its principal lacks a role that it names.
    pub async fn sign_out(&self) -> Result<()> {
        let session = self.session()?;
        // An instance whose clock is behind takes the token for a little longer.
        let until = session.expires + CLOCK_SKEW;
        let (store, sign_out) = (self.store(), SignOut { session: session.id.clone(), until });
        self.retrying(|| store.put(&sign_out)).await
    }

    pub(in crate::gate) fn session(&self) -> Result<&Session> {
        let none = || ErrorKind::NotAuthenticated.because("The token is not a console session's");
        self.identity.session.as_ref().ok_or_else(none)
    }
}
