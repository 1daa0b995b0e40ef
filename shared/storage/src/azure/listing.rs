//! The answer to List Blobs.

use serde::Deserialize;

use crate::file_listing::http_date;
use crate::listing::{Entry, Page, marker};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct EnumerationResults {
    blobs: Blobs,
    next_marker: Option<String>,
}

#[derive(Deserialize)]
struct Blobs {
    #[serde(rename = "$value", default)]
    all: Vec<Item>,
}

#[derive(Deserialize)]
enum Item {
    Blob(Named),
    BlobPrefix(Named),
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Named {
    name: String,
    version_id: Option<String>,
    #[serde(default)]
    is_current_version: bool,
    #[serde(default)]
    properties: Properties,
    #[serde(default)]
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
struct Properties {
    #[serde(rename = "Last-Modified")]
    last_modified: Option<String>,
    #[serde(rename = "Content-Length")]
    content_length: Option<String>,
    /// Only an account with a hierarchical namespace gives it.
    #[serde(rename = "ResourceType")]
    resource_type: Option<String>,
}

#[derive(Default, Deserialize)]
struct Metadata {
    /// How Hadoop marks the empty blob that stands for a folder.
    hdi_isfolder: Option<String>,
}

pub(super) fn parse(body: &[u8]) -> Option<Page> {
    let results: EnumerationResults = quick_xml::de::from_reader(body).ok()?;
    let entries = (results.blobs.all.into_iter())
        .map(|(Item::Blob(it) | Item::BlobPrefix(it))| Entry {
            version: it.version_id,
            is_current: it.is_current_version,
            is_directory: it.properties.resource_type.as_deref() == Some("directory")
                || it.metadata.hdi_isfolder.as_deref() == Some("true"),
            bytes: it.properties.content_length.and_then(|size| size.parse().ok()),
            modified: it.properties.last_modified.and_then(|time| http_date(&time)),
            ..Entry::named(it.name)
        })
        .collect();
    Some(Page { entries, next: marker("marker", results.next_marker) })
}
