//! A table's page, with a module for each of its larger tabs.

mod access;
mod connect;
pub mod schema;
mod snapshots;

use askama::Template;
use serac_core::{ApplicablePolicy, Load, Loaded};
use serac_model::{Address, Error, ErrorKind, Kind, Result};
use serac_protocol::PolicyTarget;

pub use self::access::act;
use self::schema::Columns;
use crate::metadata::chart::{DELETE_FILES, MEASURES};
use crate::metadata::schema::{Schema, describe};
use crate::metadata::{self, Table};
use crate::parts::{ChangeList, Facts, Head, Html, Page, format};
use crate::web::{Link, PageRequest};

const TABS: [(&str, &str); 7] = [
    ("", "Overview"),
    ("schema", "Schema"),
    ("snapshots", "Snapshots"),
    ("history", "History"),
    ("policies", "Policies"),
    ("access", "Access"),
    ("connect", "Connect"),
];

#[derive(Template)]
#[template(path = "table/overview.html")]
struct Overview {
    tiles: Vec<(&'static str, String)>,
    /// Whether the number of rows is a range, which takes a word of explanation.
    has_hidden_rows: bool,
    columns: Columns,
    layout: Facts,
    details: Facts,
    properties: Facts,
}

#[derive(Template)]
#[template(path = "table/policies.html")]
struct Policies {
    policies: Vec<ApplicablePolicy>,
}

pub async fn show(visit: &PageRequest<'_>) -> Result<Page> {
    let address = visit.object(Kind::Table)?;
    let head = Head::of(&address).tabs(visit, &Link::of(&address), &TABS);
    let body = tab(visit, &address).await;
    // A grant does not say which kind of table it is on, and so nor does its link.
    if body.as_ref().is_err_and(|error| error.kind == ErrorKind::NoSuchTable)
        && visit.caller.load_generic_table(&visit.object(Kind::GenericTable)?).await.is_ok()
    {
        return super::records::generic_table(visit).await;
    }
    Ok(head.page(body))
}

async fn tab(visit: &PageRequest<'_>, address: &Address) -> Result<Html> {
    match visit.query("tab") {
        "" => overview(visit, &load(visit, address).await?),
        "schema" => schema::show(visit, &metadata::parse(&load(visit, address).await?.document)?),
        "snapshots" => {
            snapshots::show(visit, &Table::with_totals(&load(visit, address).await?.document)?)
        }
        "history" => ChangeList::of(visit, address).await,
        "policies" => {
            let target = PolicyTarget::table(address);
            let policies =
                visit.caller.applicable_policies(&address.catalog, &target, None).await?;
            Html::of(&Policies { policies })
        }
        "access" => access::show(visit, address).await,
        "connect" => connect::show(visit, address).await,
        _ => Err(super::no_such_page()),
    }
}

/// Asks for no storage credentials.
async fn load(visit: &PageRequest<'_>, address: &Address) -> Result<Loaded> {
    let table = visit.caller.load_table(address, &Load::default()).await?;
    table.map(|it| it.loaded).map_err(|_| Error::internal("A load without a tag was not modified"))
}

fn overview(visit: &PageRequest<'_>, loaded: &Loaded) -> Result<Html> {
    const EARLIER_SPECS: usize = 5;
    let table = Table::with_totals(&loaded.document)?;
    let columns = table.current_schema().map(Schema::columns).unwrap_or_default();
    let current = table.current_snapshot();
    let deletes = current.filter(|it| it.totals.delete_files.min > 0).map(|_| &DELETE_FILES);
    let totals = MEASURES
        .iter()
        .chain(deletes)
        .map(|it| (it.label, current.map_or("0".into(), |of| it.of(of))));

    let terms = |terms, none: &str| match describe(terms, &columns) {
        described if described.is_empty() => none.to_owned(),
        described => described,
    };
    let others =
        table.partition_specs.iter().rev().filter(|it| it.spec_id != table.default_spec_id);
    let earlier: Vec<_> =
        others.take(EARLIER_SPECS).map(|it| terms(&it.fields, "Nothing")).collect();
    let layout = Facts::of([
        ("Partitioned by", terms(table.partitioning(), "Nothing")),
        ("Earlier by", earlier.join("\n")),
        ("Sorted by", terms(table.sort_order(), "Nothing")),
    ]);
    Html::of(&Overview {
        tiles: totals.chain([("Snapshots", format::count(table.snapshots.len()))]).collect(),
        has_hidden_rows: current.is_some_and(|it| it.totals.rows.max > Some(it.totals.rows.min)),
        columns: Columns::new(visit, columns),
        layout,
        details: Facts::of([
            ("Last changed", format::time(table.last_updated_ms)),
            ("Format version", table.format_version.to_string()),
            ("UUID", table.table_uuid.clone().unwrap_or_default()),
            ("Location", table.location.clone()),
            ("Metadata file", loaded.metadata_location.iter().map(ToString::to_string).collect()),
        ]),
        properties: Facts::properties(&table.properties),
    })
}
