//! Listing by index seeks: a page costs one row for each entry, whatever else the bucket holds.

use rusqlite::params;

use super::{ObjectInfo, Result, Store, require_bucket};

pub(super) const SELECT_RANGE: &str = "SELECT blob, size, etag, modified, key FROM objects
    WHERE bucket = ? AND key >= ? AND key < ? ORDER BY key";

pub struct ListQuery {
    pub bucket: String,
    pub prefix: String,
    pub delimiter: Option<String>,
    /// Only keys and folders that sort after this.
    pub after: String,
    pub limit: usize,
}

#[derive(Default)]
pub struct Page {
    pub objects: Vec<(String, ObjectInfo)>,
    pub folders: Vec<String>,
    /// The last entry, if more follow.
    pub resume_after: Option<String>,
}

impl Page {
    pub fn len(&self) -> usize {
        self.objects.len() + self.folders.len()
    }
}

impl ListQuery {
    /// The common prefix that stands in for `key`, if any.
    fn folder_of<'a>(&self, key: &'a str) -> Option<&'a str> {
        let (_, below) = key.strip_prefix(&self.prefix)?.split_once(self.delimiter.as_deref()?)?;
        key.strip_suffix(below)
    }
}

impl Store {
    pub fn list(&self, query: &ListQuery) -> Result<Page> {
        let index = self.index();
        require_bucket(&index, &query.bucket)?;
        let mut select = index.prepare_cached(SELECT_RANGE)?;
        let end = past_all_under(&query.prefix);
        let mut start = match query.folder_of(&query.after) {
            Some(folder) => past_all_under(folder),
            None => [query.after.as_bytes(), &[0]].concat().max(query.prefix.clone().into_bytes()),
        };

        let (mut page, mut last) = (Page::default(), None);
        'seek: loop {
            let mut rows = select.query(params![query.bucket, start, end])?;
            while let Some(row) = rows.next()? {
                if page.len() == query.limit {
                    page.resume_after = last;
                    return Ok(page);
                }
                let key = String::from_utf8_lossy(&row.get::<_, Vec<u8>>(4)?).into_owned();
                if let Some(folder) = query.folder_of(&key) {
                    start = past_all_under(folder);
                    last = Some(folder.to_owned());
                    page.folders.push(folder.to_owned());
                    continue 'seek;
                }
                last = Some(key.clone());
                page.objects.push((key, ObjectInfo::of(row)?));
            }
            return Ok(page);
        }
    }
}

/// Sorts after every key that starts with `prefix`, since UTF-8 never holds the byte 0xFF.
pub(super) fn past_all_under(prefix: &str) -> Vec<u8> {
    [prefix.as_bytes(), &[0xFF]].concat()
}
