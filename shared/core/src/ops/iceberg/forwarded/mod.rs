//! The same operations, on what a remote catalog owns. Serac's grants decide, the remote acts,
//! and what it sends back is checked like any other input.

pub(super) mod commits;
pub(super) mod creates;
pub(super) mod loads;
pub(super) mod namespaces;
pub(super) mod removals;

use std::sync::Arc;

use serac_federation::{RemoteCatalog, RemoteEntry};
use serac_model::{Error, ErrorKind, Location, Outcome, Result};

use super::Loaded;
use crate::content::cache::CacheKey;
use crate::content::confines::RemoteLocationRules;
use crate::content::metadata::{Metadata, MetadataFile};
use crate::gate::{Granted, RemoteName};

/// A remote catalog, opened for a request that has its permit.
pub(crate) struct Remote<'a> {
    pub catalog: Box<dyn RemoteCatalog>,
    pub rules: RemoteLocationRules,
    granted: &'a Granted<'a>,
}

impl<'a> Remote<'a> {
    pub async fn open(granted: &'a Granted<'a>, remote_name: &RemoteName) -> Result<Self> {
        let rules = RemoteLocationRules::of(granted, &remote_name.owner)?;
        Ok(Self { catalog: granted.connect(&remote_name.owner.mount).await?, rules, granted })
    }

    pub async fn entry(&self, remote_name: &RemoteName, whole: bool) -> Result<RemoteEntry> {
        named(
            remote_name,
            self.catalog.load(remote_name.address.kind, &remote_name.name(), whole).await,
        )
    }

    async fn current<M: Metadata>(
        &self,
        remote_name: &RemoteName,
        whole: bool,
    ) -> Result<Arc<MetadataFile<M>>> {
        self.file(remote_name, self.entry(remote_name, whole).await?).await
    }

    async fn file<M: Metadata>(
        &self,
        remote_name: &RemoteName,
        entry: RemoteEntry,
    ) -> Result<Arc<MetadataFile<M>>> {
        let location = Location::parse_metadata_file(&entry.metadata_location).map_err(unusable)?;
        self.rules.admit(&location)?;
        let file = match entry.metadata {
            Some(json) => {
                Arc::new(MetadataFile::from_stored(&location, json, None).map_err(unusable)?)
            }
            None => {
                MetadataFile::cached(
                    self.granted,
                    cache_key(remote_name, &location),
                    &location,
                    None,
                )
                .await?
            }
        };
        self.rules.check(&file.metadata).map(|()| file)
    }

    /// The remote's answer to a change, which has been made whatever is wrong with the answer.
    async fn landed<M: Metadata>(
        &self,
        remote_name: &RemoteName,
        entry: RemoteEntry,
    ) -> Result<Arc<MetadataFile<M>>> {
        self.file(remote_name, entry).await.map_err(|cause| {
            ErrorKind::OutcomeUnknown
                .because(format!("The remote catalog accepted the change, but: {cause}"))
        })
    }

    /// Forwards a change whose reply is metadata.
    async fn change<M: Metadata>(
        &self,
        remote_name: &RemoteName,
        change: impl Future<Output = Result<Arc<MetadataFile<M>>>>,
    ) -> Result<(Loaded, Arc<MetadataFile<M>>)> {
        let recorded = async {
            let file = change.await?;
            let outcome = Outcome::Metadata {
                table: remote_name.owner.node.id,
                file: file.location.clone(),
                checksum: None,
            };
            Ok((file, outcome))
        };
        let file = self.granted.forward(remote_name, Box::pin(recorded)).await?;
        Ok((Loaded::after_change(self.granted, &file), file))
    }
}

fn cache_key(remote_name: &RemoteName, file: &Location) -> CacheKey {
    CacheKey::of_remote(remote_name.owner.node.id, &remote_name.address.path, file)
}

/// Says that something is missing, or there already, under the name that the caller knows.
fn named<T>(remote_name: &RemoteName, result: Result<T>) -> Result<T> {
    use ErrorKind::{AlreadyExists, NoSuchNamespace, NoSuchTable, NoSuchView};
    result.map_err(|error| {
        let ours = match error.kind {
            AlreadyExists => remote_name.address.taken_by(remote_name.address.kind),
            NoSuchNamespace | NoSuchTable | NoSuchView => remote_name.address.missing(),
            _ => return error,
        };
        if ours.kind == error.kind { ours.kind.because(format!("{ours}. {error}")) } else { error }
    })
}

/// The caller's request is not at fault.
fn unusable(cause: Error) -> Error {
    ErrorKind::Unavailable.because(format!("The remote catalog's answer cannot be used: {cause}"))
}
