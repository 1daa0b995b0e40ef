use std::sync::Arc;

use serde_json::Value;

use super::{Part, Properties, quote};

/// The top level of a metadata file as it was read: its keys in order, with the values of those
/// that this crate does not know.
#[derive(Debug, Clone, Default)]
pub struct Layout(Arc<Vec<(String, Option<String>)>>);

/// The new value of a known key.
pub enum Field<'a> {
    Absent,
    Json(String),
    List(Vec<&'a str>),
    Strings(&'a Properties),
}

impl<'a> Field<'a> {
    pub fn value(value: impl Into<Value>) -> Self {
        Self::Json(value.into().to_string())
    }

    pub fn list<H: 'a>(parts: impl IntoIterator<Item = &'a Part<H>>) -> Self {
        Self::List(parts.into_iter().map(Part::json).collect())
    }

    /// An object, from its keys and the JSON of their values.
    pub fn map<'k>(entries: impl Iterator<Item = (&'k String, impl AsRef<str>)>) -> Self {
        let entries = entries.map(|(key, value)| format!("{}:{}", quote(key), value.as_ref()));
        Self::Json(format!("{{{}}}", entries.collect::<Vec<_>>().join(",")))
    }

    pub fn when(condition: bool, field: impl FnOnce() -> Self) -> Self {
        if condition { field() } else { Self::Absent }
    }

    fn size(&self) -> usize {
        match self {
            Self::Absent => 0,
            Self::Json(text) => text.len(),
            Self::List(items) => items.iter().map(|item| item.len() + 1).sum(),
            Self::Strings(map) => map.iter().map(|(key, value)| key.len() + value.len() + 6).sum(),
        }
    }

    fn write(&self, key: &str, out: &mut String) {
        match self {
            Self::Absent => {}
            Self::Json(text) => write_entry(key, text, out),
            Self::List(items) => {
                write_entry(key, "[", out);
                for (index, item) in items.iter().enumerate() {
                    if index > 0 {
                        out.push(',');
                    }
                    out.push_str(item);
                }
                out.push(']');
            }
            Self::Strings(map) => {
                write_entry(key, "{", out);
                for (index, (name, value)) in map.iter().enumerate() {
                    if index > 0 {
                        out.push(',');
                    }
                    out.extend([&quote(name), ":", &quote(value)]);
                }
                out.push('}');
            }
        }
    }
}

impl Layout {
    pub fn new(entries: Vec<(String, Option<String>)>) -> Self {
        Self(Arc::new(entries))
    }

    /// Writes the keys that the file had in their old order, then the rest of `fields`.
    pub fn write(&self, mut fields: Vec<(&str, Field<'_>)>) -> Vec<u8> {
        let size = fields.iter().map(|(key, field)| key.len() + field.size() + 6);
        let mut out = String::with_capacity(size.sum());
        out.push('{');
        for (key, unknown) in self.0.iter() {
            if let Some((_, field)) = fields.iter_mut().find(|(name, _)| name == key) {
                std::mem::replace(field, Field::Absent).write(key, &mut out);
            } else if let Some(value) = unknown {
                write_entry(key, value, &mut out);
            }
        }
        for (key, field) in &fields {
            field.write(key, &mut out);
        }
        out.push('}');
        out.into_bytes()
    }
}

fn write_entry(key: &str, value: &str, out: &mut String) {
    if out.len() > 1 {
        out.push(',');
    }
    out.push_str(&quote(key));
    out.push(':');
    out.push_str(value);
}
