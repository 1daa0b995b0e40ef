//! What an Avro schema says about bytes. Names and logical types change none.

use std::collections::HashMap;

use serde_json::Value as Json;

use super::{Result, damaged};

/// Gives the number by which a field of the schema is known.
pub type Identify<'a> = &'a dyn Fn(&Json) -> Option<i32>;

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
    pub fn parse(schema: &Json, identify: Identify<'_>) -> Result<Self> {
        parse(schema, identify, &mut HashMap::new())
    }

    /// As the items of an array or map. Parts that take no bytes could fill any amount of memory.
    fn repeated(self) -> Result<Box<Self>> {
        match self.has_empty_part() {
            true => Err(damaged("it has a list of nothing")),
            false => Ok(Box::new(self)),
        }
    }

    fn has_empty_part(&self) -> bool {
        match self {
            Self::Null | Self::Fixed(0) => true,
            Self::Record(fields) => {
                fields.is_empty() || fields.iter().any(|(_, field)| field.has_empty_part())
            }
            Self::Union(variants) => {
                variants.iter().any(|it| !matches!(it, Self::Null) && it.has_empty_part())
            }
            _ => false,
        }
    }
}

pub fn field_id(field: &Json) -> Option<i32> {
    field["field-id"].as_i64()?.try_into().ok()
}

/// `named` has the fixed and enum types so far, to which later fields may refer.
fn parse<'a>(
    schema: &'a Json,
    identify: Identify<'_>,
    named: &mut HashMap<&'a str, Layout>,
) -> Result<Layout> {
    let kind = match schema {
        Json::Array(variants) => {
            let variants =
                variants.iter().map(|it| parse(it, identify, named)).collect::<Result<Vec<_>>>()?;
            if variants.iter().filter(|it| !matches!(it, Layout::Null)).count() > 1 {
                return Err(damaged("it has a union of several types"));
            }
            return Ok(Layout::Union(variants));
        }
        Json::Object(_) if !schema["type"].is_string() => {
            return parse(&schema["type"], identify, named);
        }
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
        "array" => Layout::Array(parse(&schema["items"], identify, named)?.repeated()?),
        "map" => Layout::Map(parse(&schema["values"], identify, named)?.repeated()?),
        "record" => {
            let fields = schema["fields"].as_array().into_iter().flatten().map(|field| {
                let id = identify(field);
                let id = id.ok_or_else(|| damaged(format!("field {} has no id", field["name"])))?;
                Ok((id, parse(&field["type"], identify, named)?))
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Layout;

    #[test]
    fn a_list_of_items_that_take_no_bytes_is_refused() {
        let list =
            |items| Layout::parse(&json!({ "type": "array", "items": items }), &super::field_id);
        assert!(list(json!(["null", "long"])).is_ok());
        assert!(list(json!("null")).is_err());
        assert!(list(json!({ "type": "record", "fields": [] })).is_err());
    }
}
