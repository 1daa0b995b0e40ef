//! Lists every file below a folder, with its age.

use std::time::Duration;

use http::header::DATE;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use serac_model::{AllowedLocation, ErrorKind, Location, Result};
use serac_platform::Deadline;

use crate::Storage;
use crate::exchange::unreadable_answer;
use crate::listing::Entry;
use crate::object_store::{FileAction, ObjectStore, Operation};

#[derive(Debug, PartialEq)]
pub struct FilePage {
    /// It can be empty although there are more pages.
    pub files: Vec<ListedFile>,
    /// The store's token for the next page, unless this is the last.
    pub next: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ListedFile {
    /// The whole key in the bucket, exactly as it is stored.
    pub key: String,
    pub bytes: u64,
    /// By the store's own clock, so that a wrong clock here cannot make a new file look old.
    pub age: Duration,
}

impl Storage {
    /// About 1,000 of the files in `folder` and its subfolders. `after` is a page's `next`.
    pub async fn list_files(
        &self,
        folder: &AllowedLocation,
        after: Option<&str>,
        deadline: Deadline,
    ) -> Result<FilePage> {
        self.call(folder.warehouse(), deadline).run(&ListFiles { after }, folder).await
    }
}

struct ListFiles<'a> {
    after: Option<&'a str>,
}

impl FileAction for ListFiles<'_> {
    type Output = FilePage;

    async fn run<S: ObjectStore>(
        &self,
        store: &S,
        key: &S::Key,
        folder: &Location,
    ) -> Result<FilePage> {
        let listing = Operation::ListFiles(self.after.map(str::to_owned));
        let doing = listing.describe(folder);
        let response = store.send(key, &listing, folder).await?;
        let now = response.headers().get(DATE).and_then(|date| http_date(date.to_str().ok()?));
        let body = S::outcome(response, &listing, folder)?.unwrap_or_default();
        let page = S::parse_listing(&body).ok_or_else(|| unreadable_answer(&doing))?;

        let lacks = |what: &str| {
            ErrorKind::Unavailable.because(format!("Could not {doing}: the answer lacks {what}"))
        };
        let now = now.ok_or_else(|| lacks("a Date header"))?;
        let file = |entry: Entry| {
            let modified = entry.modified.ok_or_else(|| lacks("the time of a file"))?;
            Ok(ListedFile {
                bytes: entry.bytes.ok_or_else(|| lacks("the size of a file"))?,
                age: now.duration_since(modified).try_into().unwrap_or(Duration::ZERO),
                key: entry.name,
            })
        };
        let files =
            page.entries.into_iter().filter(|it| !it.is_directory && !it.name.ends_with('/'));
        Ok(FilePage {
            files: files.map(file).collect::<Result<_>>()?,
            next: page.next.and_then(|mut marker| marker.pop()).map(|(_, token)| token),
        })
    }
}

pub(crate) fn http_date(text: &str) -> Option<Timestamp> {
    DateTimeParser::new().parse_timestamp(text).ok()
}
