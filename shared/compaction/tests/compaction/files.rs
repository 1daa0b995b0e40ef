//! Which files are merged, and into what.

use std::sync::Arc;

use arrow_array::{Int64Array, RecordBatch, StringArray};
use arrow_schema::Schema;
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use serac_model::{ErrorKind, FileCounts};
use serde_json::json;

use crate::rig::batches::column;
use crate::rig::*;

#[tokio::test(flavor = "multi_thread")]
async fn each_partition_of_each_spec_is_merged_by_itself() {
    for version in 1..=3 {
        let (mut table, _) = Table::with_files(version, 3);
        table.append(1, 10..12);
        table.append(1, 12..14);
        let alone = table.append(2, 20..22);
        let unpartitioned = [30, 31].map(|id| table.data(None, &rows(0, [id])));
        table.commit(unpartitioned.into());
        let bytes =
            table.data_files().iter().map(|it| number(&it["file_size_in_bytes"]) as u64).sum();
        let found = FileCounts { data_files: 8, delete_files: 0, manifests: 7, bytes };
        assert_eq!(table.try_start().await.unwrap().found, found);
        assert_eq!(table.start_manifests(100).await.found, found);

        assert_eq!(table.compact_rows().await, (7, 3));
        assert!(table.data_files().iter().any(|file| file["file_path"] == alone));
    }
}

#[tokio::test]
async fn nothing_is_due_under_the_thresholds() {
    Table::new(2).assert_idle().await;
    let (mut table, _) = Table::with_files(2, 3);
    table.delete_where(|found| found.row.id == 1);
    (table.settings.min_input_files, table.settings.min_delete_files) = (4, 2);
    table.assert_idle().await;
    table.delete_where(|found| found.row.id == 2);
    assert_eq!(table.compact_rows().await, (5, 1));
}

#[tokio::test]
async fn only_the_last_new_file_is_small() {
    for is_sorted in [false, true] {
        let mut table = Table::new(2);
        let files = (0..120).map(|n| table.data(Some(0), &rows(0, n * 50..n * 50 + 50))).collect();
        table.commit(files);
        if is_sorted {
            table.sort_by(&[(3, "identity", "asc", "nulls-last")]);
        }
        let large = table.append(0, 10_000..11_000);
        table.settings.target_file_bytes = 16_000;
        table.compact_rows().await;

        let (kept, new): (Vec<_>, Vec<_>) =
            table.data_files().into_iter().partition(|it| it["file_path"] == large);
        let sizes: Vec<_> = new.iter().map(|file| number(&file["file_size_in_bytes"])).collect();
        assert_eq!(kept.len(), 1);
        assert!(sizes.len() > 2 && sizes.iter().all(|size| *size < 24_000), "{sizes:?}");
        assert!(sizes.iter().filter(|size| **size < 12_000).count() <= 1, "{sizes:?}");
        assert!(table.store.state().most_reads_at_once >= 32);
    }
}

#[tokio::test]
async fn a_call_that_runs_out_of_time_keeps_what_it_has_done() {
    let mut table = Table::new(2);
    let files = (0..200).map(|id| table.data(Some(0), &rows(0, [id]))).collect();
    table.commit(files);
    table.store.state().time_for_files = Some(0);
    let compaction = table.try_start().await.unwrap();
    assert!(compaction.has_more && compaction.rewrite.is_none());

    table.store.state().time_for_files = Some(1);
    let compaction = table.try_start().await.unwrap();
    assert!(compaction.has_more);
    let (removed, added) = table.finish(compaction.rewrite.unwrap()).await.unwrap();
    assert!(removed < 200 && added == 1);
    table.store.state().time_for_files = None;
    assert_eq!(table.compact().await, (201 - removed, 1));
    assert_eq!(table.ids(), Vec::from_iter(0..200));
}

#[tokio::test]
async fn a_failure_of_storage_is_an_error_unless_some_work_is_done() {
    let (mut table, _) = Table::with_files(2, 2);
    table.append(1, 10..12);
    table.append(1, 12..14);
    let before = table.rows();
    table.store.state().room_for_writes = Some(0);
    assert_eq!(table.try_start().await.err().unwrap().kind, ErrorKind::Unavailable);

    table.store.state().room_for_writes = Some(1);
    let compaction = table.try_start().await.unwrap();
    assert!(compaction.has_more);
    let mut rewrite = compaction.rewrite.unwrap();
    assert!(rewrite.propose(table.json()).await.is_err());
    table.store.state().room_for_writes = None;
    assert_eq!(table.finish(rewrite).await, Ok((2, 1)));
    assert_eq!(table.rows(), before);
}

#[tokio::test]
async fn the_tables_folders_codec_and_bloom_filters_are_used() {
    let (mut table, _) = Table::with_files(2, 2);
    table.set("write.data.path", &format!("{FOLDER}/d/"));
    table.set("write.metadata.path", &format!("{FOLDER}/m"));
    table.set("write.parquet.compression-codec", "SNAPPY");
    table.set("write.parquet.bloom-filter-enabled.column.name", "true");
    table.compact_rows().await;

    for path in &table.store.state().writes {
        let folder = if path.ends_with(".parquet") { "d" } else { "m" };
        assert_eq!(path.rsplit_once('/').unwrap().0, format!("{FOLDER}/{folder}"));
    }
    let file = table.only_file();
    let body = table.store.get(text(&file["file_path"]));
    let footer = ParquetMetaDataReader::new().parse_and_finish(&body).unwrap();
    let columns = footer.row_group(0).columns();
    assert_eq!(columns[0].compression(), Compression::SNAPPY);
    assert!(
        columns[0].bloom_filter_offset().is_none() && columns[2].bloom_filter_offset().is_some()
    );
    assert_eq!(
        (&file["file_size_in_bytes"], &file["split_offsets"]),
        (&json!(body.len()), &json!([4]))
    );
}

#[tokio::test]
async fn the_summary_has_javas_counts_and_no_writers_checkpoint() {
    let (mut table, _) = Table::with_files(2, 2);
    table.append(1, 10..14);
    table.delete_where(|found| found.row.id < 2);
    let deletes = table.equality_deletes(Some(0), &[1], &rows(0, [4]));
    table.commit(vec![deletes]);
    let size = |table: &Table| -> i64 {
        table.live().iter().map(|entry| number(&entry["data_file"]["file_size_in_bytes"])).sum()
    };
    let before = size(&table);
    let parent = &mut table.metadata["snapshots"][4]["summary"];
    parent["total-files-size"] = before.to_string().into();
    (parent["total-position-deletes"], parent["total-equality-deletes"]) = ("2".into(), "1".into());
    table.compact_rows().await;

    let added = number(&table.data_files()[0]["file_size_in_bytes"]);
    let expected = json!({
        "operation": "replace", "engine-name": "serac", "engine-version": env!("CARGO_PKG_VERSION"),
        "added-data-files": "1", "added-records": "3", "added-files-size": added.to_string(),
        "deleted-data-files": "2", "deleted-records": "6", "removed-delete-files": "2",
        "removed-files-size": (before + added - size(&table)).to_string(),
        "removed-position-delete-files": "1", "removed-position-deletes": "2",
        "removed-equality-delete-files": "1", "removed-equality-deletes": "1",
        "changed-partition-count": "1",
        "manifests-created": "3", "manifests-kept": "1", "manifests-replaced": "4",
        "total-data-files": "2", "total-records": "7", "total-files-size": size(&table).to_string(),
        "total-delete-files": "0", "total-position-deletes": "0", "total-equality-deletes": "0",
    });
    assert_eq!(table.head()["summary"], expected);
}

#[tokio::test]
async fn a_file_for_which_there_is_no_time_does_not_hold_up_other_partitions() {
    let mut table = Table::new(2);
    let mut files = [0, 0, 1, 1].map(|part| table.data(Some(part), &rows(part, [1])));
    for file in &mut files[..2] {
        file["data_file"]["file_size_in_bytes"] = (300 << 20).into();
    }
    table.commit(files.into());
    table.settings.target_file_bytes = 512 << 20;
    let compaction = table.try_start().await.unwrap();
    assert!(compaction.has_more);
    assert_eq!(table.finish(compaction.rewrite.unwrap()).await, Ok((2, 1)));
}

#[tokio::test]
async fn a_file_whose_dictionary_hides_its_size_keeps_all_its_rows() {
    let mut table = Table::new(2);
    table.set_schema([optional(9, "trace", "string")]);
    let (fields, columns): (Vec<_>, Vec<_>) = [
        column(1, "id", Int64Array::from_iter_values(0..9000)),
        column(9, "trace", StringArray::from_iter_values(vec!["x".repeat(1000); 9000])),
    ]
    .into_iter()
    .unzip();
    let batch = RecordBatch::try_new(Arc::new(Schema::new(fields)), columns).unwrap();
    let properties = WriterProperties::builder().set_statistics_enabled(EnabledStatistics::None);
    let mut writer =
        ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    let body = Bytes::from(writer.into_inner().unwrap());
    let files = (0..2).map(|_| table.file(Some(0), 9000, body.clone())).collect();
    table.commit(files);
    table.settings.target_file_bytes = 512 << 20;
    assert_eq!(table.compact().await, (2, 1));
    assert_eq!(table.only_file()["record_count"], 18_000);
}
