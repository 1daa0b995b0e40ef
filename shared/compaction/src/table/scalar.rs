//! Single values: of a partition, a bound or a default.

use jiff::civil::{Date, DateTime, Time};
use serde_json::Value as Json;

use super::Primitive;

/// A value in its widest form, so it stays equal to itself when its column is promoted. Two of one
/// type compare as Iceberg orders them.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    Bool(bool),
    /// Also dates, times and timestamps.
    Int(i64),
    /// The bits of an `f64`, changed by `ordered`.
    Float(i64),
    Decimal(i128),
    /// Also strings and UUIDs.
    Bytes(Vec<u8>),
}

/// Makes a float's bits compare as the float does, with -0 before 0. It is its own inverse.
fn ordered(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

impl Scalar {
    pub fn float(value: f64) -> Self {
        let value = if value.is_nan() { f64::NAN } else { value };
        Self::Float(ordered(value.to_bits().cast_signed()))
    }

    pub fn as_float(&self) -> Option<f64> {
        let Self::Float(bits) = self else { return None };
        Some(f64::from_bits(ordered(*bits).cast_unsigned()))
    }

    /// From big-endian two's complement.
    pub fn decimal(bytes: &[u8]) -> Option<Self> {
        let mut wide = [if *bytes.first()? < 0x80 { 0 } else { 0xff }; 16];
        wide[16usize.checked_sub(bytes.len())?..].copy_from_slice(bytes);
        Some(Self::Decimal(i128::from_be_bytes(wide)))
    }

    /// Iceberg's binary form of a single value.
    pub fn to_bytes(&self, kind: Primitive) -> Vec<u8> {
        let float = self.as_float().unwrap_or_default();
        match (self, kind) {
            (Self::Bool(value), _) => vec![u8::from(*value)],
            (Self::Int(value), Primitive::Int | Primitive::Date) => {
                (*value as i32).to_le_bytes().into()
            }
            (Self::Int(value), _) => value.to_le_bytes().into(),
            (Self::Float(_), Primitive::Float) => (float as f32).to_le_bytes().into(),
            (Self::Float(_), _) => float.to_le_bytes().into(),
            (Self::Decimal(value), _) => {
                let spare_bits =
                    if *value < 0 { value.leading_ones() } else { value.leading_zeros() };
                value.to_be_bytes()[(spare_bits as usize - 1) / 8..].into()
            }
            (Self::Bytes(bytes), _) => bytes.clone(),
        }
    }

    /// From Iceberg's JSON form of a single value.
    pub fn from_json(json: &Json, kind: Primitive) -> Option<Self> {
        let text = json.as_str();
        Some(match kind {
            Primitive::Boolean => Self::Bool(json.as_bool()?),
            Primitive::Int | Primitive::Long => Self::Int(json.as_i64()?),
            Primitive::Float | Primitive::Double => Self::float(json.as_f64()?),
            Primitive::Decimal { scale, .. } => {
                let (whole, fraction) = text?.split_once('.').unwrap_or((text?, ""));
                let unscaled = format!("{whole}{fraction}").parse().ok();
                Self::Decimal(unscaled.filter(|_| fraction.len() == scale as usize)?)
            }
            Primitive::Date => {
                let since = text?.parse::<Date>().ok()?.duration_since(EPOCH.date());
                Self::Int(since.as_hours() / 24)
            }
            Primitive::Time => {
                let since = text?.parse::<Time>().ok()?.duration_since(Time::midnight());
                Self::Int(since.as_micros().try_into().ok()?)
            }
            Primitive::Timestamp { utc, nanos } => {
                let since = match utc {
                    true => text?.parse::<jiff::Timestamp>().ok()?.as_duration(),
                    false => text?.parse::<DateTime>().ok()?.duration_since(EPOCH),
                };
                let count = if nanos { since.as_nanos() } else { since.as_micros() };
                Self::Int(count.try_into().ok()?)
            }
            Primitive::String => Self::Bytes(text?.into()),
            Primitive::Uuid => Self::Bytes(uuid::Uuid::parse_str(text?).ok()?.as_bytes().into()),
            Primitive::Fixed(_) | Primitive::Binary => Self::Bytes(hex::decode(text?).ok()?),
        })
    }
}

pub const EPOCH: DateTime = jiff::civil::datetime(1970, 1, 1, 0, 0, 0, 0);
