//! Reading a reply's JSON as one of `serac_protocol`'s types, or leniently.

use anyhow::{Context, Result};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};

pub fn parse<T: DeserializeOwned>(reply: &Value) -> Result<T> {
    T::deserialize(reply).context("the reply has an unexpected shape")
}

/// A value as a person would write it.
pub fn cell(value: &impl Serialize) -> String {
    match json!(value) {
        Value::Null => String::new(),
        Value::String(text) => text,
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

/// The elements of a JSON array. Anything else has none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A value with the JSON that it was read from. It serializes as that JSON, so the fields that
/// `T` does not know are kept.
#[derive(Clone, derive_more::Deref)]
pub struct WithJson<T> {
    #[deref]
    pub value: T,
    pub json: Value,
}

impl<T> Serialize for WithJson<T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.json.serialize(out)
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for WithJson<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let json = Value::deserialize(input)?;
        Ok(Self { value: T::deserialize(&json).map_err(D::Error::custom)?, json })
    }
}
