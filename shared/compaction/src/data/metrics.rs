//! The counts and bounds that a manifest has for each column of a data file.
//!
//! Engines skip files by them, so a wrong one gives wrong results. A missing one is only slower.

use arrow_array::{Array, RecordBatch};
use parquet::file::metadata::ParquetMetaData;
use serac_iceberg::avro::ids::*;
use serac_iceberg::avro::{Datum, Record};

use super::arrays::{self, Values};
use super::sort::Order;
use crate::stop::Result;
use crate::table::{Field, Primitive, Scalar, Table, Type};

const DEFAULT_MODE: Mode = Mode::Truncate(16);

#[derive(Debug, Clone, Copy, PartialEq)]
enum Mode {
    None,
    Counts,
    /// `full` is a very large length.
    Truncate(usize),
}

impl Mode {
    fn parse(text: &str) -> Option<Self> {
        Some(match text.trim().to_ascii_lowercase().as_str() {
            "none" => Self::None,
            "counts" => Self::Counts,
            "full" => Self::Truncate(usize::MAX),
            text => {
                let length = text.strip_prefix("truncate(")?.strip_suffix(')')?.parse().ok();
                Self::Truncate(length.filter(|length| *length > 0)?)
            }
        })
    }
}

/// A primitive column.
pub struct Leaf {
    id: i32,
    /// As table properties spell it, with dots.
    pub name: String,
    pub kind: Primitive,
    /// `None` inside a list or a map, where a column has only its size.
    path: Option<Vec<usize>>,
    mode: Mode,
}

pub fn leaves(table: &Table, fields: &[Field], order: Option<&Order>) -> Vec<Leaf> {
    let mut leaves = Vec::new();
    collect(fields, "", Some(&[]), &mut leaves);

    // Without a chosen default, a wide table has metrics for its first columns, outer ones first.
    let mode =
        |key: &str| table.property(&format!("write.metadata.metrics.{key}")).map(Mode::parse);
    let chosen = mode("default").map(|mode| mode.unwrap_or(DEFAULT_MODE));
    let most = table.number("write.metadata.metrics.max-inferred-column-defaults").unwrap_or(100);
    // The lineage columns get none: a null in them stands for an inherited value.
    let is_lineage = |leaf: &Leaf| matches!(leaf.id, ROW_ID | LAST_UPDATED_SEQUENCE_NUMBER);
    let mut ranked: Vec<_> = leaves.iter_mut().filter(|leaf| !is_lineage(leaf)).collect();
    ranked.sort_by_key(|leaf| leaf.path.as_ref().is_none_or(|path| path.len() > 1));
    for (rank, leaf) in ranked.into_iter().enumerate() {
        let default = match chosen.unwrap_or(if rank < most { DEFAULT_MODE } else { Mode::None }) {
            Mode::None | Mode::Counts if order.is_some_and(|it| it.orders(leaf.id)) => DEFAULT_MODE,
            mode => mode,
        };
        leaf.mode = mode(&format!("column.{}", leaf.name)).flatten().unwrap_or(default);
    }
    leaves
}

fn collect(fields: &[Field], prefix: &str, path: Option<&[usize]>, leaves: &mut Vec<Leaf>) {
    for (position, field) in fields.iter().enumerate() {
        let name = format!("{prefix}{}", field.name);
        let path = path.map(|path| [path, &[position]].concat());
        if let Type::Primitive(kind) = field.kind {
            leaves.push(Leaf { id: field.id, name, kind, path, mode: Mode::None });
        } else {
            let path = path.filter(|_| matches!(field.kind, Type::Struct(_)));
            collect(field.children(), &format!("{name}."), path.as_deref(), leaves);
        }
    }
}

/// What has been seen of each leaf.
pub struct Metrics(Vec<Seen>);

#[derive(Default)]
struct Seen {
    values: u64,
    nulls: u64,
    nans: u64,
    bounds: Option<(Scalar, Scalar)>,
}

impl Metrics {
    pub fn new(leaves: &[Leaf]) -> Self {
        Self(leaves.iter().map(|_| Seen::default()).collect())
    }

    pub fn add(&mut self, leaves: &[Leaf], batch: &RecordBatch) -> Result<()> {
        for (leaf, seen) in leaves.iter().zip(&mut self.0) {
            let Some(path) = leaf.path.as_ref().filter(|_| leaf.mode != Mode::None) else {
                continue;
            };
            let column = arrays::leaf(batch, path)?;
            seen.values += column.len() as u64;
            seen.nulls += column.null_count() as u64;
            let bounds = match Values::of(&column, leaf.kind) {
                Values::Bool(values) => range(values.flatten(), Scalar::Bool),
                Values::Int(values) => range(values.flatten(), Scalar::Int),
                Values::Decimal(values) => range(values.flatten(), Scalar::Decimal),
                Values::Bytes(values) => range(values.flatten(), |it| Scalar::Bytes(it.into())),
                Values::Float(values) => {
                    let values = values.flatten().inspect(|it| seen.nans += u64::from(it.is_nan()));
                    range(values.filter(|it| !it.is_nan()).map(Scalar::float), |it| it)
                }
            };
            let both = [seen.bounds.take(), bounds].into_iter().flatten();
            seen.bounds = both.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        }
        Ok(())
    }

    /// The metrics of a manifest entry's `data_file`.
    pub fn record(&self, leaves: &[Leaf], footer: &ParquetMetaData) -> Record {
        let mut record = Record::default();
        let mut put = |metric: Metric, leaf: &Leaf, value: Datum| {
            let pair = Record::default().with(metric.key, i64::from(leaf.id));
            let mut pairs = match record.take(metric.id) {
                Datum::Array(pairs) => pairs,
                _ => Vec::new(),
            };
            pairs.push(pair.with(metric.key + 1, value).into());
            record.set(metric.id, Datum::Array(pairs));
        };
        for (index, (leaf, seen)) in leaves.iter().zip(&self.0).enumerate() {
            if leaf.mode == Mode::None {
                continue;
            }
            let sizes =
                footer.row_groups().iter().map(|group| group.column(index).compressed_size());
            put(COLUMN_SIZES, leaf, sizes.sum::<i64>().into());
            if leaf.path.is_none() {
                continue;
            }
            put(VALUE_COUNTS, leaf, seen.values.into());
            put(NULL_COUNTS, leaf, seen.nulls.into());
            if matches!(leaf.kind, Primitive::Float | Primitive::Double) {
                put(NAN_COUNTS, leaf, seen.nans.into());
            }
            if let (Mode::Truncate(length), Some((lower, upper))) = (leaf.mode, &seen.bounds)
                && let Some((lower, upper)) = bounds(leaf.kind, lower, upper, length)
            {
                put(LOWER_BOUNDS, leaf, lower.into());
                upper.into_iter().for_each(|upper| put(UPPER_BOUNDS, leaf, upper.into()));
            }
        }
        record
    }
}

fn range<T: Ord + Clone>(
    mut values: impl Iterator<Item = T>,
    scalar: impl Fn(T) -> Scalar,
) -> Option<(Scalar, Scalar)> {
    let first = values.next()?;
    let (min, max) = values.fold((first.clone(), first), |(min, max), value| {
        if value < min { (value, max) } else { (min, max.max(value)) }
    });
    Some((scalar(min), scalar(max)))
}

/// An upper bound that is cut short is raised in its last place. There is none if it cannot be.
fn bounds(
    kind: Primitive,
    lower: &Scalar,
    upper: &Scalar,
    length: usize,
) -> Option<(Vec<u8>, Option<Vec<u8>>)> {
    let (lower, upper) = (lower.to_bytes(kind), upper.to_bytes(kind));
    Some(match kind {
        Primitive::String => {
            let (lower, upper) = (str::from_utf8(&lower).ok()?, str::from_utf8(&upper).ok()?);
            let upper = raise(upper.chars().collect(), length, |it| (it..=char::MAX).nth(1));
            let lower = String::from_iter(lower.chars().take(length));
            (lower.into(), upper.map(|upper| String::from_iter(upper).into()))
        }
        Primitive::Binary => {
            let upper = raise(upper, length, |byte| byte.checked_add(1));
            (lower.into_iter().take(length).collect(), upper)
        }
        Primitive::Fixed(size) if size as usize > length => return None,
        // Java orders UUIDs as signed numbers, and other engines as bytes.
        Primitive::Uuid if lower != upper => return None,
        _ => (lower, Some(upper)),
    })
}

fn raise<T: Copy>(
    mut value: Vec<T>,
    length: usize,
    next: impl Fn(T) -> Option<T>,
) -> Option<Vec<T>> {
    if value.len() <= length {
        return Some(value);
    }
    value.truncate(length);
    loop {
        if let Some(raised) = next(value.pop()?) {
            value.push(raised);
            return Some(value);
        }
    }
}
