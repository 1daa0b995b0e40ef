//! The server's own reads and writes, the same on every cloud.

use bytes::Bytes;
use http::{Response, StatusCode};
use serac_model::{AllowedLocation, Backend, ErrorKind, Location, Result};
use serac_platform::Deadline;

use crate::azure::Azure;
use crate::exchange::{Failure, unreadable_answer};
use crate::gcs::Gcs;
use crate::listing::{Marker, Page};
use crate::s3::S3;
use crate::scope::{DOES_NOT_FIT, Purpose, ResolvedScope};
use crate::{Access, Erasure, Storage, StorageCall};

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
    /// A page of the versions of a file, and of the files whose names it begins.
    ListVersions(Marker),
    DeleteVersion(String),
}

impl Operation {
    pub fn describe(&self, location: &Location) -> String {
        let verb = match self {
            Self::Read { .. } | Self::Probe => "read",
            Self::Write(_) => "write",
            Self::Delete => "delete",
            Self::List(_) => "list",
            Self::ListVersions(_) => "list the versions of",
            Self::DeleteVersion(_) => "delete a version of",
        };
        format!("{verb} {location}")
    }

    pub fn body(&self) -> Bytes {
        if let Self::Write(body) = self { body.clone() } else { Bytes::new() }
    }

    pub fn max_bytes(&self) -> Option<usize> {
        if let Self::Read { max_bytes } = self { Some(*max_bytes) } else { None }
    }
}

/// What differs from cloud to cloud.
pub(crate) trait Cloud: Sync {
    /// What authorizes a request.
    type Key: Send + Sync;

    /// What to do when access is denied.
    const CURE: &str;
    /// The same for old versions.
    const VERSIONS_CURE: &str;

    /// `None` if the body is no listing.
    fn parse_listing(body: &[u8]) -> Option<Page>;

    /// Whether a key can be limited to a folder.
    fn can_scope(&self) -> bool {
        true
    }

    /// The key that a client would get.
    async fn scoped_key(&self, reach: &ResolvedScope<'_>) -> Result<Self::Key>;

    /// The key with which the server itself gets at `file`, which lies in `reach`.
    async fn server_key(&self, reach: &ResolvedScope<'_>, _file: &Location) -> Result<Self::Key> {
        self.scoped_key(reach).await
    }

    /// Tries whether a signature for the file `inside` can be made to reach `outside`, and may
    /// leave both behind. Gives `None` where the store is known to prevent that.
    async fn try_signature(
        &self,
        _key: &Self::Key,
        _inside: &Location,
        _outside: &Location,
    ) -> Option<Result<()>> {
        None
    }

    /// Makes sure that this key is not used again.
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
        use Operation::{Delete, DeleteVersion, ListVersions, Probe, Read};
        if response.status().is_success() {
            return Ok(Some(response.into_body()));
        }
        let failure = Failure::of(&response);
        let no_file = failure.status == StatusCode::NOT_FOUND
            && !matches!(failure.code.as_str(), "NoSuchBucket" | "ContainerNotFound");
        if no_file && matches!(operation, Read { .. } | Probe | Delete | DeleteVersion(_)) {
            return Ok(None);
        }
        let on_versions = matches!(operation, ListVersions(_) | DeleteVersion(_));
        let cure = if on_versions { Self::VERSIONS_CURE } else { Self::CURE };
        Err(failure.error(&operation.describe(location), cure))
    }

    async fn list(&self, key: &Self::Key, listing: &Operation, at: &Location) -> Result<Page> {
        let body = self.perform(key, listing, at).await?.unwrap_or_default();
        Self::parse_listing(&body).ok_or_else(|| unreadable_answer(&listing.describe(at)))
    }
}

/// Something that the server does to one location with a key of its own. It may be run twice.
pub(crate) trait Job {
    type Output;

    const PURPOSE: Purpose = Purpose::Access(Access::ReadWrite);

    async fn run<C: Cloud>(&self, cloud: &C, key: &C::Key, at: &Location) -> Result<Self::Output>;
}

impl Job for Operation {
    type Output = Option<Bytes>;

    async fn run<C: Cloud>(&self, cloud: &C, key: &C::Key, at: &Location) -> Result<Self::Output> {
        cloud.perform(key, self, at).await
    }
}

/// Finds one file or folder in a folder, and gives its name.
pub(crate) struct FindAny;

impl Job for FindAny {
    type Output = Option<String>;

    async fn run<C: Cloud>(&self, cloud: &C, key: &C::Key, at: &Location) -> Result<Self::Output> {
        let mut next = Some(Marker::new());
        while let Some(marker) = next {
            let mut page = cloud.list(key, &Operation::List(marker), at).await?;
            if let Some(entry) = page.entries.pop() {
                return Ok(Some(entry.name));
            }
            next = page.next;
        }
        Ok(None)
    }
}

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

    pub async fn has_files(&self, folder: &AllowedLocation, deadline: Deadline) -> Result<bool> {
        Ok(self.call(folder.warehouse(), deadline).run(&FindAny, folder).await?.is_some())
    }
}

impl StorageCall<'_> {
    pub(crate) async fn run<J: Job>(self, job: &J, file: &AllowedLocation) -> Result<J::Output> {
        // Without a key, the request would be one on the bucket itself.
        if file.location().path().is_empty() {
            return Err(ErrorKind::IllegalArgument
                .because(format!("Invalid location {}: it names no file", file.location())));
        }
        match &self.warehouse.config().backend {
            Backend::S3(config) => as_server(&S3::new(self, config), job, file).await,
            Backend::Azure(config) => as_server(&Azure::new(self, config), job, file).await,
            Backend::Gcs(config) => as_server(&Gcs::new(self, config), job, file).await,
        }
    }
}

async fn as_server<C: Cloud, J: Job>(
    cloud: &C,
    job: &J,
    file: &AllowedLocation,
) -> Result<J::Output> {
    let key = server_key(cloud, J::PURPOSE, file).await?;
    match job.run(cloud, &key, file.location()).await {
        // The session may have been revoked.
        Err(error) if error.kind == ErrorKind::Forbidden => {
            cloud.forget(&key);
            job.run(cloud, &server_key(cloud, J::PURPOSE, file).await?, file.location()).await
        }
        outcome => outcome,
    }
}

async fn server_key<C: Cloud>(
    cloud: &C,
    purpose: Purpose,
    file: &AllowedLocation,
) -> Result<C::Key> {
    let whole = ResolvedScope { purpose, ..ResolvedScope::whole(file.warehouse()) };
    match cloud.server_key(&whole, file.location()).await {
        Err(error) if error.kind == DOES_NOT_FIT && whole.folders.len() > 1 => {
            cloud.server_key(&whole.narrowed_to(file.location()), file.location()).await
        }
        outcome => outcome,
    }
}
