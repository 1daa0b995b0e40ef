//! The transforms of partition specs and sort orders.

use jiff::SignedDuration;

use super::scalar::EPOCH;
use super::schema::argument;
use super::{Primitive, Scalar};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Transform {
    Identity,
    Bucket(i32),
    Truncate(i32),
    Year,
    Month,
    Day,
    Hour,
    Void,
}

impl Transform {
    pub fn parse(name: &str) -> Option<Self> {
        Some(match name.to_ascii_lowercase().as_str() {
            "identity" => Self::Identity,
            "year" => Self::Year,
            "month" => Self::Month,
            "day" => Self::Day,
            "hour" => Self::Hour,
            "void" => Self::Void,
            name if name.starts_with("bucket") => Self::Bucket(argument(name, "bucket")?),
            name => Self::Truncate(argument(name, "truncate")?),
        })
    }

    pub fn result(self, source: Option<Primitive>) -> Option<Primitive> {
        match self {
            Self::Identity | Self::Truncate(_) => source,
            Self::Void => source.or(Some(Primitive::Int)),
            Self::Day => Some(Primitive::Date),
            Self::Bucket(_) | Self::Year | Self::Month | Self::Hour => Some(Primitive::Int),
        }
    }

    /// A value that sorts as the transformed one does. `None` if the transform does not apply.
    pub fn sort_key(self, value: Scalar, kind: Primitive) -> Option<Scalar> {
        let value = match (value, kind) {
            (Scalar::Int(nanos), Primitive::Timestamp { nanos: true, .. }) => {
                Scalar::Int(nanos.div_euclid(1000))
            }
            (value, _) => value,
        };
        Some(match (self, value) {
            (Self::Bucket(count), value) => {
                // Every integer is hashed as a long.
                let bytes = value.to_bytes(Primitive::Long);
                let hash = murmur3::murmur3_32(&mut bytes.as_slice(), 0).ok()?;
                Scalar::Int(((hash.cast_signed() & i32::MAX) % count).into())
            }
            (Self::Truncate(width), Scalar::Int(n)) => Scalar::Int(n.div_euclid(width.into())),
            (Self::Truncate(width), Scalar::Decimal(n)) => {
                Scalar::Decimal(n.div_euclid(width.into()))
            }
            (Self::Truncate(width), Scalar::Bytes(mut bytes)) => {
                let end = match kind {
                    Primitive::String => {
                        let next = str::from_utf8(&bytes).ok()?.char_indices().nth(width as usize);
                        next.map_or(bytes.len(), |(at, _)| at)
                    }
                    _ => width as usize,
                };
                bytes.truncate(end);
                Scalar::Bytes(bytes)
            }
            (Self::Year | Self::Month | Self::Day | Self::Hour, Scalar::Int(n)) => {
                let hours = match kind {
                    Primitive::Date => n * 24,
                    Primitive::Timestamp { .. } => n.div_euclid(3_600_000_000),
                    _ => return None,
                };
                let time = || EPOCH.checked_add(SignedDuration::from_hours(hours)).ok();
                Scalar::Int(match self {
                    Self::Year => time()?.year().into(),
                    Self::Month => {
                        time().map(|t| i64::from(t.year()) * 12 + i64::from(t.month()))?
                    }
                    Self::Day => hours.div_euclid(24),
                    _ => hours,
                })
            }
            _ => return None,
        })
    }
}
