//! A whole realm at once, for backup, restore and check.
//!
//! A few kinds of item hold the facts, and the rest (list entries, counts, links, claims) follow
//! from those. A backup keeps only the facts, a restore derives the rest, and a check compares
//! what is stored with what would be derived.
//!
//! A new kind of item needs a line in [`ITEM_KINDS`]. If it is a source, or derived from one,
//! it also needs its rule in `source.rs` or `derive.rs`.

mod check;
mod derive;
mod export;
mod import;
mod inventory;
mod source;
mod suspects;

pub use check::Checked;
pub use import::{Import, Restoring};
pub use suspects::{Finding, Problem};

/// Told how many more items have been dealt with.
pub type Progress<'a> = &'a (dyn Fn(usize) + Sync);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// Backed up. Other items follow from it.
    Source,
    /// Backed up and restored as it is.
    Kept,
    /// Written in the same transaction as its source, and made again by a restore.
    Derived,
    /// Belongs to work that is under way, which does not survive a restore.
    Passing,
}

/// Every kind of item in a realm, by the word that its partition key starts with.
pub const ITEM_KINDS: &[(&str, Class)] = &[
    ("principal", Class::Source),
    ("principal-role", Class::Source),
    ("catalog-role", Class::Source),
    ("binding", Class::Source),
    ("catalog", Class::Source),
    ("namespace", Class::Source),
    ("table", Class::Source),
    ("policy", Class::Source),
    ("dropped", Class::Source),
    ("journal", Class::Kept),
    ("history", Class::Kept),
    ("vacated", Class::Kept),
    ("client", Class::Derived),
    ("list", Class::Derived),
    ("place", Class::Derived),
    ("count", Class::Derived),
    ("links", Class::Derived),
    ("claim", Class::Derived),
    ("staging", Class::Passing),
    ("answer", Class::Passing),
    ("sign-out", Class::Passing),
    ("submission", Class::Passing),
    ("tasks", Class::Passing),
    ("upkeep", Class::Passing),
    ("restoring", Class::Passing),
];

impl crate::key::Slot {
    fn kind(&self) -> &str {
        self.partition.split('#').next().unwrap_or_default()
    }

    fn class(&self) -> Option<Class> {
        ITEM_KINDS.iter().find(|(kind, _)| *kind == self.kind()).map(|(_, class)| *class)
    }
}
