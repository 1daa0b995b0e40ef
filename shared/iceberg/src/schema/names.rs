use std::collections::HashMap;

use super::{columns::Column, types::Type};
use crate::{Result, error::invalid};

/// Finds columns by dotted name.
///
/// To Iceberg a column named `a.b` and the field `b` of a struct `a` have one name. A trie of
/// the pieces between dots sees that without spelling out every path, which for long names over
/// many children would take quadratic space.
#[derive(Default)]
pub struct Names {
    /// From a node and a piece to the next node. The root is 0.
    edges: HashMap<(usize, Box<str>), usize>,
    full: HashMap<usize, i32>,
    /// Short names, which leave out the `element` or `value` above a struct.
    short: HashMap<usize, i32>,
}

impl Names {
    pub fn index(columns: &[Column]) -> Result<Self> {
        let mut names = Self::default();
        let mut nodes: Vec<(usize, usize)> = Vec::with_capacity(columns.len());
        for column in columns {
            let (above, short_above) =
                column.parent.and_then(|at| nodes.get(at).copied()).unwrap_or_default();
            let node = names.descend(above, &column.name);
            if let Some(other) = names.full.insert(node, column.id) {
                return Err(invalid!(
                    "Invalid schema: multiple fields for name {}: {other} and {}",
                    column.name,
                    column.id
                ));
            }
            let short =
                if short_above == above { node } else { names.descend(short_above, &column.name) };
            if short != node {
                names.short.entry(short).or_insert(column.id);
            }
            let in_collection = column
                .parent
                .and_then(|at| columns.get(at))
                .is_some_and(|parent| parent.kind != Type::Struct);
            let skipped = in_collection && column.kind == Type::Struct && column.name != "key";
            nodes.push((node, if skipped { short_above } else { short }));
        }
        Ok(names)
    }

    pub fn id(&self, name: &str) -> Option<i32> {
        let node = name
            .split('.')
            .try_fold(0, |node, piece| self.edges.get(&(node, piece.into())).copied())?;
        self.full.get(&node).or_else(|| self.short.get(&node)).copied()
    }

    fn descend(&mut self, from: usize, name: &str) -> usize {
        name.split('.').fold(from, |node, piece| {
            let fresh = self.edges.len() + 1;
            *self.edges.entry((node, piece.into())).or_insert(fresh)
        })
    }
}
