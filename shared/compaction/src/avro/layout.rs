//! What an Avro schema says about bytes. Names and logical types change none.

use std::collections::HashMap;

use serde_json::Value as Json;

use super::damaged;
use crate::stop::Result;

#[derive(Debug, Clone)]
pub enum Layout {
    Null,
    Boolean,
    Int,
    Long,
    Float,
    Double,
    /// Also strings.
    Bytes,
    Fixed(usize),
    Array(Box<Layout>),
    Map(Box<Layout>),
    /// Each field with its id.
    Record(Vec<(i32, Layout)>),
    /// Of null and one other type, in either order. Iceberg has no other unions.
    Union(Vec<Layout>),
}

impl Layout {
    pub fn parse(schema: &Json) -> Result<Self> {
        parse(schema, &mut HashMap::new())
    }
}

/// `named` has the fixed and enum types so far, to which later fields may refer.
fn parse<'a>(schema: &'a Json, named: &mut HashMap<&'a str, Layout>) -> Result<Layout> {
    let kind = match schema {
        Json::Array(variants) => {
            let variants =
                variants.iter().map(|it| parse(it, named)).collect::<Result<Vec<_>>>()?;
            if variants.iter().filter(|it| !matches!(it, Layout::Null)).count() > 1 {
                return Err(damaged("it has a union of several types"));
            }
            return Ok(Layout::Union(variants));
        }
        Json::Object(_) if !schema["type"].is_string() => return parse(&schema["type"], named),
        Json::Object(_) => schema["type"].as_str(),
        _ => schema.as_str(),
    };
    Ok(match kind.ok_or_else(|| damaged("a type is missing from its schema"))? {
        "null" => Layout::Null,
        "boolean" => Layout::Boolean,
        "int" => Layout::Int,
        "long" => Layout::Long,
        "float" => Layout::Float,
        "double" => Layout::Double,
        "bytes" | "string" => Layout::Bytes,
        "array" => Layout::Array(Box::new(parse(&schema["items"], named)?)),
        "map" => Layout::Map(Box::new(parse(&schema["values"], named)?)),
        "record" => {
            let fields = schema["fields"].as_array().into_iter().flatten().map(|field| {
                let id = field["field-id"].as_i64().and_then(|id| id.try_into().ok());
                let id = id.ok_or_else(|| damaged(format!("field {} has no id", field["name"])))?;
                Ok((id, parse(&field["type"], named)?))
            });
            Layout::Record(fields.collect::<Result<_>>()?)
        }
        kind @ ("enum" | "fixed") => {
            let layout = match (kind, schema["size"].as_u64()) {
                ("enum", _) => Layout::Int,
                (_, Some(size)) => Layout::Fixed(size as usize),
                (_, None) => return Err(damaged("a fixed type has no size")),
            };
            named.insert(short_name(schema["name"].as_str().unwrap_or_default()), layout.clone());
            layout
        }
        name => match named.get(short_name(name)) {
            Some(layout) => layout.clone(),
            None => return Err(damaged(format!("its schema lacks the type {name}"))),
        },
    })
}

fn short_name(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(_, name)| name)
}
