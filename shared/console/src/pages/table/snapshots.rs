//! A table's growth, and the graph of its snapshots with their branches and tags.

use std::collections::{HashMap, HashSet};

use askama::Template;
use serac_model::{Address, ChangeKind, ErrorKind, Result};
use serac_protocol::ChangeFilter;
use serac_protocol::display::{MAIN, Snapshot, Table};

use super::authors::{self, Authored};
use crate::diagrams::chart::{Chart, DELETE_FILES, MEASURES};
use crate::diagrams::graph;
use crate::parts::{Window, format};
use crate::web::{Html, Link, PageRequest};

const ROWS: usize = 50;
const LISTED_REFS: usize = 12;
const REFS_PER_ROW: usize = 4;
const REF_CHARS: usize = 60;

#[derive(Template)]
#[template(path = "table/snapshots.html")]
struct Snapshots<'a> {
    /// The branch or tag whose ancestors alone are shown. Empty for all snapshots.
    chosen: &'a str,
    everything: Link,
    charts: Vec<Chart>,
    refs: Window<Label>,
    rows: Window<Row<'a>>,
    graph_width: usize,
    has_deletes: bool,
    /// The newest of those that only history still has.
    expired: Vec<&'a Authored>,
    history: Link,
}

#[derive(Clone)]
struct Label {
    name: String,
    /// `branch` or `tag`.
    kind: &'static str,
    link: Link,
    is_chosen: bool,
}

struct Row<'a> {
    snapshot: &'a Snapshot,
    author: Option<&'a Authored>,
    drawing: graph::Row,
    labels: Vec<Label>,
    labels_left_out: usize,
}

pub(super) async fn show(
    request: &PageRequest<'_>,
    address: &Address,
    table: &Table<'_>,
) -> Result<Html> {
    let (refs, chosen) = (table.refs_with_main(), request.query("ref"));
    let head = refs.get(if chosen.is_empty() { MAIN } else { chosen }).map(|it| it.snapshot_id);
    if head.is_none() && !chosen.is_empty() {
        return Err(ErrorKind::NotFound.because(format!("The table has no branch or tag {chosen}")));
    }
    let line = table.ancestry(head);
    let shown = if chosen.is_empty() { table.newest_first() } else { line.clone() };
    let drawings = graph::lay_out(&shown, &line);

    // `main`, the other branches, then the tags.
    let mut refs: Vec<_> = refs.iter().collect();
    refs.sort_by_key(|(name, reference)| (*name != MAIN, reference.is_tag()));
    let everything = request.here().without("ref").without("from");
    let label = |at: usize| Label {
        name: format::clipped_to(refs[at].0, REF_CHARS),
        kind: if refs[at].1.is_tag() { "tag" } else { "branch" },
        link: everything.clone().with("ref", refs[at].0),
        is_chosen: refs[at].0 == chosen,
    };
    let mut named = HashMap::<i64, Vec<usize>>::new();
    for (at, (_, reference)) in refs.iter().enumerate() {
        named.entry(reference.snapshot_id).or_default().push(at);
    }
    let rows = Window::sized(request, "from", ROWS, shown.into_iter().zip(drawings));
    let oldest = rows.items.last().map(|(snapshot, _)| snapshot.snapshot_id);
    let filter = ChangeFilter { kinds: vec![ChangeKind::Data], ..Default::default() };
    let has_oldest = |found: &[Authored]| found.iter().any(|it| it.snapshot() == oldest);
    let history = authors::read(request, address, filter, has_oldest).await;
    let kept: HashSet<_> = table.snapshots.iter().map(|it| it.snapshot_id).collect();
    let expired = history.iter().filter(|it| it.snapshot().is_some_and(|id| !kept.contains(&id)));
    let rows = rows.map(|(snapshot, drawing)| {
        let author = history.iter().find(|it| it.snapshot() == Some(snapshot.snapshot_id));
        let names = named.get(&snapshot.snapshot_id).map_or(&[][..], Vec::as_slice);
        let labels = names.iter().copied().take(REFS_PER_ROW).map(label).collect();
        Row {
            snapshot,
            author,
            drawing,
            labels,
            labels_left_out: names.len().saturating_sub(REFS_PER_ROW),
        }
    });
    Html::of(&Snapshots {
        chosen,
        charts: MEASURES.iter().filter_map(|measure| measure.chart(&line)).collect(),
        refs: Window::sized(request, "refs", LISTED_REFS, 0..refs.len()).map(label),
        graph_width: graph::width(rows.items.iter().map(|row| &row.drawing)),
        has_deletes: rows.items.iter().any(|row| row.snapshot.totals.delete_files.min > 0),
        expired: expired.filter(|_| chosen.is_empty()).take(ROWS).collect(),
        history: Link::of(address).with("tab", "history").with("change", ChangeKind::Data),
        everything,
        rows,
    })
}

impl Row<'_> {
    fn operation(&self) -> String {
        let operation = self.snapshot.summary.operation.as_deref().unwrap_or("snapshot");
        format::words(&format::clipped_to(operation, REF_CHARS))
    }

    fn totals(&self, with_deletes: bool) -> Vec<String> {
        let deletes = with_deletes.then_some(&DELETE_FILES);
        MEASURES.iter().chain(deletes).map(|measure| measure.of(self.snapshot)).collect()
    }

    /// The class and the text of the rows that it added and deleted.
    fn difference(&self) -> Vec<(&'static str, String)> {
        let Snapshot { summary, totals, .. } = self.snapshot;
        let counted = |rows: Option<u64>| rows.filter(|rows| *rows > 0).map(format::count);
        let deletes = matches!(summary.operation.as_deref(), Some("delete" | "overwrite"));
        let deleted = match totals.deleted_rows {
            None if deletes && totals.delete_files.min > 0 => Some("?".to_owned()),
            rows => counted(rows),
        };
        [("added", '+', counted(summary.added_records.0)), ("dropped", '−', deleted)]
            .into_iter()
            .filter_map(|(class, sign, rows)| Some((class, format!("{sign}{}", rows?))))
            .collect()
    }
}
