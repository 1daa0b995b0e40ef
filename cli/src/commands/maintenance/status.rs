//! The tables' health, as `status` and `run --dry-run` show it.

use anyhow::Result;
use indicatif::DecimalBytes;
use serac_client::{Client, ObjectName, Route, WithJson};
use serac_model::Kind;
use serac_protocol::{MaintenanceWork, TableHealth};
use serde_json::Value;

use crate::commands::object::Object;
use crate::output::{ABSENT, Report, bytes, count, moment};

const ESTIMATES: &str = "~ marks an estimate from the table's metadata.";

pub struct Table {
    pub name: ObjectName,
    pub health: WithJson<TableHealth>,
}

impl Table {
    pub fn new(catalog: &str, health: WithJson<TableHealth>) -> Self {
        let serac_model::ObjectName { namespace, name } = health.name.clone();
        let name = ObjectName { catalog: catalog.to_owned(), namespace: namespace.0, name };
        Self { name, health }
    }

    /// The API's entity, with a name that the other commands take.
    pub fn json(&self) -> Value {
        let mut json = self.health.json.clone();
        json["name"] = self.name.to_string().into();
        json
    }

    /// A row for each step that is stuck, or one that says why nothing is known.
    pub fn problems(&self) -> impl Iterator<Item = [String; 4]> {
        let unreadable = (self.health.error.iter())
            .map(|why| [self.name.to_string(), "unreadable".into(), ABSENT.into(), why.clone()]);
        unreadable.chain(self.health.stuck.iter().map(|it| self.reason("stuck", it)))
    }

    fn reasons(&self) -> impl Iterator<Item = [String; 4]> {
        self.problems().chain(self.health.due.iter().map(|it| self.reason("due", it)))
    }

    fn reason(&self, state: &str, work: &MaintenanceWork) -> [String; 4] {
        [self.name.to_string(), state.to_owned(), work.step.to_string(), work.reason.clone()]
    }

    fn switch(&self) -> String {
        if self.health.settings.enabled { "on" } else { "off" }.to_owned()
    }

    fn small_files(&self) -> String {
        self.health.small_files.map_or(ABSENT.into(), |count| format!("~{count}"))
    }

    fn reclaimable(&self) -> String {
        match self.health.error {
            Some(_) => ABSENT.into(),
            None => format!("~{}", DecimalBytes(self.health.reclaimable_bytes)),
        }
    }
}

pub async fn read(client: &Client, target: &Object, route: &Route) -> Result<Vec<Table>> {
    let healths = match target.kind {
        Kind::Table => vec![client.load(route).await?],
        _ => client.list(route, "tables").await?,
    };
    Ok(healths.into_iter().map(|health| Table::new(&target.name.catalog, health)).collect())
}

pub fn summary(table: &Table) -> Report {
    let TableHealth { settings, size, last_run, .. } = &*table.health;
    let last_run =
        last_run.as_ref().map(|it| format!("{}, {}", moment(&it.started_at_ms), it.done));
    let undoable = table.health.undoable_until_ms.map(|until| {
        format!("{}, the first until {}", table.health.undoable_snapshots, moment(&until))
    });
    let pause = table.health.expiry_paused.then(|| "paused by an undo".to_owned());
    Report::new(vec![table.json()])
        .facts([
            ("Table", table.name.to_string()),
            ("Maintenance", table.switch()),
            (if settings.enabled { "Keeps" } else { "Would keep" }, settings.retention()),
            ("Undo window", settings.undo_window()),
            ("Expiry", pause.unwrap_or_default()),
            ("Snapshots", count(size.snapshots)),
            ("Undoable snapshots", undoable.unwrap_or_default()),
            ("Data files", count(size.data_files)),
            ("Small files", table.small_files()),
            ("Delete files", count(size.delete_files)),
            ("Data size", bytes(size.data_bytes)),
            ("Metadata file", bytes(size.metadata_bytes)),
            ("To reclaim", table.reclaimable()),
            ("Last run", last_run.unwrap_or(ABSENT.into())),
            ("State", table.health.state().to_owned()),
        ])
        .table(["state", "step", "reason"], table.reasons().map(|[_, rest @ ..]| rest))
        .text(ESTIMATES)
}

pub fn listing(tables: &[Table]) -> Report {
    let headings = [
        "table",
        "maintenance",
        "snapshots",
        "files",
        "small files",
        "to reclaim",
        "last run",
        "state",
    ];
    let rows = tables.iter().map(|it| {
        [
            it.name.to_string(),
            it.switch(),
            count(it.health.size.snapshots),
            count(it.health.size.data_files),
            it.small_files(),
            it.reclaimable(),
            it.health.last_run.as_ref().map_or(ABSENT.into(), |run| moment(&run.started_at_ms)),
            it.health.state().to_owned(),
        ]
    });
    let report = with_reasons(report_of(tables).table(headings, rows), tables, Table::reasons);
    if tables.is_empty() { report } else { report.text(ESTIMATES) }
}

pub fn dry_run(tables: &[Table]) -> Report {
    let due = || tables.iter().filter(|it| !it.health.due.is_empty());
    let verdict = match (due().count(), due().filter(|it| !it.health.settings.enabled).count()) {
        (0, _) => "Nothing is due.".to_owned(),
        (all, 0) => format!("Tables with work due: {all}."),
        (all, off) => format!(
            "Tables with work due: {all}. Maintenance is off for {off} of them, which a run skips."
        ),
    };
    with_reasons(report_of(tables), tables, Table::reasons)
        .text(format!("{verdict}\nThis was a dry run, and changed nothing."))
}

pub fn with_reasons<'a, Rows: Iterator<Item = [String; 4]>>(
    report: Report,
    tables: impl IntoIterator<Item = &'a Table>,
    rows: impl Fn(&'a Table) -> Rows,
) -> Report {
    report.table(["table", "state", "step", "reason"], tables.into_iter().flat_map(rows))
}

fn report_of(tables: &[Table]) -> Report {
    Report::new(Value::from_iter(tables.iter().map(Table::json)))
}
