use aws_lc_rs::constant_time::verify_slices_are_equal;
use serde::{Deserialize, Serialize};

use crate::{Id, sha256_hex};

/// Text that cannot be printed or serialized by accident.
#[derive(Clone, Deserialize, derive_more::Debug)]
#[debug("<secret>")]
pub struct Secret(String);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

/// All that is kept of a client secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SecretHash {
    salt: Id,
    sha256: String,
}

impl SecretHash {
    pub fn new(secret: &Secret, salt: Id) -> Self {
        let sha256 = sha256_hex(format!("{salt}:{}", secret.expose()).as_bytes());
        Self { salt, sha256 }
    }

    pub fn matches(&self, secret: &Secret) -> bool {
        let offered = Self::new(secret, self.salt);
        verify_slices_are_equal(offered.sha256.as_bytes(), self.sha256.as_bytes()).is_ok()
    }
}
