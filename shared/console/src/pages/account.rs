//! The caller's own principal.

use askama::Template;
use serac_model::Result;

use crate::parts::{Head, Page};
use crate::web::{FormResult, PageRequest};

#[derive(Template)]
#[template(path = "account.html")]
struct Account<'a> {
    request: &'a PageRequest<'a>,
}

pub async fn show(request: &PageRequest<'_>) -> Result<Page> {
    head(request).with(&Account { request })
}

pub async fn act(request: &PageRequest<'_>) -> Result<FormResult> {
    request.caller.rotate_credentials(request.caller.principal_name()).await.map(FormResult::from)
}

pub(super) fn head(request: &PageRequest<'_>) -> Head {
    Head::titled(request.caller.principal_name()).kind("Your account", "principal")
}
