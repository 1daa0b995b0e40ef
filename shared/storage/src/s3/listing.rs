//! The answers to `ListObjectsV2` and `ListObjectVersions`.

use percent_encoding::percent_decode_str;
use serde::Deserialize;

use crate::listing::{Entry, Page, marker};

#[derive(Deserialize)]
enum Document {
    ListBucketResult(Elements),
    ListVersionsResult(Elements),
}

/// One list of all children, since versions and delete markers come mixed.
#[derive(Deserialize)]
struct Elements {
    #[serde(rename = "$value", default)]
    all: Vec<Element>,
}

#[derive(Deserialize)]
enum Element {
    Contents(Object),
    Version(Object),
    DeleteMarker(Object),
    CommonPrefixes(Folder),
    EncodingType(String),
    IsTruncated(bool),
    NextContinuationToken(String),
    NextKeyMarker(String),
    NextVersionIdMarker(String),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Object {
    key: String,
    version_id: Option<String>,
    #[serde(default)]
    is_latest: bool,
    size: Option<String>,
    last_modified: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Folder {
    prefix: String,
}

pub(super) fn parse(body: &[u8]) -> Option<Page> {
    let (Document::ListBucketResult(elements) | Document::ListVersionsResult(elements)) =
        quick_xml::de::from_reader(body).ok()?;
    let encoded =
        elements.all.iter().any(|it| matches!(it, Element::EncodingType(e) if e == "url"));
    let name = |key: String| match encoded {
        true => percent_decode_str(&key.replace('+', " ")).decode_utf8_lossy().into_owned(),
        false => key,
    };
    let entry =
        |Object { key, version_id, is_latest, size, last_modified }, is_delete_marker| Entry {
            name: name(key),
            version: version_id,
            is_current: is_latest,
            is_delete_marker,
            is_directory: false,
            bytes: size.and_then(|size| size.parse().ok()),
            modified: last_modified.and_then(|time| time.parse().ok()),
        };
    let (mut entries, mut next, mut truncated) = (Vec::new(), Vec::new(), false);
    for element in elements.all {
        let mut resume = |field, token| next.extend(marker(field, Some(token)).unwrap_or_default());
        match element {
            Element::Contents(it) | Element::Version(it) => entries.push(entry(it, false)),
            Element::DeleteMarker(it) => entries.push(entry(it, true)),
            Element::CommonPrefixes(it) => entries.push(Entry::named(name(it.prefix))),
            Element::IsTruncated(it) => truncated = it,
            Element::NextContinuationToken(it) => resume("continuation-token", it),
            Element::NextKeyMarker(it) => resume("key-marker", name(it)),
            Element::NextVersionIdMarker(it) => resume("version-id-marker", it),
            Element::EncodingType(_) | Element::Other => {}
        }
    }
    // A page that is cut short and leads nowhere must not pass for the last.
    (!truncated || !next.is_empty()).then(|| Page { entries, next: truncated.then_some(next) })
}
