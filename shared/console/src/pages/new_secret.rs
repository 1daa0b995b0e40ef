//! The page that shows a principal's new secret.

use askama::Template;
use serac_core::Credentials;
use serac_model::Result;

use crate::parts::Page;
use crate::web::{Link, PageRequest};

#[derive(Template)]
#[template(path = "new_secret.html")]
struct NewSecret {
    credentials: Credentials,
    next: Link,
}

pub fn show(request: &PageRequest<'_>, principal: &str, credentials: Credentials) -> Result<Page> {
    let (head, next) = match request.here().page {
        "account" => (super::account::head(request), request.here()),
        _ => (super::principals::head(principal), Link::principal(principal)),
    };
    head.with(&NewSecret { credentials, next })
}
