//! The interface that S3, Azure and GCS implement, and the actions that the server runs on it.

use bytes::Bytes;
use http::{Response, StatusCode};
use serac_model::{Error, Location, Result};

use crate::exchange::{Failure, unreadable_answer};
use crate::listing::{FILE_PAGE_BYTES, Marker, Page};
use crate::scope::{Access, Purpose, ResolvedScope};

#[derive(Debug, PartialEq)]
#[must_use]
pub enum Erasure {
    Complete,
    /// The file is deleted, but the store refused to delete its old versions.
    VersionsKept(Error),
}

#[derive(Clone)]
pub(crate) enum Operation {
    Read {
        max_bytes: usize,
    },
    /// Finds out whether the file is there.
    Probe,
    Write(Bytes),
    Delete,
    /// A page of the files in a folder.
    List(Marker),
    /// A large page of all the files below a folder, with their sizes and times, from this token on.
    ListFiles(Option<String>),
    /// A page of a file's versions. It can include other files whose names start the same way.
    ListVersions(Marker),
    /// A large page of the versions of all the files below a folder, from this token on.
    ListFolderVersions(Option<String>),
    DeleteVersion(String),
    /// These two are for S3 only.
    ReadVersion {
        id: String,
        max_bytes: usize,
    },
    DeleteMany(Bytes),
}

impl Operation {
    pub fn describe(&self, location: &Location) -> String {
        let verb = match self {
            Self::Read { .. } | Self::Probe => "read",
            Self::Write(_) => "write",
            Self::Delete => "delete",
            Self::DeleteMany(_) => "delete the files beside",
            Self::ReadVersion { .. } => "read a version of",
            Self::List(_) | Self::ListFiles(_) => "list",
            Self::ListVersions(_) | Self::ListFolderVersions(_) => "list the versions of",
            Self::DeleteVersion(_) => "delete a version of",
        };
        format!("{verb} {location}")
    }

    pub fn only_on_s3(&self, location: &Location) -> Error {
        Error::internal(format!("Only S3 can {}", self.describe(location)))
    }

    pub fn body(&self) -> Bytes {
        if let Self::Write(body) | Self::DeleteMany(body) = self {
            body.clone()
        } else {
            Bytes::new()
        }
    }

    pub fn max_bytes(&self) -> Option<usize> {
        match self {
            Self::Read { max_bytes } | Self::ReadVersion { max_bytes, .. } => Some(*max_bytes),
            Self::ListFiles(_) | Self::ListFolderVersions(_) | Self::DeleteMany(_) => {
                Some(FILE_PAGE_BYTES)
            }
            _ => None,
        }
    }
}

/// The operations that each cloud's object store implements in its own way.
pub(crate) trait ObjectStore: Sync {
    /// What authorizes a request.
    type Key: Send + Sync;

    /// The advice in the error when access to a file is denied.
    const ACCESS_HINT: &str;
    /// The advice in the error when access to a file's old versions is denied.
    const VERSIONS_HINT: &str;

    /// `None` if the body is no listing.
    fn parse_listing(body: &[u8]) -> Option<Page>;

    /// Whether a key can be limited to a folder.
    fn can_scope(&self) -> bool {
        true
    }

    /// The key that a client would get.
    async fn scoped_key(&self, scope: &ResolvedScope<'_>) -> Result<Self::Key>;

    /// The key for the server's own access to `file`, which lies in `scope`.
    async fn server_key(&self, scope: &ResolvedScope<'_>, _file: &Location) -> Result<Self::Key> {
        self.scoped_key(scope).await
    }

    /// Fails if a signature for the file `inside` can be used to read `outside`. It may leave both
    /// files behind. Gives `None` where the store is known to prevent that.
    async fn check_signature_confinement(
        &self,
        _key: &Self::Key,
        _inside: &Location,
        _outside: &Location,
    ) -> Option<Result<()>> {
        None
    }

    /// Evicts this key from the cache.
    fn forget(&self, key: &Self::Key);

    async fn send(
        &self,
        key: &Self::Key,
        operation: &Operation,
        location: &Location,
    ) -> Result<Response<Bytes>>;

    /// Deletes a file and its versions.
    async fn erase(&self, key: &Self::Key, file: &Location) -> Result<Erasure>;

    /// Gives `None` if there is no such file to read or delete.
    async fn perform(
        &self,
        key: &Self::Key,
        operation: &Operation,
        location: &Location,
    ) -> Result<Option<Bytes>> {
        Self::outcome(self.send(key, operation, location).await?, operation, location)
    }

    fn outcome(
        response: Response<Bytes>,
        operation: &Operation,
        location: &Location,
    ) -> Result<Option<Bytes>> {
        use Operation::*;
        if response.status().is_success() {
            return Ok(Some(response.into_body()));
        }
        let failure = Failure::of(&response);
        let no_file = failure.status == StatusCode::NOT_FOUND
            && !matches!(failure.code.as_str(), "NoSuchBucket" | "ContainerNotFound");
        if no_file
            && matches!(
                operation,
                Read { .. } | ReadVersion { .. } | Probe | Delete | DeleteVersion(_)
            )
        {
            return Ok(None);
        }
        let on_versions = matches!(
            operation,
            ListVersions(_) | ListFolderVersions(_) | DeleteVersion(_) | ReadVersion { .. }
        );
        let hint = if on_versions { Self::VERSIONS_HINT } else { Self::ACCESS_HINT };
        Err(failure.error(&operation.describe(location), hint))
    }

    async fn list(&self, key: &Self::Key, listing: &Operation, at: &Location) -> Result<Page> {
        let body = self.perform(key, listing, at).await?.unwrap_or_default();
        Self::parse_listing(&body).ok_or_else(|| unreadable_answer(&listing.describe(at)))
    }
}

/// An action of the server on one location. It runs again with a new key if access is denied.
pub(crate) trait FileAction {
    type Output;

    const PURPOSE: Purpose = Purpose::Access(Access::ReadWrite);

    async fn run<S: ObjectStore>(
        &self,
        store: &S,
        key: &S::Key,
        at: &Location,
    ) -> Result<Self::Output>;
}

impl FileAction for Operation {
    type Output = Option<Bytes>;

    async fn run<S: ObjectStore>(
        &self,
        store: &S,
        key: &S::Key,
        at: &Location,
    ) -> Result<Self::Output> {
        store.perform(key, self, at).await
    }
}

/// Finds one file or folder in a folder, and gives its name.
pub(crate) struct FindAny;

impl FileAction for FindAny {
    type Output = Option<String>;

    async fn run<S: ObjectStore>(
        &self,
        store: &S,
        key: &S::Key,
        at: &Location,
    ) -> Result<Self::Output> {
        let mut next = Some(Marker::new());
        while let Some(marker) = next {
            let mut page = store.list(key, &Operation::List(marker), at).await?;
            if let Some(entry) = page.entries.pop() {
                return Ok(Some(entry.name));
            }
            next = page.next;
        }
        Ok(None)
    }
}
