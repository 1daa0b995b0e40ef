//! The caller's own principal.

use askama::Template;
use serac_model::Result;

use crate::parts::{Head, Page};
use crate::web::{Outcome, Visit};

#[derive(Template)]
#[template(path = "account.html")]
struct Account<'a> {
    visit: &'a Visit<'a>,
}

pub async fn show(visit: &Visit<'_>) -> Result<Page> {
    head(visit).with(&Account { visit })
}

pub async fn act(visit: &Visit<'_>) -> Result<Outcome> {
    visit.call.rotate_credentials(visit.call.principal_name()).await.map(Outcome::from)
}

pub(super) fn head(visit: &Visit<'_>) -> Head {
    Head::titled(visit.call.principal_name()).kind("Your account", "principal")
}
