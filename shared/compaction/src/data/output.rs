//! One new data file, from its sources' rows to its manifest entry.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{BooleanArray, Int64Array, RecordBatch};
use arrow_select::filter::filter_record_batch;
use bytes::Bytes;
use parquet::file::metadata::ParquetMetaDataReader;
use roaring::RoaringTreemap;
use serac_iceberg::avro::ids::{SORT_ORDER_ID, SPLIT_OFFSETS};
use serac_iceberg::avro::{Datum, Record};

use super::deletes::Deletes;
use super::format::Format;
use super::metrics::Metrics;
use super::project::Missing;
use super::read::Rows;
use super::sort::Sorter;
use super::write::Encoder;
use crate::limits::BATCH_BYTES;
use crate::manifest::File;
use crate::stop::{Result, ensure};
use crate::table::Scalar;

/// All that the files of one partition are read with.
pub struct Reading {
    pub format: Arc<Format>,
    pub constants: Vec<(i32, Option<Scalar>)>,
    pub deletes: Deletes,
    pub global_deletes: Option<Arc<Deletes>>,
}

/// The rows of a data file that no delete removes.
pub struct Source {
    file: Arc<File>,
    reading: Arc<Reading>,
    /// `None` after the last batch, so that the file's bytes are freed.
    rows: Option<Rows>,
    position: u64,
    deleted_positions: RoaringTreemap,
    deleted_by_equality: u64,
    ready: Vec<RecordBatch>,
}

impl Source {
    /// Decodes the first rows, which for a small file are all. That happens side by side, and finds
    /// most files that cannot be rewritten before they spoil a new one.
    pub fn open(file: Arc<File>, body: Bytes, reading: Arc<Reading>) -> Result<Self> {
        let missing = Missing::Fill(reading.constants.clone());
        let mut source = Self {
            rows: Some(Rows::new(body, file.rows, reading.format.columns.clone(), missing)),
            position: 0,
            deleted_positions: reading.deletes.positions(&file),
            deleted_by_equality: 0,
            ready: Vec::new(),
            file,
            reading,
        };
        let mut bytes = 0;
        while bytes < BATCH_BYTES / 2
            && let Some(batch) = source.next()?
        {
            bytes += batch.get_array_memory_size() as u64;
            source.ready.push(batch);
        }
        // A dictionary can hide the size of its rows, and a whole wave of sources is held at once.
        if bytes > 4 * BATCH_BYTES {
            source.rows.iter_mut().for_each(Rows::rewind);
            (source.position, source.deleted_by_equality, source.ready) = (0, 0, Vec::new());
        }
        source.rows.iter_mut().for_each(Rows::pause);
        Ok(source)
    }

    fn next(&mut self) -> Result<Option<RecordBatch>> {
        let Some(batch) = self.rows.as_mut().map(Rows::next).transpose()?.flatten() else {
            self.rows = None;
            return Ok(None);
        };
        let positions = self.position..self.position + batch.num_rows() as u64;
        self.position = positions.end;
        let mut keep: Vec<_> =
            positions.clone().map(|it| !self.deleted_positions.contains(it)).collect();
        let Reading { format, deletes, global_deletes, .. } = &*self.reading;
        for deletes in [Some(deletes), global_deletes.as_deref()].into_iter().flatten() {
            self.deleted_by_equality += deletes.apply_equality(&self.file, &batch, &mut keep)?;
        }

        // A null in a lineage column is inherited from the old file, so it has to be spelled out.
        let mut columns = batch.columns().to_vec();
        if let [.., row_ids, updated] = &mut columns[..]
            && format.has_lineage
        {
            let File { first_row_id, sequence_number, .. } = *self.file;
            let ids = row_ids.as_primitive::<Int64Type>().iter().zip(positions);
            let ids = ids.map(|(id, at)| id.or_else(|| first_row_id?.checked_add_unsigned(at)));
            *row_ids = Arc::new(Int64Array::from_iter(ids));
            let numbers = updated.as_primitive::<Int64Type>().iter();
            *updated = Arc::new(Int64Array::from_iter_values(
                numbers.map(|it| it.unwrap_or(sequence_number)),
            ));
        }
        let batch = RecordBatch::try_new(format.arrow.clone(), columns)?;
        Ok(Some(filter_record_batch(&batch, &BooleanArray::from(keep))?))
    }

    /// By its manifest's count, once all is read. A position past the end deletes nothing.
    fn live_rows(&self) -> u64 {
        let last = self.file.rows.checked_sub(1);
        let by_position = last.map_or(0, |last| self.deleted_positions.rank(last));
        self.file.rows - by_position - self.deleted_by_equality
    }
}

pub struct Output {
    format: Arc<Format>,
    /// One of these two gets the rows.
    encoder: Encoder,
    sorter: Sorter,
    metrics: Metrics,
    rows_in: u64,
}

/// A new file that has yet to be stored.
pub struct Encoded {
    pub body: Bytes,
    pub rows: u64,
    /// Its metrics and layout, as a manifest entry's `data_file` has them.
    pub record: Record,
}

impl Output {
    pub fn new(format: Arc<Format>) -> Result<Self> {
        Ok(Self {
            encoder: Encoder::new(&format, format.properties.clone())?,
            sorter: Sorter::default(),
            metrics: Metrics::new(&format.leaves),
            rows_in: 0,
            format,
        })
    }

    pub fn append(&mut self, mut source: Source) -> Result<()> {
        let mut ready = std::mem::take(&mut source.ready).into_iter();
        while let Some(batch) = ready.next().map_or_else(|| source.next(), |it| Ok(Some(it)))? {
            self.metrics.add(&self.format.leaves, &batch)?;
            match &self.format.order {
                Some(order) => self.sorter.push(&self.format, order, batch)?,
                None => self.encoder.write(&batch)?,
            }
        }
        self.rows_in += source.live_rows();
        Ok(())
    }

    pub fn estimate(&self) -> u64 {
        if self.format.order.is_some() { self.sorter.estimate() } else { self.encoder.estimate() }
    }

    /// A size that the file will not fall under. It costs more than `estimate`.
    pub fn settle(&mut self) -> Result<u64> {
        match &self.format.order {
            Some(order) => Ok(self.sorter.settle(&self.format, order)?.len() as u64),
            None => self.encoder.settle(),
        }
    }

    /// `None` if every row was deleted.
    pub fn finish(mut self) -> Result<Option<Encoded>> {
        let body = match &self.format.order {
            Some(order) => self.sorter.settle(&self.format, order)?,
            None => self.encoder.finish()?,
        };
        let footer = ParquetMetaDataReader::new().parse_and_finish(&body)?;
        let in_groups: i64 = footer.row_groups().iter().map(|group| group.num_rows()).sum();
        let rows = self.rows_in;
        ensure!(
            [footer.file_metadata().num_rows(), in_groups] == [rows.cast_signed(); 2],
            "A new file did not have as many rows as its sources"
        );
        let starts = footer.row_groups().iter().map(|group| group.column(0).byte_range().0.into());
        let record = (self.metrics.record(&self.format.leaves, &footer))
            .with(SPLIT_OFFSETS, Datum::Array(starts.collect()))
            .with(SORT_ORDER_ID, self.format.sort_order_id);
        Ok((rows > 0).then_some(Encoded { body, rows, record }))
    }
}
