//! Sorts the rows of a new file.
//!
//! Decoded rows may take ten times the room of their Parquet. So they are sorted in parts, each of
//! which is kept as a Parquet file in memory, and those are merged.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, RecordBatch};
use arrow_row::{RowConverter, Rows as Keys, SortField};
use arrow_schema::{DataType, SortOptions};
use arrow_select::interleave::interleave_record_batch;
use bytes::Bytes;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::arrays::{self, Values};
use super::format::Format;
use super::project::Missing;
use super::read::{Rows, batch_rows};
use super::write::Encoder;
use crate::limits::{MERGED_COLUMNS, MIB, OUTPUT_FILE_BYTES};
use crate::stop::{Result, Stop, ensure, leave};
use crate::table::{Primitive, Scalar, Table, Transform, source_id};

/// The table's sort order.
pub struct Order {
    fields: Vec<OrderField>,
    converter: RowConverter,
}

struct OrderField {
    id: i32,
    path: Vec<usize>,
    kind: Primitive,
    transform: Transform,
}

fn unknown_order() -> Stop {
    leave!("The sort order has a column or a transform that Serac cannot sort by")
}

impl Order {
    pub fn of(table: &Table) -> Result<Option<Self>> {
        let (mut fields, mut types) = (Vec::new(), Vec::new());
        for json in table.sort_fields.as_ref().ok_or_else(unknown_order)? {
            let transform = json["transform"].as_str().and_then(Transform::parse);
            let transform = transform.ok_or_else(unknown_order)?;
            if transform == Transform::Void {
                continue;
            }
            let id = source_id(json).ok_or_else(unknown_order)?;
            let (path, kind) = table.schema.find(id).ok_or_else(unknown_order)?;
            let is = |key: &str, word| {
                json[key].as_str().is_some_and(|it| it.eq_ignore_ascii_case(word))
            };
            let (descending, nulls_first) =
                (is("direction", "desc"), is("null-order", "nulls-first"));
            let key = match (transform, kind) {
                (Transform::Identity, Primitive::Float | Primitive::Double) => DataType::Binary,
                (Transform::Identity, _) => arrays::primitive(kind),
                _ => DataType::Binary,
            };
            types.push(SortField::new_with_options(key, SortOptions { descending, nulls_first }));
            fields.push(OrderField { id, path, kind, transform });
        }
        let converter = RowConverter::new(types)?;
        Ok((!fields.is_empty()).then_some(Self { fields, converter }))
    }

    /// Whether sorted files have narrow bounds for this column.
    pub fn orders(&self, id: i32) -> bool {
        self.fields.iter().any(|it| it.id == id && !matches!(it.transform, Transform::Bucket(_)))
    }

    fn keys(&self, batch: &RecordBatch) -> Result<Keys> {
        let columns = self.fields.iter().map(|field| field.keys(batch));
        Ok(self.converter.convert_columns(&columns.collect::<Result<Vec<_>>>()?)?)
    }
}

impl OrderField {
    fn keys(&self, batch: &RecordBatch) -> Result<ArrayRef> {
        let column = arrays::leaf(batch, &self.path)?;
        // Engines put every NaN last, and Arrow would put those with a sign first.
        let is_float = matches!(self.kind, Primitive::Float | Primitive::Double);
        if self.transform == Transform::Identity && !is_float {
            return Ok(column);
        }
        let key = |value| {
            let key = match self.transform {
                Transform::Identity => value,
                transform => transform.sort_key(value, self.kind).ok_or_else(unknown_order)?,
            };
            // With its sign bit flipped, a number compares as its bytes do.
            Ok(match key {
                Scalar::Bool(value) => vec![u8::from(value)],
                Scalar::Int(n) | Scalar::Float(n) => (n ^ i64::MIN).to_be_bytes().into(),
                Scalar::Decimal(n) => (n ^ i128::MIN).to_be_bytes().into(),
                Scalar::Bytes(bytes) => bytes,
            })
        };
        let values = Values::of(&column, self.kind).scalars().into_iter();
        Ok(Arc::new(values.map(|it| it.map(key).transpose()).collect::<Result<BinaryArray>>()?))
    }
}

#[derive(Default)]
pub struct Sorter {
    unsorted: Vec<(RecordBatch, Keys)>,
    unsorted_bytes: u64,
    /// Each with its number of rows.
    parts: Vec<(Bytes, u64)>,
    /// Whether the only part is written as the table wants it.
    is_settled: bool,
    /// Of all rows so far.
    decoded_bytes: u64,
    rows: u64,
}

impl Sorter {
    pub fn push(&mut self, format: &Format, order: &Order, batch: RecordBatch) -> Result<()> {
        let keys = order.keys(&batch)?;
        let positions = batch.num_rows() * size_of::<(usize, usize)>();
        let bytes = (batch.get_array_memory_size() + keys.size() + positions) as u64;
        (self.unsorted_bytes, self.is_settled) = (self.unsorted_bytes + bytes, false);
        self.decoded_bytes += bytes;
        self.rows += batch.num_rows() as u64;
        self.unsorted.push((batch, keys));
        if self.unsorted_bytes >= format.sort_bytes {
            self.sort(format, part_properties())?;
            if self.parts.len() >= (MERGED_COLUMNS / format.leaves.len()).max(3) {
                self.merge(format, order, part_properties())?;
            }
            let limit = OUTPUT_FILE_BYTES;
            ensure!(
                self.estimate() <= limit,
                "A new file would be larger than {} MiB",
                limit / MIB
            );
        }
        Ok(())
    }

    /// Expects the unsorted rows to shrink as the others did.
    pub fn estimate(&self) -> u64 {
        let encoded: u64 = self.parts.iter().map(|(part, _)| part.len() as u64).sum();
        match self.decoded_bytes - self.unsorted_bytes {
            0 => self.unsorted_bytes,
            sorted => (encoded as f64 * self.decoded_bytes as f64 / sorted as f64) as u64,
        }
    }

    /// The file of all rows so far. More may be pushed afterwards.
    pub fn settle(&mut self, format: &Format, order: &Order) -> Result<Bytes> {
        if self.parts.is_empty() {
            self.sort(format, format.properties.clone())?;
        } else if !self.is_settled {
            self.sort(format, part_properties())?;
            self.merge(format, order, format.properties.clone())?;
        }
        self.is_settled = true;
        Ok(self.parts[0].0.clone())
    }

    fn batch_rows(&self) -> usize {
        batch_rows(self.decoded_bytes / self.rows.max(1))
    }

    fn sort(&mut self, format: &Format, properties: WriterProperties) -> Result<()> {
        let unsorted = std::mem::take(&mut self.unsorted);
        let mut picks: Vec<_> = (unsorted.iter().enumerate())
            .flat_map(|(batch, (rows, _))| (0..rows.num_rows()).map(move |row| (batch, row)))
            .collect();
        picks.sort_unstable_by_key(|&(batch, row)| (unsorted[batch].1.row(row), batch, row));
        let batches: Vec<_> = unsorted.iter().map(|(batch, _)| batch).collect();
        let mut encoder = Encoder::new(format, properties)?;
        for picks in picks.chunks(self.batch_rows()) {
            encoder.write(&interleave_record_batch(&batches, picks)?)?;
        }
        self.parts.push((encoder.finish()?, picks.len() as u64));
        self.unsorted_bytes = 0;
        Ok(())
    }

    fn merge(
        &mut self,
        format: &Format,
        order: &Order,
        properties: WriterProperties,
    ) -> Result<()> {
        // `queue` is in the order of the cursors' rows, and `picks` point into `held`.
        let (mut queue, mut held, mut picks) = (VecDeque::<Cursor>::new(), Vec::new(), Vec::new());
        let enqueue = |queue: &mut VecDeque<Cursor>, cursor: Cursor| {
            let key = cursor.keys.row(cursor.row);
            let place = queue.partition_point(|other| other.keys.row(other.row) < key);
            queue.insert(place, cursor);
        };
        for (part, rows) in std::mem::take(&mut self.parts) {
            let rows = Rows::new(part, rows, format.columns.clone(), Missing::Refuse);
            Cursor::next_batch(rows, order, &mut held)?
                .into_iter()
                .for_each(|it| enqueue(&mut queue, it));
        }
        let mut encoder = Encoder::new(format, properties)?;
        while let Some(mut cursor) = queue.pop_front() {
            picks.push((cursor.batch, cursor.row));
            cursor.row += 1;
            let cursor = match cursor.row < cursor.keys.num_rows() {
                true => Some(cursor),
                false => Cursor::next_batch(cursor.rest, order, &mut held)?,
            };
            cursor.into_iter().for_each(|cursor| enqueue(&mut queue, cursor));
            if picks.len() >= self.batch_rows() || queue.is_empty() {
                let old = std::mem::take(&mut held);
                encoder.write(&interleave_record_batch(&Vec::from_iter(&old), &picks)?)?;
                picks.clear();
                for cursor in &mut queue {
                    held.push(old[cursor.batch].clone());
                    cursor.batch = held.len() - 1;
                }
            }
        }
        self.parts.push((encoder.finish()?, self.rows));
        Ok(())
    }
}

/// A merge holds a page of each column of each part, so those are small.
fn part_properties() -> WriterProperties {
    WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_statistics_enabled(EnabledStatistics::None)
        .set_data_page_size_limit(64 * 1024)
        .set_dictionary_page_size_limit(64 * 1024)
        .build()
}

/// The next row of a sorted part.
struct Cursor {
    rest: Rows,
    batch: usize,
    keys: Keys,
    row: usize,
}

impl Cursor {
    fn next_batch(
        mut rest: Rows,
        order: &Order,
        held: &mut Vec<RecordBatch>,
    ) -> Result<Option<Self>> {
        let Some(batch) = rest.next()? else { return Ok(None) };
        let keys = order.keys(&batch)?;
        held.push(batch);
        Ok(Some(Self { rest, batch: held.len() - 1, keys, row: 0 }))
    }
}
