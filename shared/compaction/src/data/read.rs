//! Reads a Parquet file.

use std::sync::Arc;

use arrow_array::{RecordBatch, StructArray};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type as PhysicalType;
use parquet::file::metadata::RowGroupMetaData;
use parquet::schema::types::TypePtr;
use serac_model::ErrorKind;

use super::footer::is_shallow;
use super::project::{Lookup, Mapped, Missing};
use crate::limits::BATCH_BYTES;
use crate::manifest::File;
use crate::run::Run;
use crate::stop::{Result, Stop, ensure, leave};
use crate::table::Field;

/// The columns to read.
pub struct Columns {
    pub fields: Vec<Field>,
    /// For files without field ids.
    pub mapping: Option<Arc<[Mapped]>>,
}

/// A file's rows, in batches that have the wanted columns.
pub struct Rows {
    body: Bytes,
    columns: Arc<Columns>,
    missing: Missing,
    /// How many rows the file should have, and how many have been read.
    rows: u64,
    position: u64,
    /// With whether the file has field ids.
    decoder: Option<(ParquetRecordBatchReader, bool)>,
}

/// Fails for a file that cannot be read, as far as its manifest entry tells.
pub fn check(run: &Run, file: &File, max_bytes: u64) -> Result<()> {
    ensure!(!file.is_encrypted, "The table is encrypted");
    if !file.is_parquet {
        return Err(leave!("A file is not Parquet").with(&file.path));
    }
    run.check_readable(&file.path, file.bytes, max_bytes)
}

pub async fn fetch(run: &Run, file: &File, max_bytes: u64) -> Result<Bytes> {
    match run.read(&file.path, file.bytes, max_bytes).await {
        // As a failure, it would keep every later partition from its turn.
        Err(Stop::Failed(error)) if error.kind == ErrorKind::NotFound => {
            Err(leave!("A file is missing").with(error))
        }
        body => body,
    }
}

impl Columns {
    fn lookup(&self, has_ids: bool) -> Result<Lookup<'_>> {
        match &self.mapping {
            _ if has_ids => Ok(Lookup::ById),
            Some(mapping) => Ok(Lookup::ByName(mapping)),
            None => Err(leave!("A Parquet file has no field ids, and no name mapping gives them")),
        }
    }
}

impl Rows {
    /// `rows` is how many the file should have.
    pub fn new(body: Bytes, rows: u64, columns: Arc<Columns>, missing: Missing) -> Self {
        Self { body, columns, missing, rows, position: 0, decoder: None }
    }

    /// Frees the decoder, which holds a page of every column, until the next batch is asked for.
    pub fn pause(&mut self) {
        self.decoder = None;
    }

    pub fn rewind(&mut self) {
        (self.decoder, self.position) = (None, 0);
    }

    fn decoder(&self) -> Result<(ParquetRecordBatchReader, bool)> {
        let (body, columns) = (self.body.clone(), &self.columns);
        ensure!(is_shallow(&body), "A file is damaged, or its columns are nested too deeply");
        // Iceberg goes by Parquet's own types, and not by the Arrow schema that a writer may add.
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let builder = ParquetRecordBatchReaderBuilder::try_new_with_options(body, options)?;
        let parquet = builder.parquet_schema();
        let has_ids = parquet.root_schema().get_fields().iter().any(has_id);
        let lookup = columns.lookup(has_ids)?;
        let roots =
            columns.fields.iter().map(|field| lookup.find(field, builder.schema().fields()));
        let roots = roots.collect::<Result<Vec<_>>>()?;
        let mask = ProjectionMask::roots(parquet, roots.into_iter().flatten());
        for (index, column) in parquet.columns().iter().enumerate() {
            // Writers disagree on their calendar and time zone, and Arrow wraps distant ones.
            let is_int96 = column.physical_type() == PhysicalType::INT96;
            ensure!(!(is_int96 && mask.leaf_included(index)), "A file has INT96 timestamps");
        }
        let row_bytes = builder.metadata().row_groups().iter().map(row_bytes).max().unwrap_or(1);
        let mut builder = builder.with_projection(mask).with_batch_size(batch_rows(row_bytes));
        if self.position > 0 {
            builder = builder.with_offset(self.position as usize);
        }
        Ok((builder.build()?, has_ids))
    }

    pub fn next(&mut self) -> Result<Option<RecordBatch>> {
        let (reader, has_ids) = match &mut self.decoder {
            Some(decoder) => decoder,
            None => self.decoder.insert(self.decoder()?),
        };
        let batch = reader.next().transpose()?;
        self.position += batch.as_ref().map_or(0, RecordBatch::num_rows) as u64;
        let adds_up = self.position == self.rows || (self.position < self.rows && batch.is_some());
        ensure!(adds_up, "A file does not have as many rows as its manifest says");
        let Some(batch) = batch else { return Ok(None) };
        let (stored, lookup) = (StructArray::from(batch), self.columns.lookup(*has_ids)?);
        Ok(Some(self.missing.project(&self.columns.fields, &stored, lookup, None)?.into()))
    }
}

fn has_id(column: &TypePtr) -> bool {
    column.get_basic_info().has_id()
        || (column.is_group() && column.get_fields().iter().any(has_id))
}

/// A guess at the decoded size of a row.
fn row_bytes(group: &RowGroupMetaData) -> u64 {
    let bytes = group.columns().iter().map(|column| {
        let strings = column.unencoded_byte_array_data_bytes().unwrap_or(0);
        column.uncompressed_size().max(strings).max(column.num_values().saturating_mul(8))
    });
    (bytes.fold(0, i64::saturating_add) / group.num_rows().max(1)).unsigned_abs()
}

pub fn batch_rows(row_bytes: u64) -> usize {
    (BATCH_BYTES / row_bytes.max(1)).clamp(1, 8192) as usize
}
