//! The answer to List Blobs.

use serde::Deserialize;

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
}

pub(super) fn parse(body: &[u8]) -> Option<Page> {
    let results: EnumerationResults = quick_xml::de::from_reader(body).ok()?;
    let entries = (results.blobs.all.into_iter())
        .map(|(Item::Blob(it) | Item::BlobPrefix(it))| Entry {
            version: it.version_id,
            ..Entry::named(it.name)
        })
        .collect();
    Some(Page { entries, next: marker("marker", results.next_marker) })
}
