//! What cannot be rewritten exactly is left as it is, with a reason.

use std::sync::Arc;

use arrow_array::{Float64Array, Int64Array, StringArray};
use parquet::data_type::{Int96, Int96Type};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use serde_json::{Value as Json, json};

use crate::rig::batches::column;
use crate::rig::*;

#[tokio::test]
async fn a_table_is_left_for_an_engine() {
    let cases: [Case; 11] = [
        (
            |table| table.set_schema((1..1000).map(|id| optional(id, &format!("c{id}"), "long"))),
            "more than 1000 columns",
        ),
        (|table| table.set("encryption.key-id", "k"), "The table is encrypted."),
        (|table| table.set("write.format.default", "orc"), "file format is orc"),
        (|table| table.set("write.parquet.compression-codec", "brotli"), "codec is brotli"),
        (|table| table.set("write.data.path", "s3://other/data"), "outside the table's folders"),
        (|table| table.set("write.metadata.path", "s3://other/m"), "outside the table's folders"),
        (|table| table.set_schema([optional(9, "v", "variant")]), "`v` has the type variant"),
        (|table| table.set_schema([optional(9, "_row_id", "long")]), "the same name"),
        (|table| table.sort_by(&[(1, "zorder", "asc", "nulls-last")]), "sort order"),
        (|table| table.metadata["format-version"] = 4.into(), "format version is 4"),
        (
            |table| table.metadata["partition-specs"][0]["fields"][0]["transform"] = "new".into(),
            "unknown transform",
        ),
    ];
    for (change, reason) in cases {
        let (mut table, _) = Table::with_files(3, 2);
        change(&mut table);
        assert_says(&table.reasons().await, reason);
    }
}

#[tokio::test]
async fn no_engine_is_asked_for_when_nothing_is_due() {
    let (mut table, _) = Table::with_files(3, 1);
    table.set_schema([optional(9, "v", "variant")]);
    table.assert_idle().await;
    table.set("encryption.key-id", "k");
    table.metadata["snapshots"][0]["summary"]["total-data-files"] = "1".into();
    table.assert_idle().await;
    assert!(table.start_manifests(2).await.left_for_engine.is_empty());
}

fn changed(table: &mut Table, key: &str, value: Json) -> Json {
    let mut file = table.data(Some(0), &rows(0, 100..103));
    file["data_file"][key] = value;
    file
}

fn int96(table: &mut Table) -> Json {
    let schema = Arc::new(parse_message_type("message m { required int96 id = 1; }").unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<Int96Type>().write_batch(&[Int96::new()], None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    table.file(Some(0), 1, writer.into_inner().unwrap().into())
}

#[tokio::test]
async fn a_file_is_left_and_its_neighbours_are_merged() {
    let cases: [Case<Json>; 13] = [
        (
            |table| {
                let mut file = table.data(Some(0), &rows(0, 100..103));
                let path = &mut file["data_file"]["file_path"];
                *path = format!("{}.gone", text(path)).into();
                file
            },
            "is missing",
        ),
        (|table| changed(table, "file_format", json!("ORC")), "not Parquet"),
        (|table| changed(table, "key_metadata", json!([1])), "encrypted"),
        (|table| changed(table, "file_path", json!("s3://other/f")), "outside the table's"),
        (|table| changed(table, "record_count", json!(2)), "as many rows as its manifest"),
        (|table| changed(table, "record_count", json!(4)), "as many rows as its manifest"),
        (|table| table.file(Some(0), 1, "not Parquet".into()), "damaged"),
        (int96, "INT96"),
        (
            |it| it.file_of(Some(0), vec![column(0, "id", Int64Array::from(vec![1]))]),
            "no field ids",
        ),
        (|it| it.file_of(Some(0), vec![column(1, "id", StringArray::from(vec!["1"]))]), "convert"),
        (
            |table| {
                let one = || Int64Array::from(vec![1]);
                table.file_of(Some(0), vec![column(1, "id", one()), column(0, "x", one())])
            },
            "only some of its columns",
        ),
        (
            // This shows only after its first rows have gone into the new file.
            |table| {
                let ids = Int64Array::from_iter_values(0..100_000);
                let mut file = table.file_of(Some(0), vec![column(1, "id", ids)]);
                file["data_file"]["record_count"] = 100_001.into();
                file["data_file"]["file_size_in_bytes"] = 1.into();
                file
            },
            "as many rows as its manifest",
        ),
        (
            |table| {
                let file = changed(table, "file_size_in_bytes", json!(700 << 20));
                let deletes =
                    table.position_deletes(Some(0), &[(text(&file["data_file"]["file_path"]), 0)]);
                let mut deletes = vec![deletes];
                deletes[0]["sequence_number"] = 3.into();
                table.commit(deletes);
                file
            },
            "larger than 640 MiB",
        ),
    ];
    for (odd_file, reason) in cases {
        let (mut table, _) = Table::with_files(2, 1);
        let odd = odd_file(&mut table);
        table.commit(vec![odd.clone()]);
        table.append(0, 3..6);
        let compaction = table.try_start().await.unwrap();
        assert_says(&compaction.left_for_engine.join("\n"), reason);
        assert_eq!(table.finish(compaction.rewrite.unwrap()).await, Ok((2, 1)), "{reason}");
        assert_says(&table.reasons().await, reason);
        table.overwrite(Vec::new(), |file| file["file_path"] == odd["data_file"]["file_path"]);
        assert_eq!(table.ids(), Vec::from_iter(0..6));
    }
}

#[tokio::test]
async fn a_partition_is_left_when_its_deletes_cannot_be_applied() {
    let (mut table, _) = Table::with_files(3, 2);
    table.delete_where(|found| found.row.id == 1);
    let path = text(&table.delete_files()[0]["file_path"]).to_owned();
    let mut puffin = table.store.get(&path).to_vec();
    let position = puffin.len() - 6;
    puffin[position] ^= 2;
    table.store.put(&path, puffin);
    assert_says(&table.reasons().await, "deletion vector is damaged");

    for (ids, format, reason) in [
        ([3], "PARQUET", "lacks column `name`"),
        ([4], "PARQUET", "floating-point"),
        ([5], "PARQUET", "dropped"),
        ([1], "AVRO", "not Parquet"),
    ] {
        let (mut table, _) = Table::with_files(2, 2);
        table.set_schema([optional(3, "name", "string"), optional(4, "score", "double")]);
        let mut deletes =
            table.file_of(Some(0), vec![column(4, "score", Float64Array::from(vec![0.0]))]);
        let file = &mut deletes["data_file"];
        (file["content"], file["equality_ids"], file["file_format"]) =
            (json!(2), json!(ids), json!(format));
        table.commit(vec![deletes]);
        assert_says(&table.reasons().await, reason);
    }
}

#[tokio::test]
async fn a_partition_is_left_when_it_is_too_large_or_has_a_file_twice() {
    let mut table = Table::new(2);
    let files =
        (0..60).map(|_| changed(&mut table, "file_size_in_bytes", json!(300 << 20))).collect();
    table.commit(files);
    table.settings.target_file_bytes = 512 << 20;
    assert_says(&table.reasons().await, "more than 16 GiB");

    let (mut table, _) = Table::with_files(2, 2);
    table.commit(vec![table.live().remove(0)]);
    assert_says(&table.reasons().await, "in the table twice");
}

#[tokio::test]
async fn nothing_is_done_when_a_manifest_cannot_be_read() {
    let (mut table, _) = Table::with_files(2, 2);
    table.delete_where(|found| found.row.id == 1);
    table.delete_where(|found| found.row.id == 2);
    let path = text(&table.manifests()[0]["manifest_path"]).to_owned();
    let whole = table.store.get(&path);
    // The header ends with the same marker as each block, and by itself is a valid file.
    let header =
        whole.windows(16).position(|bytes| bytes == &whole[whole.len() - 16..]).unwrap() + 16;
    for length in [0, 3, header - 1].into_iter().chain(header..whole.len()) {
        table.store.put(&path, whole.slice(..length));
        assert_says(&table.reasons().await, "A manifest ");
        assert!(table.start_manifests(2).await.rewrite.is_none());
    }
    table.store.state().files.remove(&path);
    assert_says(&table.try_start().await.err().unwrap().message, "is missing");
}
