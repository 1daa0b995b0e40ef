//! A table's health, as the catalog's list and the table's own tab both show it.

use serac_protocol::TableHealth;

use super::format::{self, ABSENT};

pub struct Reason {
    /// `unreadable`, `stuck` or `due`.
    pub state: &'static str,
    pub subject: String,
    pub text: String,
}

/// The worst first.
pub fn reasons(table: &TableHealth) -> Vec<Reason> {
    let reason = |state, subject: &str, text: &str| Reason {
        state,
        subject: format::words(subject),
        text: format::clipped(text),
    };
    let unreadable = table.error.iter().map(|why| reason("unreadable", "metadata", why));
    let steps =
        [("stuck", &table.stuck), ("due", &table.due)].into_iter().flat_map(|(state, all)| {
            all.iter().map(move |it| reason(state, &it.step.to_string(), &it.reason))
        });
    unreadable.chain(steps).collect()
}

/// The class of a state's badge.
pub fn tone(state: &str) -> &'static str {
    match state {
        "ok" => "good",
        "due" => "warn",
        _ => "bad",
    }
}

/// Its snapshots, data files, small files and bytes to reclaim.
pub fn figures(table: &TableHealth) -> [(&'static str, String); 4] {
    let count = |figure: Option<u64>| figure.map(format::count);
    let estimate = |figure: Option<String>| figure.map(|it| format!("~{it}"));
    let reclaimable = table.error.is_none().then(|| format::bytes(table.reclaimable_bytes));
    [
        ("Snapshots", count(table.size.snapshots)),
        ("Data files", count(table.size.data_files)),
        ("Small files", estimate(count(table.small_files))),
        ("To reclaim", estimate(reclaimable)),
    ]
    .map(|(label, figure)| (label, figure.unwrap_or(ABSENT.into())))
}
