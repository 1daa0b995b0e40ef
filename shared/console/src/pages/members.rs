//! The two kinds of list that principals and roles have.

use askama::Template;
use askama::filters::HtmlSafe;
use serac_model::Version;

use crate::parts::{Filter, Shown, Window, format};
use crate::web::{Link, PageRequest};

const SUGGESTIONS: usize = 300;

/// All principals, or all roles, with the form that creates one.
#[derive(Template)]
#[template(path = "directory.html")]
pub struct Directory<'a> {
    request: &'a PageRequest<'a>,
    noun: &'static str,
    icon: &'static str,
    /// The name and the label of the form's checkbox.
    switch: Option<(&'static str, &'static str)>,
    filter: Filter,
    entries: Window<DirectoryRow>,
}

pub struct DirectoryRow {
    pub name: String,
    pub link: Link,
    pub note: String,
    pub version: Version,
}

impl<'a> Directory<'a> {
    pub fn new(
        request: &'a PageRequest<'a>,
        (noun, icon): (&'static str, &'static str),
        switch: Option<(&'static str, &'static str)>,
        all: impl Iterator<Item = DirectoryRow>,
    ) -> Self {
        let filter = Filter::new(request, "Filter by name");
        let entries = Window::of(request, all.filter(|entry| filter.passes(&entry.name)));
        Self { request, noun, icon, switch, filter, entries }
    }
}

/// One end of an assignment: who holds a role, or which roles someone holds.
#[derive(Template)]
#[template(path = "parts/members.html")]
pub struct Members<'a> {
    pub request: &'a PageRequest<'a>,
    pub title: &'static str,
    pub icon: &'static str,
    pub if_none: &'static str,
    /// The actions that add one and that remove one. Both are sent `inputs`.
    pub actions: [&'static str; 2],
    pub inputs: Vec<Input>,
    pub members: Shown<Window<Member>>,
}

impl HtmlSafe for Members<'_> {}

pub struct Member {
    pub link: Link,
    /// One for each input.
    pub values: Vec<String>,
}

pub struct Input {
    name: &'static str,
    label: &'static str,
    suggestions: Vec<String>,
}

impl Input {
    /// Any name can be typed, since a caller may assign what it may not list.
    pub fn new(
        name: &'static str,
        label: &'static str,
        suggestions: impl IntoIterator<Item = String>,
    ) -> Self {
        Self { name, label, suggestions: suggestions.into_iter().take(SUGGESTIONS).collect() }
    }
}

impl Member {
    pub fn named(name: String, link: fn(&str) -> Link) -> Self {
        Self { link: link(&name), values: vec![name] }
    }

    fn label(&self) -> String {
        self.values.join(" / ")
    }
}
