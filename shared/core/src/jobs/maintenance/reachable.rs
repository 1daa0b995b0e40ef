//! The files that a table needs, or needed within the undrop window.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use futures_util::{StreamExt, stream};
use percent_encoding::percent_decode;
use serac_iceberg::{ExpiredSnapshots, ListedFile, ListedFiles, SnapshotView, TableMetadata};
use serac_model::{Error, Location, Result, limits};

use super::super::job_context::OpenTable;

pub(super) const PARALLEL_LISTS: usize = 32;
const SMALL_MANIFEST_BYTES: u64 = 256 << 10;

/// It keeps 8 bytes for each file, so a table of millions fits. Two files with the same hash only
/// keep each other from being deleted.
#[derive(Default)]
pub(super) struct Reachable {
    files: HashSet<u64>,
    /// The manifests and manifest lists whose entries have been added, by their exact paths.
    opened: HashSet<String>,
    pub specs: HashSet<Option<i32>>,
    pub schemas: HashSet<Option<i32>>,
    pub has_deletes: bool,
}

/// What it means if a manifest or a manifest list is not there.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum IfMissing {
    /// The table needs it, and its files would look unreachable.
    Stop,
    /// The table no longer names it, so an engine was free to delete it.
    Skip,
    /// Its files are to be deleted. Those of one that cannot be read are left to become orphans.
    SkipEvenIfDamaged,
}

#[derive(Clone, Copy)]
pub(super) enum AvroFile {
    ManifestList,
    Manifest,
}

impl Reachable {
    pub fn contains(&self, file: &Location) -> bool {
        self.files.contains(&fingerprint(file))
    }

    pub fn add(&mut self, path: &str) -> Result<()> {
        let file = Location::parse_file(path).map_err(|error| {
            Error::illegal(format!(
                "The table names a file that cannot be matched with its folders. {error}"
            ))
        })?;
        self.files.insert(fingerprint(&file));
        Ok(())
    }

    /// It reads only the manifests that it has not read before, so a later commit costs little.
    pub async fn add_metadata(
        &mut self,
        open: &OpenTable,
        file: &Location,
        metadata: &TableMetadata,
        missing: IfMissing,
    ) -> Result<()> {
        self.files.insert(fingerprint(file));
        metadata
            .previous_files()
            .chain(metadata.statistics_files())
            .try_for_each(|it| self.add(it))?;
        self.schemas.insert(Some(metadata.current_schema_id()));
        self.specs.insert(Some(metadata.default_spec_id()));
        self.add_snapshots(open, metadata.snapshots().collect(), missing).await
    }

    pub async fn add_expired(
        &mut self,
        open: &OpenTable,
        expired: &ExpiredSnapshots,
    ) -> Result<()> {
        expired.statistics_files().try_for_each(|it| self.add(it))?;
        self.add_snapshots(open, expired.snapshots().collect(), IfMissing::Skip).await
    }

    async fn add_snapshots(
        &mut self,
        open: &OpenTable,
        snapshots: Vec<SnapshotView<'_>>,
        missing: IfMissing,
    ) -> Result<()> {
        // A file that was cut short after a block is still valid Avro, so a manifest is held to its
        // list's count. Writers' totals are not exact enough to do the same for a list.
        let (mut lists, mut manifests) = (HashMap::new(), HashMap::new());
        for snapshot in snapshots {
            self.schemas.insert(snapshot.schema_id());
            lists.extend(snapshot.manifest_list().map(|list| (list.to_owned(), snapshot)));
            for manifest in snapshot.inline_manifests() {
                self.specs.insert(None);
                manifests.insert(manifest.to_owned(), (0, 0));
            }
        }
        let mut read =
            read_each(open, self.unopened(&lists), AvroFile::ManifestList, missing, PARALLEL_LISTS);
        while let Some((list, entries)) = read.next().await {
            self.add(&list)?;
            let Some(entries) = entries? else { continue };
            if entries.is_empty() && lists[&list].summary_count("total-data-files") > Some(0) {
                return Err(unreadable(&list, "is empty, although its snapshot has files"));
            }
            for manifest in entries {
                self.specs.insert(manifest.spec_id);
                self.has_deletes |= manifest.holds_deletes;
                manifests.insert(manifest.path, (manifest.live_files, manifest.bytes));
            }
            self.opened.insert(list);
        }
        let unopened = self.unopened(&manifests);
        let at_once = manifests_at_once(manifests.values().map(|(_, bytes)| *bytes));
        let mut read = read_each(open, unopened, AvroFile::Manifest, missing, at_once);
        while let Some((manifest, entries)) = read.next().await {
            self.add(&manifest)?;
            let Some(mut entries) = entries? else { continue };
            entries.retain(|it| !it.is_removed);
            if (entries.len() as u64) < manifests[&manifest].0 {
                return Err(unreadable(&manifest, "has fewer files than its list counts"));
            }
            entries.iter().try_for_each(|it| self.add(&it.path))?;
            self.opened.insert(manifest);
        }
        Ok(())
    }

    fn unopened<T>(&self, files: &HashMap<String, T>) -> Vec<String> {
        let mut paths: Vec<_> =
            files.keys().filter(|it| !self.opened.contains(*it)).cloned().collect();
        paths.sort();
        paths
    }
}

/// How many manifests to read side by side. One can be far larger than a manifest list. A size of 0
/// is not known.
pub(super) fn manifests_at_once(mut sizes: impl Iterator<Item = u64>) -> usize {
    if sizes.all(|bytes| (1..=SMALL_MANIFEST_BYTES).contains(&bytes)) { PARALLEL_LISTS } else { 8 }
}

/// Each path with its entries, in order. They are `None` for a file that is skipped.
pub(super) fn read_each(
    open: &OpenTable,
    paths: Vec<String>,
    kind: AvroFile,
    missing: IfMissing,
    parallel: usize,
) -> stream::BoxStream<'_, (String, Result<Option<Vec<ListedFile>>>)> {
    let read = move |path: String| async move {
        let entries = read_entries(open, &path, kind, missing).await;
        (path, entries)
    };
    stream::iter(paths).map(read).buffered(parallel).boxed()
}

async fn read_entries(
    open: &OpenTable,
    path: &str,
    kind: AvroFile,
    missing: IfMissing,
) -> Result<Option<Vec<ListedFile>>> {
    let file = open.context.warehouse()?.admit_table_file(&open.table.pointer.folders, path)?;
    let avro = match &file {
        Some(file) => open.context.read_file(file, limits::AVRO_BYTES).await?,
        None => None,
    };
    let avro = match (avro, missing, file) {
        (Some(avro), ..) => avro,
        (None, IfMissing::Skip | IfMissing::SkipEvenIfDamaged, _) => return Ok(None),
        (None, IfMissing::Stop, Some(_)) => return Err(unreadable(path, "does not exist")),
        (None, IfMissing::Stop, None) => {
            return Err(unreadable(path, "lies outside the table's folders"));
        }
    };
    let entries = match kind {
        AvroFile::ManifestList => ListedFiles::in_manifest_list(&avro),
        AvroFile::Manifest => ListedFiles::in_manifest(&avro),
    };
    let entries = entries.and_then(|entries| entries.in_detail().collect::<Result<_, _>>());
    match entries {
        Ok(entries) => Ok(Some(entries)),
        Err(_) if missing == IfMissing::SkipEvenIfDamaged => Ok(None),
        Err(_) if ListedFiles::is_encrypted(&avro) => Err(unreadable(path, "is encrypted")),
        Err(error) => Err(unreadable(path, &format!("cannot be read ({error})"))),
    }
}

fn unreadable(path: &str, why: &str) -> Error {
    Error::illegal(format!(
        "{path} {why}, so Serac cannot tell which files are in use, and deletes none"
    ))
}

/// The same for all the ways in which a manifest and a listing may spell one file: under another
/// scheme, host or alias of the bucket, with `//`, or with `%`-escapes that a writer did or did not
/// apply.
fn fingerprint(file: &Location) -> u64 {
    let mut key = file.path().as_bytes().to_vec();
    loop {
        let decoded: Vec<u8> = percent_decode(&key).collect();
        if decoded.len() == key.len() {
            break;
        }
        key = decoded;
    }
    key.iter_mut().filter(|byte| **byte == b'+').for_each(|byte| *byte = b' ');
    let mut hasher = DefaultHasher::new();
    let segments = key.split(|byte| matches!(byte, b'/' | b'\\')).filter(|it| !it.is_empty());
    segments.for_each(|segment| segment.hash(&mut hasher));
    hasher.finish()
}
