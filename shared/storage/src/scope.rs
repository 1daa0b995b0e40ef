//! What a credential may touch, and who asked for it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serac_model::{
    Address, AllowedLocation, Error, ErrorKind, Location, Millis, Result, Secret, Warehouse,
};
use serde::Serialize;

use crate::MetadataFiles;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize)]
pub enum Access {
    Read,
    ReadWrite,
}

pub struct Scope<'a> {
    /// At least one, all of the same catalog.
    pub folders: &'a [AllowedLocation],
    pub access: Access,
    /// The files that a writer is denied, on stores that can enforce it.
    pub metadata_files: &'a MetadataFiles,
    pub principal: &'a str,
    pub roles: Vec<&'a str>,
    pub table: &'a Address,
    pub request_id: &'a str,
}

#[derive(Clone, Debug)]
pub struct Credential {
    /// The credential as client properties, such as `s3.access-key-id`.
    pub config: Vec<(String, Secret)>,
    pub expires: Millis,
}

/// What a key will be used for. Only the server's own erasing and restoring may touch old versions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Access(Access),
    Erasing,
    Restoring,
}

/// A checked scope: folders of one warehouse, none inside another.
pub(crate) struct ResolvedScope<'a> {
    pub warehouse: &'a Warehouse,
    pub folders: Vec<Location>,
    pub purpose: Purpose,
    /// The client's request that this was resolved from. `None` for the server's own access.
    pub requester: Option<&'a Scope<'a>>,
}

impl<'a> ResolvedScope<'a> {
    pub fn of(scope: &'a Scope<'a>) -> Result<Self> {
        let first = scope.folders.first();
        let warehouse = first.ok_or_else(|| Error::internal("A scope has no folder"))?.warehouse();
        if !scope.folders.iter().all(|folder| same_warehouse(folder.warehouse(), warehouse)) {
            return Err(Error::internal("A scope has folders of more than one catalog"));
        }
        let folders = Location::outermost(scope.folders.iter().map(|f| f.location().clone()));
        Ok(Self {
            warehouse,
            folders,
            purpose: Purpose::Access(scope.access),
            requester: Some(scope),
        })
    }

    /// The server's own scope over all of the catalog's allowed locations.
    pub fn whole(warehouse: &'a Warehouse) -> Self {
        let folders = Location::outermost(warehouse.allowed().iter().cloned());
        Self { warehouse, folders, purpose: Purpose::Access(Access::ReadWrite), requester: None }
    }

    /// The server's own scope over one folder.
    pub fn only(folder: &'a AllowedLocation) -> Self {
        Self { folders: vec![folder.location().clone()], ..Self::whole(folder.warehouse()) }
    }

    pub fn narrowed_to(mut self, file: &Location) -> Self {
        self.folders.retain(|folder| folder.contains(file));
        self
    }

    pub fn may_write(&self) -> bool {
        self.purpose != Purpose::Access(Access::Read)
    }

    /// False for every client of a restored realm: the original realm may still need the files.
    pub fn may_delete(&self) -> bool {
        self.may_write() && !(self.requester.is_some() && self.warehouse.realm().shares_files)
    }

    /// The files that a writer's key should not be able to write.
    pub fn protected(&self) -> Option<&'a MetadataFiles> {
        self.requester.filter(|_| self.may_write()).map(|scope| scope.metadata_files)
    }

    /// The prefixes of the folders, bucket by bucket.
    pub fn by_bucket(&self) -> BTreeMap<&str, Vec<String>> {
        let mut buckets = BTreeMap::<_, Vec<_>>::new();
        for folder in &self.folders {
            buckets.entry(folder.bucket()).or_default().push(folder.prefix());
        }
        buckets
    }
}

/// The error for a scope that the store cannot express.
pub(crate) fn does_not_fit(reason: impl std::fmt::Display) -> Error {
    DOES_NOT_FIT.because(format!(
        "No credential can be limited to these locations: {reason}. \
         Use fewer or shorter locations"
    ))
}

pub(crate) const DOES_NOT_FIT: ErrorKind = ErrorKind::Validation;

fn same_warehouse(a: &Arc<Warehouse>, b: &Arc<Warehouse>) -> bool {
    Arc::ptr_eq(a, b)
        || (a.realm().id == b.realm().id && a.catalog() == b.catalog() && a.config() == b.config())
}
