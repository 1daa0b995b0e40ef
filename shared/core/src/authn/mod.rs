//! Authentication: issues tokens, and turns the token of a request into an [`Identity`].

mod credentials;
mod issue;
mod oidc;
mod rotation;
mod scope;
mod session;
mod token;

pub use credentials::Credentials;
pub use issue::{IssuedToken, TokenError, TokenGrant};
pub(crate) use oidc::check_oidc;
pub use oidc::sign_in::ProviderSignIn;
pub use rotation::add_signing_key;
pub use session::Session;

use serac_model::Id;

use self::scope::TokenScope;

/// What a verified token claims. The principal's item still decides.
#[derive(Debug, Clone)]
pub struct Identity {
    pub principal: String,
    /// The principal's id and credential generation when the token was issued.
    pub issued_to: Option<(Id, u32)>,
    pub scope: TokenScope,
    /// The principal's roles as far as known, so that their bindings join the first read.
    pub role_hint: Vec<Id>,
    /// Present if the token can be in the console's cookie, as any provider's can.
    pub session: Option<Session>,
}
