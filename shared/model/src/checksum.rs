//! Checksums, which detect a metadata file that was overwritten after its commit.

use aws_lc_rs::digest;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};

use crate::Pointer;

/// The SHA-256 of a file's bytes as they are stored, in base64.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checksum(String);

impl Checksum {
    pub fn of(bytes: &[u8]) -> Self {
        Self(URL_SAFE_NO_PAD.encode(digest::digest(&digest::SHA256, bytes)))
    }
}

/// A checksum as a table's item stores it: prefixed with the id of the commit that it belongs to.
///
/// An older Serac leaves this attribute unchanged when it commits. The id tells such a stale
/// checksum from a real mismatch.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CommitChecksum(String);

impl Pointer {
    /// The checksum of the file at `metadata_location`, if it has been recorded.
    pub fn checksum(&self) -> Option<Checksum> {
        let checksum = self.sha256.as_ref()?.0.strip_prefix(&self.commit.to_string())?;
        Some(Checksum(checksum.to_owned()))
    }

    pub fn with_checksum(self, checksum: &Checksum) -> Self {
        Self { sha256: Some(CommitChecksum(format!("{}{}", self.commit, checksum.0))), ..self }
    }
}
