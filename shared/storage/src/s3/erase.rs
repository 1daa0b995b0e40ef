//! Erasing a file where the bucket may have versioning, and the role may have no right to it.
//!
//! Asking for the bucket's setting would take one more permission, so it is learnt from the
//! first file. After that a file costs one delete without versioning, and with it a listing and
//! a delete for each version.

use aws_credential_types::Credentials;
use serac_model::{Location, Result};

use super::S3;
use crate::Erasure;
use crate::erase::{delete_each, delete_versions, versions_of};
use crate::listing::Entry;
use crate::object_store::{ObjectStore, Operation};

impl S3<'_> {
    pub(super) async fn erase_file(&self, keys: &Credentials, file: &Location) -> Result<Erasure> {
        let versioned = &self.call.storage.s3.versioned;
        let (url, _) = self.bucket_url(file.bucket(), self.region())?;
        let bucket = (self.call.warehouse.realm().id, url);
        let known = versioned.get(&bucket);

        // The listing comes first, because Ceph answers the delete of a file that is already
        // hidden by a marker just as a bucket without versioning does.
        let listed = match known {
            Some(false) => Ok(Vec::new()),
            _ => versions_of(self, keys, file).await,
        };
        if known == Some(true) || listed.iter().flatten().any(shows_versioning) {
            versioned.insert(bucket, true);
            let erasure = delete_each(self, keys, file, listed).await?;
            if erasure != Erasure::Complete {
                self.delete_leaves_marker(keys, file).await?;
            }
            return Ok(erasure);
        }

        if self.delete_leaves_marker(keys, file).await? {
            versioned.insert(bucket, true);
            return delete_versions(self, keys, file).await;
        }
        // Neither a missing file nor an outage says anything about the bucket.
        if listed.map_or_else(|error| error.kind.is_final(), |found| !found.is_empty()) {
            versioned.insert(bucket, false);
        }
        Ok(Erasure::Complete)
    }

    async fn delete_leaves_marker(&self, keys: &Credentials, file: &Location) -> Result<bool> {
        let response = self.send(keys, &Operation::Delete, file).await?;
        let marked = response.headers().get("x-amz-delete-marker").is_some_and(|it| it == "true");
        Self::outcome(response, &Operation::Delete, file).map(|_| marked)
    }
}

/// A bucket without versioning lists each file as the version `null`.
fn shows_versioning(entry: &Entry) -> bool {
    entry.is_delete_marker || entry.version.as_ref().is_some_and(|id| id != "null")
}
