//! Spreads a realm's journal over partitions, since one takes 1,000 write units a second.

use crate::key::{RawKey, sortable};
use crate::{JournalEntry, Key};

const JOURNAL: &str = "journal";
/// Each shard costs a reader one query. Neither number may ever fall.
const SHARDS: usize = 4;
const SHARDS_OF_WRITES: usize = 8;

/// The partitions for the commits that changed only data, or for all else.
pub(crate) fn partitions(of_writes: bool) -> impl DoubleEndedIterator<Item = String> {
    (0..shards(of_writes)).map(move |shard| partition(of_writes, shard))
}

impl Key<JournalEntry> {
    pub(crate) fn entry(entry: &JournalEntry) -> Self {
        // The id is random, and the same at each delivery.
        let sum: usize = entry.id.bytes().map(usize::from).sum();
        Self::entry_in(sum % shards(entry.is_write), entry)
    }

    /// Wherever it can be: an entry from before the journal had shards is in the first.
    pub fn places_of(entry: &JournalEntry) -> [Self; 2] {
        [Self::entry(entry), Self::entry_in(0, entry)]
    }

    fn entry_in(shard: usize, entry: &JournalEntry) -> Self {
        let sort = format!("{}#{}", sortable(entry.change.at), entry.id);
        Self::sorted(partition(entry.is_write, shard), sort)
    }
}

fn shards(of_writes: bool) -> usize {
    if of_writes { SHARDS_OF_WRITES } else { SHARDS }
}

fn partition(of_writes: bool, shard: usize) -> String {
    let first = if of_writes { RawKey::writes(JOURNAL) } else { JOURNAL.to_owned() };
    if shard == 0 { first } else { format!("{first}#{shard}") }
}
