use serac_tests::json;

use super::{Shell, assert_line};
use crate::iceberg::fixtures::{T, each, table};
use crate::rollback::{evolve, head, moment, record, with_written, write};

#[tokio::test]
async fn a_rollback_shows_its_plan_asks_and_says_how_to_undo_it() {
    let rig = with_written(&["t", "u"]).await;
    let (shell, before) = (Shell::beside(&rig), moment(&rig));
    write(&rig, "t", 2).await;
    rig.demo.delete(table("u")).await.expect(204);
    record(&rig).await;
    let command = format!("rollback demo.db --to {before}");

    let plan = shell.ok(&format!("{command} --dry-run")).await;
    assert_line(&plan, "demo.db.t table roll back moved main from snapshot 2 to snapshot 1");
    assert_line(&plan, "demo.db.u table undrop");
    assert!(plan.contains(&before) && plan.contains("one atomic step"), "{plan}");
    for answer in ["", "n\n"] {
        shell.feed(&command, answer).await.failed("nothing was changed");
    }
    assert_eq!(head(&rig, "t").await, 2);

    let done = shell.feed(&command, "y\r\n").await.ok();
    assert_eq!([head(&rig, "t").await, head(&rig, "u").await], [1, 1]);
    let (_, undo) = done.split_once("run: serac ").unwrap();
    assert_eq!(shell.json(&format!("{undo} --yes")).await["stage"], "done");
    assert_eq!((head(&rig, "t").await, rig.demo.get(table("u")).await.status), (json!(2), 404));

    let planned = shell.json("rollback demo.db.t --to-snapshot 1 --dry-run").await;
    let resume = format!("--resume {} --yes", planned["id"].as_str().unwrap());
    shell.fails(&format!("rollback demo.db {resume}"), "is for demo.db.t").await;
    shell.ok(&format!("rollback demo.db.t {resume}")).await;
    assert_eq!(head(&rig, "t").await, 1);
    shell.fails("rollback demo.db.t --to-snapshot 9 --yes", "--skip-blocked").await;
    shell.fails("rollback demo.db", "--to").await;
}

#[tokio::test]
async fn history_takes_any_name_and_filters() {
    let rig = with_written(&["t"]).await;
    rig.demo.create_namespace(&["db", "inner"]).await;
    rig.demo.post(T, evolve()).await.ok();
    record(&rig).await;
    let shell = Shell::beside(&rig);
    for name in ["", "demo", "demo.db", "demo.db.t"] {
        let shown = shell
            .ok(&format!(
                "history {name} --kind schema --since '1h ago' --principal root --limit 1"
            ))
            .await;
        assert_line(&shown, "renamed column id to key");
    }
    assert_eq!(each(&shell.json("history demo.db.inner").await, "action"), ["CREATE_NAMESPACE"]);
    assert_eq!(shell.json("history demo.db --until '1h ago'").await, json!([]));
    shell.fails("history demo.db.none", "404").await;
    shell.fails("history demo.db --inherited", "table or view").await;
    shell.fails("history --kind grants", "The kinds are").await;
}

#[tokio::test]
async fn protection_is_set_shown_and_lifted_and_an_erasure_asks() {
    let rig = with_written(&["t"]).await;
    let shell = Shell::beside(&rig);
    shell.ok("protect demo.db").await;
    shell.fails("table drop demo.db.t", "namespace db is protected").await;
    assert!(shell.ok("unprotect demo.db.t").await.contains("as a part of namespace demo.db"));
    shell.ok("unprotect demo.db").await;
    assert_eq!(shell.json("protect demo.db.t --show").await["protected"], false);

    shell.ok("table drop demo.db.t").await;
    shell.feed("erase demo.db.t", "y\n").await.failed("nothing was erased");
    shell.feed("erase demo.db.t --timeout 0", "t\n").await.failed("stays queued");
    rig.stack.worker().catch_up().await.unwrap();
    assert_eq!(shell.json("dropped list demo").await, json!([]));
}
