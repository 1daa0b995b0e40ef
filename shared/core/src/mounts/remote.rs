//! Reads and changes a remote catalog's tables and views.

use std::sync::Arc;

use serac_federation::{RemoteCatalog, RemoteEntry};
use serac_model::{Error, ErrorKind, Location, Outcome, Result};

use super::location_rules::RemoteLocationRules;
use crate::context::{CacheKey, Context, ReadContext, RemoteName};
use crate::tables::{Metadata, MetadataFile};

/// A remote catalog, opened to read one name in it.
pub struct Remote<'a> {
    pub(super) catalog: Box<dyn RemoteCatalog>,
    pub target: &'a RemoteName,
    pub rules: RemoteLocationRules,
    pub(super) context: &'a ReadContext,
}

/// A remote catalog, opened for a request that may change it.
#[derive(derive_more::Deref)]
pub struct RemoteWriter<'a> {
    #[deref]
    remote: Remote<'a>,
    pub(super) context: &'a Context,
}

impl<'a> RemoteWriter<'a> {
    pub async fn open(context: &'a Context, target: &'a RemoteName) -> Result<Self> {
        Ok(Self { remote: Remote::open(context, target).await?, context })
    }

    pub fn catalog(&self) -> &dyn RemoteCatalog {
        &*self.remote.catalog
    }

    /// The remote's answer to a change, which has been made whatever is wrong with the answer.
    pub async fn accepted<M: Metadata>(
        &self,
        answer: Result<RemoteEntry>,
    ) -> Result<Arc<MetadataFile<M>>> {
        self.file(self.target.localize(answer)?).await.map_err(|cause| {
            ErrorKind::OutcomeUnknown
                .because(format!("The remote catalog accepted the change, but: {cause}"))
        })
    }

    /// Forwards a change whose reply is metadata.
    pub async fn change<M: Metadata>(
        &self,
        change: impl Future<Output = Result<Arc<MetadataFile<M>>>>,
    ) -> Result<Arc<MetadataFile<M>>> {
        let recorded = async {
            let file = change.await?;
            let table = self.target.mount_point.node.id;
            let outcome = Outcome::Metadata { table, file: file.location.clone(), checksum: None };
            Ok((file, outcome))
        };
        self.context.forward(self.target, Box::pin(recorded)).await
    }
}

impl<'a> Remote<'a> {
    pub async fn open(context: &'a ReadContext, target: &'a RemoteName) -> Result<Self> {
        let rules = RemoteLocationRules::of(context, &target.mount_point)?;
        let catalog = context.open_connection(&target.mount_point.mount).await?;
        Ok(Self { catalog, target, rules, context })
    }

    pub async fn entry(&self, of: &RemoteName, whole: bool) -> Result<RemoteEntry> {
        of.localize(self.catalog.load(of.address.kind, &of.name(), whole).await)
    }

    pub async fn current<M: Metadata>(&self, whole: bool) -> Result<Arc<MetadataFile<M>>> {
        self.file(self.entry(self.target, whole).await?).await
    }

    async fn file<M: Metadata>(&self, entry: RemoteEntry) -> Result<Arc<MetadataFile<M>>> {
        let location = Location::parse_metadata_file(&entry.metadata_location).map_err(unusable)?;
        self.rules.admit(&location)?;
        let file = match entry.metadata {
            Some(json) => {
                Arc::new(MetadataFile::from_stored(&location, json, None).map_err(unusable)?)
            }
            None => {
                let key = self.cache_key(&location);
                MetadataFile::cached(self.context, key, &location, None).await?
            }
        };
        self.rules.check(&file.metadata).map(|()| file)
    }

    pub(super) fn cache_key(&self, file: &Location) -> CacheKey {
        CacheKey::of_remote(self.target.mount_point.node.id, &self.target.address.path, file)
    }
}

impl RemoteName {
    /// Says that something is missing, or there already, under the name that the caller knows.
    pub(crate) fn localize<T>(&self, result: Result<T>) -> Result<T> {
        use ErrorKind::{AlreadyExists, NoSuchNamespace, NoSuchTable, NoSuchView};
        result.map_err(|error| {
            let ours = match error.kind {
                AlreadyExists => self.address.taken_by(self.address.kind),
                NoSuchNamespace | NoSuchTable | NoSuchView => self.address.missing(),
                _ => return error,
            };
            if ours.kind == error.kind {
                ours.kind.because(format!("{ours}. {error}"))
            } else {
                error
            }
        })
    }
}

/// The caller's request is not at fault.
pub(crate) fn unusable(cause: Error) -> Error {
    ErrorKind::Unavailable.because(format!("The remote catalog's answer cannot be used: {cause}"))
}
