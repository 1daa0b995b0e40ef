//! Iceberg's types.

use std::fmt::Write;
use std::sync::Arc;

use serde_json::Value as Json;

use super::int;

#[derive(Debug, Clone)]
pub struct Schema {
    pub id: i64,
    pub fields: Vec<Field>,
    pub json: Arc<Json>,
}

#[derive(Debug, Clone)]
pub struct Field {
    pub id: i32,
    pub name: String,
    pub required: bool,
    pub kind: Type,
    pub initial_default: Option<Json>,
}

#[derive(Debug, Clone)]
pub enum Type {
    Primitive(Primitive),
    Struct(Vec<Field>),
    List(Box<Field>),
    /// The key and the value.
    Map(Box<[Field; 2]>),
    /// One that cannot be rewritten, such as `variant`.
    Other(String),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Primitive {
    Boolean,
    Int,
    Long,
    Float,
    Double,
    Decimal { precision: u8, scale: i8 },
    Date,
    Time,
    Timestamp { utc: bool, nanos: bool },
    String,
    Uuid,
    Fixed(i32),
    Binary,
}

impl Schema {
    pub fn parse(json: Json) -> Option<Self> {
        let id = json["schema-id"].as_i64().unwrap_or(0);
        Some(Self { id, fields: struct_fields(&json)?, json: Arc::new(json) })
    }

    /// A primitive column outside lists and maps, with its position at each level.
    pub fn find(&self, id: i32) -> Option<(Vec<usize>, Primitive)> {
        find(&self.fields, id)
    }
}

fn find(fields: &[Field], id: i32) -> Option<(Vec<usize>, Primitive)> {
    fields.iter().enumerate().find_map(|(position, field)| {
        let (mut path, kind) = match &field.kind {
            Type::Primitive(kind) if field.id == id => (Vec::new(), *kind),
            Type::Struct(children) => find(children, id)?,
            _ => return None,
        };
        path.insert(0, position);
        Some((path, kind))
    })
}

fn struct_fields(json: &Json) -> Option<Vec<Field>> {
    // A column of type `unknown` is always null, and no file stores it.
    let stored = json["fields"].as_array()?.iter().filter(|field| field["type"] != "unknown");
    stored
        .map(|field| {
            Some(Field {
                id: int(&field["id"])?,
                name: field["name"].as_str()?.to_owned(),
                required: field["required"].as_bool()?,
                kind: Type::parse(&field["type"])?,
                initial_default: field.get("initial-default").filter(|it| !it.is_null()).cloned(),
            })
        })
        .collect()
}

impl Field {
    pub fn new(id: i32, name: &str, required: bool, kind: Primitive) -> Self {
        let (name, kind) = (name.to_owned(), Type::Primitive(kind));
        Self { id, name, required, kind, initial_default: None }
    }

    /// The element of a list, or the key or value of a map.
    fn part(json: &Json, name: &str) -> Option<Self> {
        Some(Self {
            id: int(&json[format!("{name}-id")])?,
            name: name.to_owned(),
            required: name == "key" || json[format!("{name}-required")].as_bool()?,
            kind: Type::parse(&json[name])?,
            initial_default: None,
        })
    }

    pub fn children(&self) -> &[Field] {
        match &self.kind {
            Type::Struct(fields) => fields,
            Type::List(element) => std::slice::from_ref(element),
            Type::Map(pair) => pair.as_slice(),
            Type::Primitive(_) | Type::Other(_) => &[],
        }
    }
}

impl Type {
    fn parse(json: &Json) -> Option<Self> {
        if let Some(name) = json.as_str() {
            return Some(Primitive::parse(name).map_or(Self::Other(name.into()), Self::Primitive));
        }
        Some(match json["type"].as_str()? {
            "struct" => Self::Struct(struct_fields(json)?),
            "list" => Self::List(Box::new(Field::part(json, "element")?)),
            "map" => Self::Map(Box::new([Field::part(json, "key")?, Field::part(json, "value")?])),
            other => Self::Other(other.to_owned()),
        })
    }
}

impl Primitive {
    fn parse(name: &str) -> Option<Self> {
        Some(match name.to_ascii_lowercase().as_str() {
            "boolean" => Self::Boolean,
            "int" => Self::Int,
            "long" => Self::Long,
            "float" => Self::Float,
            "double" => Self::Double,
            "date" => Self::Date,
            "time" => Self::Time,
            "timestamp" => Self::Timestamp { utc: false, nanos: false },
            "timestamptz" => Self::Timestamp { utc: true, nanos: false },
            "timestamp_ns" => Self::Timestamp { utc: false, nanos: true },
            "timestamptz_ns" => Self::Timestamp { utc: true, nanos: true },
            "string" => Self::String,
            "uuid" => Self::Uuid,
            "binary" => Self::Binary,
            name if name.starts_with("fixed") => Self::Fixed(argument(name, "fixed")?),
            name => {
                let arguments = name.strip_prefix("decimal(")?.strip_suffix(')')?;
                let (precision, scale) = arguments.split_once(',')?;
                let precision = precision.trim().parse().ok().filter(|it| (1..=38).contains(it))?;
                let scale = scale.trim().parse::<u8>().ok().filter(|scale| *scale <= precision)?;
                Self::Decimal { precision, scale: scale.cast_signed() }
            }
        })
    }

    /// The fewest bytes that hold every decimal of this precision.
    pub fn decimal_bytes(precision: u8) -> usize {
        let largest = 10u128.pow(precision.into()) - 1;
        (largest.ilog2() as usize + 2).div_ceil(8)
    }
}

/// The positive number in `name[number]`.
pub fn argument(text: &str, name: &str) -> Option<i32> {
    let number = text.strip_prefix(name)?.strip_prefix('[')?.strip_suffix(']')?;
    number.trim().parse().ok().filter(|number| *number > 0)
}

/// A name that Avro allows. Iceberg gives Parquet's columns such names too, and finds both by id.
pub fn sanitize(name: &str) -> String {
    let mut safe = String::new();
    if name.chars().next().is_none_or(|first| first.is_ascii_digit()) {
        safe.push('_');
    }
    for character in name.chars() {
        if character.is_ascii_alphanumeric() || character == '_' {
            safe.push(character);
        } else {
            let _ = write!(safe, "_x{:X}", u32::from(character));
        }
    }
    safe
}
