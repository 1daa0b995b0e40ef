//! Multipart uploads in progress.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::ErrorKind;

use rusqlite::{Connection, OptionalExtension, params};
use s3s::s3_error;

use super::{
    Blob, ObjectInfo, Result, Store, StoredHeaders, WriteConditions, link, require_bucket,
};

const MIN_PART_BYTES: i64 = 5 << 20;

/// An id counts only together with its key, since the key is what a request is authorized for.
pub struct Upload {
    pub bucket: String,
    pub key: String,
    pub id: String,
}

impl Store {
    pub fn create_upload(
        &self,
        bucket: String,
        key: String,
        headers: &StoredHeaders,
    ) -> Result<Upload> {
        let (id, headers) =
            (uuid::Uuid::new_v4().simple().to_string(), serde_json::to_string(headers)?);
        let index = self.index();
        require_bucket(&index, &bucket)?;
        index.execute(
            "INSERT INTO uploads VALUES (?, ?, ?, ?)",
            params![id, bucket, key.as_bytes(), headers],
        )?;
        Ok(Upload { bucket, key, id })
    }

    pub fn put_part(&self, upload: &Upload, number: i32, blob: Blob) -> Result<ObjectInfo> {
        let stat = &blob.stat;
        self.change(|index, garbage| {
            require_upload(index, upload)?;
            let delete = "DELETE FROM parts WHERE upload = ? AND number = ? RETURNING blob";
            garbage.extend(
                index
                    .query_row(delete, params![upload.id, number], |row| row.get::<_, String>(0))
                    .optional()?,
            );
            let row = params![upload.id, number, stat.blob, stat.size, stat.etag, stat.modified];
            Ok(index.execute("INSERT INTO parts VALUES (?, ?, ?, ?, ?, ?)", row)?)
        })?;
        Ok(blob.keep())
    }

    pub fn parts(&self, upload: &Upload) -> Result<BTreeMap<i32, ObjectInfo>> {
        let index = self.index();
        require_upload(&index, upload)?;
        let mut select = index.prepare_cached(
            "SELECT blob, size, etag, modified, number FROM parts WHERE upload = ?",
        )?;
        let rows = select.query_map([&upload.id], |row| Ok((row.get(4)?, ObjectInfo::of(row)?)))?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    /// Joins the `chosen` parts, given by number and ETag, into the object.
    pub fn complete_upload(
        &self,
        upload: &Upload,
        chosen: &[(i32, String)],
        conditions: &WriteConditions,
    ) -> Result<ObjectInfo> {
        let parts = self.parts(upload)?;
        let mut writer = self.new_blob()?;
        for (position, (number, etag)) in chosen.iter().enumerate() {
            let invalid = || s3_error!(InvalidPart, "There is no part {number} with that ETag.");
            let part = parts.get(number).filter(|part| part.etag == *etag).ok_or_else(invalid)?;
            if part.size < MIN_PART_BYTES && position + 1 < chosen.len() {
                return Err(s3_error!(
                    EntityTooSmall,
                    "Part {number} is under 5 MiB and not the last."
                )
                .into());
            }
            match File::open(self.blobs.join(&part.blob)) {
                // The index is not locked during the copy, so the part may have been replaced.
                Err(error) if error.kind() == ErrorKind::NotFound => return Err(invalid().into()),
                file => writer.append_part(file?, etag)?,
            }
        }
        let mut blob = writer.finish()?;
        blob.stat.etag += &format!("-{}", chosen.len());
        let version = self.change(|index, garbage| {
            let headers = require_upload(index, upload)?;
            discard(index, &upload.id, garbage)?;
            link(index, (&upload.bucket, &upload.key), &blob.stat, &headers, conditions, garbage)
        })?;
        Ok(ObjectInfo { version, ..blob.keep() })
    }

    pub fn abort_upload(&self, upload: &Upload) -> Result<()> {
        self.change(|index, garbage| {
            require_upload(index, upload)?;
            discard(index, &upload.id, garbage)
        })
    }
}

/// Gives the headers that the object will get, as JSON.
fn require_upload(index: &Connection, upload: &Upload) -> Result<String> {
    let mut select = index
        .prepare_cached("SELECT headers FROM uploads WHERE id = ? AND bucket = ? AND key = ?")?;
    let headers = select
        .query_row(params![upload.id, upload.bucket, upload.key.as_bytes()], |row| row.get(0))
        .optional()?;
    headers
        .ok_or_else(|| s3_error!(NoSuchUpload, "This key has no such upload in progress.").into())
}

fn discard(index: &Connection, id: &str, garbage: &mut Vec<String>) -> Result<()> {
    let mut delete = index.prepare_cached("DELETE FROM parts WHERE upload = ? RETURNING blob")?;
    for blob in delete.query_map([id], |row| row.get(0))? {
        garbage.push(blob?);
    }
    index.execute("DELETE FROM uploads WHERE id = ?", [id])?;
    Ok(())
}

pub(super) fn discard_all(
    index: &Connection,
    bucket: &str,
    garbage: &mut Vec<String>,
) -> Result<()> {
    let mut select = index.prepare_cached("SELECT id FROM uploads WHERE bucket = ?")?;
    let ids: Vec<String> =
        select.query_map([bucket], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
    ids.iter().try_for_each(|id| discard(index, id, garbage))
}
