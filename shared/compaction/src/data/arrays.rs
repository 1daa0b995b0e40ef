//! Iceberg's types and values as Arrow's.

use std::iter::repeat_n;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::*;
use arrow_schema::{DataType, Field as ArrowField, FieldRef, Fields, TimeUnit};

use crate::stop::{Result, leave};
use crate::table::{Field, Primitive, Scalar, Type};

pub fn field(field: &Field) -> Result<FieldRef> {
    let kind = match &field.kind {
        Type::Primitive(kind) => primitive(*kind),
        Type::Struct(children) => DataType::Struct(fields(children)?),
        Type::List(element) => DataType::List(self::field(element)?),
        Type::Map(pair) => DataType::Map(entries(fields(pair.as_slice())?), false),
        Type::Other(name) => return Err(leave!("Column `{}` has the type {name}", field.name)),
    };
    Ok(Arc::new(ArrowField::new(&field.name, kind, !field.required)))
}

pub fn fields(fields: &[Field]) -> Result<Fields> {
    fields.iter().map(field).collect()
}

pub fn entries(pair: Fields) -> FieldRef {
    Arc::new(ArrowField::new("key_value", DataType::Struct(pair), false))
}

pub fn primitive(kind: Primitive) -> DataType {
    match kind {
        Primitive::Boolean => DataType::Boolean,
        Primitive::Int => DataType::Int32,
        Primitive::Long => DataType::Int64,
        Primitive::Float => DataType::Float32,
        Primitive::Double => DataType::Float64,
        Primitive::Decimal { precision, scale } => DataType::Decimal128(precision, scale),
        Primitive::Date => DataType::Date32,
        Primitive::Time => DataType::Time64(TimeUnit::Microsecond),
        Primitive::Timestamp { utc, nanos } => {
            let unit = if nanos { TimeUnit::Nanosecond } else { TimeUnit::Microsecond };
            DataType::Timestamp(unit, utc.then(|| "UTC".into()))
        }
        Primitive::String => DataType::Utf8,
        Primitive::Uuid => DataType::FixedSizeBinary(16),
        Primitive::Fixed(size) => DataType::FixedSizeBinary(size),
        Primitive::Binary => DataType::Binary,
    }
}

/// The same buffers under another type of the same width.
pub fn retype(array: &dyn Array, kind: DataType) -> Result<ArrayRef> {
    Ok(make_array(array.to_data().into_builder().data_type(kind).build()?))
}

/// `None` if the value is not of that type.
pub fn constant(value: &Scalar, kind: Primitive, rows: usize) -> Option<ArrayRef> {
    let array: ArrayRef = match (value, primitive(kind)) {
        (Scalar::Bool(value), DataType::Boolean) => {
            Arc::new(BooleanArray::from(vec![*value; rows]))
        }
        (Scalar::Int(value), DataType::Int32 | DataType::Date32) => {
            Arc::new(Int32Array::from_value((*value).try_into().ok()?, rows))
        }
        (Scalar::Int(value), DataType::Int64 | DataType::Time64(_) | DataType::Timestamp(..)) => {
            Arc::new(Int64Array::from_value(*value, rows))
        }
        (_, DataType::Float32) => {
            Arc::new(Float32Array::from_value(value.as_float()? as f32, rows))
        }
        (_, DataType::Float64) => Arc::new(Float64Array::from_value(value.as_float()?, rows)),
        (Scalar::Decimal(value), DataType::Decimal128(precision, scale)) => {
            let array = Decimal128Array::from_value(*value, rows);
            let array = array.with_precision_and_scale(precision, scale).ok()?;
            array.validate_decimal_precision(precision).ok()?;
            Arc::new(array)
        }
        (Scalar::Bytes(bytes), DataType::Utf8 | DataType::Binary) => {
            Arc::new(BinaryArray::from_iter_values(repeat_n(bytes, rows)))
        }
        (Scalar::Bytes(bytes), DataType::FixedSizeBinary(size)) if bytes.len() == size as usize => {
            Arc::new(FixedSizeBinaryArray::try_new(size, bytes.repeat(rows).into(), None).ok()?)
        }
        _ => return None,
    };
    retype(&array, primitive(kind)).ok()
}

/// The column at a path through structs. It is null wherever one of them is.
pub fn leaf(batch: &RecordBatch, path: &[usize]) -> Result<ArrayRef> {
    let mut column = batch.column(path[0]).clone();
    for position in &path[1..] {
        let parent = column.as_struct();
        let child = parent.column(*position);
        let nulls = arrow_buffer::NullBuffer::union(parent.nulls(), child.nulls());
        column = make_array(child.to_data().into_builder().nulls(nulls).build()?);
    }
    Ok(column)
}

/// The values of a primitive column, each in its widest form.
pub enum Values<'a> {
    Bool(Box<dyn Iterator<Item = Option<bool>> + 'a>),
    Int(Box<dyn Iterator<Item = Option<i64>> + 'a>),
    Float(Box<dyn Iterator<Item = Option<f64>> + 'a>),
    Decimal(Box<dyn Iterator<Item = Option<i128>> + 'a>),
    Bytes(Box<dyn Iterator<Item = Option<&'a [u8]>> + 'a>),
}

impl<'a> Values<'a> {
    /// `array` has the type that `primitive` gives for `kind`.
    pub fn of(array: &'a ArrayRef, kind: Primitive) -> Self {
        fn widen<'a, T: ArrowPrimitiveType<Native: Into<Wide>>, Wide>(
            array: &'a ArrayRef,
        ) -> Box<dyn Iterator<Item = Option<Wide>> + 'a> {
            Box::new(array.as_primitive::<T>().iter().map(|value| value.map(Into::into)))
        }
        match kind {
            Primitive::Boolean => Self::Bool(Box::new(array.as_boolean().iter())),
            Primitive::Int => Self::Int(widen::<Int32Type, _>(array)),
            Primitive::Long => Self::Int(widen::<Int64Type, _>(array)),
            Primitive::Date => Self::Int(widen::<Date32Type, _>(array)),
            Primitive::Time => Self::Int(widen::<Time64MicrosecondType, _>(array)),
            Primitive::Timestamp { nanos: true, .. } => {
                Self::Int(widen::<TimestampNanosecondType, _>(array))
            }
            Primitive::Timestamp { .. } => Self::Int(widen::<TimestampMicrosecondType, _>(array)),
            Primitive::Float => Self::Float(widen::<Float32Type, _>(array)),
            Primitive::Double => Self::Float(widen::<Float64Type, _>(array)),
            Primitive::Decimal { .. } => Self::Decimal(widen::<Decimal128Type, _>(array)),
            Primitive::String => Self::Bytes(Box::new(
                array.as_string::<i32>().iter().map(|it| it.map(str::as_bytes)),
            )),
            Primitive::Binary => Self::Bytes(Box::new(array.as_binary::<i32>().iter())),
            Primitive::Uuid | Primitive::Fixed(_) => {
                Self::Bytes(Box::new(array.as_fixed_size_binary().iter()))
            }
        }
    }

    pub fn scalars(self) -> Vec<Option<Scalar>> {
        match self {
            Self::Bool(values) => values.map(|it| it.map(Scalar::Bool)).collect(),
            Self::Int(values) => values.map(|it| it.map(Scalar::Int)).collect(),
            Self::Float(values) => values.map(|it| it.map(Scalar::float)).collect(),
            Self::Decimal(values) => values.map(|it| it.map(Scalar::Decimal)).collect(),
            Self::Bytes(values) => values.map(|it| it.map(|it| Scalar::Bytes(it.into()))).collect(),
        }
    }
}
