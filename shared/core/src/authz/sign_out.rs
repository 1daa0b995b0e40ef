//! Ends the session of a console token.

use std::time::Duration;

use serac_model::{ErrorKind, Result, SignOut};

use super::caller::Caller;
use crate::authn::Session;

const CLOCK_SKEW: Duration = Duration::from_secs(60);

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

    pub(crate) fn session(&self) -> Result<&Session> {
        let none = || ErrorKind::NotAuthenticated.because("The token is not a console session's");
        self.identity.session.as_ref().ok_or_else(none)
    }
}
