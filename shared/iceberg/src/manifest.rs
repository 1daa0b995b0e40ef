//! The files that manifest lists and manifests name. Both are Avro files.

use apache_avro::types::Value;

use crate::Result;
use crate::avro::{self, Records};
use crate::error::invalid;

/// How a file starts that Iceberg has encrypted as an AES GCM stream.
const ENCRYPTED_MAGIC: &[u8] = b"AGS1";
/// The `status` of a manifest's entry for a file that the manifest's snapshot removed.
const DELETED: i64 = 2;

/// The paths that one Avro file names, read as they are asked for.
pub struct ListedFiles<'a> {
    reader: Records<'a>,
    read: fn(&Value) -> Result<ListedFile>,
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
}

impl<'a> ListedFiles<'a> {
    /// Whether a manifest or manifest list is encrypted, so that only an engine can read it.
    pub fn is_encrypted(file: &[u8]) -> bool {
        file.starts_with(ENCRYPTED_MAGIC)
    }

    /// The manifests in a manifest list.
    pub fn in_manifest_list(avro: &'a [u8]) -> Result<Self> {
        let fields = ["manifest_path", "manifest_length", "partition_spec_id", "content"];
        let read = |entry: &Value| {
            Ok(ListedFile {
                path: path(entry, &["manifest_path"])?,
                bytes: size(entry, &["manifest_length"]),
                is_removed: false,
                spec_id: number(entry, &["partition_spec_id"]).and_then(|it| it.try_into().ok()),
                holds_deletes: number(entry, &["content"]).is_some_and(|it| it != 0),
            })
        };
        Ok(Self { reader: avro::open(avro, &fields)?, read })
    }

    /// The data and delete files, whether their entries say added, existing or deleted.
    pub fn in_manifest(avro: &'a [u8]) -> Result<Self> {
        let fields = ["status", "data_file", "file_path", "file_size_in_bytes"];
        let read = |entry: &Value| {
            Ok(ListedFile {
                path: path(entry, &["data_file", "file_path"])?,
                bytes: size(entry, &["data_file", "file_size_in_bytes"]),
                is_removed: number(entry, &["status"]) == Some(DELETED),
                ..ListedFile::default()
            })
        };
        Ok(Self { reader: avro::open(avro, &fields)?, read })
    }

    /// The same files, with more than their paths.
    pub fn in_detail(mut self) -> impl Iterator<Item = Result<ListedFile>> + 'a {
        std::iter::from_fn(move || self.next_file())
    }

    fn next_file(&mut self) -> Option<Result<ListedFile>> {
        let entry = self.reader.next()?.map_err(|error| invalid!("damaged Avro: {error}"));
        Some(entry.and_then(|entry| (self.read)(&entry)))
    }
}

impl Iterator for ListedFiles<'_> {
    type Item = Result<String>;

    fn next(&mut self) -> Option<Result<String>> {
        Some(self.next_file()?.map(|file| file.path))
    }
}

fn path(entry: &Value, names: &[&str]) -> Result<String> {
    let Some(Value::Bytes(path)) = field(entry, names) else {
        return Err(invalid!("an entry has no {}", names.join(".")));
    };
    String::from_utf8(path.clone()).map_err(|_| invalid!("a path in it is not UTF-8"))
}

fn size(entry: &Value, names: &[&str]) -> u64 {
    number(entry, names).and_then(|it| it.try_into().ok()).unwrap_or(0)
}

pub fn number(entry: &Value, names: &[&str]) -> Option<i64> {
    match field(entry, names)? {
        Value::Int(number) => Some(i64::from(*number)),
        Value::Long(number) => Some(*number),
        _ => None,
    }
}

fn field<'a>(entry: &'a Value, names: &[&str]) -> Option<&'a Value> {
    names.iter().try_fold(entry, |record, name| {
        let Value::Record(fields) = record else { return None };
        match &fields.iter().find(|(field, _)| field == name)?.1 {
            Value::Union(_, value) => Some(&**value),
            value => Some(value),
        }
    })
}
