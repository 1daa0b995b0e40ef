//! What maintenance does with a compactor's result.

use async_trait::async_trait;
use bytes::Bytes;
use serac_model::{Compaction, DataCompaction, FileCounts, Proposal, Result, Rewrite, TableIo};

use super::*;
use crate::after_commit::events;

/// By default it finds nothing to do.
#[derive(Default)]
pub struct Scripted {
    /// A file to write, and the only head on which it may be committed, if there is just one.
    rewrite: Option<(String, Option<i64>)>,
    left_for_engine: Vec<String>,
    has_more: bool,
}

struct Rewritten {
    file: String,
    only_on: Option<i64>,
    is_needed: bool,
}

fn nothing() -> Compaction {
    let found = FileCounts { data_files: 7, delete_files: 0, manifests: 7, bytes: 28 };
    Compaction { found, rewrite: None, has_more: false, left_for_engine: Vec::new() }
}

#[async_trait]
impl Compactor for Scripted {
    async fn compact_data(
        &self,
        io: Arc<dyn TableIo>,
        _: Bytes,
        _: &DataCompaction,
    ) -> Result<Compaction> {
        let (left_for_engine, has_more) = (self.left_for_engine.clone(), self.has_more);
        let mut compaction = Compaction { left_for_engine, has_more, ..nothing() };
        if let Some((file, only_on)) = self.rewrite.clone() {
            io.write(&file, avro::manifest_list(&[]).into()).await?;
            compaction.rewrite = Some(Box::new(Rewritten { file, only_on, is_needed: false }));
        }
        Ok(compaction)
    }

    async fn compact_manifests(&self, _: Arc<dyn TableIo>, _: Bytes, _: u64) -> Result<Compaction> {
        Ok(nothing())
    }
}

#[async_trait]
impl Rewrite for Rewritten {
    async fn propose(&mut self, metadata: Bytes) -> Result<Proposal> {
        let loaded = json!({ "metadata": serde_json::from_slice::<Value>(&metadata).unwrap() });
        self.is_needed =
            self.only_on.is_none_or(|head| loaded["metadata"]["current-snapshot-id"] == head);
        if !self.is_needed {
            return Ok(Proposal::Conflict("A file has gained a delete".into()));
        }
        let mut snapshot = append(&loaded, 99)["updates"][0]["snapshot"].take();
        snapshot["manifest-list"] = self.file.as_str().into();
        snapshot["summary"]["operation"] = "replace".into();
        Ok(Proposal::Snapshot { json: snapshot.to_string(), removed: 7, added: 1 })
    }

    fn spare_files(&self) -> Vec<String> {
        Vec::from_iter((!self.is_needed).then(|| self.file.clone()))
    }
}

/// Runs a compaction, and has a writer commit snapshot 4 just before its swap.
async fn raced(only_on: Option<i64>) -> Lake {
    let lake = Lake::with_history().await;
    let mut main = set_ref("main", "branch", 3);
    main["min-snapshots-to-keep"] = 9.into();
    lake.update(main.clone()).await;
    lake.enable(json!({})).await;
    lake.wait(HOUR).await;
    let compactor = Scripted {
        rewrite: Some((lake.path("metadata/new.avro"), only_on)),
        ..Scripted::default()
    };
    let pause = lake.rig.aws.next("UpdateItem").mentioning("system$maintenance").pause();
    tokio::join!(lake.work_with(Arc::new(compactor)), async {
        pause.reached().await;
        let mut commit = append(&lake.load().await, 4);
        commit["updates"][1]["min-snapshots-to-keep"] = 9.into();
        lake.demo().post(T, commit).await.ok();
        pause.release();
    });
    lake
}

#[tokio::test]
async fn a_compaction_yields_to_a_writer_and_goes_on_top_of_it() {
    let lake = raced(None).await;
    let metadata = &lake.load().await["metadata"];
    assert_eq!(
        metadata["refs"]["main"],
        json!({ "snapshot-id": 99, "type": "branch", "min-snapshots-to-keep": 9 })
    );
    assert_eq!(metadata["snapshots"][4]["parent-snapshot-id"], 4);
    let run = &lake.health().await["last-run"];
    assert_eq!((&run["before"]["data-files"], &run["files-compacted"]), (&json!(7), &json!(7)));
    assert!(lake.has("metadata/new.avro").await);
}

#[tokio::test]
async fn a_compaction_that_a_writer_has_made_wrong_leaves_no_file_and_says_why() {
    let lake = raced(Some(3)).await;
    assert_eq!(lake.snapshots().await, [1, 2, 3, 4]);
    assert!(!lake.has("metadata/new.avro").await);
    let stuck = &lake.health().await["stuck"][0];
    assert!(stuck["reason"].as_str().unwrap().ends_with("A file has gained a delete"), "{stuck}");
}

#[tokio::test]
async fn a_turn_that_finds_only_files_for_an_engine_is_not_repeated() {
    let lake = Lake::with_history().await;
    lake.enable(json!({})).await;
    lake.wait(HOUR).await;
    let left_for_engine = vec!["A file has INT96 timestamps.".into()];
    lake.work_with(Arc::new(Scripted { left_for_engine, has_more: true, rewrite: None })).await;
    let stuck = &lake.health().await["stuck"][0];
    assert!(stuck["reason"].as_str().unwrap().contains("INT96"), "{stuck}");
}

/// Commits snapshot 4 as a compaction by `engine`. Gives an append of snapshot 5 that began before.
async fn overtaken(lake: &Lake, engine: &str, existing_files: i32) -> Value {
    let before = lake.load().await;
    let manifest = |id: i64, existing| (lake.path(&format!("metadata/m{id}.avro")), id, existing);
    lake.put("metadata/snap-4.avro", avro::full_manifest_list(&[manifest(4, 0)])).await;
    lake.put(
        "metadata/snap-5.avro",
        avro::full_manifest_list(&[manifest(5, existing_files), manifest(3, 0)]),
    )
    .await;
    let (mut compaction, mut append) = (append(&before, 4), append(&before, 5));
    compaction["updates"][0]["snapshot"]["summary"] = json!({ "operation": "replace", "engine-name": engine, "total-records": "20", "total-files-size": "9" });
    append["updates"][0]["snapshot"]["summary"] = json!({ "operation": "append", "added-records": "1", "total-records": "31", "total-files-size": "99" });
    lake.demo().post(T, compaction).await.ok();
    append
}

#[tokio::test]
async fn an_append_that_a_compaction_overtook_lands_on_top_of_it() {
    let lake = Lake::with_history().await;
    let append = overtaken(&lake, "serac", 0).await;
    transaction(&lake.demo(), vec![("t", append)]).await.expect(204);
    let snapshot = &lake.load().await["metadata"]["snapshots"][4];
    assert_eq!(
        (&snapshot["parent-snapshot-id"], &snapshot["sequence-number"]),
        (&json!(4), &json!(5))
    );
    assert_eq!(
        snapshot["summary"],
        json!({ "operation": "append", "added-records": "1", "total-records": "21" })
    );
    let list = lake.rig.s3().get(text(snapshot, "/manifest-list")).await;
    let expected = [(lake.path("metadata/m4.avro"), 4), (lake.path("metadata/m5.avro"), 5)];
    assert_eq!(avro::sequence_numbers(&list.body), expected);
}

#[tokio::test]
async fn any_other_conflict_is_left_to_the_writer() {
    for (engine, existing_files, operation) in
        [("spark", 0, "append"), ("serac", 2, "append"), ("serac", 0, "overwrite")]
    {
        let lake = Lake::with_history().await;
        let mut commit = overtaken(&lake, engine, existing_files).await;
        commit["updates"][0]["snapshot"]["summary"]["operation"] = operation.into();
        lake.demo().post(T, commit).await.expect(409);
    }
}

#[tokio::test]
async fn compaction_waits_a_week_for_a_branch_to_be_published() {
    let lake = Lake::with_history().await;
    lake.write(4, &["kept", "4"], &["3"]).await;
    lake.update(set_ref("audit", "branch", 4)).await;
    lake.update(set_ref("main", "branch", 3)).await;
    lake.enable(json!({})).await;
    for (days, head) in [(6, 3), (2, 99)] {
        lake.wait(HOUR * 24 * days).await;
        let rewrite = Some((lake.path("metadata/new.avro"), None));
        lake.work_with(Arc::new(Scripted { rewrite, ..Scripted::default() })).await;
        assert_eq!(lake.load().await["metadata"]["current-snapshot-id"], head);
    }
}

#[tokio::test]
async fn a_compactor_cannot_write_outside_the_tables_folders() {
    let lake = Lake::with_history().await;
    lake.enable(json!({})).await;
    lake.wait(HOUR).await;
    let outside = format!("{}-other/new.avro", lake.folder);
    lake.work_with(Arc::new(Scripted {
        rewrite: Some((outside.clone(), None)),
        ..Scripted::default()
    }))
    .await;
    assert_eq!(lake.rig.s3().get(&outside).await.status, 404);
    assert!(lake.stuck("data-compaction").await.contains("outside the table's folders"));
}

#[tokio::test]
async fn what_serac_cannot_rewrite_is_offered_to_an_engine_once_a_day() {
    let lake = Lake::with_history().await;
    lake.enable(json!({})).await;
    for (hours, asked) in [(1, 1), (7, 1), (18, 2)] {
        lake.wait(HOUR * hours).await;
        lake.work_with(Arc::new(Scripted {
            rewrite: None,
            left_for_engine: vec!["It has ORC files.".into()],
            ..Scripted::default()
        }))
        .await;
        assert_eq!(events(&lake.rig, "serac.rewrite_due").len(), asked);
    }
    let data = &events(&lake.rig, "serac.rewrite_due")[0]["data"];
    assert_eq!((&data["name"], &data["reason"]), (&json!("t"), &json!("It has ORC files.")));
    assert!(lake.stuck("data-compaction").await.contains("ORC"));
}
