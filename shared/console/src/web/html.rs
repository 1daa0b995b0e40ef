//! Markup that is safe to put into a page.

use askama::Template;
use askama::filters::HtmlSafe;
use serac_model::{Error, Result};

/// Markup that a template has made. Nothing else can become one, so no text skips its escaping.
#[derive(Clone, derive_more::Display)]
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

impl HtmlSafe for Html {}

#[derive(Template)]
#[template(path = "parts/form_fields.html")]
pub struct FormFields<'a> {
    pub token: &'a str,
    pub action: &'static str,
}

impl HtmlSafe for FormFields<'_> {}
