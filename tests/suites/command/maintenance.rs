use std::cell::Cell;
use std::time::Duration;

use serac_tests::{Value, grant, json};

use super::{Ran, Shell, assert_line};
use crate::iceberg::fixtures::{T, create_view, each, set};
use crate::maintenance::{HOUR, Lake};

/// `db.t`, with two of its three snapshots old enough to expire.
async fn overdue() -> (Lake, Shell) {
    let lake = Lake::with_history().await;
    lake.wait(HOUR * 24 * 6).await;
    let shell = Shell::beside(&lake.rig);
    (lake, shell)
}

/// Runs the command while a worker takes the runs that it asks for.
async fn with_worker(lake: &Lake, shell: &Shell, line: &str) -> Ran {
    let has_ended = Cell::new(false);
    let command = async {
        let ran = shell.run(line).await;
        has_ended.set(true);
        ran
    };
    let worker = async {
        while !has_ended.get() {
            lake.work().await;
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::join!(command, worker).0
}

#[tokio::test]
async fn maintenance_is_enabled_run_undone_resumed_and_disabled() {
    let (lake, shell) = overdue().await;
    let enabled = shell.ok("maintenance enable demo.db.t --keep-days 2").await;
    for words in ["last 2 days, and at least 1 snapshot", "for 7 days", "undo demo.db.t"] {
        assert!(enabled.contains(words), "{enabled}");
    }
    let ran = with_worker(&lake, &shell, "maintenance run demo.db.t").await;
    assert_line(&ran.ok(), "demo.db.t 3 -> 1 - 0 -> - - expired 2 snapshots");
    assert_line(ran.complaints(), "[1/1] demo.db.t: expired 2 snapshots");
    assert_eq!(lake.snapshots().await, [3]);
    let status = shell.ok("maintenance status demo.db.t").await;
    assert!(status.contains(", expired 2 snapshots") && status.contains("2, the first until"));

    shell.fails("maintenance undo demo.db.t --since 2999-01-01", "since that time").await;
    let undone = shell.ok("maintenance undo demo.db.t --since 2001-01-01T00:00:00Z").await;
    assert!(undone.contains("Brought back 2 snapshots") && undone.contains("resume demo.db.t"));
    let paused = with_worker(&lake, &shell, "maintenance run demo.db.t").await.ok();
    assert!(paused.contains("changed nothing") && paused.contains("An undo has paused it"));
    assert_eq!(lake.snapshots().await, [1, 2, 3]);

    assert_eq!(shell.json("maintenance resume demo.db.t").await, json!({}));
    let ran = with_worker(&lake, &shell, "maintenance run demo --json").await.ok();
    let table = &ran.parse::<Value>().unwrap()[0];
    assert_eq!((&table["name"], &table["snapshots"]), (&json!("demo.db.t"), &json!(1)));
    assert_eq!((&table["run"]["snapshots-expired"], &table["failures"]), (&json!(2), &json!([])));
    assert_eq!(shell.json("maintenance disable demo.db.t").await["enabled"], false);
}

#[tokio::test]
async fn status_and_a_dry_run_show_what_is_due_where_maintenance_is_off() {
    let (lake, shell) = overdue().await;
    let due = "due snapshot expiry 2 snapshots have passed their retention";
    let summary = shell.ok("maintenance status demo.db.t").await;
    for line in ["Maintenance: off", "Snapshots: 3", "Data size: -", "Last run: -", due] {
        assert_line(&summary, line);
    }
    let listing = shell.ok("maintenance status demo").await;
    let row: Vec<_> = listing.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!(row[..5], ["demo.db.t", "off", "3", "-", "-"]);
    assert!(row[5].starts_with('~') && row.ends_with(&["-", "due"]), "{listing}");
    assert_line(&listing, &format!("demo.db.t {due}"));
    for name in ["demo", "demo.db", "demo.db.t"] {
        assert_eq!(
            each(&shell.json(&format!("maintenance status {name}")).await, "name"),
            ["demo.db.t"]
        );
    }

    shell.fails("maintenance run demo.db", "serac maintenance enable demo.db").await;
    for is_on in [false, true] {
        let dry = shell.ok("maintenance run demo --dry-run").await;
        assert_line(&dry, &format!("demo.db.t {due}"));
        assert_eq!(dry.contains("Maintenance is off"), !is_on);
        shell.ok("maintenance enable demo").await;
    }
    let run = lake.own().get("namespaces/db/tables/t/maintenance/run").await.ok();
    assert_eq!(run["finished"], true, "none was asked for");
}

#[tokio::test]
async fn a_run_takes_every_table_that_is_on_and_fails_for_those_that_fail() {
    let lake = Lake::with_history().await;
    let (rig, shell) = (&lake.rig, Shell::beside(&lake.rig));
    let names = Vec::from_iter((0..10).map(|n| format!("n{n:02}")));
    for name in &names {
        rig.demo.create_table(&["db"], name).await;
    }
    shell.ok("maintenance enable demo.db").await;
    shell.ok("maintenance disable demo.db.n00").await;
    rig.demo.post(T, set("history.expire.min-snapshots-to-keep", "many")).await.ok();

    let ran = with_worker(&lake, &shell, "maintenance run demo --json").await;
    ran.failed("maintenance failed for 1 of 10 tables");
    ran.failed("because their maintenance is off: 1");
    let tables: Value = ran.stdout.parse().unwrap();
    let expected = names[1..].iter().map(String::as_str).chain(["t"]);
    assert_eq!(each(&tables, "name"), Vec::from_iter(expected.map(|it| format!("demo.db.{it}"))));
    assert!(each(&tables, "run").iter().all(|run| run["requested"] == true));
    assert!(tables[9]["failures"][0]["reason"].as_str().unwrap().contains("history.expire"));
}

#[tokio::test]
async fn a_run_that_does_not_start_or_is_refused_says_so() {
    let lake = Lake::empty().await;
    let shell = Shell::beside(&lake.rig);
    shell.ok("maintenance enable demo").await;
    shell.fails("maintenance run demo --start-timeout 0", "serac dev --no-worker").await;

    let read = [grant::on_catalog("TABLE_READ_DATA")];
    let reader = lake.rig.create_principal("demo", "reader", &read).await;
    let reader = Shell::new()
        .with("SERAC_URL", lake.rig.stack.url())
        .with("SERAC_CLIENT_ID", &reader.client_id)
        .with("SERAC_CLIENT_SECRET", reader.client_secret.expose());
    reader.ok("maintenance status demo.db.t").await;
    reader.fails("maintenance run demo.db.t", "TABLE_WRITE_DATA").await;
}

#[tokio::test]
async fn bad_arguments_are_named() {
    let lake = Lake::empty().await;
    create_view(&lake.rig.demo, "v").await.ok();
    let shell = Shell::beside(&lake.rig);
    for (line, words) in [
        ("enable demo --keep-days NaN", "finite"),
        ("enable demo --keep-days=-1", "keep-days must be from 0"),
        ("enable demo --keep-snapshots 0", "at least 1"),
        ("enable demo.db.v", "not for view demo.db.v"),
        ("status demo.db.absent", "nothing is named"),
        ("undo demo.db", "CATALOG.NAMESPACE.NAME"),
        ("undo demo.db.t --since yesterday", "Write it as"),
        ("undo demo.db.t", "nothing to undo"),
    ] {
        shell.fails(&format!("maintenance {line}"), words).await;
    }
    assert_eq!(lake.health().await["enabled"], false);
}
