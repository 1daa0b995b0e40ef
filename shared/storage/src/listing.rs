//! One page of a listing, the same on every cloud.

use jiff::Timestamp;

/// Few enough that a page of the longest names is still a small response.
pub(crate) const PAGE_SIZE: &str = "20";

/// For a listing of a whole table. It is the most that S3 gives.
pub(crate) const FILE_PAGE_SIZE: &str = "1000";
/// Room for such a page with the longest names, fully escaped, and Azure's metadata.
pub(crate) const FILE_PAGE_BYTES: usize = 16 << 20;

/// The query parameters that ask for a page. The first page has none.
pub(crate) type Marker = Vec<(&'static str, String)>;

#[derive(Default)]
pub(crate) struct Page {
    pub entries: Vec<Entry>,
    /// A store may give a page with no entries and still have more.
    pub next: Option<Marker>,
}

/// A file, a version of one, or a folder that stands for the files below it.
#[derive(Default)]
pub(crate) struct Entry {
    pub name: String,
    pub version: Option<String>,
    pub is_current: bool,
    pub is_delete_marker: bool,
    /// A directory that Azure lists as a blob.
    pub is_directory: bool,
    pub bytes: Option<u64>,
    pub modified: Option<Timestamp>,
}

impl Entry {
    pub fn named(name: String) -> Self {
        Self { name, ..Self::default() }
    }
}

/// The next page's marker, for a store that gives one token, which is empty on the last page.
pub(crate) fn marker(parameter: &'static str, token: Option<String>) -> Option<Marker> {
    token.filter(|token| !token.is_empty()).map(|token| vec![(parameter, token)])
}

/// The query of a listing.
pub(crate) fn page_query(fixed: &[(&str, &str)], marker: &Marker) -> String {
    let marker = marker.iter().map(|(name, value)| (*name, value.as_str()));
    serac_platform::percent::query(&fixed.iter().copied().chain(marker).collect::<Vec<_>>())
}
