//! Deletes are applied, and their files dropped once they apply to nothing.

use crate::rig::*;

#[tokio::test]
async fn position_deletes_and_deletion_vectors_go_with_their_files() {
    for version in [2, 3] {
        let (mut table, _) = Table::with_files(version, 3);
        table.delete_where(|found| found.row.id % 2 == 0);
        table.delete_where(|found| found.row.id == 3);
        table.compact_rows().await;
        assert_eq!(table.ids(), [1, 5, 7]);
        assert!(table.delete_files().is_empty());
    }
}

#[tokio::test]
async fn a_vector_stays_when_another_in_its_puffin_file_goes() {
    let (mut table, _) = Table::with_files(3, 2);
    let other = table.append(1, 10..13);
    table.delete_where(|found| [0, 10].contains(&found.row.id));
    table.settings.min_delete_files = 5;
    assert_eq!(table.compact_rows().await, (3, 1));
    let [vector] = table.delete_files().try_into().unwrap();
    assert_eq!(vector["referenced_data_file"], other);
}

#[tokio::test]
async fn a_vector_takes_the_place_of_older_position_deletes() {
    let (mut table, paths) = Table::with_files(2, 2);
    let deletes =
        table.position_deletes(Some(0), &[(&paths[0], 0), (&paths[1], 0), (&paths[1], 77)]);
    table.commit(vec![deletes]);
    table.metadata["format-version"] = 3.into();
    table.delete_where(|found| found.row.id == 1);
    assert_eq!(table.compact_rows().await, (4, 1));
    assert_eq!(table.ids(), [2, 4, 5]);
}

#[tokio::test]
async fn a_delete_file_stays_while_a_large_file_needs_it() {
    let (mut table, paths) = Table::with_files(2, 2);
    let large = table.append(0, 100..1100);
    let shared = table.position_deletes(Some(0), &[(&paths[0], 0), (&large, 0)]);
    let not_shared = table.position_deletes(Some(0), &[(&paths[0], 1), (&paths[1], 0)]);
    let by_key = table.equality_deletes(Some(0), &[1], &rows(0, [5, 105]));
    table.commit(vec![shared, not_shared, by_key]);
    (table.settings.target_file_bytes, table.settings.min_delete_files) = (16_000, 4);
    assert_eq!(table.compact_rows().await, (3, 1));
    assert_eq!(table.delete_files().len(), 2);

    table.settings.min_delete_files = 2;
    table.compact_rows().await;
    assert!(table.delete_files().is_empty());
}

#[tokio::test]
async fn an_equality_delete_removes_only_older_rows() {
    let (mut table, _) = Table::with_files(2, 1);
    let upsert = vec![
        table.equality_deletes(Some(0), &[1], &rows(0, [0, 1])),
        table.data(Some(0), &rows(0, [1, 9])),
    ];
    table.commit(upsert);
    table.append(0, [0]);
    table.compact_rows().await;
    assert_eq!(table.ids(), [0, 1, 2, 9]);
}

#[tokio::test]
async fn a_position_delete_removes_rows_of_its_own_commit() {
    let (mut table, _) = Table::with_files(2, 1);
    let data = table.data(Some(0), &rows(0, [7, 8]));
    let deletes = table.position_deletes(Some(0), &[(text(&data["data_file"]["file_path"]), 0)]);
    table.commit(vec![data, deletes]);
    table.compact_rows().await;
    assert_eq!(table.ids(), [0, 1, 2, 8]);
}

#[tokio::test]
async fn nulls_are_equal_and_only_an_unpartitioned_delete_is_global() {
    let mut table = Table::new(2);
    table.append(0, [0, 1, 2, 3, 5]);
    table.append(1, [0, 1, 2, 3, 5]);
    let without_name = table.equality_deletes(Some(0), &[3], &rows(0, [0]));
    let everywhere = table.equality_deletes(None, &[3, 1], &rows(0, [2, 5]));
    table.commit(vec![without_name, everywhere]);
    assert_eq!(table.compact_rows().await, (4, 2));
    let left: Vec<_> = table.rows().iter().map(|row| (row.id, row.part)).collect();
    assert_eq!(left, [(0, 1), (1, 0), (1, 1), (3, 0), (3, 1)]);
}

#[tokio::test]
async fn no_file_is_written_when_no_row_is_left() {
    for is_sorted in [false, true] {
        let (mut table, _) = Table::with_files(3, 2);
        if is_sorted {
            table.sort_by(&[(1, "identity", "asc", "nulls-last")]);
        }
        table.delete_where(|_| true);
        assert_eq!(table.compact_rows().await, (4, 0));
        assert!(table.live().is_empty());
    }
}

#[tokio::test]
async fn delete_files_that_apply_to_nothing_are_dropped_by_themselves() {
    let (mut table, paths) = Table::with_files(2, 2);
    table.delete_where(|found| found.row.id == 0);
    let elsewhere = table.equality_deletes(Some(9), &[1], &rows(9, [4]));
    table.overwrite(vec![elsewhere], |file| file["file_path"] == paths[0]);
    assert_eq!(table.compact_rows().await, (2, 0));
}

#[tokio::test]
async fn positions_and_row_ids_run_on_through_a_file_of_many_batches() {
    let mut table = Table::new(3);
    table.append(0, 0..20_000);
    table.delete_where(|found| found.row.id % 4096 < 2);
    table.compact().await;
    let found = table.scan().into_iter().map(|found| (found.row.id, found.lineage.unwrap().0));
    assert!(found.eq((0..20_000).filter(|id| id % 4096 >= 2).map(|id| (id, id))));
}
