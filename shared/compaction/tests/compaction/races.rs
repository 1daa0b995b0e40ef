//! Other commits land between the rewrite and its own.

use serac_model::Proposal;

use crate::rig::*;

/// Returns why the rewrite conflicts with `race`, after checking that it leaves nothing behind.
async fn conflict(table: &mut Table, race: impl FnOnce(&mut Table)) -> String {
    let mut rewrite = table.start().await;
    rewrite.propose(table.json()).await.unwrap();
    race(table);
    let reason = table.finish(rewrite).await.unwrap_err();
    let state = table.store.state();
    assert!(state.writes.iter().all(|path| !state.files.contains_key(path)));
    reason
}

#[tokio::test]
async fn a_row_that_was_deleted_meanwhile_does_not_come_back() {
    for version in [2, 3] {
        let (mut table, _) = Table::with_files(version, 2);
        let reason = conflict(&mut table, |table| table.delete_where(|it| it.row.id == 4)).await;
        assert_says(&reason, "has deleted rows");
    }
    let (mut table, paths) = Table::with_files(2, 2);
    let deletes = table.position_deletes(Some(0), &[("another file", 0), (&paths[1], 0)]);
    assert_says(
        &conflict(&mut table, |table| table.commit(vec![deletes])).await,
        "has deleted rows",
    );
}

#[tokio::test]
async fn a_source_must_be_live_as_it_was() {
    let (mut table, paths) = Table::with_files(2, 3);
    let removal = |table: &mut Table| table.overwrite(Vec::new(), |it| it["file_path"] == paths[0]);
    assert_says(&conflict(&mut table, removal).await, "removed or changed");

    let mut again = table.live().remove(0);
    (again["status"], again["sequence_number"]) = (1.into(), ().into());
    let path = again["data_file"]["file_path"].clone();
    let added_again =
        |table: &mut Table| table.overwrite(vec![again], |it| it["file_path"] == path);
    assert_says(&conflict(&mut table, added_again).await, "removed or changed");
}

#[tokio::test]
async fn a_rollback_of_a_delete_does_not_lose_its_rows() {
    for by_key in [false, true] {
        let (mut table, _) = Table::with_files(2, 2);
        let before = table.head().clone();
        match by_key {
            true => {
                let deletes = table.equality_deletes(None, &[1], &rows(0, [4]));
                table.commit(vec![deletes]);
            }
            false => table.delete_where(|found| found.row.id == 4),
        }
        assert_says(
            &conflict(&mut table, |table| table.roll_back(&before)).await,
            "removed or changed",
        );
    }
}

#[tokio::test]
async fn an_older_equality_delete_that_returns_is_a_conflict() {
    let (mut table, _) = Table::with_files(2, 2);
    let without = table.head().clone();
    let deletes = table.equality_deletes(Some(0), &[1], &rows(0, [4]));
    table.commit(vec![deletes]);
    let with = table.head().clone();
    table.roll_back(&without);
    table.append(1, [9]);
    assert_says(&conflict(&mut table, |table| table.roll_back(&with)).await, "has deleted rows");
}

#[tokio::test]
async fn a_dropped_delete_file_must_not_be_needed_again() {
    let (mut table, _) = Table::with_files(2, 2);
    let other = table.append(1, 10..12);
    table.delete_where(|found| found.row.id == 10);
    let with = table.head().clone();
    table.overwrite(Vec::new(), |file| file["file_path"] == other);
    assert_says(&conflict(&mut table, |table| table.roll_back(&with)).await, "dropped delete file");
}

#[tokio::test]
async fn a_change_of_how_files_are_read_is_a_conflict() {
    let changes: [Case; 5] = [
        (|table| table.set_schema([optional(1, "id", "long")]), "schema has changed"),
        (|table| table.set("schema.name-mapping.default", "[]"), "mapping has changed"),
        (|table| table.set("encryption.key-id", "k"), "encrypted"),
        (|table| table.metadata["format-version"] = 3.into(), "version has changed"),
        (|table| table.metadata["table-uuid"] = "another".into(), "Another table"),
    ];
    for (change, reason) in changes {
        assert_says(&conflict(&mut Table::with_files(2, 2).0, change).await, reason);
    }
}

#[tokio::test]
async fn upserts_neither_conflict_nor_come_undone() {
    let (mut table, _) = Table::with_files(2, 3);
    let start = table.head()["sequence-number"].clone();
    let rewrite = table.start().await;
    for id in [1, 4] {
        // A key that changes twice in one checkpoint also gets a position delete.
        let data = table.data(Some(0), &rows(0, [id, id]));
        let first = table.position_deletes(Some(0), &[(text(&data["data_file"]["file_path"]), 0)]);
        let old = table.equality_deletes(Some(0), &[1], &rows(0, [id]));
        table.overwrite(vec![data, first, old], |_| false);
    }
    // Expiry leaves no history to compare.
    table.metadata["snapshots"] = vec![table.head().clone()].into();
    assert_eq!(table.finish(rewrite).await, Ok((3, 1)));
    assert_eq!(table.ids(), Vec::from_iter(0..9));

    let ours = |status: i32| {
        let entries = table.entries().into_iter().filter(|it| it["status"] == status);
        Vec::from_iter(entries.filter(|it| it["snapshot_id"] == table.head()["snapshot-id"]))
    };
    assert_eq!(ours(1)[0]["sequence_number"], start);
    assert_eq!(ours(1)[0]["file_sequence_number"], table.head()["sequence-number"]);
    // These tell a writer that began earlier that the files which it deletes from are gone.
    assert_eq!(ours(2).len(), 3);
}

#[tokio::test]
async fn a_retry_reads_only_what_is_new_and_writes_only_a_list() {
    let (mut table, _) = Table::with_files(3, 20);
    let mut rewrite = table.start().await;
    rewrite.propose(table.json()).await.unwrap();
    table.append(0, [100]);
    let before = table.lineage();
    let counts = |table: &Table| {
        let state = table.store.state();
        (state.reads.len(), state.writes.len())
    };
    let (reads, writes) = counts(&table);
    assert_eq!(table.finish(rewrite).await, Ok((20, 1)));
    assert_eq!(counts(&table), (reads + 2, writes + 1));
    assert_eq!(table.lineage(), before);
    let state = table.store.state();
    assert_eq!(state.writes.iter().filter(|path| !state.files.contains_key(*path)).count(), 1);
}

#[tokio::test]
async fn no_file_is_spare_after_a_commit_whose_reply_was_lost() {
    for is_expired in [false, true] {
        let (mut table, _) = Table::with_files(2, 2);
        let mut rewrite = table.start().await;
        let Ok(Proposal::Snapshot { json, .. }) = rewrite.propose(table.json()).await else {
            panic!()
        };
        table.accept(&json);
        if is_expired {
            table.overwrite(Vec::new(), |_| false);
            table.metadata["snapshots"] = vec![table.head().clone()].into();
        }
        assert_says(
            &rewrite.propose(table.json()).await.err().unwrap().message,
            "committed already",
        );
        assert!(rewrite.spare_files().is_empty());
    }
}
