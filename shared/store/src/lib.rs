//! Serac's DynamoDB table: the only code that knows keys and attributes.
//!
//! Every read is consistent. Every write names the state that it was computed from, and ends
//! in one of three ways: it landed; it provably did not and never will (`Contended`,
//! `WriteFailed`, `Throttled`, `Unavailable`); or nobody can tell (`OutcomeUnknown`).

mod backup;
mod check;
mod checksum;
mod copies;
mod database;
mod dynamodb;
mod erase;
mod failure;
mod inventory;
mod item;
mod journal;
mod key;
mod lost_reply;
mod mark;
mod read;
mod record;
mod render;
mod search;
mod series;
mod stream;
mod transaction;
mod whereabouts;
mod write;

use serac_model::RealmId;
use serac_platform::Deadline;

pub use backup::{PastTable, RealmRestore, TableAt};
pub use check::{CheckReport, Finding, Problem};
pub use database::{Database, FORMAT_VERSION};
pub use inventory::{ITEM_KINDS, ItemClass, Progress};
pub use item::{Revision, Stored};
pub use key::{Key, Keys, Listing};
pub use read::{Batch, Page, TagVersion};
pub use record::{DroppedName, Entity, JournalEntry, Link, LinkKind, Place, Record, Restoring};
pub use search::{SearchChange, SearchDocument, SearchHead, SearchPart, SearchWalk, StoredSegment};
pub use series::{Series, Slice};
pub use stream::{EventKind, StreamEvent};
pub use transaction::Transaction;
pub use whereabouts::Whereabouts;

/// Reads and writes one realm's part of the table, for the length of one request.
#[derive(Clone, derive_more::Deref)]
pub struct Store(StoreReader);

/// The half of a [`Store`] that reads.
#[derive(Clone)]
pub struct StoreReader {
    database: Database,
    realm: RealmId,
    deadline: Deadline,
}

impl Store {
    pub fn into_reader(self) -> StoreReader {
        self.0
    }
}
