//! History with its filters, a rollback's pages, and the way to what was dropped.

use serac_tests::json;

use super::{Browser, Rendered, links};
use crate::iceberg::fixtures::{T, set, table};
use crate::rollback::{evolve, head, moment, own, record, with_written, write};

const TABLE: &str = "table?catalog=demo&ns=db&name=t";

#[tokio::test]
async fn a_namespace_is_rolled_back_from_its_history() {
    let rig = with_written(&["t"]).await;
    let before = moment(&rig);
    write(&rig, "t", 2).await;
    rig.demo.post(T, set("note", "<b>bold</b>")).await.ok();
    record(&rig).await;
    let mut root = Browser::root(&rig).await;
    let history = "browse?catalog=demo&ns=db&tab=history";
    let all = root.open(history).await;
    assert!(
        all.contains("(snapshot 2)") && all.contains("bold") && !all.contains("<b>bold"),
        "{all}"
    );
    assert!(!root.open(&format!("{history}&change=properties")).await.contains("(snapshot 2)"));
    root.get(&format!("{history}&since=noon")).await.shows(200, "is not a time");

    let form = links(&all, "Roll back").remove(0);
    root.submit(&form, "plan", &[("to", "noon")]).await.shows(400, "is not a time");
    let plan =
        root.submit(&form, "plan", &[("to", &before)]).await.header("location").unwrap().to_owned();
    let plan = plan.rsplit('/').next().unwrap();
    root.get(plan).await.shows(200, "moved main from snapshot 2 to snapshot 1");
    assert_eq!(head(&rig, "t").await, 2);
    root.submit(plan, "apply", &[]).await.redirects();
    root.get(plan).await.shows(200, "Undo this rollback");
    assert_eq!(head(&rig, "t").await, 1);
}

#[tokio::test]
async fn schemas_and_snapshots_name_who_made_them_even_once_they_have_expired() {
    let rig = with_written(&["t"]).await;
    let job = rig.principal("job", &[serac_tests::grant::on_catalog("TABLE_WRITE_DATA")]).await;
    job.demo().post(T, evolve()).await.ok();
    job.demo().post(T, crate::rollback::prepare_write(&rig, "t", 2).await).await.ok();
    let expire = json!({ "action": "remove-snapshots", "snapshot-ids": [1] });
    rig.demo.post(T, json!({ "requirements": [], "updates": [expire] })).await.ok();
    record(&rig).await;
    let mut root = Browser::root(&rig).await;
    let schemas = root.get(&format!("{TABLE}&tab=schema")).await;
    schemas.shows(200, "By job at");
    schemas.shows(200, "By root at");
    let snapshots = root.get(&format!("{TABLE}&tab=snapshots")).await;
    snapshots.shows(200, ">job</span>");
    snapshots.shows(200, "(snapshot 1)<p class=\"muted\">By root at");
}

#[tokio::test]
async fn a_page_says_that_its_table_is_protected_or_where_it_went() {
    let rig = with_written(&["t", "other"]).await;
    let mut root = Browser::root(&rig).await;
    own(&rig.root).put("protection", json!({})).await.ok();
    root.get(TABLE).await.shows(200, ">protected<");
    own(&rig.root).delete("protection").await.ok();
    rig.demo.delete(T).await.expect(204);
    rig.demo.delete(table("other")).await.expect(204);

    let way = links(&root.get(TABLE).await.text(), "Find it under Dropped").remove(0);
    rig.demo.create_table(&["db"], "t").await;
    let dropped = root.open(&way).await;
    assert!(dropped.contains("its name is taken") && !dropped.contains("db.other"), "{dropped}");
    assert!(!root.get(&format!("{TABLE}x")).await.text().contains("Find it"));
}
