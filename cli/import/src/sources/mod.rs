//! The catalogs that can be imported. Nothing here can change one.

mod aws;
mod dynamodb;
mod federated;
mod glue;

use std::time::Duration;

use anyhow::Result;
use serac_model::{Kind, Properties};

pub use self::aws::{platform, variable};
pub use self::dynamodb::DynamoDb;
pub use self::federated::Federated;
pub use self::glue::Glue;

/// A read is safe to repeat, and a source may throttle a quick reader.
const RETRIES: u32 = 8;
const RETRY_TIMEOUT: Duration = Duration::from_secs(60);

/// A catalog that an import reads from.
#[expect(async_fn_in_trait, reason = "an import runs on one task, so no future need be `Send`")]
pub trait Source {
    /// The listings that each namespace needs. The top level has one, of namespaces. A listing
    /// may give entries of other kinds too.
    fn listed_kinds(&self) -> Vec<Kind>;

    async fn list(&self, listing: &ListRequest) -> Result<Page>;

    /// A namespace's. One that exists only as the parent of others has none.
    async fn properties(&self, namespace: &[String]) -> Result<Properties>;

    /// The metadata file of an entry that is [`MetadataFile::Unread`], if it has one.
    async fn locate(&self, _entry: &SourceEntry) -> Result<Option<String>> {
        Ok(None)
    }
}

/// Asks a source for one page of the objects of one kind in a namespace.
pub struct ListRequest {
    pub namespace: Vec<String>,
    pub kind: Kind,
    /// The `next` of the page before.
    pub token: Option<String>,
}

#[derive(Default)]
pub struct Page {
    pub entries: Vec<SourceEntry>,
    pub next: Option<String>,
}

/// A namespace, table or other object that a source has listed.
pub struct SourceEntry {
    pub kind: Kind,
    /// The namespace's levels, and then the name.
    pub path: Vec<String>,
    pub pointer: MetadataFile,
}

/// What a listing says about a table's current metadata file.
pub enum MetadataFile {
    Listed(String),
    /// The listing does not tell.
    Unread,
    /// The listing shows that it is not Iceberg's.
    Foreign,
}

impl SourceEntry {
    pub fn new(kind: Kind, namespace: &[String], name: &str) -> Self {
        Self { kind, path: [namespace, &[name.to_owned()]].concat(), pointer: MetadataFile::Unread }
    }

    /// From the two parameters by which Iceberg marks its tables in a metastore.
    fn marked(namespace: &[String], name: &str, marker: Option<&str>, file: Option<&str>) -> Self {
        let kind = match marker.map(str::to_ascii_lowercase).as_deref() {
            Some("iceberg") => Some(Kind::Table),
            Some("iceberg-view") => Some(Kind::View),
            _ => None,
        };
        let pointer =
            kind.and(file).map_or(MetadataFile::Foreign, |it| MetadataFile::Listed(it.to_owned()));
        Self { pointer, ..Self::new(kind.unwrap_or(Kind::Table), namespace, name) }
    }

    pub fn namespace(&self) -> &[String] {
        self.path.split_last().map_or(&[], |(_, levels)| levels)
    }

    pub fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }
}
