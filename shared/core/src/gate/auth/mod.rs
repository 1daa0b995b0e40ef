//! Tokens: issuing them, and checking the ones that requests bring.

mod credentials;
mod issue;
mod keys;
mod oidc;
mod scope;
mod session;
mod token;

use serac_model::Id;

pub use credentials::Credentials;
pub use issue::{IssuedToken, TokenError, TokenGrant};
pub(super) use keys::{SIGNING_KEYS, SigningKeys, add_signing_key};
pub use oidc::ProviderSignIn;
pub(super) use oidc::{ProviderKeys, check_oidc};
pub(super) use scope::TokenScope;
use session::Session;

/// What a verified token claims. The principal's item still decides.
#[derive(Debug, Clone)]
pub(super) struct Identity {
    pub principal: String,
    /// The principal's id and credential generation when the token was issued.
    pub issued_to: Option<(Id, u32)>,
    pub scope: TokenScope,
    /// The principal's roles as far as known, so that their bindings join the first read.
    pub role_hint: Vec<Id>,
    /// Present if the token can be in the console's cookie, as any provider's can.
    pub session: Option<Session>,
}
