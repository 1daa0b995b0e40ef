//! Progress of a task whose length is unknown.

use indicatif::{ProgressBar, ProgressStyle};

use crate::terminal::note;

/// Counts items on standard error: in place on a terminal, and in lines for a log.
#[derive(Clone)]
pub struct Counter {
    verb: &'static str,
    bar: ProgressBar,
}

impl Counter {
    const ITEMS_PER_LINE: u64 = 1_000;

    pub fn new(verb: &'static str) -> Self {
        let style = ProgressStyle::with_template(&format!("{verb} {{pos}} items"));
        let style = style.unwrap_or_else(|_| ProgressStyle::default_spinner());
        Self { verb, bar: ProgressBar::no_length().with_style(style) }
    }

    pub fn add(&self, more: usize) {
        let before = self.bar.position();
        self.bar.inc(more as u64);
        let now = self.bar.position();
        if self.bar.is_hidden()
            && now.div_ceil(Self::ITEMS_PER_LINE) > before.div_ceil(Self::ITEMS_PER_LINE)
        {
            note(&format!("{} {now} items", self.verb));
        }
    }

    /// Prints a line above the count.
    pub fn note(&self, line: &str) {
        self.bar.suspend(|| note(line));
    }

    pub fn finish(self) -> u64 {
        self.bar.finish_and_clear();
        self.bar.position()
    }
}
