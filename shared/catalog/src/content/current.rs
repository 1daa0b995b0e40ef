//! Reads the metadata file that a table points at, and only as it was committed.
//!
//! Whoever can write a table's files may be able to overwrite that one, which would get around
//! history and every rule of a commit. So the table's item holds the file's checksum.

use std::sync::Arc;

use serac_model::{Error, ErrorKind, Location, Result, Table};
use serac_store::{Record, Stored};

use super::cache::CacheKey;
use super::encryption::key_hash;
use super::metadata::{File, Metadata};
use crate::gate::Granted;

impl<M: Metadata> File<M> {
    pub async fn current(granted: &Granted<'_>, table: &Stored<Table>) -> Result<Arc<Self>> {
        let (location, expected) = (&table.pointer.metadata_location, table.pointer.checksum());
        let file =
            match Self::cached(granted, CacheKey::of(table), location, expected.as_ref()).await {
                Err(error) if error.kind == ErrorKind::NotFound => {
                    // Later commits may have pruned it since the pointer was read.
                    let now = granted.store().get(&table.key()).await.ok().flatten();
                    let unmoved = now.is_some_and(|now| now.pointer.commit == table.pointer.commit);
                    return Err(if unmoved { error } else { Error::contended(error.message) });
                }
                file => file?,
            };
        if expected.is_none() {
            Box::pin(file.trust_as_first_read(granted, table)).await?;
        }
        Ok(file)
    }

    /// For a pointer that was written without a checksum.
    async fn trust_as_first_read(
        &self,
        granted: &Granted<'_>,
        table: &Stored<Table>,
    ) -> Result<()> {
        let store = granted.store();
        let recording = store.record_checksum(table, self.checksum(), key_hash(&self.metadata));
        let Err(error) = recording.await else { return Ok(()) };
        // The next read tries again, so only another reader's checksum stops this one.
        tracing::debug!(%error, "A metadata file's checksum was not recorded");
        let now = store.get(&table.key()).await.ok().flatten();
        let same = now.filter(|now| now.pointer.commit == table.pointer.commit);
        match same.and_then(|now| now.pointer.checksum()) {
            Some(first) if first != *self.checksum() => Err(overwritten(&self.location)),
            _ => Ok(()),
        }
    }
}

pub(crate) fn overwritten(file: &Location) -> Error {
    ErrorKind::Unprocessable.because(format!(
        "The metadata file {file} has been overwritten since it was committed, so it is not \
         served. Put its earlier version back. Or register, with overwrite, the file before it in \
         the table's history, or this one if you trust it as it is now. An earlier file could have \
         been overwritten too, so check the one that you register"
    ))
}
