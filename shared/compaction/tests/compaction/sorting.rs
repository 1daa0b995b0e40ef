//! New files follow the table's sort order.

use std::cmp::Reverse;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::*;

use crate::rig::batches::{by_id, column};
use crate::rig::*;

#[tokio::test]
async fn every_new_file_is_sorted_and_says_so() {
    let mut table = Table::new(3);
    let files = (0..40).map(|n| table.data(Some(0), &rows(0, n * 200..n * 200 + 200))).collect();
    table.commit(files);
    table.sort_by(&[
        (3, "truncate[1]", "desc", "nulls-last"),
        (1, "identity", "desc", "nulls-first"),
    ]);
    // A target that is reached in several steps makes it merge sorted parts.
    table.settings.target_file_bytes = 60_000;
    assert!(table.compact_rows().await.1 > 1);

    let mut found = table.scan();
    found.sort_by_key(|found| (found.path.clone(), found.position));
    for file in found.chunk_by(|a, b| a.path == b.path) {
        let key =
            |it: &Found| Reverse((it.row.name.as_ref().map(|name| name.as_bytes()[0]), it.row.id));
        assert!(file.is_sorted_by_key(key));
    }
    assert!(table.data_files().iter().all(|file| file["sort_order_id"] == 4));
}

/// The positions of `values`, when sorted by a transform of them and then by position.
async fn order(kind: &str, transform: &str, values: impl Array + 'static) -> Vec<i64> {
    let mut table = Table::new(3);
    table.set_schema([optional(1, "id", "long"), optional(10, "c", kind)]);
    table.sort_by(&[(10, transform, "asc", "nulls-first"), (1, "identity", "asc", "nulls-first")]);
    let ids = Int64Array::from_iter_values(0..values.len() as i64);
    let columns = [column(1, "id", ids), column(10, "c", values)];
    for at in (0..columns[0].1.len()).rev() {
        table.append_columns(
            columns.iter().map(|(field, it)| (field.clone(), it.slice(at, 1))).collect(),
        );
    }
    table.compact().await;
    let batch = table.read(&table.only_file());
    by_id(&batch, 1).unwrap().as_primitive::<Int64Type>().values().to_vec()
}

#[tokio::test]
async fn transforms_and_floats_sort_as_in_iceberg() {
    let floats = vec![Some(-f64::NAN), Some(0.0), Some(-0.0), None, Some(f64::NEG_INFINITY)];
    assert_eq!(order("double", "identity", Float64Array::from(floats)).await, [3, 4, 2, 1, 0]);
    assert_eq!(
        order("int", "truncate[10]", Int32Array::from(vec![9, 0, -1, -10])).await,
        [2, 3, 0, 1]
    );
    let days = || Date32Array::from(vec![365, 31, 30, 0, -1]);
    assert_eq!(order("date", "month", days()).await, [4, 2, 3, 1, 0]);
    assert_eq!(order("date", "year", days()).await, [4, 1, 2, 3, 0]);
    let hour = 3_600_000_000_000;
    let times = || TimestampNanosecondArray::from(vec![24 * hour, hour, 1, 0, -1]);
    assert_eq!(order("timestamp_ns", "hour", times()).await, [4, 2, 3, 1, 0]);
    assert_eq!(order("timestamp_ns", "day", times()).await, [4, 1, 2, 3, 0]);
    // PyIceberg puts them in buckets 556, 379, 676 and 452.
    assert_eq!(
        order("int", "bucket[1000]", Int32Array::from(vec![1, 34, 0, 2])).await,
        [1, 3, 0, 2]
    );
}

#[tokio::test]
async fn a_wide_table_is_sorted_in_several_merges() {
    let mut table = Table::new(2);
    let files =
        (0..8).map(|n| table.data(Some(0), &rows(0, (0..300).map(|id| id * 8 + n)))).collect();
    table.commit(files);
    let mut fields = table.metadata["schemas"][0]["fields"].as_array().unwrap().clone();
    fields.extend((10..350).map(|id| optional(id, &format!("c{id}"), "long")));
    table.set_schema(fields);
    table.sort_by(&[(1, "identity", "desc", "nulls-last")]);
    table.settings.target_file_bytes = 250_000;
    table.compact().await;
    let ids = table.read(&table.only_file()).column(0).as_primitive::<Int64Type>().clone();
    assert_eq!(ids, Int64Array::from_iter_values((0..2400).rev()));
}
