use std::{borrow::Cow, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, MapAccess, Visitor},
};
use serde_json::{Value, value::RawValue};

use super::{Header, Layout, Part, Properties, quote};
use crate::{
    Error, Result,
    error::{ensure, invalid},
};

/// A JSON object whose values stay text until they are asked for.
///
/// Asking for a field that is null removes it: clients write null for "absent", and Java's parser
/// refuses most of those. Fields that nobody asks for are never touched.
pub struct Object<'a> {
    source: &'a str,
    entries: Vec<Entry<'a>>,
    edited: bool,
}

struct Entry<'a> {
    key: Cow<'a, str>,
    value: Cow<'a, str>,
    understood: bool,
}

impl<'a> Object<'a> {
    pub fn parse(source: &'a str) -> Result<Self> {
        let Entries(entries) = serde_json::from_str(source).map_err(reason)?;
        Ok(Self { source, entries, edited: false })
    }

    pub fn empty() -> Self {
        Self { source: "{}", entries: Vec::new(), edited: false }
    }

    /// The text as it was parsed, before any change.
    pub fn source(&self) -> &str {
        self.source
    }

    pub fn raw(&mut self, key: &str) -> Result<Option<Cow<'a, str>>> {
        let mut matches = self.entries.iter_mut().filter(|entry| entry.key == key);
        let Some(entry) = matches.next() else {
            return Ok(None);
        };
        // Parsers disagree on which of the two counts.
        ensure!(matches.next().is_none(), "duplicate field `{key}`");
        entry.understood = true;
        if entry.value != "null" {
            return Ok(Some(entry.value.clone()));
        }
        self.edited = true;
        Ok(None)
    }

    pub fn optional<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>> {
        self.with_raw(key, |text| serde_json::from_str(text).map_err(reason))
    }

    pub fn required<T: DeserializeOwned>(&mut self, key: &str) -> Result<T> {
        self.optional(key)?.ok_or_else(|| missing(key))
    }

    /// Whether the key is there, even as null, which is how Go writes an empty list or map.
    pub fn has(&self, key: &str) -> bool {
        self.entries.iter().any(|entry| entry.key == key)
    }

    /// Reads a list that must be there, if only as null.
    pub fn list<T: DeserializeOwned>(&mut self, key: &str) -> Result<Vec<T>> {
        ensure!(self.has(key), "missing field `{key}`");
        Ok(self.optional(key)?.unwrap_or_default())
    }

    /// Reads a field that other parsers insist on, writing `default` if it is absent.
    pub fn or_insert<T>(&mut self, key: &'static str, default: T) -> Result<T>
    where
        T: DeserializeOwned + Clone + Into<Value>,
    {
        Ok(self.optional(key)?.unwrap_or_else(|| {
            self.set(key, default.clone());
            default
        }))
    }

    /// Reads one of a few words, in any case, and leaves it in lower case.
    pub fn keyword(&mut self, key: &'static str, words: &[&'static str]) -> Result<&'static str> {
        let text: String = self.required(key)?;
        let word = words.iter().find(|word| word.eq_ignore_ascii_case(&text));
        let word =
            word.ok_or_else(|| invalid!("{key}: `{text}` is not one of {}", words.join(", ")))?;
        self.set(key, *word);
        Ok(word)
    }

    pub fn optional_part<H: Header>(&mut self, key: &str) -> Result<Option<Part<H>>> {
        self.with_raw(key, Part::parse)
    }

    pub fn part<H: Header>(&mut self, key: &str) -> Result<Part<H>> {
        self.optional_part(key)?.ok_or_else(|| missing(key))
    }

    /// Reads a list of parts. An absent list is empty.
    pub fn parts<H: Header>(&mut self, key: &str) -> Result<Vec<Part<H>>> {
        let Some(text) = self.raw(key)? else {
            return Ok(Vec::new());
        };
        let read = |(index, item): (usize, &RawValue)| {
            let part = Part::<H>::parse(item.get());
            let part = part.map_err(|error| error.within(format_args!("{key}[{index}]")))?;
            self.edited |= part.json() != item.get();
            Ok(part)
        };
        items(key, &text)?.into_iter().enumerate().map(read).collect()
    }

    /// Reads an object whose values are parts. An absent one is empty.
    pub fn named_parts<H: Header>(&mut self, key: &str) -> Result<Vec<(String, Part<H>)>> {
        let mut edited = false;
        let read = |entry: Entry<'_>| {
            let part = Part::<H>::parse(&entry.value).map_err(|error| error.within(&entry.key))?;
            edited |= part.json() != entry.value;
            Ok((entry.key.into_owned(), part))
        };
        let parts =
            self.with_raw(key, |text| Object::parse(text)?.entries.into_iter().map(read).collect());
        self.edited |= edited;
        Ok(parts?.unwrap_or_default())
    }

    /// Reads a nested object, keeping what `read` changes in it.
    pub fn child<T>(
        &mut self,
        key: &'static str,
        read: impl FnOnce(&mut Object<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(text) = self.raw(key)? else {
            return Ok(None);
        };
        let mut child = Object::parse(&text).map_err(|error| error.within(key))?;
        let value = read(&mut child)?;
        if child.edited {
            self.set_raw(key, child.into_text().into_owned());
        }
        Ok(Some(value))
    }

    /// Reads a list of objects, keeping what `read` changes in them. An absent list becomes empty.
    pub fn children<T>(
        &mut self,
        key: &'static str,
        read: impl FnOnce(&mut [Object<'_>]) -> Result<T>,
    ) -> Result<T> {
        let Some(text) = self.raw(key)? else {
            self.set_raw(key, "[]".into());
            return read(&mut []);
        };
        let children = items(key, &text)?.into_iter().map(|item| Object::parse(item.get()));
        let mut children =
            children.collect::<Result<Vec<_>>>().map_err(|error| error.within(key))?;
        let value = read(&mut children)?;
        if children.iter().any(|child| child.edited) {
            let texts: Vec<_> = children.into_iter().map(Object::into_text).collect();
            self.set_raw(key, format!("[{}]", texts.join(",")));
        }
        Ok(value)
    }

    /// Makes this a map of strings: numbers and booleans are quoted, and nulls dropped.
    pub fn coerce_to_strings(&mut self) -> Result<()> {
        for entry in self.entries.iter_mut().filter(|entry| !entry.value.starts_with('"')) {
            ensure!(
                !entry.value.starts_with(['{', '[']),
                "the value of `{}` must be a string",
                entry.key
            );
            if entry.value != "null" {
                entry.value = quote(&entry.value).into();
            }
            self.edited = true;
        }
        self.entries.retain(|entry| entry.value != "null");
        Ok(())
    }

    pub fn strings(&mut self, key: &'static str) -> Result<Option<Properties>> {
        self.child(key, |map| map.coerce_to_strings())?;
        self.optional(key)
    }

    pub fn set(&mut self, key: &'static str, value: impl Into<Value>) {
        self.set_raw(key, value.into().to_string());
    }

    pub fn set_or_remove(&mut self, key: &'static str, value: Option<impl Into<Value>>) {
        match value {
            Some(value) => self.set(key, value),
            None => self.remove(key),
        }
    }

    pub fn set_raw(&mut self, key: &'static str, value: String) {
        match self.entries.iter_mut().find(|entry| entry.key == key) {
            Some(entry) if entry.value == value => return,
            Some(entry) => entry.value = value.into(),
            None => {
                self.entries.push(Entry { key: key.into(), value: value.into(), understood: true })
            }
        }
        self.edited = true;
    }

    pub fn remove(&mut self, key: &str) {
        self.remove_where(|other| other == key);
    }

    pub fn remove_where(&mut self, unwanted: impl Fn(&str) -> bool) {
        let before = self.entries.len();
        self.entries.retain(|entry| !unwanted(&entry.key));
        self.edited |= self.entries.len() != before;
    }

    /// Records a repair that was made outside this object, for [`Self::is_edited`].
    pub fn mark_edited(&mut self) {
        self.edited = true;
    }

    /// Whether anything was repaired or changed, here or in a part that was read from here.
    pub fn is_edited(&self) -> bool {
        self.edited
    }

    pub fn into_text(self) -> Cow<'a, str> {
        if !self.edited {
            return self.source.into();
        }
        let kept = self.entries.iter().filter(|entry| !entry.understood || entry.value != "null");
        let entries = kept.map(|entry| format!("{}:{}", quote(&entry.key), entry.value));
        format!("{{{}}}", entries.collect::<Vec<_>>().join(",")).into()
    }

    /// The order of the keys, and the values that nobody asked for.
    pub fn into_layout(self) -> Layout {
        let keep = |entry: Entry<'_>| {
            (entry.key.into_owned(), (!entry.understood).then(|| entry.value.into_owned()))
        };
        Layout::new(self.entries.into_iter().map(keep).collect())
    }

    fn with_raw<T>(
        &mut self,
        key: &str,
        read: impl FnOnce(&str) -> Result<T>,
    ) -> Result<Option<T>> {
        let text = self.raw(key)?;
        text.map(|text| read(&text).map_err(|error| error.within(key))).transpose()
    }
}

fn items<'a>(key: &str, text: &'a str) -> Result<Vec<&'a RawValue>> {
    serde_json::from_str(text).map_err(|error| reason(error).within(key))
}

fn missing(key: &str) -> Error {
    invalid!("missing field `{key}`")
}

/// The message without its position, which counts from a fragment that the user never sees.
fn reason(error: serde_json::Error) -> Error {
    let message = error.to_string();
    let position = format!(" at line {} column {}", error.line(), error.column());
    Error::Invalid(message.strip_suffix(&position).unwrap_or(&message).to_owned())
}

struct Entries<'a>(Vec<Entry<'a>>);

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Deserialize<'de> for Entries<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_map(Entries(Vec::with_capacity(8)))
    }
}

impl<'de> Visitor<'de> for Entries<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> std::result::Result<Self, A::Error> {
        while let Some((Key(key), value)) = map.next_entry::<Key<'de>, &RawValue>()? {
            self.0.push(Entry { key, value: value.get().into(), understood: false });
        }
        Ok(self)
    }
}
