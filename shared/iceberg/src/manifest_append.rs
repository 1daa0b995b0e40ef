//! Makes the manifest list of an append that is moved onto another parent.

use bytes::Bytes;

use crate::Result;
use crate::avro::ids::{
    ADDED_SNAPSHOT_ID, DELETED_FILES, EXISTING_FILES, MANIFEST_CONTENT, MANIFEST_FIRST_ROW_ID,
    MANIFEST_SEQUENCE_NUMBER,
};
use crate::avro::{Reader, Record, Writer};
use crate::error::{ensure, invalid};

/// Where an append now stands in its table.
pub struct Position {
    pub snapshot_id: i64,
    pub parent_id: i64,
    pub sequence_number: i64,
    pub first_row_id: Option<i64>,
    /// How far its row ids have moved.
    pub row_id_shift: i64,
}

/// `parent`, followed by the manifests that the snapshot added in its `own` list. It fails unless
/// those hold new data files and nothing else.
pub fn append_manifests(parent: &Bytes, own: &Bytes, position: &Position) -> Result<Bytes> {
    let parent = Reader::open(parent.clone())?;
    let header = parent.metadata().map(|(key, value)| {
        let moved = match key {
            "snapshot-id" => Some(position.snapshot_id),
            "parent-snapshot-id" => Some(position.parent_id),
            "sequence-number" => Some(position.sequence_number),
            "first-row-id" => position.first_row_id,
            _ => None,
        };
        (key, moved.map_or_else(|| value.to_owned(), |it| it.to_string()))
    });
    let mut writer = Writer::new(&parent.schema, header.collect(), parent.marker())?;
    parent.records(&[]).try_for_each(|entry| writer.append(entry?))?;
    let mut added = 0;
    for entry in Reader::open(own.clone())?.records(&[]) {
        let entry = entry?;
        let owner = entry.long(ADDED_SNAPSHOT_ID);
        if owner.ok_or_else(|| invalid!("a manifest names no snapshot"))? == position.snapshot_id {
            writer.append(moved(entry, position)?)?;
            added += 1;
        }
    }
    ensure!(added > 0, "the snapshot added no manifest");
    Ok(writer.finish()?)
}

/// The manifest's files inherit their sequence number and their row ids from this entry.
fn moved(mut entry: Record, position: &Position) -> Result<Record> {
    ensure!(
        entry.long(MANIFEST_CONTENT).unwrap_or(0) == 0
            && [EXISTING_FILES, DELETED_FILES].map(|id| entry.long(id)) == [Some(0); 2],
        "a manifest holds more than new data files"
    );
    if entry.long(MANIFEST_SEQUENCE_NUMBER).is_some() {
        entry.set(MANIFEST_SEQUENCE_NUMBER, position.sequence_number);
    }
    if let Some(first) = entry.long(MANIFEST_FIRST_ROW_ID) {
        entry.set(MANIFEST_FIRST_ROW_ID, first.saturating_add(position.row_id_shift));
    }
    Ok(entry)
}
