//! The keys that sign and verify tokens, cached for the life of an instance.

mod provider;
mod signing;
mod verified;

pub(crate) use provider::{FETCH_TIMEOUT, MAX_DOCUMENT_BYTES, ProviderKeys, discover};
pub(crate) use signing::{SIGNING_KEYS, SigningKeys, private_keys};
pub(crate) use verified::{Claims, VerifiedToken, VerifiedTokens};
