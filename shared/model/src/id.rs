//! Random ids. None is ever reused, so a recreated name inherits nothing.

use std::str::FromStr;

use aws_lc_rs::digest;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use derive_more::{Debug, Display};
use serde::{Deserialize, Serialize};
use serde_with::SerializeDisplay;

use crate::Error;

/// 96 random bits, written as 16 URL-safe characters.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "String")]
#[derive(Debug, Display, SerializeDisplay)]
#[debug("{self}")]
#[display("{}", URL_SAFE_NO_PAD.encode(_0))]
pub struct Id(pub [u8; 12]);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, Display)]
pub struct RealmId(pub Id);

pub fn sha256_hex(bytes: &[u8]) -> String {
    hex::encode(digest::digest(&digest::SHA256, bytes))
}

impl FromStr for Id {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let bytes = URL_SAFE_NO_PAD.decode(text).ok();
        let bytes = bytes.and_then(|bytes| bytes.try_into().ok());
        bytes.map(Self).ok_or_else(|| Error::illegal(format!("{text:?} is not an id")))
    }
}

impl TryFrom<String> for Id {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}
