//! The paths in manifest lists and manifests, which are Avro files.

use apache_avro::types::Value;

use crate::Result;
use crate::avro::{self, Records};
use crate::error::invalid;

/// How a file starts that Iceberg has encrypted as an AES GCM stream.
const ENCRYPTED_MAGIC: &[u8] = b"AGS1";

/// The files that one Avro file names, read as they are asked for.
pub struct ListedFiles<'a> {
    reader: Records<'a>,
    field: &'static [&'static str],
}

impl<'a> ListedFiles<'a> {
    /// Whether a manifest or manifest list is encrypted, so that only an engine can read it.
    pub fn is_encrypted(file: &[u8]) -> bool {
        file.starts_with(ENCRYPTED_MAGIC)
    }

    /// The paths of the manifests in a manifest list.
    pub fn in_manifest_list(avro: &'a [u8]) -> Result<Self> {
        Self::open(avro, &["manifest_path"])
    }

    /// The data and delete files, whether their entries say added, existing or deleted.
    pub fn in_manifest(avro: &'a [u8]) -> Result<Self> {
        Self::open(avro, &["data_file", "file_path"])
    }

    fn open(avro: &'a [u8], field: &'static [&'static str]) -> Result<Self> {
        Ok(Self { reader: avro::open(avro, field)?, field })
    }
}

impl Iterator for ListedFiles<'_> {
    type Item = Result<String>;

    fn next(&mut self) -> Option<Result<String>> {
        let entry = match self.reader.next()? {
            Ok(entry) => entry,
            Err(error) => return Some(Err(invalid!("damaged Avro: {error}"))),
        };
        Some(match self.field.iter().try_fold(entry, |value, name| take(value, name)) {
            Some(Value::Bytes(path)) => {
                String::from_utf8(path).map_err(|_| invalid!("a path in it is not UTF-8"))
            }
            _ => Err(invalid!("an entry has no {}", self.field.join("."))),
        })
    }
}

fn take(record: Value, name: &str) -> Option<Value> {
    let Value::Record(fields) = record else { return None };
    match fields.into_iter().find(|(field, _)| field == name)?.1 {
        Value::Union(_, value) => Some(*value),
        value => Some(value),
    }
}
