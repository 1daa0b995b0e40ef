//! The answer to `objects.list`.

use serde::Deserialize;

use crate::listing::{Entry, Page, marker};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Objects {
    #[serde(default)]
    items: Vec<Object>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Object {
    name: String,
    generation: Option<String>,
    size: Option<String>,
    updated: Option<String>,
    /// When it stopped being the current version.
    time_deleted: Option<String>,
}

pub(super) fn parse(body: &[u8]) -> Option<Page> {
    let objects: Objects = serde_json::from_slice(body).ok()?;
    let entry = |it: Object| Entry {
        version: it.generation,
        // Some emulators give the year 1 for a current version.
        is_current: it.time_deleted.is_none_or(|time| time.starts_with("0001")),
        bytes: it.size.and_then(|size| size.parse().ok()),
        modified: it.updated.and_then(|time| time.parse().ok()),
        ..Entry::named(it.name)
    };
    let entries = objects.items.into_iter().map(entry).collect();
    Some(Page { entries, next: marker("pageToken", objects.next_page_token) })
}
