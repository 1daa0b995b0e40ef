//! Opens Avro files for a few fields, whatever their writer called the others.
//!
//! A manifest's schema has a field for each partition column. Engines give those names that Avro
//! forbids, and values that a strict reader refuses, such as text that was cut inside a character.
//! Neither changes how the bytes are laid out, so the file is read with a schema that has only
//! the layout.

use std::collections::HashMap;
use std::io::{Chain, Cursor, Read};

use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::types::Value;
use apache_avro::writer::datum::GenericDatumWriter;
use apache_avro::{Reader, Schema};
use serde_json::{Value as Json, json};

use crate::error::{ensure, invalid};
use crate::{Error, Result};

const MAGIC: &[u8] = b"Obj\x01";
/// Bounds what a length in a damaged file can make the reader allocate.
const BLOCK_BYTES: usize = 32 * 1024 * 1024;

/// A reader over a rewritten header, followed by the file's own data blocks.
pub type Records<'a> = Reader<'a, Chain<Cursor<Vec<u8>>, &'a [u8]>>;

/// Only the `wanted` fields keep their names. Strings are read as bytes.
pub fn open<'a>(avro: &'a [u8], wanted: &[&str]) -> Result<Records<'a>> {
    let (mut entries, rest) = read_header(avro)?;
    let Some(Value::Bytes(schema)) = entries.get_mut("avro.schema") else {
        return Err(not_avro("it has no schema"));
    };
    let written = serde_json::from_slice(schema).map_err(not_avro)?;
    let layout = Simplifier { wanted, named: HashMap::new(), names_given: 0 }.simplify(&written)?;
    *schema = layout.to_string().into_bytes();

    Reader::new(Cursor::new(write_header(entries)?).chain(rest)).map_err(not_avro)
}

/// The header's entries, and all that follows them: the sync marker, and then the blocks.
pub fn read_header(avro: &[u8]) -> Result<(HashMap<String, Value>, &[u8])> {
    apache_avro::util::max_allocation_bytes(BLOCK_BYTES);
    let mut rest = avro.strip_prefix(MAGIC).ok_or_else(|| not_avro("it starts otherwise"))?;
    let schema = Schema::map(Schema::Bytes).build();
    let reader = GenericDatumReader::builder(&schema).build().map_err(not_avro)?;
    match reader.read_value(&mut rest).map_err(not_avro)? {
        Value::Map(entries) => Ok((entries, rest)),
        _ => Err(not_avro("it has no header")),
    }
}

pub fn write_header(entries: HashMap<String, Value>) -> Result<Vec<u8>> {
    let (mut start, schema) = (MAGIC.to_vec(), Schema::map(Schema::Bytes).build());
    let writer = GenericDatumWriter::builder(&schema).build().map_err(not_avro)?;
    writer.write_value_ref(&mut start, &Value::Map(entries)).map_err(not_avro)?;
    Ok(start)
}

pub fn not_avro(cause: impl std::fmt::Display) -> Error {
    invalid!("not an Avro file: {cause}")
}

struct Simplifier<'a> {
    wanted: &'a [&'a str],
    /// The fixed and enum types so far, which later fields may refer to by name.
    named: HashMap<&'a str, Json>,
    names_given: usize,
}

impl<'a> Simplifier<'a> {
    fn simplify(&mut self, schema: &'a Json) -> Result<Json> {
        let kind = match schema {
            Json::Array(variants) => return variants.iter().map(|it| self.simplify(it)).collect(),
            Json::Object(_) if !schema["type"].is_string() => {
                return self.simplify(&schema["type"]);
            }
            Json::Object(_) => schema["type"].as_str(),
            _ => schema.as_str(),
        };
        Ok(match kind.ok_or_else(|| not_avro("a type is missing from its schema"))? {
            kind @ ("null" | "boolean" | "int" | "long" | "float" | "double") => json!(kind),
            "bytes" | "string" => json!("bytes"),
            "array" => json!({ "type": "array", "items": self.simplify(&schema["items"])? }),
            "map" => json!({ "type": "map", "values": self.simplify(&schema["values"])? }),
            "record" => {
                let fields = schema["fields"].as_array().into_iter().flatten();
                let fields: Json = fields.map(|field| self.field(field)).collect::<Result<_>>()?;
                json!({ "type": "record", "name": self.new_name(), "fields": fields })
            }
            "enum" => self.define(schema, json!("int"), json!("int")),
            "fixed" => {
                let name = self.new_name();
                let fixed = json!({ "type": "fixed", "name": name, "size": schema["size"] });
                self.define(schema, fixed, json!(name))
            }
            // Iceberg never refers back to a record. A schema that does could nest without end.
            name => match self.named.get(without_namespace(name)) {
                Some(reference) => reference.clone(),
                None => return Err(invalid!("its schema reuses a record type, or lacks a type")),
            },
        })
    }

    fn field(&mut self, field: &'a Json) -> Result<Json> {
        ensure!(field.is_object(), "a field in its schema is no object");
        let name = field["name"].as_str().filter(|name| self.wanted.contains(name));
        let name = name.map_or_else(|| self.new_name(), str::to_owned);
        Ok(json!({ "name": name, "type": self.simplify(&field["type"])? }))
    }

    fn define(&mut self, written: &'a Json, definition: Json, reference: Json) -> Json {
        let name = written["name"].as_str().unwrap_or_default();
        self.named.insert(without_namespace(name), reference);
        definition
    }

    fn new_name(&mut self) -> String {
        self.names_given += 1;
        format!("n{}", self.names_given)
    }
}

fn without_namespace(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(_, name)| name)
}
