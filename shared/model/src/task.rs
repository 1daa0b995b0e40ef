//! The worker's queue and its notes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Id, Millis, PolicyType};

/// Work for the first sweep after `due`. Doing it twice does no harm.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Task {
    pub due: Millis,
    pub job: Job,
    pub failures: u32,
    /// Set while it runs, so that the next sweep can tell if it ended the worker.
    #[serde(default)]
    pub begun: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Job {
    /// Ends the time in which a drop can be undone, and purges if the drop asked for that.
    #[serde(rename = "expire")]
    FinalizeDrop { table: Id },
    /// Judges a table by its policies.
    #[serde(rename = "review")]
    CheckMaintenance { table: Id },
    /// Has the tables under an entity reviewed: those of a namespace from just past `after`.
    #[serde(rename = "survey")]
    FanOutPolicy { entity: Id, after: Option<String> },
    /// Handles a stream record that could not be handled when it came.
    Redeliver { id: Id, record: String },
}

/// What the worker has told the world about one table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MaintenanceState {
    pub table: Id,
    pub signalled: BTreeMap<PolicyType, Millis>,
    pub size_warned: Option<Millis>,
    pub size_measured: Option<Millis>,
    /// When the review that is queued for it is due.
    pub next_review: Option<Millis>,
}

impl Task {
    pub fn new(due: Millis, job: Job) -> Self {
        Self { due, job, failures: 0, begun: false }
    }
}

impl MaintenanceState {
    pub fn new(table: Id) -> Self {
        let signalled = BTreeMap::new();
        Self { table, signalled, size_warned: None, size_measured: None, next_review: None }
    }
}

impl Job {
    /// Tells it from the other jobs that are due at the same moment.
    pub fn name(&self) -> String {
        match self {
            Self::FinalizeDrop { table } => format!("expire#{table}"),
            Self::CheckMaintenance { table } => format!("review#{table}"),
            Self::FanOutPolicy { entity, after } => {
                let page = crate::sha256_hex(after.as_deref().unwrap_or_default().as_bytes());
                format!("survey#{entity}#{page}")
            }
            Self::Redeliver { id, .. } => format!("redeliver#{id}"),
        }
    }
}
