//! What tables and views share: properties, a location and a UUID.

use std::collections::HashSet;

use uuid::Uuid;

use crate::{
    Properties, Result,
    error::{ensure, invalid},
    json::{Object, check_key, check_string},
};

/// Names the master key of an encrypted table.
pub const ENCRYPTION_KEY_ID: &str = "encryption.key-id";

/// Edits properties, putting off removals because each one would shift the whole map.
#[derive(Default)]
pub struct PropertyEdits<'a> {
    removed: HashSet<&'a str>,
}

impl<'a> PropertyEdits<'a> {
    /// Returns whether anything changed.
    pub fn set(&mut self, properties: &mut Properties, updates: &Properties) -> Result<bool> {
        let mut changed = false;
        for (key, value) in updates {
            check_key(key, "a property's name")?;
            check_string(value, "its value").map_err(|error| error.within(key))?;
            self.removed.remove(key.as_str());
            changed |= properties.insert(key.clone(), value.clone()).as_ref() != Some(value);
        }
        Ok(changed)
    }

    /// Returns whether anything changed.
    pub fn remove(&mut self, properties: &Properties, keys: &'a [String]) -> bool {
        self.removed.extend(keys.iter().map(String::as_str));
        keys.iter().any(|key| properties.contains_key(key))
    }

    pub fn finish(&self, properties: &mut Properties) {
        properties.retain(|key, _| !self.removed.contains(key.as_str()));
    }
}

/// Reads `set-properties`. Old Java clients call the field `updated`.
pub fn read_updates(update: &mut Object<'_>) -> Result<Properties> {
    let key = if update.has("updated") && !update.has("updates") { "updated" } else { "updates" };
    ensure!(update.has(key), "missing field `updates`");
    let given = update.optional::<indexmap::IndexMap<String, serde_json::Value>>(key)?;
    // Dropping it would acknowledge a change that was not made.
    if let Some((name, _)) = given.iter().flatten().find(|(_, value)| value.is_null()) {
        return Err(invalid!("property {name} is null; remove it with remove-properties"));
    }
    Ok(update.strings(key)?.unwrap_or_default())
}

/// Reads `remove-properties`. Old Java clients call the field `removed`.
pub fn read_removals(update: &mut Object<'_>) -> Result<Vec<String>> {
    let key = if update.has("removed") && !update.has("removals") { "removed" } else { "removals" };
    update.list(key)
}

/// Reads a file's `properties`. Go's JSON parser would also take them from a field of that name in
/// another case, where no rule would see them, so any such field is dropped.
pub fn read(file: &mut Object<'_>) -> Result<Properties> {
    file.remove_where(|key| key != "properties" && key.to_uppercase() == "PROPERTIES");
    Ok(file.strings("properties")?.unwrap_or_default())
}

/// Reads a file's `location`, after which some engines would put a second slash.
pub fn read_location(file: &mut Object<'_>) -> Result<String> {
    let written: String = file.required("location")?;
    let location = location(&written)?;
    if location != written {
        file.set("location", location.as_str());
    }
    Ok(location)
}

/// Takes out the properties whose keys are `chosen`.
pub fn extract(properties: &mut Properties, chosen: impl Fn(&str) -> bool) -> Properties {
    properties.extract_if(.., |key, _| chosen(key)).collect()
}

pub fn integer(properties: &Properties, key: &str) -> Result<Option<i32>> {
    let parse = |value: &String| {
        value.parse().map_err(|_| invalid!("Property {key} must have integer value, not `{value}`"))
    };
    properties.get(key).map(parse).transpose()
}

/// Strips trailing slashes.
pub fn location(mut text: &str) -> Result<String> {
    while let Some(shorter) = text.strip_suffix('/').filter(|_| !text.ends_with("://")) {
        text = shorter;
    }
    ensure!(!text.is_empty(), "Invalid location: it is empty");
    Ok(text.to_owned())
}

pub fn check_uuid(text: &str) -> Result<()> {
    ensure!(is_uuid(text), "`{text}` is not a UUID");
    Ok(())
}

/// Only the hyphenated form, which is all that Java reads.
pub fn is_uuid(text: &str) -> bool {
    text.len() == 36 && Uuid::try_parse(text).is_ok()
}
