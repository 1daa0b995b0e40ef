//! The rules for the properties that users set.

use std::collections::BTreeMap;

use crate::{
    Dropped, Error, ErrorKind, Result, Switch, is_client_setting, is_inherited_client_setting,
    limits,
};

pub type Properties = BTreeMap<String, String>;

const RESERVED_PREFIX: &str = "polaris.";

/// Refuses setting or removing a key that belongs to the service.
pub fn check_unreserved<'a>(keys: impl IntoIterator<Item = &'a String>) -> Result<()> {
    match keys.into_iter().find(|key| key.starts_with(RESERVED_PREFIX)) {
        None => Ok(()),
        Some(key) if key.starts_with("polaris.config.") => Err(Error::illegal(format!(
            "Property '{key}' matches reserved prefix '{RESERVED_PREFIX}', \
             and is not a switch that Serac supports here"
        ))),
        Some(key) => Err(Error::illegal(format!(
            "Property '{key}' matches reserved prefix '{RESERVED_PREFIX}'"
        ))),
    }
}

/// For the keys that a request sets on a namespace. No client takes those as its own settings.
pub fn check_namespace_keys<'a>(keys: impl IntoIterator<Item = &'a String> + Clone) -> Result<()> {
    if keys.clone().into_iter().any(|key| key == "io-impl") {
        return Err(ErrorKind::Validation
            .because("Cannot set property 'io-impl': set it in your client's configuration"));
    }
    check_unreserved(keys)
}

/// For the keys that a request sets on a table, view or generic table.
pub fn check_content_keys<'a>(keys: impl IntoIterator<Item = &'a String> + Clone) -> Result<()> {
    if let Some(key) = keys.clone().into_iter().find(|key| is_client_setting(key)) {
        return Err(client_setting_refused(key));
    }
    check_unreserved(keys)
}

/// For the keys that a request adds to a catalog, or gives another value.
pub fn check_inherited_keys<'a>(keys: impl IntoIterator<Item = &'a String>) -> Result<()> {
    let refused = keys.into_iter().find(|key| is_inherited_client_setting(key));
    refused.map_or(Ok(()), |key| Err(client_setting_refused(key)))
}

fn client_setting_refused(key: &str) -> Error {
    ErrorKind::Validation.because(format!(
        "Cannot set property '{key}': other people's clients would take it as their own setting \
         for code, endpoints or credentials. Set it in your client's configuration"
    ))
}

/// The keys that are in only one of the two, or differ in their values.
pub fn changed_keys<'a>(
    before: &'a Properties,
    after: &'a Properties,
) -> impl Iterator<Item = &'a String> {
    before.keys().chain(after.keys()).filter(|key| before.get(*key) != after.get(*key))
}

/// For a whole map that is kept in the entity's own item.
pub fn check_storable(properties: &Properties) -> Result<()> {
    if properties.contains_key("") {
        return Err(Error::illegal("A property's key must not be empty"));
    }
    let bytes: usize = properties.iter().map(|(key, value)| key.len() + value.len()).sum();
    if bytes > limits::PROPERTIES_BYTES {
        return Err(Error::illegal(format!(
            "Properties may take {} KB, and these take {bytes} bytes",
            limits::PROPERTIES_BYTES / 1024
        )));
    }
    Ok(())
}

/// For a principal or a role.
pub fn check_plain(properties: &Properties) -> Result<()> {
    check_unreserved(properties.keys())?;
    check_storable(properties)
}

pub fn check_catalog(properties: &Properties) -> Result<()> {
    Dropped::retention(properties)?;
    for (key, value) in properties {
        if Switch::of_property(key).is_none() {
            check_unreserved([key])?;
        } else if !["true", "false"].iter().any(|word| value.eq_ignore_ascii_case(word)) {
            return Err(Error::illegal(format!(
                "Property '{key}' must be true or false, not {value:?}"
            )));
        }
    }
    check_storable(properties)
}

/// A guess, by the key's words and the value's form.
pub fn looks_secret(key: &str, value: &str) -> bool {
    const ENDINGS: [&str; 5] =
        ["token", "credential", "credentials", "authorization", "passphrase"];
    const WORDS: [&str; 8] = [
        "secret",
        "password",
        "passwd",
        "privatekey",
        "accountkey",
        "apikey",
        "sastoken",
        "connectionstring",
    ];
    let key: String = key.to_lowercase().chars().filter(char::is_ascii_alphanumeric).collect();
    let by_key = WORDS.iter().any(|word| key.contains(word))
        || ENDINGS.iter().any(|ending| key.ends_with(ending));
    let by_value = value.contains("PRIVATE KEY-----")
        || value.starts_with("eyJ") && value.matches('.').count() == 2
        || (value.starts_with("AKIA") || value.starts_with("ASIA")) && value.len() == 20
        || url::Url::parse(value).is_ok_and(|url| url.password().is_some());
    by_value || by_key && !matches!(value, "" | "true" | "false")
}
