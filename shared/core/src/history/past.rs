//! The name and the metadata file that a table or view had at a moment.

use serac_model::{
    Address, Change, Checksum, Difference, Error, ErrorKind, Exit, Id, Location, Millis, Node,
    Result, limits,
};
use serac_store::{PastTable, Revision, Series, StoreReader, Stored, Whereabouts};

use super::kinds::{ROLLBACK_UNDROP, Step};
use crate::authz::action::ADOPT_MOUNT;
use crate::context::ReadContext;
use crate::tables::next_number;

/// Most searches end within the first few records.
const FIRST_READ: usize = 20;
const LATER_READS: usize = 2_000;

#[derive(Debug, Clone, PartialEq)]
pub enum PastName {
    NotYetCreated,
    Dropped { is_back_by_rollback: bool },
    Named(Address),
}

/// The changes to one table's name and pointer, newest first.
struct Steps<'a> {
    store: &'a StoreReader,
    series: Series<Change>,
    /// The table may have changed again since it was read.
    seen: Option<Revision>,
    unread: std::vec::IntoIter<Stored<Change>>,
    next: Option<String>,
    read: usize,
}

/// What the next older record must say for the chain to be unbroken.
enum Link {
    File(Location),
    /// A commit gave this file the number after that of the file which it replaced.
    FollowedBy(Location),
}

/// `now` is what has become of it, unless it is gone for good. No record that this needs can be late.
pub async fn name_at(
    store: &StoreReader,
    id: Id,
    now: Option<&Whereabouts>,
    moment: Millis,
) -> Result<PastName> {
    let mut name = now.map(|now| match now {
        Whereabouts::Live(table) => PastName::Named(table.node.address.clone()),
        Whereabouts::Dropped(_) => PastName::Dropped { is_back_by_rollback: false },
    });
    let mut steps = Steps::new(store, Series::history_without_writes(id), now);
    while let Some((step, change)) = steps.next().await? {
        let Some(address) = change.address().cloned() else { continue };
        if change.at <= moment {
            let is_known = matches!((step, &name), (Step::Drop, Some(PastName::Dropped { .. })));
            return Ok(match name.filter(|_| is_known) {
                Some(dropped) => dropped,
                None if step == Step::Drop => PastName::Dropped { is_back_by_rollback: false },
                None => PastName::Named(address),
            });
        }
        name = match step {
            Step::NewFile if is_create(&change) => return Ok(PastName::NotYetCreated),
            Step::Commit | Step::NewFile | Step::Drop => Some(PastName::Named(address)),
            Step::Undrop => {
                Some(PastName::Dropped { is_back_by_rollback: change.action == ROLLBACK_UNDROP })
            }
            Step::Rename => change.differences.iter().find_map(|it| match it {
                Difference::Renamed { from, .. } => {
                    Some(PastName::Named(Address::object(address.kind, &address.catalog, from)))
                }
                _ => None,
            }),
        };
    }
    name.ok_or_else(|| Error::bad_request("History does not say which name it had then"))
}

/// `None` if it had not been created. A gap in the chain of its files is a `CommitConflict`, which
/// passes once the worker has caught up.
pub async fn file_at(
    store: &StoreReader,
    now: &Whereabouts,
    moment: Millis,
) -> Result<Option<(Location, Option<Checksum>)>> {
    let (id, pointer) = (now.table().node.id, &now.table().pointer);
    let current = &pointer.metadata_location;
    if pointer.committed <= moment {
        return Ok(Some((current.clone(), pointer.checksum())));
    }
    let mut steps = Steps::new(store, Series::history(id), Some(now));
    // The pointer stands in for the record of its own commit.
    let mut links = vec![Link::File(current.clone()), Link::FollowedBy(current.clone())];
    let (mut reached, mut proven) = (pointer.committed, None);
    while let Some((step, change)) = steps.next().await? {
        let Some(table) = &change.table else { continue };
        let file = &table.metadata_location;
        if !links.iter().any(|link| link.leads_to(file)) {
            proven = proven.filter(|_| change.at <= moment);
            break;
        }
        if change.at <= moment {
            return Ok(Some((file.clone(), table.checksum.clone())));
        }
        links = Vec::from_iter(match (step, &table.before) {
            (Step::NewFile, _) if is_create(&change) => return Ok(None),
            (Step::Commit, _) => Some(Link::FollowedBy(file.clone())),
            (_, Some(before)) => Some(Link::File(before.file.clone())),
            (Step::NewFile, None) => None,
            (_, None) => Some(Link::File(file.clone())),
        });
        // The record of the file's own commit may be so old that it has left history.
        proven = table.before.clone().filter(|before| before.committed_by <= moment);
        reached = change.at;
    }
    let gap = || {
        ErrorKind::CommitConflict.because(format!(
            "History has a gap just before {}. A new commit takes a few seconds to appear in it, so \
             try again. If the gap stays, choose a later time, or a snapshot",
            reached.in_full()
        ))
    };
    proven.map(|before| Some((before.file, None))).ok_or_else(gap)
}

/// [`name_at`] and [`file_at`] together.
pub async fn table_at(
    store: &StoreReader,
    now: &Whereabouts,
    moment: Millis,
) -> Result<Option<PastTable>> {
    let name = match name_at(store, now.table().node.id, Some(now), moment).await? {
        PastName::NotYetCreated => return Ok(None),
        PastName::Dropped { .. } => None,
        PastName::Named(name) => Some(name),
    };
    Ok(file_at(store, now, moment).await?.map(|(file, checksum)| PastTable {
        name,
        file,
        checksum,
    }))
}

/// The record of `node`'s leaving its namespace at the time `at`.
pub fn exit_of(context: &ReadContext, catalog: Id, node: &Node, at: Millis) -> Exit {
    let until = at + context.realm().history_retention();
    Exit { catalog, table: node.id, from: node.address.clone(), at, until }
}

fn is_create(change: &Stored<Change>) -> bool {
    change.revision.is_first() || change.action == ADOPT_MOUNT.name
}

impl Link {
    fn leads_to(&self, older: &Location) -> bool {
        match self {
            Self::File(file) => file == older,
            Self::FollowedBy(newer) => {
                let number = next_number(older);
                number < u32::MAX && next_number(newer) == number + 1
            }
        }
    }
}

impl<'a> Steps<'a> {
    fn new(store: &'a StoreReader, series: Series<Change>, now: Option<&Whereabouts>) -> Self {
        let (seen, unread) = (now.map(Whereabouts::revision), Vec::new().into_iter());
        Self { store, series, seen, unread, next: None, read: 0 }
    }

    async fn next(&mut self) -> Result<Option<(Step, Stored<Change>)>> {
        loop {
            for change in self.unread.by_ref() {
                let is_later = self.seen.is_some_and(|seen| change.revision.is_after(seen));
                if let Some(step) = Step::of(&change).filter(|_| !is_later) {
                    return Ok(Some((step, change)));
                }
            }
            if self.read > 0 && self.next.is_none() {
                return Ok(None);
            }
            if self.read > limits::COMMITS_BACK {
                return Err(Error::bad_request(format!(
                    "It has changed more than {} times since. Choose a later time, or a snapshot",
                    limits::COMMITS_BACK
                )));
            }
            let count = if self.read == 0 { FIRST_READ } else { LATER_READS };
            let slice = self.store.slice(&self.series, self.next.as_deref(), count).await?;
            (self.unread, self.next) = (slice.items.into_iter(), slice.next);
            self.read += count;
        }
    }
}
