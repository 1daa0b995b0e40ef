//! The catalogs that can be imported. Nothing here can change one.

mod aws;
mod dynamodb;
mod glue;
mod remote;

use std::time::Duration;

use anyhow::Result;
use serac_model::{Kind, Properties};

pub use self::aws::platform;
pub use self::dynamodb::DynamoDb;
pub use self::glue::Glue;
pub use self::remote::Remote;

/// A read is safe to repeat, and a source may throttle a quick reader.
const RETRIES: u32 = 8;
const PATIENCE: Duration = Duration::from_secs(60);

#[expect(async_fn_in_trait, reason = "an import runs on one task, so no future need be `Send`")]
pub trait Source {
    /// The listings that each namespace needs. The top level has one, of namespaces. A listing
    /// may give entries of other kinds too.
    fn listed_kinds(&self) -> Vec<Kind>;

    async fn list(&self, listing: &Listing) -> Result<Page>;

    /// A namespace's. One that exists only as the parent of others has none.
    async fn properties(&self, namespace: &[String]) -> Result<Properties>;

    /// The metadata file of an entry that is [`Pointer::Unread`], if it has one.
    async fn locate(&self, _entry: &Entry) -> Result<Option<String>> {
        Ok(None)
    }
}

pub struct Listing {
    pub namespace: Vec<String>,
    pub kind: Kind,
    /// The `next` of the page before.
    pub token: Option<String>,
}

#[derive(Default)]
pub struct Page {
    pub entries: Vec<Entry>,
    pub next: Option<String>,
}

pub struct Entry {
    pub kind: Kind,
    /// The namespace's levels, and then the name.
    pub path: Vec<String>,
    pub pointer: Pointer,
}

pub enum Pointer {
    Listed(String),
    /// The listing does not tell.
    Unread,
    /// The listing shows that it is not Iceberg's.
    Foreign,
}

impl Entry {
    pub fn new(kind: Kind, namespace: &[String], name: &str) -> Self {
        Self { kind, path: [namespace, &[name.to_owned()]].concat(), pointer: Pointer::Unread }
    }

    /// From the two parameters by which Iceberg marks its tables in a metastore.
    fn marked(namespace: &[String], name: &str, marker: Option<&str>, file: Option<&str>) -> Self {
        let kind = match marker.map(str::to_ascii_lowercase).as_deref() {
            Some("iceberg") => Some(Kind::Table),
            Some("iceberg-view") => Some(Kind::View),
            _ => None,
        };
        let pointer = kind.and(file).map_or(Pointer::Foreign, |it| Pointer::Listed(it.to_owned()));
        Self { pointer, ..Self::new(kind.unwrap_or(Kind::Table), namespace, name) }
    }

    pub fn namespace(&self) -> &[String] {
        self.path.split_last().map_or(&[], |(_, levels)| levels)
    }

    pub fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }
}
