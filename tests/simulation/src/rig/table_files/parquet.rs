//! Data files and delete files.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use arrow_schema::{Field, Schema};
use bytes::Bytes;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::arrow::{ArrowWriter, PARQUET_FIELD_ID_META_KEY};

/// A file's ids. A position delete file has paths and positions instead.
#[derive(Default)]
pub struct Columns {
    pub numbers: Vec<i64>,
    pub paths: Vec<String>,
}

/// A data file, or an equality delete file.
pub fn ids(ids: &[i64]) -> Bytes {
    write(vec![(1, "id", Arc::new(Int64Array::from(ids.to_vec())))])
}

pub fn position_delete(file: &str, position: i64) -> Bytes {
    write(vec![
        (2_147_483_546, "file_path", Arc::new(StringArray::from(vec![file]))),
        (2_147_483_545, "pos", Arc::new(Int64Array::from(vec![position]))),
    ])
}

pub(super) fn read(file: Bytes) -> Columns {
    let batches = ParquetRecordBatchReaderBuilder::try_new(file).and_then(|it| it.build());
    let mut columns = Columns::default();
    for batch in batches.expect("the Parquet file is sound") {
        for column in batch.expect("its rows are sound").columns() {
            match column.as_string_opt::<i32>() {
                Some(paths) => columns.paths.extend(paths.iter().flatten().map(str::to_owned)),
                None => columns.numbers.extend(column.as_primitive::<Int64Type>().iter().flatten()),
            }
        }
    }
    columns
}

/// Each column has a field id and a name.
fn write(columns: Vec<(i32, &str, ArrayRef)>) -> Bytes {
    let fields = columns.iter().map(|(id, name, values)| {
        let id = HashMap::from([(PARQUET_FIELD_ID_META_KEY.to_owned(), id.to_string())]);
        Field::new(*name, values.data_type().clone(), true).with_metadata(id)
    });
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    let encode = || -> anyhow::Result<Vec<u8>> {
        let mut writer = ArrowWriter::try_new(Vec::new(), schema.clone(), None)?;
        let values = columns.into_iter().map(|(.., values)| values).collect();
        writer.write(&RecordBatch::try_new(schema, values)?)?;
        Ok(writer.into_inner()?)
    };
    encode().expect("the columns fit the schema").into()
}
