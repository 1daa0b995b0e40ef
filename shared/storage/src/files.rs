//! The server's own reads and writes, the same on every cloud.

use std::collections::BTreeMap;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use serac_model::{AllowedLocation, Backend, CloudKind, ErrorKind, Result};
use serac_platform::Deadline;

use crate::azure::Azure;
use crate::gcs::Gcs;
use crate::object_store::{FileAction, FindAny, ObjectStore, Operation};
use crate::s3::{S3, bulk_delete};
use crate::scope::{DOES_NOT_FIT, Purpose, ResolvedScope};
use crate::{Storage, StorageCall};

const PARALLEL_DELETES: usize = 64;

impl Storage {
    /// Gives `None` if the file is missing.
    pub async fn read(
        &self,
        file: &AllowedLocation,
        max_bytes: usize,
        deadline: Deadline,
    ) -> Result<Option<Bytes>> {
        self.call(file.warehouse(), deadline).run(&Operation::Read { max_bytes }, file).await
    }

    pub async fn exists(&self, file: &AllowedLocation, deadline: Deadline) -> Result<bool> {
        Ok(self.call(file.warehouse(), deadline).run(&Operation::Probe, file).await?.is_some())
    }

    /// The name must be new: a repeated attempt replaces what is there.
    pub async fn write(
        &self,
        file: &AllowedLocation,
        body: Bytes,
        deadline: Deadline,
    ) -> Result<()> {
        self.call(file.warehouse(), deadline).run(&Operation::Write(body), file).await.map(drop)
    }

    /// A file that is missing counts as deleted. A bucket with versioning keeps its content.
    pub async fn delete(&self, file: &AllowedLocation, deadline: Deadline) -> Result<()> {
        self.call(file.warehouse(), deadline).run(&Operation::Delete, file).await.map(drop)
    }

    /// [`Self::delete`] for files of one warehouse. On S3 it takes a request for each thousand.
    pub async fn delete_all(&self, files: &[AllowedLocation], deadline: Deadline) -> Result<()> {
        let (mut folders, mut singly) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for file in files {
            let location = file.location();
            // A session may cover only one of the catalog's allowed locations.
            let allowed = file.warehouse().allowed().iter().position(|it| it.contains(location));
            match location.cloud() == CloudKind::S3 && bulk_delete::can_name(location.path()) {
                true => folders.entry(allowed).or_default().push(file),
                false => singly.push(file),
            }
        }
        for chunk in folders.values().flat_map(|files| files.chunks(bulk_delete::MOST_FILES)) {
            // Not every store has the request, and single deletes say why a file was refused.
            if !self.delete_together(chunk, deadline).await? {
                singly.extend(chunk);
            }
        }
        let deletes: Vec<_> = singly.into_iter().map(|it| self.delete(it, deadline)).collect();
        stream::iter(deletes).buffer_unordered(PARALLEL_DELETES).try_collect().await
    }

    async fn delete_together(
        &self,
        files: &[&AllowedLocation],
        deadline: Deadline,
    ) -> Result<bool> {
        let [first, _, ..] = files else { return Ok(false) };
        let body = bulk_delete::body(files.iter().map(|it| it.location().path()));
        match self.call(first.warehouse(), deadline).run(&Operation::DeleteMany(body), first).await
        {
            Ok(answer) => Ok(bulk_delete::deleted_all(&answer.unwrap_or_default())),
            Err(_) if !deadline.remaining().is_zero() => Ok(false),
            Err(error) => Err(error),
        }
    }

    pub async fn has_files(&self, folder: &AllowedLocation, deadline: Deadline) -> Result<bool> {
        Ok(self.call(folder.warehouse(), deadline).run(&FindAny, folder).await?.is_some())
    }
}

impl StorageCall<'_> {
    pub(crate) async fn run<A: FileAction>(
        self,
        action: &A,
        file: &AllowedLocation,
    ) -> Result<A::Output> {
        // Without a key, the request would be one on the bucket itself.
        if file.location().path().is_empty() {
            return Err(ErrorKind::IllegalArgument
                .because(format!("Invalid location {}: it names no file", file.location())));
        }
        match &self.warehouse.config().backend {
            Backend::S3(config) => as_server(&S3::new(self, config), action, file).await,
            Backend::Azure(config) => as_server(&Azure::new(self, config), action, file).await,
            Backend::Gcs(config) => as_server(&Gcs::new(self, config), action, file).await,
        }
    }
}

async fn as_server<S: ObjectStore, A: FileAction>(
    store: &S,
    action: &A,
    file: &AllowedLocation,
) -> Result<A::Output> {
    let key = server_key(store, A::PURPOSE, file).await?;
    match action.run(store, &key, file.location()).await {
        // The session may have been revoked.
        Err(error) if error.kind == ErrorKind::Forbidden => {
            store.forget(&key);
            action.run(store, &server_key(store, A::PURPOSE, file).await?, file.location()).await
        }
        outcome => outcome,
    }
}

async fn server_key<S: ObjectStore>(
    store: &S,
    purpose: Purpose,
    file: &AllowedLocation,
) -> Result<S::Key> {
    let whole = ResolvedScope { purpose, ..ResolvedScope::whole(file.warehouse()) };
    match store.server_key(&whole, file.location()).await {
        Err(error) if error.kind == DOES_NOT_FIT && whole.folders.len() > 1 => {
            store.server_key(&whole.narrowed_to(file.location()), file.location()).await
        }
        outcome => outcome,
    }
}
