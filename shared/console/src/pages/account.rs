//! The caller's own principal.

use askama::Template;
use serac_model::Result;

use crate::parts::{Head, Page};
use crate::web::{Outcome, PageRequest};

#[derive(Template)]
#[template(path = "account.html")]
struct Account<'a> {
    visit: &'a PageRequest<'a>,
}

pub async fn show(visit: &PageRequest<'_>) -> Result<Page> {
    head(visit).with(&Account { visit })
}

pub async fn act(visit: &PageRequest<'_>) -> Result<Outcome> {
    visit.caller.rotate_credentials(visit.caller.principal_name()).await.map(Outcome::from)
}

pub(super) fn head(visit: &PageRequest<'_>) -> Head {
    Head::titled(visit.caller.principal_name()).kind("Your account", "principal")
}
