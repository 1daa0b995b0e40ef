//! What became of each name. Its size does not grow with the number of names.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::output::{Report, cell};
use crate::progress::Counter;

const KEPT_NOTES: usize = 1_000;
const SHOWN_FAILURES: usize = 20;

/// In the order of the report.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Item {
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

/// The register's outcomes, and two of the command's own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Outcome {
    Created,
    Updated,
    Unchanged,
    Behind,
    Ahead,
    Dropped,
    Skipped,
    Failed,
}

#[derive(Deserialize)]
pub(super) struct Done {
    pub outcome: Outcome,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
struct Note {
    kind: Item,
    name: String,
    outcome: Outcome,
    message: String,
}

pub struct Tally {
    verbose: bool,
    started: Instant,
    progress: Counter,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    counts: BTreeMap<Item, BTreeMap<Outcome, u64>>,
    failures: Vec<Note>,
    warnings: Vec<Note>,
}

impl Outcome {
    const ALL: [Self; 8] = [
        Self::Created,
        Self::Updated,
        Self::Unchanged,
        Self::Behind,
        Self::Ahead,
        Self::Dropped,
        Self::Skipped,
        Self::Failed,
    ];

    pub fn noting(self, warning: impl Into<String>) -> Done {
        Done { outcome: self, warnings: vec![warning.into()] }
    }
}

impl From<Outcome> for Done {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, warnings: Vec::new() }
    }
}

impl Tally {
    pub fn new(verbose: bool) -> Self {
        let (started, progress) = (Instant::now(), Counter::new("Handled"));
        Self { verbose, started, progress, state: RefCell::default() }
    }

    /// Says whether it went well.
    pub(super) fn record(&self, kind: Item, name: &str, result: Result<Done>) -> bool {
        let Done { outcome, warnings } =
            result.unwrap_or_else(|error| Outcome::Failed.noting(format!("{error:#}")));
        let state = &mut *self.state.borrow_mut();
        *state.counts.entry(kind).or_default().entry(outcome).or_default() += 1;
        let line = || format!("{} {} {name}", word(outcome), word(kind));
        if warnings.is_empty() && (self.verbose || outcome == Outcome::Behind) {
            self.progress.note(&line());
        }
        let failed = outcome == Outcome::Failed;
        let kept = if failed { &mut state.failures } else { &mut state.warnings };
        for message in warnings {
            self.progress.note(&format!("{}: {message}", line()));
            if kept.len() < KEPT_NOTES {
                kept.push(Note { kind, name: name.to_owned(), outcome, message });
            }
        }
        self.progress.add(1);
        !failed
    }

    pub fn is_empty(&self) -> bool {
        self.state.borrow().counts.is_empty()
    }

    pub fn report(self, dry_run: bool) -> Report {
        let (handled, seconds) = (self.progress.finish(), self.started.elapsed().as_secs_f64());
        let State { counts, failures, warnings } = self.state.into_inner();
        let json = json!({
            "dry-run": dry_run, "seconds": seconds, "counts": counts,
            "failures": failures, "warnings": warnings,
        });
        let words = Outcome::ALL.map(word);
        let headings = row("kind", words.each_ref().map(String::as_str));
        let rows = counts.iter().map(|(kind, counts)| {
            let count = |outcome| counts.get(&outcome).unwrap_or(&0).to_string();
            row(word(kind), Outcome::ALL.map(count))
        });
        let shown = failures.into_iter().take(SHOWN_FAILURES);
        let ending = if dry_run { " This was a dry run, and nothing has changed." } else { "" };
        let report = Report::new(json)
            .table(headings, rows)
            .table(["failed", "name", "why"], shown.map(|it| [word(it.kind), it.name, it.message]))
            .text(format!("Handled {handled} items in {seconds:.1} s.{ending}"));
        match counts.values().filter_map(|counts| counts.get(&Outcome::Failed)).sum() {
            0_u64 => report,
            failed => report.failing(format!("{failed} of {handled} items failed")),
        }
    }
}

fn word(variant: impl Serialize) -> String {
    cell(&json!(variant))
}

fn row<T>(first: T, [a, b, c, d, e, f, g, h]: [T; 8]) -> [T; 9] {
    [first, a, b, c, d, e, f, g, h]
}
