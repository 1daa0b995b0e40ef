//! Dropped tables and views, and bringing them back.

use askama::Template;
use serac_model::{Address, Error, Kind, NamespacePath, ObjectName, Result};
use serac_protocol::{DroppedObject, PurgeState};

use crate::parts::{Head, Page, Pager, Section, format};
use crate::web::{Done, Link, Outcome, PageRequest};

const ROWS: i64 = 50;

#[derive(Template)]
#[template(path = "dropped.html")]
struct Dropped<'a> {
    visit: &'a PageRequest<'a>,
    dropped: Vec<DroppedObject>,
    pager: Pager,
}

pub async fn show(visit: &PageRequest<'_>) -> Result<Page> {
    let catalog = visit.catalog()?;
    let page = visit.caller.list_dropped(catalog, &visit.paging(ROWS)).await?;
    let next = page.next_page_token.map(|token| visit.here().with("page", token));
    Head::section(Section::Dropped, catalog)
        .about("A dropped table or view can come back, with its grants and policies, until its time is up.")
        .with(&Dropped { visit, dropped: page.dropped, pager: Pager::by_token(visit, next) })
}

pub async fn act(visit: &PageRequest<'_>) -> Result<Outcome> {
    let kind = if visit.field("kind") == Kind::View.noun() { Kind::View } else { Kind::Table };
    let id = visit.field("id").parse().map_err(|_| Error::illegal("The form names no id"))?;
    let name = ObjectName::new(NamespacePath::split(visit.field("ns")), visit.field("name"));
    let from = Address::object(kind, visit.catalog()?, &name);
    let to = match visit.field("as").trim() {
        "" => from.clone(),
        _ => match super::typed_path(visit, "as")?.as_slice() {
            [alone] => {
                Address::object(kind, &from.catalog, &ObjectName::new(name.namespace, alone))
            }
            path => Address { path: path.to_vec(), ..from.clone() },
        },
    };
    visit.caller.undrop(&from, Some(id), &to).await?;
    Ok(Outcome::Go(Link::of(&to), Done::Restored))
}

impl Dropped<'_> {
    fn namespace(&self, object: &DroppedObject) -> String {
        object.name.namespace.0.join(&NamespacePath::SEPARATOR.to_string())
    }

    /// What was typed for it, if its form has come back.
    fn new_name(&self, object: &DroppedObject) -> &str {
        if self.visit.field("id") == object.id.to_string() { self.visit.field("as") } else { "" }
    }
}
