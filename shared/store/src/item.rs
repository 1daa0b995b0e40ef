//! Converts between Rust values and DynamoDB's attributes.

use serac_model::{Error, Id, Millis, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Record;
use crate::dynamodb::{AttributeValue, Item};

pub(crate) const REV: &str = "rev";
pub(crate) const STAMP: &str = "stamp";
/// The table's time-to-live attribute, in seconds.
pub(crate) const EXPIRES: &str = "expires";

/// Which write an item was last changed by.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revision {
    /// Rises with every write, and orders an entity's history.
    pub(crate) rev: u64,
    /// The write's id, which conditions compare. Unlike `rev`, it never recurs after a delete.
    pub(crate) stamp: Id,
}

impl Revision {
    /// Whether it is that of an item that has just been made.
    pub fn is_first(self) -> bool {
        self.rev == 1
    }

    /// For two revisions of one entity.
    pub fn is_after(self, other: Self) -> bool {
        self.rev > other.rev
    }

    /// Whether the transaction with this id was the last to write the item.
    pub fn is_from(self, transaction: Id) -> bool {
        self.stamp == transaction
    }
}

/// A value with the revision at which it was read, so that a write can require that revision.
#[derive(Debug, Clone, Serialize, Deserialize, derive_more::Deref)]
pub struct Stored<T> {
    #[deref]
    pub value: T,
    pub revision: Revision,
}

pub(crate) fn decode<T: DeserializeOwned>(item: &Value) -> Result<Stored<T>> {
    let damaged = |error| {
        let key = item.get(crate::key::PARTITION).unwrap_or(&Value::Null);
        Error::internal(format!("The item {key} cannot be read: {error}"))
    };
    Ok(Stored {
        value: T::deserialize(item).map_err(damaged)?,
        revision: Revision::deserialize(item).map_err(damaged)?,
    })
}

pub(crate) fn encode<T: Record>(record: &T) -> Result<Item> {
    encode_over(None, record)
}

/// Encodes `record`. It may exceed the size limit if it is no larger than `before`: a rename can
/// take an item past the limit, and a revocation must still be able to shrink it.
pub(crate) fn encode_over<T: Record>(before: Option<&T>, record: &T) -> Result<Item> {
    let mut item = fields(record)?;
    let bytes = item_bytes(&item);
    let grows = |before: &T| fields(before).map_or(true, |before| bytes > item_bytes(&before));
    if bytes > T::MAX_BYTES && before.is_none_or(grows) {
        return Err(too_large(&format!("{bytes} bytes, and the limit is {}", T::MAX_BYTES)));
    }
    item.insert(EXPIRES.into(), expiry(record.expires()));
    Ok(item)
}

pub(crate) fn too_large(size: &str) -> Error {
    Error::illegal(format!(
        "The entity would outgrow its DynamoDB item ({size}). \
         Use fewer properties, or grant to fewer roles on this one entity"
    ))
}

pub(crate) fn fields(value: &impl Serialize) -> Result<Item> {
    match serde_json::to_value(value).map(attribute) {
        Ok(AttributeValue::M(item)) => Ok(item),
        _ => Err(Error::internal("A record must serialize as a map")),
    }
}

pub(crate) fn expiry(at: Option<Millis>) -> AttributeValue {
    at.map_or(AttributeValue::Null(true), |at| number(at.seconds() + 1))
}

pub(crate) fn number(value: impl ToString) -> AttributeValue {
    AttributeValue::N(value.to_string())
}

pub(crate) fn text(value: impl ToString) -> AttributeValue {
    AttributeValue::S(value.to_string())
}

fn attribute(value: Value) -> AttributeValue {
    match value {
        Value::Null => AttributeValue::Null(true),
        Value::Bool(value) => AttributeValue::Bool(value),
        Value::Number(value) => number(value),
        Value::String(value) => AttributeValue::S(value),
        Value::Array(values) => AttributeValue::L(values.into_iter().map(attribute).collect()),
        Value::Object(map) => {
            AttributeValue::M(map.into_iter().map(|(key, value)| (key, attribute(value))).collect())
        }
    }
}

pub(crate) fn json(item: Item) -> Value {
    Value::Object(item.into_iter().map(|(key, value)| (key, json_value(value))).collect())
}

fn json_value(attribute: AttributeValue) -> Value {
    match attribute {
        AttributeValue::Bool(value) => value.into(),
        AttributeValue::N(value) => value.parse().map_or(Value::Null, Value::Number),
        AttributeValue::S(value) => value.into(),
        AttributeValue::L(values) => values.into_iter().map(json_value).collect(),
        AttributeValue::M(item) => json(item),
        _ => Value::Null,
    }
}

/// The item's size as DynamoDB counts it, rounded up.
pub(crate) fn item_bytes(item: &Item) -> usize {
    item.iter().map(|(name, value)| name.len() + 1 + attribute_bytes(value)).sum()
}

fn attribute_bytes(attribute: &AttributeValue) -> usize {
    match attribute {
        AttributeValue::S(value) | AttributeValue::N(value) => value.len(),
        AttributeValue::L(values) => {
            3 + values.iter().map(|v| 1 + attribute_bytes(v)).sum::<usize>()
        }
        AttributeValue::M(item) => 3 + item_bytes(item),
        _ => 1,
    }
}
