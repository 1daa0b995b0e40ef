//! Which names an import takes.

use std::str::FromStr;

use anyhow::{Error, Result};

use serac_client::FullName;

/// A dotted name in which `*` stands for any text within one level. It covers what it names, and
/// all that lies in it.
#[derive(Debug, Clone)]
pub struct Pattern(Vec<String>);

pub struct Filter {
    /// None means everything.
    pub include: Vec<Pattern>,
    pub exclude: Vec<Pattern>,
}

impl Filter {
    pub fn selects(&self, path: &[String]) -> bool {
        self.admits(path, Pattern::covers)
    }

    /// Whether a namespace is worth listing.
    pub fn may_select_within(&self, namespace: &[String]) -> bool {
        self.admits(namespace, Pattern::agrees_with)
    }

    fn admits(&self, path: &[String], includes: fn(&Pattern, &[String]) -> bool) -> bool {
        (self.include.is_empty() || self.include.iter().any(|pattern| includes(pattern, path)))
            && !self.exclude.iter().any(|pattern| pattern.covers(path))
    }
}

impl Pattern {
    fn covers(&self, path: &[String]) -> bool {
        self.0.len() <= path.len() && self.agrees_with(path)
    }

    fn agrees_with(&self, path: &[String]) -> bool {
        self.0.iter().zip(path).all(|(pattern, level)| matches(pattern, level))
    }
}

impl FromStr for Pattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let FullName { catalog: first, path } = text.parse()?;
        Ok(Self([vec![first], path].concat()))
    }
}

fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    let find_in_turn = |text| {
        middle.split('*').try_fold(text, |text: &str, piece| Some(text.split_once(piece)?.1))
    };
    between.and_then(find_in_turn).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_text() {
        for (pattern, text) in [("*", ""), ("a*", "a"), ("*é", "café"), ("a*b*c*d", "abbxcd")] {
            assert!(matches(pattern, text), "{pattern} {text}");
        }
        for (pattern, text) in [("a", "ab"), ("a*a", "a"), ("*b*c*", "cb"), ("a*", "ba")] {
            assert!(!matches(pattern, text), "{pattern} {text}");
        }
    }

    #[test]
    fn a_pattern_covers_what_lies_in_a_namespace_and_an_exclusion_wins() {
        let parse = |texts: &[&str]| texts.iter().map(|it| it.parse().unwrap()).collect();
        let filter = Filter { include: parse(&["a", r#"b."v1.*""#]), exclude: parse(&["*.tmp_*"]) };
        for (path, selected, listed) in [
            ("a", true, true),
            ("a/x/tmp_1", true, true),
            ("a/tmp_1", false, false),
            ("ab", false, false),
            ("b", false, true),
            ("b/v1.2", true, true),
            ("b/v2", false, false),
        ] {
            let path: Vec<String> = path.split('/').map(str::to_owned).collect();
            let found = (filter.selects(&path), filter.may_select_within(&path));
            assert_eq!(found, (selected, listed), "{path:?}");
        }
    }
}
