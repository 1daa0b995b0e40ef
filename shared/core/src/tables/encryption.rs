//! Keeps a table's master key when another metadata file takes the place of its own. A commit is
//! held to the same rule by the metadata model.

use serac_iceberg::ENCRYPTION_KEY_ID;
use serac_model::{Error, Kind, Node, Pointer, Result, sha256_hex};

use super::metadata::{Metadata, MetadataFile};
use crate::context::ReadContext;

/// For the pointer. A hash, since a key's id can be of any length.
pub(crate) fn key_hash<M: Metadata>(metadata: &M) -> Option<String> {
    let id = metadata.properties().get(ENCRYPTION_KEY_ID).filter(|_| M::KIND == Kind::Table);
    id.map(|id| sha256_hex(id.as_bytes()))
}

pub(crate) async fn check_key_stays<M: Metadata>(
    context: &ReadContext,
    node: &Node,
    before: &Pointer,
    next: &M,
) -> Result<()> {
    let mut key = before.encryption_key.clone();
    if key.is_none() {
        // The version of Serac that wrote the pointer may not have recorded the key.
        let (file, checksum) = (&before.metadata_location, before.checksum());
        match MetadataFile::<M>::read_expecting(context, file, checksum.as_ref()).await {
            Ok(current) => key = key_hash(&current.metadata),
            // Replacing the file is the cure for one that is lost or damaged.
            Err(error) if error.kind.is_final() => {}
            Err(error) => return Err(error),
        }
    }
    if key.is_none() || key == key_hash(next) {
        return Ok(());
    }
    Err(Error::illegal(format!(
        "Cannot change or remove {ENCRYPTION_KEY_ID} of an encrypted table: the new metadata file \
         of {} must have the same",
        node.address
    )))
}
