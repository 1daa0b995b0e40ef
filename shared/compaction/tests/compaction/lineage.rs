//! Version 3's row ids.

use std::collections::HashSet;

use crate::rig::*;

fn assert_distinct_ids(table: &Table) {
    let ids: HashSet<_> = table.scan().iter().map(|found| found.lineage.unwrap().0).collect();
    assert_eq!(ids.len(), table.rows().len());
    assert!(ids.iter().all(|id| *id < number(&table.metadata["next-row-id"])));
}

#[tokio::test]
async fn rows_keep_their_ids_and_sequence_numbers_through_two_rewrites() {
    let mut table = Table::new(3);
    // The file of partition 1 inherits its ids from the files before it in the manifest.
    let files = [(0, 0), (1, 10), (0, 20)]
        .map(|(part, id)| table.data(Some(part), &rows(part, id..id + 3)));
    table.commit(files.into());
    table.append(0, [30]);
    table.delete_where(|found| found.row.id == 21);
    table.compact_rows().await;
    table.append(0, [40]);
    table.compact_rows().await;

    let lineage: Vec<_> = table.scan().iter().map(|found| found.lineage.unwrap()).collect();
    assert_eq!(
        lineage[..9],
        [(0, 1), (1, 1), (2, 1), (3, 1), (4, 1), (5, 1), (6, 1), (8, 1), (9, 2)]
    );
    assert_distinct_ids(&table);
}

#[tokio::test]
async fn the_first_commit_after_an_upgrade_gives_every_row_an_id() {
    for version in [1, 2] {
        for of_manifests in [false, true] {
            let (mut table, _) = Table::with_files(version, 2);
            let other = table.data(None, &rows(1, 10..13));
            table.commit(vec![other]);
            table.metadata["format-version"] = 3.into();
            let before = table.rows();
            let rewrite = match of_manifests {
                true => table.start_manifests(2).await.rewrite.unwrap(),
                false => table.start().await,
            };
            table.finish(rewrite).await.unwrap();
            assert_eq!(table.rows(), before);
            assert_distinct_ids(&table);
        }
    }
}

#[tokio::test]
async fn ids_that_another_commit_gave_meanwhile_are_not_lost() {
    let (mut table, _) = Table::with_files(2, 2);
    table.metadata["format-version"] = 3.into();
    let rewrite = table.start().await;
    table.append(1, [10]);
    assert_says(&table.finish(rewrite).await.unwrap_err(), "removed or changed");
}
