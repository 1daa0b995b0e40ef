//! The file behind an object or a part. It is deleted again unless the index takes it.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use s3s::crypto::{Checksum, Md5};

use super::{ObjectInfo, Result};
use crate::clock::Clock;
use crate::private_file::sync_folder;

/// Deletes its file when dropped.
struct Unclaimed(Option<PathBuf>);

impl Drop for Unclaimed {
    fn drop(&mut self) {
        if let Some(path) = &self.0 {
            // The next sweep tries again.
            drop(std::fs::remove_file(path));
        }
    }
}

pub struct BlobWriter {
    file: File,
    name: String,
    md5: Md5,
    folder: PathBuf,
    clock: Clock,
    unclaimed: Unclaimed,
}

impl BlobWriter {
    pub(super) fn create(folder: &Path, name: String, clock: Clock) -> Result<Self> {
        let path = folder.join(&name);
        let file = File::create_new(&path)?;
        Ok(Self {
            file,
            name,
            md5: Md5::new(),
            folder: folder.to_owned(),
            clock,
            unclaimed: Unclaimed(Some(path)),
        })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.md5.update(bytes);
        Ok(self.file.write_all(bytes)?)
    }

    pub fn fill(mut self, mut source: impl Read) -> Result<Blob> {
        let mut piece = vec![0; 64 * 1024];
        loop {
            let length = source.read(&mut piece)?;
            match piece.get(..length) {
                None | Some([]) => return self.finish(),
                Some(bytes) => self.write(bytes)?,
            }
        }
    }

    /// Appends a part without reading it, and leaves the MD5 of the parts' MD5s, as S3 does.
    pub(super) fn append_part(&mut self, mut part: File, etag: &str) -> Result<()> {
        self.md5.update(&hex::decode(etag).map_err(std::io::Error::other)?);
        std::io::copy(&mut part, &mut self.file)?;
        Ok(())
    }

    pub fn finish(self) -> Result<Blob> {
        self.file.sync_data()?;
        sync_folder(&self.folder)?;
        let stat = ObjectInfo {
            blob: self.name,
            size: i64::try_from(self.file.metadata()?.len()).map_err(std::io::Error::other)?,
            etag: hex::encode(self.md5.finalize()),
            modified: self.clock.now_seconds(),
            version: None,
        };
        Ok(Blob { stat, unclaimed: self.unclaimed })
    }
}

/// A complete file, safely on disk.
pub struct Blob {
    pub stat: ObjectInfo,
    unclaimed: Unclaimed,
}

impl Blob {
    /// To be called once the index refers to the file.
    pub(super) fn keep(mut self) -> ObjectInfo {
        self.unclaimed.0 = None;
        self.stat
    }
}
