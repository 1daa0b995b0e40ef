//! Where each kind of item lives. A request's token and URL are enough to compute the keys
//! of everything that it needs.
//!
//! Names go into partition keys as hashes: any text can then be looked up, and no name can
//! be spelled so as to reach another item.

use std::collections::BTreeSet;
use std::fmt;
use std::marker::PhantomData;

use serac_model::{
    Address, Binding, CatalogRole, Claim, ClaimSpace, ClientId, Dropped, Exit, Expiry, IamMapping,
    Id, IdempotencyRecord, Kind, Location, MaintenanceState, Millis, Node, Person, Principal,
    PrincipalRole, Queue, Realm, RealmId, RoleId, Rollback, RollbackEntry, SignOut, Staging,
    Submission, TableMaintenance, TagSet, Task, Ticket, VacatedFolder, VacatedName, sha256_hex,
};
use serde::{Deserialize, Serialize};

use crate::dynamodb::{AttributeValue, Item};
use crate::{
    DroppedName, Link, LinkKind, Place, Restoring, SearchChange, SearchDocument, SearchHead,
    SearchPart,
};

pub(crate) const PARTITION: &str = "pk";
pub(crate) const SORT: &str = "sk";
pub(crate) const REALMS: &str = "realms";
const FORMAT: &str = "format";
const ALONE: &str = "-";
const DROPPED_NAME_CHARS: usize = 200;

/// Transactions that share an item cancel each other, so a parent's count is spread out.
pub(crate) const COUNT_SHARDS: u8 = 8;

/// An item's key, untyped and without the realm's id, which the [`crate::Store`] adds.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct RawKey {
    pub partition: String,
    pub sort: String,
}

/// The key of an item that reads as a `T`.
pub struct Key<T> {
    pub(crate) raw: RawKey,
    reads_as: PhantomData<fn() -> T>,
}

/// The keys of one batch read.
#[derive(Default)]
pub struct Keys(pub(crate) BTreeSet<RawKey>);

/// A set of names that can be listed in order.
#[derive(Debug, Clone, Copy)]
pub enum Listing {
    Principals,
    /// By handle.
    People,
    PrincipalRoles,
    CatalogRoles {
        catalog: Id,
    },
    /// The parent of a catalog is its realm.
    Children {
        parent: Id,
        kind: Kind,
    },
    /// Kept apart from the children, so that nothing takes a stub for a table.
    Stubs {
        parent: Id,
        kind: Kind,
    },
}

impl RawKey {
    pub const SEARCH_CHANGES: &str = "search#changes";

    /// Beside a history or the journal, the commits that changed only data. They are most of it, and
    /// a search for anything else never reads them.
    pub fn writes(partition: &str) -> String {
        format!("{partition}#writes")
    }

    pub fn is_of_history_without_writes(&self) -> bool {
        self.kind() == "history" && !self.partition.ends_with("#writes")
    }

    pub fn exits(catalog: Id) -> String {
        format!("exit#{catalog}")
    }

    pub fn rollback_entries(rollback: Id) -> String {
        format!("rollback#{rollback}#entries")
    }

    pub fn new(partition: String, sort: impl Into<String>) -> Self {
        Self { partition, sort: sort.into() }
    }

    /// For a map on disk that is keyed by ids.
    pub fn of_id(id: Id) -> Self {
        Self::new(id.to_string(), "")
    }

    pub fn format() -> Self {
        Self::new(FORMAT.into(), ALONE)
    }

    /// Each copy has a partition to itself.
    pub fn copy(&self, number: u8) -> Self {
        Self::new(format!("copy#{number}#{}", self.partition), self.sort.clone())
    }

    /// The key of the item that this is a copy of.
    pub fn original(&self) -> Option<Self> {
        let (_, partition) = self.partition.strip_prefix("copy#")?.split_once('#')?;
        Some(Self::new(partition.to_owned(), self.sort.clone()))
    }

    pub fn count(parent: Id, shard: u8) -> Self {
        Self::new(format!("count#{parent}#{shard}"), ALONE)
    }

    pub fn count_of_child(parent: Id, child: Id) -> Self {
        let [first, ..] = child.0;
        Self::count(parent, first % COUNT_SHARDS)
    }

    /// The key of a history item. It is unique to one write, so it proves that write was applied.
    pub fn change(entity: Id, revision: u64, write: Id) -> Self {
        Self::new(Self::history(entity), format!("{}#{write}", Self::revision(revision)))
    }

    /// The sort key just before the records of this revision.
    pub fn revision(revision: u64) -> String {
        format!("{revision:020}")
    }

    pub fn history(entity: Id) -> String {
        format!("history#{entity}")
    }

    pub fn tasks(queue: Queue) -> String {
        match queue {
            Queue::Worker => "tasks".into(),
            Queue::Maintenance => "tasks#maintenance".into(),
        }
    }

    pub fn expiries(table: Id) -> String {
        format!("expiry#{table}")
    }

    pub fn dropped_names(catalog: Id) -> String {
        format!("list#{catalog}#dropped")
    }

    /// The start of a dropped name's sort key. The name comes first, so listings sort by it.
    pub fn dropped_name(address: &Address) -> String {
        let start: String = address.to_string().chars().take(DROPPED_NAME_CHARS).collect();
        format!("{start} {:?} {}#", address.kind, hash_address(address))
    }

    pub fn attributes(&self, realm: RealmId) -> Item {
        Item::from([
            (PARTITION.into(), AttributeValue::S(in_realm(realm, &self.partition))),
            (SORT.into(), AttributeValue::S(self.sort.clone())),
        ])
    }
}

impl fmt::Display for RawKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.sort.as_str() {
            ALONE => f.write_str(&self.partition),
            sort => write!(f, "{} {sort}", self.partition),
        }
    }
}

/// The list of realms and the table's format are all that belongs to no realm.
pub(crate) fn in_realm(realm: RealmId, partition: &str) -> String {
    match partition {
        REALMS | FORMAT => partition.to_owned(),
        _ => format!("{realm}#{partition}"),
    }
}

impl Keys {
    pub fn add<T>(&mut self, key: &Key<T>) {
        self.0.insert(key.raw.clone());
    }
}

impl<T> FromIterator<Key<T>> for Keys {
    fn from_iter<I: IntoIterator<Item = Key<T>>>(keys: I) -> Self {
        Self(keys.into_iter().map(|key| key.raw).collect())
    }
}

impl Listing {
    pub(crate) fn partition(self) -> String {
        match self {
            Self::Principals => "list#principals".into(),
            Self::People => "list#people".into(),
            Self::PrincipalRoles => "list#principal-roles".into(),
            Self::CatalogRoles { catalog } => format!("list#{catalog}#catalog-roles"),
            Self::Stubs { parent, kind } => Self::Children { parent, kind }.partition() + "#stubs",
            Self::Children { parent, kind } => {
                let kind = match kind {
                    Kind::Catalog => "catalogs",
                    Kind::Namespace => "namespaces",
                    Kind::Table => "tables",
                    Kind::GenericTable => "generic-tables",
                    Kind::View => "views",
                    Kind::Policy => "policies",
                    Kind::SemanticModel => "semantic-models",
                };
                format!("list#{parent}#{kind}")
            }
        }
    }
}

fn hash<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let framed: String = parts.into_iter().map(|part| format!("{}:{part}", part.len())).collect();
    sha256_hex(framed.as_bytes())
}

fn hash_address(address: &Address) -> String {
    hash([&address.catalog].into_iter().chain(&address.path).map(String::as_str))
}

impl<T> Key<T> {
    pub(crate) fn sorted(partition: String, sort: impl Into<String>) -> Self {
        Self { raw: RawKey::new(partition, sort), reads_as: PhantomData }
    }

    fn alone(partition: String) -> Self {
        Self::sorted(partition, ALONE)
    }
}

impl<T: AsRef<Node>> Key<T> {
    /// Tables, views and generic tables share their keys, and so their names.
    pub fn at(address: &Address) -> Self {
        let kind = match address.kind {
            Kind::Catalog => "catalog",
            Kind::Namespace => "namespace",
            Kind::Table | Kind::GenericTable | Kind::View => "table",
            Kind::Policy => "policy",
            Kind::SemanticModel => "semantic-model",
        };
        Self::alone(format!("{kind}#{}", hash_address(address)))
    }
}

impl Key<Realm> {
    pub(crate) fn realm(name: &str) -> Self {
        Self::sorted(REALMS.into(), hash([name]))
    }
}

impl Key<Principal> {
    pub fn principal(name: &str) -> Self {
        Self::alone(format!("principal#{}", hash([name])))
    }
}

impl Key<Person> {
    pub fn person(handle: &str) -> Self {
        Self::alone(format!("person#{}", hash([handle])))
    }
}

impl Key<ClientId> {
    pub fn client_id(client_id: &str) -> Self {
        Self::alone(format!("client#{}", hash([client_id])))
    }
}

impl Key<IamMapping> {
    pub fn iam_mapping(account: &str, role: &RoleId) -> Self {
        Self::alone(format!("iam-role#{}", hash([account, role.as_str()])))
    }
}

impl Key<PrincipalRole> {
    pub fn principal_role(name: &str) -> Self {
        Self::alone(format!("principal-role#{}", hash([name])))
    }
}

impl Key<CatalogRole> {
    pub fn catalog_role(catalog: &str, name: &str) -> Self {
        Self::alone(format!("catalog-role#{}", hash([catalog, name])))
    }
}

impl Key<Binding> {
    pub fn binding(principal_role: Id, catalog: &str) -> Self {
        Self::alone(format!("binding#{principal_role}#{}", hash([catalog])))
    }
}

impl Key<Place> {
    pub fn place(entity: Id) -> Self {
        Self::alone(format!("place#{entity}"))
    }
}

impl Key<Dropped> {
    pub fn dropped(table: Id) -> Self {
        Self::alone(format!("dropped#{table}"))
    }
}

impl Key<Link> {
    pub(crate) fn link(owner: Id, kind: LinkKind, target: &str) -> Self {
        let kind = match kind {
            LinkKind::Holder => "holders",
            LinkKind::Catalog => "catalogs",
            LinkKind::Target => "targets",
        };
        Self::sorted(format!("links#{owner}#{kind}"), target)
    }
}

impl Key<Claim> {
    /// Sorted by path, so that the claims below a folder are one range.
    pub fn claim(space: ClaimSpace, folder: &Location) -> Self {
        let space = match space {
            ClaimSpace::Catalogs => "catalogs",
            ClaimSpace::Content => "content",
        };
        Self::sorted(format!("claim#{space}#{}", folder.volume()), format!("/{}", folder.prefix()))
    }
}

impl Key<VacatedFolder> {
    /// Sorted as claims are.
    pub fn vacated(folder: &Location) -> Self {
        Self::sorted(format!("vacated#{}", folder.volume()), format!("/{}", folder.prefix()))
    }
}

impl Key<Staging> {
    pub fn staging(principal: Id, table: &Address) -> Self {
        Self::alone(format!("staging#{principal}#{}", hash_address(table)))
    }
}

impl Key<IdempotencyRecord> {
    pub fn idempotency_record(principal: Id, key: &str) -> Self {
        Self::alone(format!("answer#{principal}#{}", hash([key])))
    }
}

impl Key<SignOut> {
    pub fn sign_out(session: &str) -> Self {
        Self::alone(format!("sign-out#{}", hash([session])))
    }
}

impl Key<Ticket> {
    pub fn ticket(id: &str) -> Self {
        Self::alone(format!("ticket#{}", hash([id])))
    }
}

impl Key<Submission> {
    pub fn submission(form: &str) -> Self {
        Self::alone(format!("submission#{}", hash([form])))
    }
}

impl Key<DroppedName> {
    pub(crate) fn dropped_name(name: &DroppedName) -> Self {
        let DroppedName { catalog, address, at, table } = name;
        let sort = format!("{}{}#{table}", RawKey::dropped_name(address), sortable(*at));
        Self::sorted(RawKey::dropped_names(*catalog), sort)
    }
}

impl Key<Exit> {
    pub(crate) fn exit(exit: &Exit) -> Self {
        Self::sorted(RawKey::exits(exit.catalog), format!("{}#{}", sortable(exit.at), exit.table))
    }
}

impl Key<Rollback> {
    pub fn rollback(id: Id) -> Self {
        Self::alone(format!("rollback#{id}"))
    }
}

impl Key<RollbackEntry> {
    pub(crate) fn rollback_entry(entry: &RollbackEntry) -> Self {
        Self::sorted(RawKey::rollback_entries(entry.rollback), entry.table.to_string())
    }
}

impl Key<Task> {
    pub(crate) fn task(task: &Task) -> Self {
        Self::sorted(
            RawKey::tasks(task.job.queue()),
            format!("{}#{}", sortable(task.due), task.job.name()),
        )
    }
}

impl Key<MaintenanceState> {
    pub fn maintenance_state(table: Id) -> Self {
        Self::alone(format!("upkeep#{table}"))
    }
}

impl Key<TableMaintenance> {
    pub fn table_maintenance(table: Id) -> Self {
        Self::alone(format!("maintenance#{table}"))
    }
}

impl Key<Expiry> {
    pub(crate) fn expiry(expiry: &Expiry) -> Self {
        Self::sorted(RawKey::expiries(expiry.table), format!("{:020}", expiry.number))
    }
}

impl Key<TagSet> {
    pub fn tags(entity: Id) -> Self {
        Self::alone(format!("tags#{entity}"))
    }
}

impl Key<VacatedName> {
    /// The same for a table and a view.
    pub fn vacated_name(address: &Address) -> Self {
        Self::alone(format!("vacated-name#{}", hash_address(address)))
    }
}

impl Key<SearchHead> {
    pub fn search_head() -> Self {
        Self::alone("search#head".into())
    }
}

impl Key<SearchDocument> {
    pub fn search_document(entity: Id) -> Self {
        Self::alone(format!("search#document#{entity}"))
    }
}

impl Key<SearchChange> {
    pub(crate) fn search_change(entity: Id) -> Self {
        Self::sorted(RawKey::SEARCH_CHANGES.into(), entity.to_string())
    }
}

impl Key<SearchPart> {
    /// Each has a partition to itself, since a cold search reads many at once.
    pub fn search_part(segment: Id, number: usize) -> Self {
        Self::alone(format!("search#part#{segment}#{number}"))
    }
}

pub(crate) fn sortable(time: Millis) -> String {
    format!("{:015}", time.0.max(0))
}

impl Key<Restoring> {
    pub fn restoring() -> Self {
        Self::alone("restoring".into())
    }
}
