//! One module per page. `show` reads, and `act` takes the page's forms.

pub mod account;
pub mod activity;
pub mod browse;
pub mod catalog_roles;
pub mod catalogs;
pub mod dropped;
pub mod health;
mod members;
pub mod new_catalog;
pub mod new_secret;
pub mod principal_roles;
pub mod principals;
pub mod records;
pub mod rollback;
pub mod settings;
pub mod sign_in;
pub mod table;
pub mod view;

use serac_model::{Error, ErrorKind, Properties, Result, split_typed_name};
use serac_protocol::Named;

use crate::parts::Page;
use crate::web::PageRequest;

pub async fn unknown(_: &PageRequest<'_>) -> Result<Page> {
    Err(no_such_page())
}

fn no_such_page() -> Error {
    ErrorKind::NotFound.because("The console has no such page")
}

/// What a form that creates a principal or a role asks for.
fn named(request: &PageRequest<'_>) -> Named {
    Named { name: request.field("name").trim().to_owned(), properties: Properties::new() }
}

/// A field that holds a name with dots between its levels.
fn typed_path(request: &PageRequest<'_>, field: &str) -> Result<Vec<String>> {
    let text = request.field(field).trim();
    split_typed_name(text).map_err(|why| Error::illegal(format!("Invalid name {text:?}: {why}")))
}
