//! Dropped tables and views, and bringing them back.

use askama::Template;
use serac_model::{Address, Error, Kind, NamespacePath, ObjectName, Result};
use serac_protocol::{DroppedObject, PurgeState};

use crate::parts::{Head, Page, Pager, Section, format};
use crate::web::{Done, FormResult, Link, PageRequest};

const ROWS: i64 = 50;

#[derive(Template)]
#[template(path = "dropped.html")]
struct Dropped<'a> {
    request: &'a PageRequest<'a>,
    dropped: Vec<DroppedObject>,
    pager: Pager,
}

pub async fn show(request: &PageRequest<'_>) -> Result<Page> {
    let catalog = request.catalog()?;
    let page = request.caller.list_dropped(catalog, &request.paging(ROWS)).await?;
    let next = page.next_page_token.map(|token| request.here().with("page", token));
    Head::section(Section::Dropped, catalog)
        .about("A dropped table or view can come back, with its grants and policies, until its time is up.")
        .with(&Dropped { request, dropped: page.dropped, pager: Pager::by_token(request, next) })
}

pub async fn act(request: &PageRequest<'_>) -> Result<FormResult> {
    let kind = if request.field("kind") == Kind::View.noun() { Kind::View } else { Kind::Table };
    let id = request.field("id").parse().map_err(|_| Error::illegal("The form names no id"))?;
    let name = ObjectName::new(NamespacePath::split(request.field("ns")), request.field("name"));
    let from = Address::object(kind, request.catalog()?, &name);
    let to = match request.field("as").trim() {
        "" => from.clone(),
        _ => match super::typed_path(request, "as")?.as_slice() {
            [alone] => {
                Address::object(kind, &from.catalog, &ObjectName::new(name.namespace, alone))
            }
            path => Address { path: path.to_vec(), ..from.clone() },
        },
    };
    request.caller.undrop(&from, Some(id), &to).await?;
    Ok(FormResult::Go(Link::of(&to), Done::Restored))
}

impl Dropped<'_> {
    fn namespace(&self, object: &DroppedObject) -> String {
        object.name.namespace.0.join(&NamespacePath::SEPARATOR.to_string())
    }

    /// What was typed for it, if its form has come back.
    fn new_name(&self, object: &DroppedObject) -> &str {
        let has_come_back = self.request.field("id") == object.id.to_string();
        if has_come_back { self.request.field("as") } else { "" }
    }
}
