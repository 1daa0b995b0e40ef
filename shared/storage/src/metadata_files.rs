//! The files in a table's folders that only the catalog may write.

use serac_model::Location;
use serde::Serialize;

pub(crate) const SUFFIX: &str = ".metadata.json";

/// A table's metadata files: the current one, and all in its folder that are named as Serac and
/// Iceberg's Java library name them, like `00012-UUID.metadata.json`.
#[derive(Debug, Clone, Serialize)]
pub struct MetadataFiles {
    pub(crate) folder: Location,
    /// The current file, if another writer named it otherwise or left a `//` in its path.
    pub(crate) oddly_named: Option<Location>,
    /// The first digit of the current file's number.
    pub(crate) first_digit: u32,
}

impl MetadataFiles {
    /// For a table whose current metadata file is `current`.
    pub fn around(current: &Location) -> Self {
        let name = current.segments().last().unwrap_or_default();
        let first_digit = name.chars().next().and_then(|it| it.to_digit(10));
        let folder = current.parent().as_ref().unwrap_or(current).without_empty_segments();
        let is_usual = is_numbered(name) && current.path() == folder.prefix() + name;
        Self {
            folder,
            oddly_named: (!is_usual).then(|| current.clone()),
            first_digit: first_digit.unwrap_or(0),
        }
    }

    /// For a staged table, whose first metadata file will be written to `folder`.
    pub fn in_folder(folder: &Location) -> Self {
        Self { folder: folder.clone(), oddly_named: None, first_digit: 0 }
    }

    pub(crate) fn include(&self, bucket: &str, key: &str) -> bool {
        // Some stores and proxies take a backslash or a run of slashes for one slash.
        let segments: Vec<_> = key.split(['/', '\\']).filter(|it| !it.is_empty()).collect();
        let Some((name, folder)) = segments.split_last() else { return false };
        let is_odd_one = |file: &Location| file.segments().last() == Some(name);
        bucket == self.folder.bucket()
            && self.folder.segments().eq(folder.iter().copied())
            && (is_numbered(name) || self.oddly_named.as_ref().is_some_and(is_odd_one))
    }
}

fn is_numbered(name: &str) -> bool {
    let number = name.split_once('-').map_or("", |(number, _)| number);
    number.len() >= 5 && number.bytes().all(|b| b.is_ascii_digit()) && name.ends_with(SUFFIX)
}
