//! Reads and changes a remote catalog's tables and views.

use std::ops::Deref;
use std::sync::Arc;

use serac_federation::{RemoteCatalog, RemoteEntry};
use serac_model::{Error, ErrorKind, Location, Outcome, Result};

use super::location_rules::RemoteLocationRules;
use crate::context::{CacheKey, Context, ReadContext, RemoteName};
use crate::tables::{Metadata, MetadataFile};

/// A remote catalog, opened for reading.
pub struct Remote<'a> {
    pub(super) catalog: Box<dyn RemoteCatalog>,
    pub rules: RemoteLocationRules,
    pub(super) context: &'a ReadContext,
}

/// A remote catalog, opened for a request that may change it.
pub struct RemoteWriter<'a> {
    remote: Remote<'a>,
    pub(super) context: &'a Context,
}

impl<'a> Deref for RemoteWriter<'a> {
    type Target = Remote<'a>;

    fn deref(&self) -> &Remote<'a> {
        &self.remote
    }
}

impl<'a> RemoteWriter<'a> {
    pub async fn open(context: &'a Context, remote_name: &RemoteName) -> Result<Self> {
        Ok(Self { remote: Remote::open(context, remote_name).await?, context })
    }

    pub fn catalog(&self) -> &dyn RemoteCatalog {
        &*self.remote.catalog
    }

    /// The remote's answer to a change, which has been made whatever is wrong with the answer.
    pub async fn accepted<M: Metadata>(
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
    pub async fn change<M: Metadata>(
        &self,
        remote_name: &RemoteName,
        change: impl Future<Output = Result<Arc<MetadataFile<M>>>>,
    ) -> Result<Arc<MetadataFile<M>>> {
        let recorded = async {
            let file = change.await?;
            let table = remote_name.mount_point.node.id;
            let outcome = Outcome::Metadata { table, file: file.location.clone(), checksum: None };
            Ok((file, outcome))
        };
        self.context.forward(remote_name, Box::pin(recorded)).await
    }
}

impl<'a> Remote<'a> {
    pub async fn open(context: &'a ReadContext, remote_name: &RemoteName) -> Result<Self> {
        let rules = RemoteLocationRules::of(context, &remote_name.mount_point)?;
        Ok(Self {
            catalog: context.open_connection(&remote_name.mount_point.mount).await?,
            rules,
            context,
        })
    }

    pub async fn entry(&self, remote_name: &RemoteName, whole: bool) -> Result<RemoteEntry> {
        with_local_name(
            remote_name,
            self.catalog.load(remote_name.address.kind, &remote_name.name(), whole).await,
        )
    }

    pub(crate) async fn current<M: Metadata>(
        &self,
        remote_name: &RemoteName,
        whole: bool,
    ) -> Result<Arc<MetadataFile<M>>> {
        self.file(remote_name, self.entry(remote_name, whole).await?).await
    }

    pub(crate) async fn file<M: Metadata>(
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
                    self.context,
                    cache_key(remote_name, &location),
                    &location,
                    None,
                )
                .await?
            }
        };
        self.rules.check(&file.metadata).map(|()| file)
    }
}

pub(crate) fn cache_key(remote_name: &RemoteName, file: &Location) -> CacheKey {
    CacheKey::of_remote(remote_name.mount_point.node.id, &remote_name.address.path, file)
}

/// Says that something is missing, or there already, under the name that the caller knows.
pub(crate) fn with_local_name<T>(remote_name: &RemoteName, result: Result<T>) -> Result<T> {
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
pub(crate) fn unusable(cause: Error) -> Error {
    ErrorKind::Unavailable.because(format!("The remote catalog's answer cannot be used: {cause}"))
}
