//! What a bucket with versioning keeps of replaced and deleted objects.
//!
//! `objects` holds each key's current version, so that reads and listings never see the rest.
//! `versions` holds the older ones and the delete markers, which have no blob. If a key has rows
//! there and none in `objects`, the newest is a delete marker.

use rusqlite::{Connection, OptionalExtension, Row, params};
use s3s::s3_error;

use super::list::past_all_under;
use super::{ObjectId, ObjectInfo, Result, Store, require_bucket};
use crate::clock::real_seconds;

/// The id of what is written while versioning is not enabled. A key has at most one such version.
pub(super) const NULL: &str = "null";

/// `serial` orders a key's rows. `retired` is when a row ceased to be the current object.
const SCHEMA: &str = "
    BEGIN;
    ALTER TABLE buckets ADD COLUMN versioning INTEGER;
    ALTER TABLE objects ADD COLUMN version TEXT NOT NULL DEFAULT 'null';
    CREATE TABLE versions (
        serial INTEGER PRIMARY KEY, bucket TEXT, key BLOB, blob TEXT UNIQUE, size INTEGER,
        etag TEXT, modified INTEGER, headers TEXT, version TEXT, retired INTEGER);
    CREATE INDEX versions_of_key ON versions (bucket, key, serial DESC);
    PRAGMA user_version = 1;
    COMMIT;";
const COLUMNS: &str = "bucket, key, blob, size, etag, modified, headers, version";

type BucketAndKey<'a> = (&'a str, &'a str);

#[derive(Clone, Copy, PartialEq)]
pub enum Versioning {
    Enabled,
    Suspended,
}

pub struct Version {
    pub key: String,
    pub id: String,
    pub is_latest: bool,
    /// Seconds since the epoch.
    pub made: i64,
    /// `None` for a delete marker.
    pub content: Option<ObjectInfo>,
}

impl Store {
    /// `None` if it was never turned on.
    pub fn versioning(&self, bucket: &str) -> Result<Option<Versioning>> {
        versioning(&self.index(), bucket)
    }

    pub fn set_versioning(&self, bucket: &str, versioning: Versioning) -> Result<()> {
        let index = self.index();
        require_bucket(&index, bucket)?;
        let update = "UPDATE buckets SET versioning = ? WHERE name = ?";
        index.execute(update, params![versioning == Versioning::Enabled, bucket])?;
        Ok(())
    }

    /// By key, and newest first. If the version to start `after` is gone, its key starts again.
    pub fn list_versions(
        &self,
        bucket: &str,
        prefix: &str,
        after: &ObjectId,
        limit: usize,
    ) -> Result<Vec<Version>> {
        let index = self.index();
        require_bucket(&index, bucket)?;
        let start = match after.version {
            Some(_) => after.key.clone().into_bytes(),
            None => [after.key.as_bytes(), &[0]].concat(),
        };
        let mut select = index.prepare_cached(
            "SELECT blob, size, etag, modified, key, version, 9223372036854775807 AS serial
                FROM objects WHERE bucket = ?1 AND key >= ?2 AND key < ?3
            UNION ALL SELECT blob, size, etag, modified, key, version, serial
                FROM versions WHERE bucket = ?1 AND key >= ?2 AND key < ?3
            ORDER BY key, serial DESC",
        )?;
        let start = start.max(prefix.as_bytes().to_vec());
        let mut rows = select.query(params![bucket, start, past_all_under(prefix)])?;
        let (mut found, mut previous_key) = (Vec::new(), None);
        while let Some(row) = rows.next()? {
            let key = String::from_utf8_lossy(&row.get::<_, Vec<u8>>(4)?).into_owned();
            if found.len() >= limit && key != after.key {
                break;
            }
            let is_latest = previous_key.replace(key.clone()).as_ref() != Some(&key);
            let (id, made, content) = (row.get(5)?, row.get(3)?, content(row)?);
            if key == after.key && after.version.as_ref() == Some(&id) {
                found.clear();
            } else {
                found.push(Version { key, id, is_latest, made, content });
            }
        }
        found.truncate(limit);
        Ok(found)
    }

    /// Deletes the versions that were retired before `cutoff`, and then the delete markers that
    /// hide nothing.
    pub fn expire_versions(&self, cutoff: i64) -> Result<()> {
        self.change(|index, garbage| {
            let delete = "DELETE FROM versions WHERE blob NOT NULL AND retired < ? RETURNING blob";
            for blob in index.prepare(delete)?.query_map([cutoff], |row| row.get(0))? {
                garbage.push(blob?);
            }
            let delete = "DELETE FROM versions WHERE blob IS NULL AND NOT EXISTS (
                SELECT 1 FROM versions AS hidden WHERE hidden.bucket = versions.bucket
                    AND hidden.key = versions.key AND hidden.blob NOT NULL)";
            index.execute(delete, [])?;
            Ok(())
        })
    }
}

/// Also brings up to date an index that was made before there were versions.
pub(super) fn add_to_schema(index: &Connection) -> Result<()> {
    if index.query_row("PRAGMA user_version", [], |row| row.get::<_, i64>(0))? == 0 {
        index.execute_batch(SCHEMA)?;
    }
    Ok(())
}

pub(super) fn versioning(index: &Connection, bucket: &str) -> Result<Option<Versioning>> {
    require_bucket(index, bucket)?;
    let mut select = index.prepare_cached("SELECT versioning FROM buckets WHERE name = ?")?;
    let enabled: Option<bool> = select.query_row([bucket], |row| row.get(0))?;
    Ok(enabled.map(|enabled| if enabled { Versioning::Enabled } else { Versioning::Suspended }))
}

/// Reads a row that begins as [`ObjectInfo::of`] needs. Gives `None` for a delete marker.
fn content(row: &Row<'_>) -> rusqlite::Result<Option<ObjectInfo>> {
    row.get::<_, Option<String>>(0)?.map(|_| ObjectInfo::of(row)).transpose()
}

/// A version's row, with its headers as JSON.
pub(super) fn find_version(
    index: &Connection,
    (bucket, key): BucketAndKey<'_>,
    id: &str,
) -> Result<(ObjectInfo, String)> {
    require_bucket(index, bucket)?;
    let mut select = index.prepare_cached(
        "SELECT blob, size, etag, modified, headers FROM objects
            WHERE bucket = ?1 AND key = ?2 AND version = ?3
        UNION ALL SELECT blob, size, etag, modified, headers FROM versions
            WHERE bucket = ?1 AND key = ?2 AND version = ?3",
    )?;
    let read = |row: &Row<'_>| Ok(content(row)?.zip(row.get::<_, Option<String>>(4)?));
    match select.query_row(params![bucket, key.as_bytes(), id], read).optional()? {
        Some(Some((stat, headers))) => {
            Ok((ObjectInfo { version: Some(id.into()), ..stat }, headers))
        }
        Some(None) => Err(s3_error!(MethodNotAllowed, "The version is a delete marker.").into()),
        None => Err(s3_error!(NoSuchVersion, "The key has no such version.").into()),
    }
}

/// Leaves the key without a current object, and gives the id of the version that comes next.
pub(super) fn make_way(
    index: &Connection,
    place @ (bucket, key): BucketAndKey<'_>,
    versioning: Option<Versioning>,
    garbage: &mut Vec<String>,
) -> Result<String> {
    let id = match versioning {
        Some(Versioning::Enabled) => uuid::Uuid::new_v4().simple().to_string(),
        Some(Versioning::Suspended) | None => {
            remove(index, place, NULL, garbage)?;
            NULL.to_owned()
        }
    };
    let retire = format!(
        "INSERT INTO versions ({COLUMNS}, retired)
        SELECT {COLUMNS}, ? FROM objects WHERE bucket = ? AND key = ?"
    );
    index.prepare_cached(&retire)?.execute(params![real_seconds(), bucket, key.as_bytes()])?;
    let delete = "DELETE FROM objects WHERE bucket = ? AND key = ?";
    index.prepare_cached(delete)?.execute(params![bucket, key.as_bytes()])?;
    Ok(id)
}

/// Gives the id of the delete marker that a bucket with versioning gets, even for a missing key.
pub(super) fn delete_key(
    index: &Connection,
    place @ (bucket, key): BucketAndKey<'_>,
    versioning: Option<Versioning>,
    garbage: &mut Vec<String>,
) -> Result<Option<String>> {
    let id = make_way(index, place, versioning, garbage)?;
    if versioning.is_none() {
        return Ok(None);
    }
    let insert = "INSERT INTO versions (bucket, key, modified, version) VALUES (?, ?, ?, ?)";
    index.prepare_cached(insert)?.execute(params![bucket, key.as_bytes(), real_seconds(), id])?;
    Ok(Some(id))
}

/// Removes one version for good, which may make an older one current. Gives its id if it was a
/// delete marker.
pub(super) fn delete_version(
    index: &Connection,
    place @ (bucket, key): BucketAndKey<'_>,
    id: &str,
    garbage: &mut Vec<String>,
) -> Result<Option<String>> {
    let was_marker = remove(index, place, id, garbage)?;
    let newest = "SELECT serial FROM versions WHERE bucket = ?1 AND key = ?2
        ORDER BY serial DESC LIMIT 1";
    let promote = format!(
        "INSERT OR IGNORE INTO objects ({COLUMNS})
        SELECT {COLUMNS} FROM versions WHERE serial = ({newest}) AND blob NOT NULL"
    );
    let place = params![bucket, key.as_bytes()];
    if index.prepare_cached(&promote)?.execute(place)? == 1 {
        let delete = format!("DELETE FROM versions WHERE serial = ({newest})");
        index.prepare_cached(&delete)?.execute(place)?;
    }
    Ok(was_marker.then(|| id.to_owned()))
}

/// Says whether the version was a delete marker.
fn remove(
    index: &Connection,
    (bucket, key): BucketAndKey<'_>,
    id: &str,
    garbage: &mut Vec<String>,
) -> Result<bool> {
    for table in ["objects", "versions"] {
        let delete = format!(
            "DELETE FROM {table} WHERE bucket = ? AND key = ? AND version = ? RETURNING blob"
        );
        let (mut delete, row) =
            (index.prepare_cached(&delete)?, params![bucket, key.as_bytes(), id]);
        match delete.query_row(row, |row| row.get::<_, Option<String>>(0)).optional()? {
            Some(Some(blob)) => garbage.push(blob),
            Some(None) => return Ok(true),
            None => {}
        }
    }
    Ok(false)
}
