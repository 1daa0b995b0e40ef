//! Avro's binary encoding.

use bytes::{Buf, Bytes};

use super::layout::Layout;
use super::{Damaged, Result, damaged};

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Datum {
    #[default]
    Null,
    Bool(bool),
    /// Also ints.
    Long(i64),
    /// Also floats.
    Double(f64),
    /// Also strings and fixed values.
    Bytes(Bytes),
    Array(Vec<Datum>),
    Map(Vec<(Bytes, Datum)>),
    Record(Record),
}

/// Fields by id. One that it lacks is null.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Record(pub Vec<(i32, Datum)>);

impl Record {
    pub fn find(&self, id: i32) -> Option<&Datum> {
        self.0.iter().find(|(field, _)| *field == id).map(|(_, datum)| datum)
    }

    pub fn get(&self, id: i32) -> &Datum {
        self.find(id).unwrap_or(&Datum::Null)
    }

    pub fn take(&mut self, id: i32) -> Datum {
        let field = self.0.iter_mut().find(|(field, _)| *field == id);
        field.map(|(_, datum)| std::mem::take(datum)).unwrap_or_default()
    }

    pub fn set(&mut self, id: i32, value: impl Into<Datum>) {
        match self.0.iter_mut().find(|(field, _)| *field == id) {
            Some((_, datum)) => *datum = value.into(),
            None => self.0.push((id, value.into())),
        }
    }

    pub fn with(mut self, id: i32, value: impl Into<Datum>) -> Self {
        self.set(id, value);
        self
    }

    pub fn long(&self, id: i32) -> Option<i64> {
        self.get(id).as_long()
    }

    pub fn count(&self, id: i32) -> Result<u64> {
        self.long(id).and_then(|count| count.try_into().ok()).ok_or_else(|| missing(id))
    }

    pub fn text(&self, id: i32) -> Result<&str> {
        self.get(id).as_text().ok_or_else(|| missing(id))
    }
}

fn missing(id: i32) -> Damaged {
    damaged(format!("field {id} is missing or invalid"))
}

impl Datum {
    pub fn as_long(&self) -> Option<i64> {
        if let Self::Long(value) = self { Some(*value) } else { None }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Self::Bytes(bytes) = self { str::from_utf8(bytes).ok() } else { None }
    }

    pub fn items(&self) -> &[Datum] {
        if let Self::Array(items) = self { items } else { &[] }
    }

    /// The fields in `unwanted` are left out of every record.
    pub(super) fn decode(layout: &Layout, input: &mut Bytes, unwanted: &[i32]) -> Result<Self> {
        Ok(match layout {
            Layout::Null => Self::Null,
            Layout::Boolean => Self::Bool(input.try_get_u8().map_err(damaged)? != 0),
            Layout::Int | Layout::Long => Self::Long(read_long(input)?),
            Layout::Float => Self::Double(input.try_get_f32_le().map_err(damaged)?.into()),
            Layout::Double => Self::Double(input.try_get_f64_le().map_err(damaged)?),
            Layout::Bytes => Self::Bytes(read_bytes(input)?),
            Layout::Fixed(size) => Self::Bytes(read_fixed(input, *size)?),
            Layout::Array(item) => {
                Self::Array(read_items(input, |input| Self::decode(item, input, unwanted))?)
            }
            Layout::Map(value) => Self::Map(read_items(input, |input| {
                Ok((read_bytes(input)?, Self::decode(value, input, unwanted)?))
            })?),
            Layout::Record(fields) => {
                let mut record = Vec::with_capacity(fields.len());
                for (id, layout) in fields {
                    match unwanted.contains(id) {
                        true => skip(layout, input)?,
                        false => record.push((*id, Self::decode(layout, input, unwanted)?)),
                    }
                }
                Self::Record(Record(record))
            }
            Layout::Union(variants) => Self::decode(variant(variants, input)?, input, unwanted)?,
        })
    }

    /// Fails rather than lose a value for which `layout` has no place.
    pub(super) fn encode(&self, layout: &Layout, out: &mut Vec<u8>) -> Result<()> {
        match (layout, self) {
            (Layout::Null, Self::Null) => {}
            (Layout::Boolean, Self::Bool(value)) => out.push(u8::from(*value)),
            (Layout::Int, Self::Long(n)) if i32::try_from(*n).is_ok() => write_long(*n, out),
            (Layout::Long, Self::Long(n)) => write_long(*n, out),
            (Layout::Float, Self::Double(n)) if n.is_nan() || f64::from(*n as f32) == *n => {
                out.extend((*n as f32).to_le_bytes());
            }
            (Layout::Double, Self::Double(n)) => out.extend(n.to_le_bytes()),
            (Layout::Bytes, Self::Bytes(bytes)) => write_bytes(bytes, out),
            (Layout::Fixed(size), Self::Bytes(bytes)) if bytes.len() == *size => {
                out.extend_from_slice(bytes);
            }
            (Layout::Array(layout), Self::Array(items)) => {
                write_items(items, out, |item, out| item.encode(layout, out))?;
            }
            (Layout::Map(layout), Self::Map(items)) => {
                write_items(items, out, |(key, value), out| {
                    write_bytes(key, out);
                    value.encode(layout, out)
                })?;
            }
            (Layout::Record(fields), Self::Record(record)) => {
                let mut values = record.0.iter().filter(|(_, datum)| *datum != Self::Null);
                if let Some((id, _)) = values.find(|(id, _)| fields.iter().all(|it| it.0 != *id)) {
                    return Err(damaged(format!("field {id} does not belong where it is")));
                }
                for (id, layout) in fields {
                    let field = record.get(*id).encode(layout, out);
                    field.map_err(|cause| damaged(format!("field {id}: {cause}")))?;
                }
            }
            (Layout::Union(variants), _) => {
                let fits = |it: &Layout| matches!(it, Layout::Null) == matches!(self, Self::Null);
                let index = variants.iter().position(fits).ok_or_else(wrong_type)?;
                write_long(index as i64, out);
                self.encode(&variants[index], out)?;
            }
            _ => return Err(wrong_type()),
        }
        Ok(())
    }
}

fn wrong_type() -> Damaged {
    damaged("a value is missing, or has another type than Iceberg gives it")
}

/// Passes over a value without allocating, as most of a manifest is statistics that a plan ignores.
fn skip(layout: &Layout, input: &mut Bytes) -> Result<()> {
    match layout {
        Layout::Array(item) => read_items(input, |input| skip(item, input)).map(drop),
        Layout::Record(fields) => fields.iter().try_for_each(|(_, field)| skip(field, input)),
        Layout::Union(variants) => skip(variant(variants, input)?, input),
        _ => Datum::decode(layout, input, &[]).map(drop),
    }
}

fn variant<'a>(variants: &'a [Layout], input: &mut Bytes) -> Result<&'a Layout> {
    let index = usize::try_from(read_long(input)?).ok();
    index.and_then(|index| variants.get(index)).ok_or_else(|| damaged("a union is invalid"))
}

pub fn read_long(input: &mut Bytes) -> Result<i64> {
    let mut zigzag = 0u64;
    for (index, byte) in input.iter().take(10).enumerate() {
        zigzag |= u64::from(byte & 0x7f) << (7 * index);
        if *byte < 0x80 {
            input.advance(index + 1);
            return Ok((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed());
        }
    }
    Err(damaged("a number has no end"))
}

pub fn read_fixed(input: &mut Bytes, size: usize) -> Result<Bytes> {
    if size > input.len() { Err(damaged("it ends too soon")) } else { Ok(input.split_to(size)) }
}

pub fn read_bytes(input: &mut Bytes) -> Result<Bytes> {
    let size = usize::try_from(read_long(input)?).map_err(damaged)?;
    read_fixed(input, size)
}

pub fn read_items<T>(
    input: &mut Bytes,
    mut read: impl FnMut(&mut Bytes) -> Result<T>,
) -> Result<Vec<T>> {
    let mut items = Vec::new();
    loop {
        let count = read_long(input)?;
        if count == 0 {
            return Ok(items);
        } else if count < 0 {
            // A negative count is followed by the block's size.
            read_long(input)?;
        }
        if count.unsigned_abs() > input.len() as u64 {
            return Err(damaged("a list is longer than its file"));
        }
        for _ in 0..count.unsigned_abs() {
            items.push(read(input)?);
        }
    }
}

pub fn write_long(value: i64, out: &mut Vec<u8>) {
    let mut zigzag = ((value << 1) ^ (value >> 63)).cast_unsigned();
    while zigzag >= 0x80 {
        out.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    out.push(zigzag as u8);
}

pub fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    write_long(bytes.len() as i64, out);
    out.extend_from_slice(bytes);
}

pub fn write_items<T>(
    items: &[T],
    out: &mut Vec<u8>,
    write: impl Fn(&T, &mut Vec<u8>) -> Result<()>,
) -> Result<()> {
    if !items.is_empty() {
        write_long(items.len() as i64, out);
        items.iter().try_for_each(|item| write(item, out))?;
    }
    out.push(0);
    Ok(())
}

impl From<bool> for Datum {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<i64> for Datum {
    fn from(value: i64) -> Self {
        Self::Long(value)
    }
}

impl From<u64> for Datum {
    fn from(count: u64) -> Self {
        Self::Long(count.try_into().unwrap_or(i64::MAX))
    }
}

impl From<&str> for Datum {
    fn from(text: &str) -> Self {
        Self::Bytes(Bytes::copy_from_slice(text.as_bytes()))
    }
}

impl From<Vec<u8>> for Datum {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Bytes(bytes.into())
    }
}

impl From<Record> for Datum {
    fn from(record: Record) -> Self {
        Self::Record(record)
    }
}

impl<T: Into<Datum>> From<Option<T>> for Datum {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
