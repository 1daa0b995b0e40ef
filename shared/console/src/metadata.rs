//! What the console adds to [`serac_protocol::display`]: text cut to fit a page, and the changes between schemas.

use std::collections::{HashMap, HashSet};

use serac_model::{Error, Result};
use serac_protocol::display::{Column, Schema, Term};

use crate::parts::format::{clipped, clipped_to};

const NAME_CHARS: usize = 300;

/// One difference between two schemas.
#[derive(Debug, PartialEq)]
pub struct Change {
    /// `added`, `dropped` or `changed`.
    pub verb: &'static str,
    pub column: String,
    pub detail: String,
}

pub fn readable<T>(parsed: serde_json::Result<T>) -> Result<T> {
    parsed.map_err(|error| Error::bad_request(format!("The metadata cannot be shown: {error}")))
}

pub fn columns_of(schema: &Schema<'_>) -> Vec<Column> {
    let short = |text: &str| clipped_to(text, NAME_CHARS);
    let shown = |it: Column| Column {
        name: short(&it.name),
        kind: short(&it.kind),
        doc: it.doc.as_deref().filter(|doc| !doc.is_empty()).map(clipped),
        ..it
    };
    schema.columns(short).into_iter().map(shown).collect()
}

/// Columns are matched by id, as Iceberg matches them.
pub fn changes(old: &[Column], new: &[Column]) -> Vec<Change> {
    let change = |verb, column: &Column, detail| Change { verb, column: column.path(), detail };
    let before: HashMap<_, _> = old.iter().map(|column| (column.id, column)).collect();
    let after: HashSet<_> = new.iter().map(|column| column.id).collect();
    let mut changes = Vec::new();
    for column in new {
        match before.get(&column.id).map(|old| differences(old, column)) {
            None => changes.push(change("added", column, column.kind.clone())),
            Some(differences) if differences.is_empty() => {}
            Some(differences) => changes.push(change("changed", column, differences.join(", "))),
        }
    }
    let (kept, dropped): (Vec<_>, Vec<_>) = old.iter().partition(|it| after.contains(&it.id));
    changes.extend(dropped.into_iter().map(|it| change("dropped", it, it.kind.clone())));
    let kept_now = new.iter().filter(|column| before.contains_key(&column.id));
    if let Some((_, moved)) = kept.iter().zip(kept_now).find(|(old, new)| old.id != new.id) {
        changes.push(change("changed", moved, "the order differs from here on".into()));
    }
    changes
}

fn differences(old: &Column, new: &Column) -> Vec<String> {
    let say = |differs: bool, what: String| differs.then_some(what);
    let either = |is: bool, yes: &str, no: &str| if is { yes } else { no }.to_owned();
    let differences = [
        say(new.name != old.name, format!("renamed from {}", old.name)),
        say(new.kind != old.kind, format!("{} to {}", old.kind, new.kind)),
        say(new.required != old.required, either(new.required, "now required", "now optional")),
        say(
            new.is_identifier != old.is_identifier,
            either(new.is_identifier, "now an identifier", "no longer an identifier"),
        ),
        say(new.doc != old.doc, "new comment".into()),
    ];
    differences.into_iter().flatten().collect()
}

/// As SQL would write them: `day(taken), bucket[16](id), region desc`.
pub fn describe(terms: &[Term], columns: &[Column]) -> String {
    let describe = |term: &Term| {
        let direction = term.direction.as_ref().map(|it| format!(" {it}")).unwrap_or_default();
        term.expression(columns, |id| format!("column {id}")) + &direction
    };
    terms.iter().map(describe).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn columns(fields: Value) -> Vec<Column> {
        columns_of(&serde_json::from_str(&json!({ "fields": fields }).to_string()).unwrap())
    }

    fn field(id: i32, name: &str, kind: Value) -> Value {
        json!({ "id": id, "name": name, "type": kind, "required": false })
    }

    #[test]
    fn a_rename_is_told_from_a_drop_and_an_add_by_the_id() {
        let int = |id, name| field(id, name, json!("int"));
        let old = columns(json!([int(1, "a"), int(2, "b"), int(3, "c")]));
        let new = columns(json!([int(3, "c"), field(1, "z", json!("long")), int(4, "b")]));
        let shown: Vec<_> = (changes(&old, &new).iter())
            .map(|it| format!("{} {}: {}", it.verb, it.column, it.detail))
            .collect();
        let expected = [
            "changed z: renamed from a, int to long",
            "added b: int",
            "dropped b: int",
            "changed c: the order differs from here on",
        ];
        assert_eq!(shown, expected);
        assert_eq!(changes(&old, &old), []);
    }
}
