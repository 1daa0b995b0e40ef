//! The files that manifest lists and manifests name. Both are Avro files.

use bytes::Bytes;

use crate::Result;
use crate::avro::ids::{
    ADDED_FILES, DATA_FILE, EXISTING_FILES, FILE_PATH, FILE_SIZE, MANIFEST_CONTENT,
    MANIFEST_LENGTH, MANIFEST_PATH, SPEC_ID, STATUS,
};
use crate::avro::{Datum, Reader, Record, Records};
use crate::error::invalid;

/// Stands for every field that is not read.
const OTHER: i32 = -1;
/// How a file starts that Iceberg has encrypted as an AES GCM stream.
const ENCRYPTED_MAGIC: &[u8] = b"AGS1";
/// The `status` of a manifest's entry for a file that the manifest's snapshot removed.
const DELETED: i64 = 2;

/// The paths that one Avro file names, read as they are asked for.
pub struct ListedFiles {
    records: Records<'static>,
    read: fn(Record) -> Result<ListedFile>,
}

/// A manifest in a manifest list, or a data or delete file in a manifest.
#[derive(Debug, Clone, Default)]
pub struct ListedFile {
    pub path: String,
    pub bytes: u64,
    /// The entry only records that the file was removed from the table.
    pub is_removed: bool,
    /// For a manifest, the partition spec of its files.
    pub spec_id: Option<i32>,
    /// For a manifest, whether its files are delete files.
    pub holds_deletes: bool,
    /// For a manifest, how many files it has that are not removed. Version 1 may not count them.
    pub live_files: u64,
}

impl ListedFiles {
    /// Whether a manifest or manifest list is encrypted, so that only an engine can read it.
    pub fn is_encrypted(file: &[u8]) -> bool {
        file.starts_with(ENCRYPTED_MAGIC)
    }

    /// The manifests in a manifest list.
    pub fn in_manifest_list(avro: &Bytes) -> Result<Self> {
        let fields = [
            ("manifest_path", MANIFEST_PATH),
            ("manifest_length", MANIFEST_LENGTH),
            ("partition_spec_id", SPEC_ID),
            ("content", MANIFEST_CONTENT),
            ("added_files_count", ADDED_FILES),
            ("added_data_files_count", ADDED_FILES),
            ("existing_files_count", EXISTING_FILES),
            ("existing_data_files_count", EXISTING_FILES),
        ];
        Self::open(avro, &fields, |entry| {
            Ok(ListedFile {
                path: path(&entry, MANIFEST_PATH)?,
                bytes: entry.count(MANIFEST_LENGTH).unwrap_or(0),
                is_removed: false,
                spec_id: entry.long(SPEC_ID).and_then(|it| it.try_into().ok()),
                holds_deletes: entry.long(MANIFEST_CONTENT).is_some_and(|it| it != 0),
                live_files: (entry.count(ADDED_FILES).unwrap_or(0))
                    .saturating_add(entry.count(EXISTING_FILES).unwrap_or(0)),
            })
        })
    }

    /// The data and delete files, whether their entries say added, existing or deleted.
    pub fn in_manifest(avro: &Bytes) -> Result<Self> {
        let fields = [
            ("status", STATUS),
            ("data_file", DATA_FILE),
            ("file_path", FILE_PATH),
            ("file_size_in_bytes", FILE_SIZE),
        ];
        Self::open(avro, &fields, |entry| {
            let Datum::Record(file) = entry.get(DATA_FILE) else {
                return Err(invalid!("an entry has no data_file"));
            };
            Ok(ListedFile {
                path: path(file, FILE_PATH)?,
                bytes: file.count(FILE_SIZE).unwrap_or(0),
                is_removed: entry.long(STATUS) == Some(DELETED),
                ..ListedFile::default()
            })
        })
    }

    /// Goes by name, so that a file from a writer that leaves out ids can be read too.
    fn open(
        avro: &Bytes,
        fields: &[(&str, i32)],
        read: fn(Record) -> Result<ListedFile>,
    ) -> Result<Self> {
        let identify = |field: &serde_json::Value| {
            Some(fields.iter().find(|(name, _)| field["name"] == *name).map_or(OTHER, |it| it.1))
        };
        Ok(Self { records: Reader::open_with(avro.clone(), &identify)?.records(&[OTHER]), read })
    }

    /// The same files, with more than their paths.
    pub fn in_detail(mut self) -> impl Iterator<Item = Result<ListedFile>> {
        std::iter::from_fn(move || self.next_file())
    }

    fn next_file(&mut self) -> Option<Result<ListedFile>> {
        Some(self.records.next()?.map_err(Into::into).and_then(self.read))
    }
}

impl Iterator for ListedFiles {
    type Item = Result<String>;

    fn next(&mut self) -> Option<Result<String>> {
        Some(self.next_file()?.map(|file| file.path))
    }
}

fn path(entry: &Record, id: i32) -> Result<String> {
    let path = entry.get(id).as_text();
    path.map(str::to_owned)
        .ok_or_else(|| invalid!("an entry has no path, or one that is not UTF-8"))
}
