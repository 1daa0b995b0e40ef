//! All that stops a rollback, each time with nothing changed.

use serac_tests::grant;

use super::*;

/// `a` and `b` were at snapshot 1 at the moment, and are at 2.
async fn damaged() -> (Rig, String) {
    let rig = with_written(&["a", "b"]).await;
    let before = moment(&rig);
    write(&rig, "a", 2).await;
    write(&rig, "b", 2).await;
    (rig, before)
}

async fn heads(rig: &Rig) -> [Value; 2] {
    [head(rig, "a").await, head(rig, "b").await]
}

#[tokio::test]
async fn a_request_that_makes_no_sense_is_told_why() {
    let (rig, before) = damaged().await;
    for (body, status, words) in [
        (json!({ "path": ["db"] }), 400, "either a time or a snapshot"),
        (json!({ "path": ["db"], "to": "02:00" }), 400, "is not a time"),
        (json!({ "path": ["db"], "to": "2999-01-01" }), 400, "still to come"),
        (json!({ "path": ["db"], "to": "1999-01-01" }), 400, "goes back only to"),
        (json!({ "path": ["db"], "to-snapshot": 1 }), 400, "Only a table"),
        (json!({ "path": ["db", "c"], "to": before }), 404, "Nothing is named"),
        (json!({ "paths": ["db"], "to": before }), 400, "paths"),
    ] {
        own(&rig.root).post("rollbacks", body).await.saying(words).expect(status);
    }
}

#[tokio::test]
async fn a_commit_after_the_plan_stops_it_even_at_the_last_instant() {
    let (rig, before) = damaged().await;
    let planned = plan(&rig, &["db"], &before).await;
    write(&rig, "b", 3).await;
    apply(&rig.root, &planned, json!({})).await.saying("has changed since the plan").expect(409);

    let planned = plan(&rig, &["db"], &before).await;
    let overtaken = rig.overtake(apply(&rig.root, &planned, json!({})), write(&rig, "b", 4)).await;
    overtaken.saying("has changed since the plan").expect(409);
    assert_eq!(heads(&rig).await, [2, 4]);
}

#[tokio::test]
async fn a_gap_in_history_blocks_until_the_worker_has_filled_it() {
    let (rig, before) = damaged().await;
    record(&rig).await;
    write(&rig, "a", 3).await;
    write(&rig, "a", 4).await;
    let hasty = ask(&rig.root, &["db"], &before).await.ok();
    assert_eq!(actions(&hasty), ["a: blocked", "b: commit"]);
    apply(&rig.root, &hasty, json!({})).await.saying("gap").expect(409);
    roll_back(&rig, &["db"], &before).await;
    assert_eq!(heads(&rig).await, [1, 1]);
}

#[tokio::test]
async fn a_table_whose_file_is_gone_stops_all_unless_it_is_skipped() {
    let (rig, before) = damaged().await;
    let gone = format!("{}/data/1", location(&rig.demo.get(table("a")).await.ok()));
    for version in rig.s3().version_ids(&gone).await {
        rig.s3().on_version(http::Method::DELETE, &gone, &version).await;
    }
    let planned = plan(&rig, &["db"], &before).await;
    apply(&rig.root, &planned, json!({})).await.saying(&gone).expect(409);
    assert_eq!(heads(&rig).await, [2, 2]);
    apply(&rig.root, &planned, json!({ "skip-blocked": true })).await.ok();
    assert_eq!(heads(&rig).await, [2, 1]);
}

#[tokio::test]
async fn a_streaming_writer_is_named_with_its_offsets_and_needs_consent() {
    let rig = with_written(&["t"]).await;
    let checkpoint = async |id: i64| {
        let mut commit = prepare_write(&rig, "t", id).await;
        commit["updates"][0]["snapshot"]["summary"] = json!({
            "operation": "append", "flink.job-id": "job-7", "flink.max-committed-checkpoint-id": format!("4{id}"),
        });
        rig.demo.post(T, commit).await.ok();
    };
    checkpoint(2).await;
    let before = moment(&rig);
    checkpoint(3).await;
    let planned = plan(&rig, &["db"], &before).await;
    let writer = &planned["entries"][0]["streaming-writers"][0];
    for (field, words) in [("/writer", "job-7"), ("/offsets", "43"), ("/offsets-after", "42")] {
        assert!(text(writer, field).contains(words), "{writer}");
    }
    apply(&rig.root, &planned, json!({})).await.saying("undo-streaming").expect(409);
    apply(&rig.root, &planned, json!({ "undo-streaming": true })).await.ok();
    assert_eq!(head(&rig, "t").await, 2);
}

#[tokio::test]
async fn it_needs_what_the_same_changes_would_when_planned_and_when_applied() {
    let (rig, before) = damaged().await;
    rig.demo.delete(table("b")).await.expect(204);
    record(&rig).await;
    let on_db = |privilege| grant::on_namespace(&["db"], privilege);
    let user = rig.principal("user", &[on_db("TABLE_READ_DATA")]).await;
    ask(&user, &["db"], &before).await.expect(403);
    for privilege in ["VIEW_LIST", "NAMESPACE_LIST"] {
        rig.grant("demo", "user", &on_db(privilege)).await;
    }
    assert_eq!(actions(&ask(&user, &["db"], &before).await.ok()), ["a: blocked", "b: blocked"]);
    rig.grant("demo", "user", &on_db("TABLE_WRITE_DATA")).await;
    assert_eq!(actions(&ask(&user, &["db"], &before).await.ok()), ["a: commit", "b: blocked"]);
    for privilege in ["TABLE_DROP", "TABLE_CREATE"] {
        rig.grant("demo", "user", &on_db(privilege)).await;
    }
    let planned = ask(&user, &["db"], &before).await.ok();
    assert_eq!(actions(&planned), ["a: commit", "b: undrop commit"]);
    assert!(planned["entries"][1].get("grants").is_none(), "it may not list grants");

    apply(&rig.root, &planned, json!({})).await.saying("no plan").expect(404);
    let revoke = json!({ "grant": on_db("TABLE_WRITE_DATA") });
    rig.management.post("catalogs/demo/catalog-roles/user/grants", revoke).await.expect(201);
    apply(&user, &planned, json!({})).await.expect(403);
    assert_eq!(head(&rig, "a").await, 2);
}
