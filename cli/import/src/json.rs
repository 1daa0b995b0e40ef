//! Reads other servers' replies leniently. Their versions differ in what they leave out or set to
//! null, and one odd entity must not fail a whole listing, so these replies are not parsed into types.

use serde_json::Value;

/// A JSON value as a person would write it.
pub fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

/// The elements of a JSON array. Anything else has none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
