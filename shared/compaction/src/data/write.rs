//! Encodes rows as a Parquet file in memory.

use arrow_array::RecordBatch;
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::file::properties::WriterProperties;

use super::format::Format;
use crate::limits::{MIB, OUTPUT_FILE_BYTES};
use crate::stop::{Result, ensure, leave};

pub struct Encoder {
    writer: ArrowWriter<Vec<u8>>,
    columns: usize,
}

impl Encoder {
    pub fn new(format: &Format, properties: WriterProperties) -> Result<Self> {
        let options = ArrowWriterOptions::new()
            .with_properties(properties)
            .with_parquet_schema(format.parquet.clone())
            .with_skip_arrow_metadata(true);
        let writer = ArrowWriter::try_new_with_options(Vec::new(), format.arrow.clone(), options)?;
        Ok(Self { writer, columns: format.parquet.num_columns() })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.writer.write(batch)?;
        let limit = OUTPUT_FILE_BYTES;
        ensure!(self.estimate() <= limit, "A new file would be larger than {} MiB", limit / MIB);
        Ok(())
    }

    /// It counts the last pages before their compression.
    pub fn estimate(&self) -> u64 {
        (self.writer.bytes_written() + self.writer.in_progress_size()) as u64
    }

    /// Ends the row group, and returns a size that the file will not fall under.
    pub fn settle(&mut self) -> Result<u64> {
        self.writer.flush()?;
        Ok(self.writer.bytes_written() as u64)
    }

    pub fn finish(self) -> Result<Bytes> {
        let mut file = self.writer.into_inner()?;
        let unexpected = || leave!("The Parquet library wrote a footer of an unexpected form");
        use_type_defined_order(&mut file, self.columns).ok_or_else(unexpected)?;
        Ok(file.into())
    }
}

/// `parquet` marks floating-point columns as having the IEEE 754 total order, with no way to opt
/// out, and Polars 1.41 refuses a whole file for that mark. This gives them the older one. They are
/// written without statistics, so the order decides nothing.
///
/// The orders end the footer, as three bytes of Thrift for each column. After them come a stop
/// byte, the footer's length and the magic number.
fn use_type_defined_order(file: &mut [u8], columns: usize) -> Option<()> {
    const TYPE_DEFINED: [u8; 3] = [0x1c, 0, 0];
    const TOTAL: [u8; 3] = [0x2c, 0, 0];
    let end = file.len().checked_sub(9)?;
    for order in file[end.checked_sub(3 * columns)?..end].chunks_exact_mut(3) {
        (*order == TYPE_DEFINED || *order == TOTAL)
            .then(|| order.copy_from_slice(&TYPE_DEFINED))?;
    }
    Some(())
}
