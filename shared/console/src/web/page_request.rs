//! One request of someone who is signed in, as a page reads it.

use std::collections::BTreeMap;

use serac_core::{Caller, CallerInfo, Paging};
use serac_model::{Address, Error, Kind, NamespacePath, Result, Secret};
use serde_json::json;

use super::{Done, FormFields, FormResult, Html, Link, Session, Site};

pub struct PageRequest<'a> {
    pub site: &'a Site<'a>,
    pub caller: Caller,
    pub caller_info: CallerInfo,
    here: Link,
    form_token: String,
    /// Empty unless a form was posted and has passed its checks.
    form: BTreeMap<String, String>,
    pub(crate) report: Option<Html>,
}

impl<'a> PageRequest<'a> {
    /// Offers nothing until its `caller_info` is filled in.
    pub(crate) fn new(site: &'a Site<'a>, session: &Session, caller: Caller, here: Link) -> Self {
        let (caller_info, form, report) = Default::default();
        Self { site, caller, caller_info, here, form_token: session.form_token(site), form, report }
    }

    /// Returns what this sending of the form has in common with its repeats, and with nothing
    /// else: each page that is shown has a form token of its own.
    pub(crate) fn take_form(&mut self, session: &Session) -> Result<Secret> {
        let form = self.site.form()?;
        session.check_form_token(form.get("csrf"))?;
        self.form = form;
        let sending = json!([session.token.expose(), self.here.to_string(), self.form]);
        Ok(Secret::new(sending.to_string()))
    }

    /// What the form that was posted has to show.
    pub fn report(&self) -> Option<&Html> {
        self.report.as_ref()
    }

    pub fn here(&self) -> Link {
        self.here.clone()
    }

    /// Shows this page again, now that a form has done its work.
    pub fn done(&self, done: Done) -> FormResult {
        FormResult::Go(self.here(), done)
    }

    /// The hidden fields with which a form asks for `action`.
    pub fn asks(&self, action: &'static str) -> FormFields<'_> {
        FormFields { token: &self.form_token, action }
    }

    pub fn action(&self) -> &str {
        self.field("action")
    }

    pub fn unknown_action(&self) -> Error {
        Error::illegal(format!("This page has no action {:?}", self.action()))
    }

    /// Empty if it was not sent.
    pub fn field(&self, name: &str) -> &str {
        self.form.get(name).map_or("", String::as_str)
    }

    /// Empty if it was not sent.
    pub fn query(&self, name: &str) -> &str {
        self.site.request.query(name).unwrap_or_default()
    }

    pub fn required(&self, name: &str) -> Result<&str> {
        let given = self.site.request.given(name);
        given.ok_or_else(|| Error::illegal(format!("The page's address lacks its {name}")))
    }

    pub fn catalog(&self) -> Result<&str> {
        self.required("catalog")
    }

    /// The catalog or namespace that the query names.
    pub fn container(&self) -> Result<Address> {
        let path = self.site.request.given("ns").map(NamespacePath::split).unwrap_or_default();
        Ok(Address::namespace(self.catalog()?, &path))
    }

    pub fn object(&self, kind: Kind) -> Result<Address> {
        Ok(self.container()?.child(kind, self.required("name")?))
    }

    pub fn paging(&self, size: i64) -> Paging {
        Paging { token: Some(self.query("page").to_owned()), size: Some(size) }
    }
}
