use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchReader};
use arrow_schema::{DataType, Field, Schema};
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

const FIELD_ID: &str = "PARQUET:field_id";

/// An id of 0 is left out.
pub fn field(id: i32, name: &str, kind: &DataType) -> Field {
    let id = (id != 0).then(|| (FIELD_ID.to_owned(), id.to_string()));
    Field::new(name, kind.clone(), true).with_metadata(id.into_iter().collect::<HashMap<_, _>>())
}

pub fn id_of(field: &Field) -> i32 {
    field.metadata().get(FIELD_ID).unwrap().parse().unwrap()
}

pub fn column(id: i32, name: &str, values: impl Array + 'static) -> (Field, ArrayRef) {
    (field(id, name, values.data_type()), Arc::new(values))
}

pub fn encode(columns: Vec<(Field, ArrayRef)>) -> Bytes {
    let (fields, columns): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
    let batch = RecordBatch::try_new(Arc::new(Schema::new(fields)), columns).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap().into()
}

pub fn decode(file: Bytes) -> RecordBatch {
    let reader = ParquetRecordBatchReaderBuilder::try_new(file).unwrap().build().unwrap();
    let schema = reader.schema();
    let batches: Vec<_> = reader.map(Result::unwrap).collect();
    arrow_select::concat::concat_batches(&schema, &batches).unwrap()
}

pub fn by_id(batch: &RecordBatch, id: i32) -> Option<&ArrayRef> {
    let position = batch.schema().fields().iter().position(|field| id_of(field) == id)?;
    Some(batch.column(position))
}
