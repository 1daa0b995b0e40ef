//! A view's SQL, columns and versions.

use askama::Template;
use serac_model::{Address, Kind, Result};

use super::table::schema::Columns;
use crate::metadata::schema::Schema;
use crate::metadata::{self, View, ViewVersion, text};
use crate::parts::{ChangeList, Facts, Head, Html, Page, Window, format};
use crate::web::{Link, PageRequest};

const VERSIONS: usize = 10;

#[derive(Template)]
#[template(path = "view.html")]
struct Overview<'a> {
    visit: &'a PageRequest<'a>,
    shown: i32,
    current: i32,
    /// By dialect.
    queries: Vec<(String, String)>,
    columns: Columns,
    versions: Window<&'a ViewVersion>,
    details: Facts,
    properties: Facts,
}

pub async fn show(visit: &PageRequest<'_>) -> Result<Page> {
    let address = visit.object(Kind::View)?;
    let body = match visit.query("tab") {
        "" => overview(visit, &address).await,
        "history" => ChangeList::of(visit, &address).await,
        _ => Err(super::no_such_page()),
    };
    let tabs = [("", "Overview"), ("history", "History")];
    Ok(Head::of(&address).tabs(visit, &Link::of(&address), &tabs).page(body))
}

async fn overview(visit: &PageRequest<'_>, address: &Address) -> Result<Html> {
    let loaded = visit.caller.load_view(address).await?;
    let view: View = metadata::parse(&loaded.document)?;
    let shown = visit.query("version").parse().unwrap_or(view.current_version_id);
    let version = view.versions.iter().find(|it| it.version_id == shown);
    let version = version.ok_or_else(super::no_such_page)?;
    let schema = view.schemas.iter().find(|schema| schema.id() == version.schema_id);
    // Never cut, since people copy it to run it.
    let queries = version
        .representations
        .iter()
        .map(|it| (format::clipped(&text(&it["dialect"])), text(&it["sql"])));
    Html::of(&Overview {
        visit,
        shown,
        current: view.current_version_id,
        queries: queries.collect(),
        columns: Columns::new(visit, schema.map(Schema::columns).unwrap_or_default()),
        versions: Window::sized(visit, "versions", VERSIONS, view.versions.iter().rev()),
        details: Facts::of([
            ("Default namespace", version.default_namespace.join(".")),
            ("UUID", view.view_uuid.clone()),
            ("Location", view.location.clone()),
        ]),
        properties: Facts::properties(&view.properties),
    })
}
