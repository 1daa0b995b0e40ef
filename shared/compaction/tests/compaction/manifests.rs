//! Manifest compaction.

use apache_avro::Codec;
use serde_json::{Value as Json, json};

use crate::rig::*;

/// Merges the manifests, and checks that no entry changes and that a second call does nothing.
async fn merge(table: &mut Table) -> (u64, u64) {
    let before = entries(table);
    let counts = table.finish(table.start_manifests(2).await.rewrite.unwrap()).await.unwrap();
    assert_eq!(entries(table), before);
    assert!(table.start_manifests(2).await.rewrite.is_none());
    counts
}

/// Without what depends on the manifest that they are in.
fn entries(table: &Table) -> Vec<Json> {
    let mut entries = table.live();
    for entry in &mut entries {
        entry["status"].take();
        let file = entry["data_file"].as_object_mut().unwrap();
        file.retain(|key, value| !value.is_null() && key != "block_size_in_bytes");
        file.entry("content").or_insert(0.into());
    }
    entries.sort_by_key(|entry| entry["data_file"]["file_path"].to_string());
    entries
}

#[tokio::test]
async fn manifests_are_merged_by_spec_and_content() {
    for version in 1..=3 {
        let mut table = Table::new(version);
        let codecs = [
            Codec::Snappy,
            Codec::Deflate(Default::default()),
            Codec::Zstandard(Default::default()),
        ];
        for (n, codec) in (0..).zip(codecs) {
            table.codec = codec;
            let mut files =
                vec![table.data(Some(n), &rows(n, 0..4)), table.data(None, &rows(0, 5..9))];
            files[0]["data_file"]["value_counts"] = json!([{ "key": 1, "value": 4 }]);
            if version > 1 {
                files.push(table.equality_deletes(None, &[1], &rows(0, [n.into()])));
            }
            table.commit(files);
        }
        let before = table.lineage();
        assert!(table.start_manifests(10).await.rewrite.is_none());
        assert_eq!(merge(&mut table).await, if version == 1 { (6, 2) } else { (9, 3) });
        assert_eq!(table.lineage(), before);
    }
}

#[tokio::test]
async fn manifests_of_an_older_format_version_join_the_newer() {
    let (mut table, _) = Table::with_files(1, 2);
    table.metadata["format-version"] = 2.into();
    table.append(0, [10]);
    assert_eq!(merge(&mut table).await, (3, 1));
    assert_eq!(table.manifests()[0]["min_sequence_number"], 0);
}

#[tokio::test]
async fn unknown_fields_survive() {
    let mut table = Table::new(2);
    let kept = table.data(None, &rows(0, [0]));
    table.commit(vec![kept]);
    table.extra_fields = vec![
        json!({ "field-id": 777, "name": "note", "type": { "type": "map", "values": "double" } }),
    ];
    for id in 1..3 {
        let mut file = table.data(Some(id), &rows(id, [0]));
        file["data_file"]["note"] = json!({ "weight": 0.5 });
        table.commit(vec![file]);
    }
    assert_eq!(merge(&mut table).await, (2, 1));
    assert_eq!(table.data_files()[0]["note"], json!({ "weight": 0.5 }));
    assert_eq!(table.manifests()[1]["list_note"], "of the engine");
}

#[tokio::test]
async fn partition_summaries_cover_nulls_nans_and_promoted_values() {
    let mut table = Table::new(2);
    let spec = [(1, "a b"), (2, "2nd"), (3, "name")].map(|(id, name)| {
        json!({ "source-id": id, "field-id": 999 + id, "name": name, "transform": "identity" })
    });
    table.metadata["partition-specs"][0]["fields"] = spec.into();
    table.set_schema([
        optional(1, "a", "long"),
        optional(2, "b", "double"),
        optional(3, "name", "string"),
    ]);
    for (kinds, values) in [
        (["int", "float"], json!({ "a": -5, "b": -1.5, "c": null })),
        (["long", "double"], json!({ "a": 1i64 << 40, "b": "NaN", "c": null })),
        (["long", "double"], json!({ "a": null, "b": -0.25, "c": null })),
    ] {
        let fields = [(1000, "a", kinds[0]), (1001, "b", kinds[1]), (1002, "c", "string")];
        table.partition_fields =
            fields.map(|(id, name, kind)| avro::optional(id, name, kind)).into();
        let mut file = table.data(Some(0), &rows(0, [0]));
        file["data_file"]["partition"] = values;
        table.commit(vec![file]);
    }
    table.finish(table.start_manifests(2).await.rewrite.unwrap()).await.unwrap();
    let summary = |nulls, nan, lower: Json, upper: Json| json!({ "contains_null": nulls, "contains_nan": nan, "lower_bound": lower, "upper_bound": upper });
    let expected = json!([
        summary(true, false, json!((-5i64).to_le_bytes()), json!((1i64 << 40).to_le_bytes())),
        summary(false, true, json!((-1.5f64).to_le_bytes()), json!((-0.25f64).to_le_bytes())),
        summary(true, false, Json::Null, Json::Null),
    ]);
    assert_eq!(table.manifests()[0]["partitions"], expected);
}

#[tokio::test]
async fn a_name_that_avro_forbids_is_read() {
    let (mut table, _) = Table::with_files(2, 3);
    let before = table.rows();
    for manifest in table.manifests() {
        let mut file = table.store.get(text(&manifest["manifest_path"])).to_vec();
        let at = file.windows(6).position(|bytes| bytes == b"\"part\"").unwrap();
        file[at + 1..at + 5].copy_from_slice(b"1 -.");
        table.store.put(text(&manifest["manifest_path"]), file);
    }
    assert_eq!(table.compact().await, (3, 1));
    assert_eq!(table.rows(), before);
}

#[tokio::test]
async fn new_manifests_aim_for_the_target_size() {
    let mut table = Table::new(2);
    let mut random = fastrand::Rng::with_seed(1);
    for part in 0..20 {
        let mut file = table.data(Some(part), &rows(part, [0]));
        let noise = Vec::from_iter((0..1000).map(|_| random.u8(..)));
        file["data_file"]["lower_bounds"] = json!([{ "key": 3, "value": noise }]);
        table.commit(vec![file]);
    }
    table.set("commit.manifest.target-size-bytes", "10000");
    let (_, added) = merge(&mut table).await;
    assert!((3..6).contains(&added), "{added}");
}

#[tokio::test]
async fn a_merge_yields_where_another_commit_has_replaced_its_manifests() {
    let (mut table, paths) = Table::with_files(3, 3);
    let rewrite = table.start_manifests(2).await.rewrite.unwrap();
    table.append(0, [100]);
    let before = table.lineage();
    assert_eq!(table.finish(rewrite).await, Ok((3, 1)));
    assert_eq!(table.lineage(), before);

    let rewrite = table.start_manifests(2).await.rewrite.unwrap();
    table.overwrite(Vec::new(), |file| file["file_path"] == paths[0]);
    assert_says(&table.finish(rewrite).await.unwrap_err(), "replaced the manifests");
}
