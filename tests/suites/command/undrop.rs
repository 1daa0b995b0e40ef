use serac_tests::grant;

use super::{Shell, assert_line};
use crate::iceberg::fixtures::{each, with_table};

#[tokio::test]
async fn a_drop_is_listed_stripped_of_a_grant_undone_and_in_history() {
    let (rig, _) = with_table().await;
    rig.principal("bi", &[grant::on_table(&["db"], "t", "TABLE_READ_DATA")]).await;
    let shell = Shell::beside(&rig);
    assert_line(&shell.ok("readers demo.db.t").await, "bi bi bi TABLE_READ_DATA demo.db.t");
    assert!(
        shell.ok("explain demo.db.t --principal bi").await.starts_with("bi has TABLE_READ_DATA")
    );

    shell.ok("table drop demo.db.t --purge").await;
    let id = shell.json("dropped list demo").await[0]["id"].as_str().unwrap().to_owned();
    shell.ok(&format!("dropped revoke demo {id} --catalog-role bi")).await;
    shell.fails("undrop demo.db.t --view", "View does not exist").await;
    shell.ok(&format!("undrop demo.db.t --id {id} --as demo.db.u")).await;
    assert_eq!(shell.json("explain demo.db.u --principal bi").await["allowed"], false);

    rig.stack.worker().catch_up().await.unwrap();
    for command in ["history demo.db.u --limit 1", "history --limit 1"] {
        let changes = shell.json(command).await;
        assert_eq!(
            (changes.as_array().unwrap().len(), &changes[0]["action"]),
            (1, &"UNDROP_TABLE".into())
        );
    }
}

#[tokio::test]
async fn grants_on_what_was_dropped_are_listed_and_revoked_by_name() {
    let (rig, _) = with_table().await;
    let read = grant::on_table(&["db"], "t", "TABLE_READ_DATA");
    rig.principal("bi", &[]).await;
    let shell = Shell::beside(&rig);
    for is_name_in_use in [false, true] {
        // Two tables of one name, so that Polaris's call would reach only the later one.
        for _ in 0..2 {
            rig.grant("demo", "bi", &read).await;
            shell.ok("table drop demo.db.t").await;
            rig.demo.create_table(&["db"], "t").await;
        }
        if !is_name_in_use {
            shell.ok("table rename demo.db.t demo.db.u").await;
        }
        let listed = shell.json("grants --principal bi").await;
        assert_eq!(listed.as_array().unwrap().len(), 2);
        let id = listed[0]["grant"]["dropped"]["id"].as_str().unwrap();
        let line = format!("TABLE_READ_DATA dropped table demo.db.t ({id}) bi bi");
        assert_line(&shell.ok("grants --principal bi").await, &line);

        assert!(shell.ok("revoke read demo.db.t --catalog-role bi").await.contains("dropped"));
        assert_eq!(shell.json("grants --principal bi").await, serac_tests::json!([]));
        if !is_name_in_use {
            shell.ok("table rename demo.db.u demo.db.t").await;
        }
    }
}

#[tokio::test]
async fn an_id_may_start_with_a_hyphen() {
    let (rig, _) = with_table().await;
    rig.principal("bi", &[]).await;
    let shell = Shell::beside(&rig);
    for id in ["-hAAAAAAAAAAAAAA", "--AAAAAAAAAAAAAA"] {
        shell.fails(&format!("undrop demo.db.t --id {id}"), "404").await;
        shell.fails(&format!("dropped revoke demo {id} --catalog-role bi"), "404").await;
    }
}

#[tokio::test]
async fn dropped_tables_are_purged_by_name_by_id_or_all_below_a_name() {
    let (rig, _) = with_table().await;
    let shell = Shell::beside(&rig);
    for _ in 0..4 {
        shell.ok("table drop demo.db.t").await;
        rig.demo.create_table(&["db"], "t").await;
    }
    rig.demo.post("namespaces/db/tables/t/unregister", serac_tests::json!({})).await.ok();
    rig.demo.create_namespace(&["db2"]).await;
    rig.demo.create_table(&["db2"], "t").await;
    shell.ok("table drop demo.db2.t").await;
    let oldest_first = async |field| {
        Vec::from_iter(each(&shell.json("dropped list demo").await, field).into_iter().rev())
    };
    let purges = async || oldest_first("purge").await;

    shell.fails("dropped purge demo.db", "add --all").await;
    shell.fails("dropped purge demo.db.u", "no dropped table demo.db.u").await;
    shell.fails("dropped purge demo.db.t", "unregistered").await;
    let id = oldest_first("id").await[1].as_str().unwrap().to_owned();
    shell.fails(&format!("dropped purge demo.db2.t --id {id}"), "with the id").await;
    assert!(shell.ok(&format!("dropped purge demo.db.t --id {id}")).await.contains("after 20"));
    assert_eq!(purges().await, ["none", "scheduled", "none", "none", "none", "none"]);

    let all = shell.json("dropped purge demo.db --all").await;
    assert_eq!(["scheduled", "skipped"].map(|it| each(&all[it], "id").len()), [3, 1]);
    assert_eq!(purges().await[3..], ["scheduled", "none", "none"]);
    shell.ok("dropped purge demo.db2.t").await;
    assert!(shell.ok("dropped purge demo.db2 --all").await.contains("nothing to purge"));
}
