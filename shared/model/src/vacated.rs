//! The record of who owned a folder last.
//!
//! A table's files stay where they are after a drop or a move, and the next table in that folder
//! gets credentials for them. So the record is kept for ever.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::{Address, Dropped, Id, Kind, Location, Millis};

/// A folder that a table, view or mount has given up.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct VacatedFolder {
    pub folder: Location,
    /// At most two: the last table's departure, and that of a view which came after it.
    pub departures: Vec<Departure>,
    /// When a table left whose departure another table's has since replaced.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier: Option<Millis>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Departure {
    /// Later than that of every earlier departure from an overlapping folder, whatever the
    /// clocks said.
    pub at: Millis,
    /// `None` records that the folder was found empty, so that no earlier owner counts.
    pub owner: Option<FormerOwner>,
}

/// A table, view or mount, as it was when it gave up a folder.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FormerOwner {
    pub id: Id,
    pub address: Address,
    pub catalog: Id,
    /// The namespaces that it lay in, innermost first.
    pub namespaces: Vec<Id>,
    /// All the folders that it had.
    pub folders: Vec<Location>,
}

impl VacatedFolder {
    pub fn new(folder: Location) -> Self {
        Self { folder, departures: Vec::new(), earlier: None }
    }

    /// Returns `false`, and changes nothing, if the record has this departure or a later one.
    pub fn add(&mut self, new: Departure) -> bool {
        if self.departures.iter().any(|known| known.at >= new.at && known.can_replace(&new)) {
            return false;
        }
        let is_by_another = |known: &&Departure| {
            known.table().zip(new.owner.as_ref()).is_some_and(|(known, new)| known.id != new.id)
        };
        let replaced = self.departures.iter().filter(|known| new.replaces(known));
        self.earlier = self.earlier.max(replaced.filter(is_by_another).map(|it| it.at).max());
        self.departures.retain(|known| !new.replaces(known));
        self.departures.push(new);
        true
    }

    /// A time that orders after every departure in `records`.
    pub fn time_after<'a>(records: impl IntoIterator<Item = &'a Self>) -> Millis {
        let times = records.into_iter().flat_map(|record| &record.departures).map(|it| it.at.0);
        Millis(times.max().map_or(0, |latest| latest.saturating_add(1)))
    }

    /// The last owner of each part of `wanted`, with the time that it left, given all the
    /// `records` that overlap `wanted`. The parts that lie in `owned` are left out.
    pub fn last_owners<'a>(
        records: &'a [Self],
        wanted: &Location,
        owned: &[Location],
    ) -> Vec<(Millis, &'a FormerOwner)> {
        let by_path: HashMap<&str, &Self> =
            records.iter().map(|record| (record.folder.path(), record)).collect();
        let mut owners = Vec::new();
        for record in records {
            let part = if record.folder.contains(wanted) { wanted } else { &record.folder };
            if owned.iter().any(|folder| folder.contains(part)) {
                continue;
            }
            let around: Vec<&Departure> =
                std::iter::successors(Some(part.clone()), Location::parent)
                    .filter_map(|folder| by_path.get(folder.path()))
                    .flat_map(|record| &record.departures)
                    .collect();
            let last = record.departures.iter().filter(|it| !around.iter().any(|a| a.replaces(it)));
            owners.extend(last.filter_map(|it| Some((it.at, it.owner.as_ref()?))));
        }
        owners
    }
}

impl Departure {
    /// Its owner, unless that was a view, which has no data files.
    pub fn table(&self) -> Option<&FormerOwner> {
        self.owner.as_ref().filter(|it| it.address.kind != Kind::View)
    }

    fn replaces(&self, other: &Self) -> bool {
        self.at > other.at && self.can_replace(other)
    }

    /// A right to a view says nothing about the data files that a table left in its folder.
    fn can_replace(&self, other: &Self) -> bool {
        let is_view = |it: &Self| it.owner.as_ref().is_some_and(|it| it.address.kind == Kind::View);
        !is_view(self) || is_view(other)
    }
}

impl From<&Dropped> for FormerOwner {
    fn from(dropped: &Dropped) -> Self {
        Self {
            id: dropped.table.node.id,
            address: dropped.table.node.address.clone(),
            catalog: dropped.catalog,
            namespaces: dropped.namespaces.clone(),
            folders: dropped.table.pointer.folders.clone(),
        }
    }
}

impl From<&Dropped> for Departure {
    fn from(dropped: &Dropped) -> Self {
        Self { at: dropped.at, owner: Some(dropped.into()) }
    }
}
