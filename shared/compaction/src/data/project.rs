//! Turns a file's columns into those of the table's current schema, as an engine's reader would.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, ListArray, MapArray, StructArray, new_null_array};
use arrow_buffer::NullBuffer;
use arrow_schema::{ArrowError, DataType, FieldRef, Fields, TimeUnit};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use serde::Deserialize;

use super::arrays;
use crate::stop::{Result, Stop, ensure, leave};
use crate::table::{Field, Primitive, Scalar, Type};

/// An entry of a name mapping.
#[derive(Debug, Deserialize)]
pub struct Mapped {
    #[serde(rename = "field-id")]
    pub id: Option<i32>,
    pub names: Vec<String>,
    pub fields: Option<Vec<Mapped>>,
}

/// How the columns of a file, at one level of nesting, are recognised.
#[derive(Clone, Copy)]
pub enum Lookup<'a> {
    ById,
    ByName(&'a [Mapped]),
}

impl Lookup<'_> {
    /// The position of `field` among `stored`.
    pub fn find(self, field: &Field, stored: &Fields) -> Result<Option<usize>> {
        let mut found = None;
        for (position, column) in stored.iter().enumerate() {
            let id = match self {
                Self::ById => Some(id_of(column).ok_or_else(|| {
                    leave!("A Parquet file has field ids for only some of its columns")
                })?),
                Self::ByName(mapping) => {
                    mapping.iter().find(|it| it.names.contains(column.name())).and_then(|it| it.id)
                }
            };
            if id == Some(field.id) {
                ensure!(found.is_none(), "A Parquet file has column `{}` twice", field.name);
                found = Some(position);
            }
        }
        Ok(found)
    }

    fn inside(self, field: &Field) -> Result<Self> {
        let Self::ByName(mapping) = self else { return Ok(self) };
        let mapped = mapping.iter().find(|mapped| mapped.id == Some(field.id));
        let mapped = mapped.ok_or_else(|| leave!("The name mapping lacks `{}`", field.name))?;
        Ok(Self::ByName(mapped.fields.as_deref().unwrap_or_default()))
    }
}

fn id_of(column: &FieldRef) -> Option<i32> {
    column.metadata().get(PARQUET_FIELD_ID_META_KEY)?.parse().ok()
}

/// What stands in for a column that a file lacks.
pub enum Missing {
    /// The values of the file's identity partition, by column id, and else the defaults.
    Fill(Vec<(i32, Option<Scalar>)>),
    /// A delete file must have its columns.
    Refuse,
}

impl Missing {
    /// `nulls` marks the rows in which a struct around these fields is null.
    pub fn project(
        &self,
        fields: &[Field],
        stored: &StructArray,
        lookup: Lookup,
        nulls: Option<&NullBuffer>,
    ) -> Result<StructArray> {
        let nulls = NullBuffer::union(nulls, stored.nulls());
        let columns = fields.iter().map(|field| match lookup.find(field, stored.fields())? {
            Some(at) => {
                self.convert(field, stored.column(at), lookup.inside(field)?, nulls.as_ref())
            }
            None => self.fill(field, stored.len()),
        });
        let columns = columns.collect::<Result<_>>()?;
        // This also fails if a required column has a null.
        Ok(StructArray::try_new(arrays::fields(fields)?, columns, nulls)?)
    }

    fn convert(
        &self,
        field: &Field,
        stored: &ArrayRef,
        lookup: Lookup,
        nulls: Option<&NullBuffer>,
    ) -> Result<ArrayRef> {
        // The parts of lists and maps are known by position, and need no id.
        let part = |part: &Field, stored_field: &FieldRef, values: &ArrayRef| {
            let is_same = id_of(stored_field).is_none_or(|id| id == part.id);
            ensure!(is_same, "A Parquet file has other field ids inside `{}`", field.name);
            self.convert(part, values, lookup.inside(part)?, None)
        };
        Ok(match (&field.kind, stored.data_type()) {
            (_, DataType::Null) => new_null_array(arrays::field(field)?.data_type(), stored.len()),
            (Type::Primitive(kind), _) => {
                promote(stored, *kind)?.ok_or_else(|| differs(field, stored))?
            }
            (Type::Struct(fields), DataType::Struct(_)) => {
                Arc::new(self.project(fields, stored.as_struct(), lookup, nulls)?)
            }
            (Type::List(element), DataType::List(stored_element)) => {
                let list = stored.as_list::<i32>();
                let values = part(element, stored_element, list.values())?;
                let (offsets, nulls) = (list.offsets().clone(), list.nulls().cloned());
                Arc::new(ListArray::try_new(arrays::field(element)?, offsets, values, nulls)?)
            }
            (Type::Map(pair), DataType::Map(..)) => {
                let map = stored.as_map();
                let parts = pair.iter().zip(map.entries().fields()).zip(map.entries().columns());
                let parts = parts.map(|((field, stored), values)| part(field, stored, values));
                let pair = arrays::fields(pair.as_slice())?;
                let entries =
                    StructArray::try_new(pair.clone(), parts.collect::<Result<_>>()?, None)?;
                let (offsets, nulls) = (map.offsets().clone(), map.nulls().cloned());
                Arc::new(MapArray::try_new(arrays::entries(pair), offsets, entries, nulls, false)?)
            }
            _ => return Err(differs(field, stored)),
        })
    }

    fn fill(&self, field: &Field, rows: usize) -> Result<ArrayRef> {
        let name = &field.name;
        let Self::Fill(constants) = self else {
            return Err(leave!("A delete file lacks column `{name}`"));
        };
        let unusable = || leave!("A file lacks column `{name}`, whose value Serac cannot supply");
        let constant = constants.iter().find(|(id, _)| *id == field.id);
        let value = match (&field.kind, constant, &field.initial_default) {
            (_, Some((_, value)), _) => value.clone(),
            (Type::Primitive(kind), None, Some(default)) => {
                Some(Scalar::from_json(default, *kind).ok_or_else(unusable)?)
            }
            (_, None, None) if !constants.iter().any(|(id, _)| contains(field, *id)) => None,
            _ => return Err(unusable()),
        };
        match (value, &field.kind) {
            (Some(value), Type::Primitive(kind)) => arrays::constant(&value, *kind, rows),
            (None, _) if !field.required => {
                Some(new_null_array(arrays::field(field)?.data_type(), rows))
            }
            _ => None,
        }
        .ok_or_else(unusable)
    }
}

fn contains(field: &Field, id: i32) -> bool {
    field.children().iter().any(|child| child.id == id || contains(child, id))
}

fn differs(field: &Field, stored: &ArrayRef) -> Stop {
    let reason = leave!("A file has column `{}` in a type that Serac cannot convert", field.name);
    reason.with(stored.data_type())
}

/// `None` unless every value converts exactly.
fn promote(stored: &ArrayRef, kind: Primitive) -> Result<Option<ArrayRef>> {
    fn widen<From: ArrowPrimitiveType, To: ArrowPrimitiveType>(array: &ArrayRef) -> ArrayRef
    where
        From::Native: Into<To::Native>,
    {
        Arc::new(array.as_primitive::<From>().unary::<_, To>(Into::into))
    }
    use DataType::*;
    let wanted = arrays::primitive(kind);
    Ok(Some(match (stored.data_type(), &wanted) {
        (Decimal128(precision, scale), Decimal128(wanted_precision, wanted_scale))
            if scale == wanted_scale && precision <= wanted_precision =>
        {
            // The writer would cut the high bytes off a value that is too large.
            stored
                .as_primitive::<Decimal128Type>()
                .validate_decimal_precision(*wanted_precision)?;
            arrays::retype(stored, wanted)?
        }
        (from, to) if from == to => stored.clone(),
        (Int8, Int32) => widen::<Int8Type, Int32Type>(stored),
        (Int16, Int32) => widen::<Int16Type, Int32Type>(stored),
        (UInt8, Int32) => widen::<UInt8Type, Int32Type>(stored),
        (UInt16, Int32) => widen::<UInt16Type, Int32Type>(stored),
        (Int8, Int64) => widen::<Int8Type, Int64Type>(stored),
        (Int16, Int64) => widen::<Int16Type, Int64Type>(stored),
        (Int32, Int64) => widen::<Int32Type, Int64Type>(stored),
        (Float32, Float64) => widen::<Float32Type, Float64Type>(stored),
        (Utf8, Binary) | (Binary, Utf8) => arrays::retype(stored, wanted)?,
        (Timestamp(from, _), Timestamp(to, _)) if from == to => arrays::retype(stored, wanted)?,
        (Timestamp(TimeUnit::Millisecond, _), Timestamp(TimeUnit::Microsecond, _)) => {
            let millis = stored.as_primitive::<TimestampMillisecondType>();
            let micros = millis.try_unary::<_, Int64Type, _>(|millis| {
                millis.checked_mul(1000).ok_or(ArrowError::ArithmeticOverflow(millis.to_string()))
            });
            arrays::retype(&micros?, wanted)?
        }
        _ => return Ok(None),
    }))
}
