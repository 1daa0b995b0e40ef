//! What pages are put together from.

mod changes;
mod facts;
pub mod format;
mod lists;
mod page;
mod privileges;
mod problem;

use std::fmt;

use askama::Template;
use askama::filters::HtmlSafe;
use serac_model::{Error, Result};

pub use changes::ChangeList;
pub use facts::Facts;
pub use lists::{Filter, Pager, Window};
pub use page::{Head, Notice, Page, Section};
pub use privileges::PrivilegeOptions;
pub use problem::{Outage, Problem, Shown};

/// Markup that a template has made. Nothing else can become one, so no text skips its escaping.
#[derive(Clone)]
pub struct Html(String);

impl Html {
    pub fn of(template: &impl Template) -> Result<Self> {
        let failed = |error| Error::internal(format!("Could not render a page: {error}"));
        template.render().map(Self).map_err(failed)
    }

    /// A form's report, back from the record of its outcome.
    pub fn recorded(markup: String) -> Self {
        Self(markup)
    }
}

impl fmt::Display for Html {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl HtmlSafe for Html {}

#[derive(Template)]
#[template(path = "parts/form_fields.html")]
pub struct FormFields<'a> {
    pub token: &'a str,
    pub action: &'static str,
}

impl HtmlSafe for FormFields<'_> {}
