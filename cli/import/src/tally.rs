//! What became of each name. Its size does not grow with the number of names.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;

use anyhow::Result;
use serac_protocol::ImportOutcome;
use serde::Serialize;

const KEPT_NOTES: usize = 1_000;

/// The kinds of things that an import counts, in the order of the report.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ItemKind {
    Catalog,
    Namespace,
    Table,
    View,
    GenericTable,
    Policy,
    Attachment,
    Principal,
    PrincipalRole,
    CatalogRole,
    Assignment,
    Grant,
    Listing,
}

/// What became of one item. The server reports all of these but `Skipped` and `Failed`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ItemStatus {
    Created,
    Updated,
    Unchanged,
    Behind,
    Ahead,
    Dropped,
    Skipped,
    Failed,
}

pub(super) struct ItemResult {
    pub outcome: ItemStatus,
    pub warnings: Vec<String>,
}

/// A failure or a warning about one item.
#[derive(Serialize)]
pub struct Note {
    pub kind: ItemKind,
    pub name: String,
    pub outcome: ItemStatus,
    pub message: String,
}

/// Called once for each item that was handled, with the lines to show the user about it.
type OnItem = Box<dyn Fn(&[String])>;

/// Counts the outcomes while an import runs.
pub struct Tally {
    verbose: bool,
    on_item: OnItem,
    totals: RefCell<Totals>,
}

/// What an import did.
#[derive(Default, Serialize)]
pub struct Totals {
    pub counts: BTreeMap<ItemKind, BTreeMap<ItemStatus, u64>>,
    pub failures: Vec<Note>,
    pub warnings: Vec<Note>,
}

impl ItemStatus {
    pub const ALL: [Self; 8] = [
        Self::Created,
        Self::Updated,
        Self::Unchanged,
        Self::Behind,
        Self::Ahead,
        Self::Dropped,
        Self::Skipped,
        Self::Failed,
    ];

    pub(crate) fn noting(self, warning: impl Into<String>) -> ItemResult {
        ItemResult { outcome: self, warnings: vec![warning.into()] }
    }
}

impl From<ImportOutcome> for ItemStatus {
    fn from(outcome: ImportOutcome) -> Self {
        match outcome {
            ImportOutcome::Created => Self::Created,
            ImportOutcome::Updated => Self::Updated,
            ImportOutcome::Unchanged => Self::Unchanged,
            ImportOutcome::Behind => Self::Behind,
            ImportOutcome::Ahead => Self::Ahead,
            ImportOutcome::Dropped => Self::Dropped,
        }
    }
}

impl From<ItemStatus> for ItemResult {
    fn from(outcome: ItemStatus) -> Self {
        Self { outcome, warnings: Vec::new() }
    }
}

impl Tally {
    pub fn new(verbose: bool, on_item: OnItem) -> Self {
        Self { verbose, on_item, totals: RefCell::default() }
    }

    /// Says whether it went well.
    pub(super) fn record(&self, kind: ItemKind, name: &str, result: Result<ItemResult>) -> bool {
        let ItemResult { outcome, warnings } =
            result.unwrap_or_else(|error| ItemStatus::Failed.noting(format!("{error:#}")));
        let totals = &mut *self.totals.borrow_mut();
        *totals.counts.entry(kind).or_default().entry(outcome).or_default() += 1;
        let (label, mut lines) = (format!("{outcome} {kind} {name}"), Vec::new());
        if warnings.is_empty() && (self.verbose || outcome == ItemStatus::Behind) {
            lines.push(label.clone());
        }
        let failed = outcome == ItemStatus::Failed;
        let kept = if failed { &mut totals.failures } else { &mut totals.warnings };
        for message in warnings {
            lines.push(format!("{label}: {message}"));
            if kept.len() < KEPT_NOTES {
                kept.push(Note { kind, name: name.to_owned(), outcome, message });
            }
        }
        (self.on_item)(&lines);
        !failed
    }

    pub fn into_totals(self) -> Totals {
        self.totals.into_inner()
    }
}

impl fmt::Display for ItemKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for ItemStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
