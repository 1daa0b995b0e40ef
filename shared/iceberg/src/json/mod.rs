//! JSON that is read for a few fields and otherwise left exactly as it came.

mod layout;
mod object;
mod scan;

use std::{ops::Deref, sync::Arc};

use serde::{Deserialize, Deserializer, de::Error as _};
use serde_json::value::RawValue;

use crate::{Result, error::invalid};
pub use layout::{Field, Layout};
pub use object::Object;
pub use scan::{check_key, check_string};

/// A JSON object of strings, in the order in which it was written.
pub type Properties = indexmap::IndexMap<String, String>;

/// How deep a metadata file may nest.
const MAX_DEPTH: usize = 128;
/// A part is two levels down: in a list, in the file's top-level object.
const MAX_PART_DEPTH: usize = MAX_DEPTH - 2;

/// The parsed fields of a [`Part`]: only those that validation and updates need.
pub trait Header: Sized {
    /// Validates the part, and repairs what a client left out or spelled its own way.
    fn read(object: &mut Object<'_>) -> Result<Self>;
}

/// A schema, snapshot or other part of a metadata file: its JSON and its header. Cheap to clone.
#[derive(derive_more::Debug)]
#[debug("{}", self.json())]
pub struct Part<H>(Arc<(Box<str>, H)>);

impl<H> Part<H> {
    pub fn json(&self) -> &str {
        &self.0.0
    }

    pub(crate) fn new(object: Object<'_>, header: H) -> Self {
        Self(Arc::new((object.into_text().into(), header)))
    }
}

impl<H: Header> Part<H> {
    /// `text` must be compact and within the limits of [`scan`].
    pub(crate) fn parse(text: &str) -> Result<Self> {
        Self::from_object(Object::parse(text)?)
    }

    /// Parses a part that comes from a request, and checks that it is not too deep for a file.
    pub(crate) fn adopt(text: &str) -> Result<Self> {
        Self::parse(&scan::compact(text, MAX_PART_DEPTH)?)
    }

    pub(crate) fn from_object(mut object: Object<'_>) -> Result<Self> {
        let header = H::read(&mut object)?;
        Ok(Self::new(object, header))
    }

    pub(crate) fn edit(&self, edit: impl FnOnce(&mut Object<'_>) -> Result<()>) -> Result<Self> {
        let mut object = Object::parse(self.json())?;
        edit(&mut object)?;
        Self::parse(&object.into_text())
    }

    pub(crate) fn with(&self, key: &'static str, value: i32) -> Result<Self> {
        self.edit(|object| {
            object.set(key, value);
            Ok(())
        })
    }
}

impl<H> Clone for Part<H> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<H> Deref for Part<H> {
    type Target = H;

    fn deref(&self) -> &H {
        &self.0.1
    }
}

impl<'de, H: Header> Deserialize<'de> for Part<H> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserialize(deserializer, MAX_PART_DEPTH, Self::from_object)
    }
}

/// Deserializes an update or a requirement, which holds its parts one level down.
pub fn deserialize_request<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    read: fn(&mut Object<'_>) -> Result<T>,
) -> std::result::Result<T, D::Error> {
    deserialize(deserializer, MAX_PART_DEPTH + 1, |mut object| read(&mut object))
}

fn deserialize<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    max_depth: usize,
    read: impl FnOnce(Object<'_>) -> Result<T>,
) -> std::result::Result<T, D::Error> {
    let raw = Box::<RawValue>::deserialize(deserializer)?;
    scan::compact(raw.get(), max_depth)
        .and_then(|text| read(Object::parse(&text)?))
        .map_err(D::Error::custom)
}

/// Reads a whole metadata file.
pub fn read_file<T>(bytes: &[u8], read: fn(Object<'_>) -> Result<T>) -> Result<T> {
    let text = str::from_utf8(bytes).map_err(|error| invalid!("not UTF-8: {error}"))?;
    read(Object::parse(&scan::compact(text, MAX_DEPTH)?)?)
}

pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
