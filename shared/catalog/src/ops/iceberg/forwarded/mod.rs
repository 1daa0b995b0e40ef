//! The same operations, on what a remote catalog owns. Serac's grants decide, the remote acts,
//! and what it sends back is checked like any other input.

pub(super) mod commits;
pub(super) mod creates;
pub(super) mod loads;
pub(super) mod namespaces;
pub(super) mod removals;

use std::sync::Arc;

use serac_federation::{Entry, RemoteCatalog};
use serac_model::{Error, ErrorKind, Location, Outcome, Result};

use super::Loaded;
use crate::content::cache::CacheKey;
use crate::content::confines::Confines;
use crate::content::metadata::{File, Metadata};
use crate::gate::{Far, Granted};

/// A remote catalog, opened for a request that has its permit.
pub(crate) struct Remote<'a> {
    pub catalog: Box<dyn RemoteCatalog>,
    pub confines: Confines,
    granted: &'a Granted<'a>,
}

impl<'a> Remote<'a> {
    pub async fn open(granted: &'a Granted<'a>, far: &Far) -> Result<Self> {
        let confines = Confines::of(granted, &far.owner)?;
        Ok(Self { catalog: granted.connect(&far.owner.mount).await?, confines, granted })
    }

    pub async fn entry(&self, far: &Far, whole: bool) -> Result<Entry> {
        named(far, self.catalog.load(far.address.kind, &far.name(), whole).await)
    }

    async fn current<M: Metadata>(&self, far: &Far, whole: bool) -> Result<Arc<File<M>>> {
        self.file(far, self.entry(far, whole).await?).await
    }

    async fn file<M: Metadata>(&self, far: &Far, entry: Entry) -> Result<Arc<File<M>>> {
        let location = Location::parse_metadata_file(&entry.metadata_location).map_err(unusable)?;
        self.confines.admit(&location)?;
        let file = match entry.metadata {
            Some(json) => Arc::new(File::from_stored(&location, json, None).map_err(unusable)?),
            None => File::cached(self.granted, cache_key(far, &location), &location, None).await?,
        };
        self.confines.check(&file.metadata).map(|()| file)
    }

    /// The remote's answer to a change, which has been made whatever is wrong with the answer.
    async fn landed<M: Metadata>(&self, far: &Far, entry: Entry) -> Result<Arc<File<M>>> {
        self.file(far, entry).await.map_err(|cause| {
            ErrorKind::OutcomeUnknown
                .because(format!("The remote catalog accepted the change, but: {cause}"))
        })
    }

    /// Forwards a change whose reply is metadata.
    async fn change<M: Metadata>(
        &self,
        far: &Far,
        change: impl Future<Output = Result<Arc<File<M>>>>,
    ) -> Result<(Loaded, Arc<File<M>>)> {
        let recorded = async {
            let file = change.await?;
            let outcome = Outcome::Metadata {
                table: far.owner.node.id,
                file: file.location.clone(),
                checksum: None,
            };
            Ok((file, outcome))
        };
        let file = self.granted.forward(far, Box::pin(recorded)).await?;
        Ok((Loaded::after_change(self.granted, &file), file))
    }
}

fn cache_key(far: &Far, file: &Location) -> CacheKey {
    CacheKey::of_remote(far.owner.node.id, &far.address.path, file)
}

/// Says that something is missing, or there already, under the name that the caller knows.
fn named<T>(far: &Far, result: Result<T>) -> Result<T> {
    use ErrorKind::{AlreadyExists, NoSuchNamespace, NoSuchTable, NoSuchView};
    result.map_err(|error| {
        let ours = match error.kind {
            AlreadyExists => far.address.taken_by(far.address.kind),
            NoSuchNamespace | NoSuchTable | NoSuchView => far.address.missing(),
            _ => return error,
        };
        if ours.kind == error.kind { ours.kind.because(format!("{ours}. {error}")) } else { error }
    })
}

/// The caller's request is not at fault.
fn unusable(cause: Error) -> Error {
    ErrorKind::Unavailable.because(format!("The remote catalog's answer cannot be used: {cause}"))
}
