//! What history says of each change, to whom, and how it is filtered.

use serac_model::Difference;
use serac_tests::{encode, grant};

use super::*;
use crate::maintenance::set_ref;

const HISTORY: &str = "namespaces/db/tables/t/history";
const JOURNAL: &str = "/api/catalog/serac/v1/changes";

async fn changes(client: &Client, path: impl AsRef<str>) -> Value {
    own(client).get(path).await.ok()["changes"].take()
}

/// The differences of each change, in words.
fn said(changes: &Value) -> Vec<String> {
    let words = |differences: Value| {
        let all: Option<Vec<Difference>> = serde_json::from_value(differences).unwrap();
        all.iter().flatten().map(ToString::to_string).collect::<Vec<_>>().join("; ")
    };
    each(changes, "differences").into_iter().map(words).collect()
}

#[tokio::test]
async fn each_change_says_what_it_did() {
    let rig = with_written(&["t"]).await;
    // An overwrite as PyIceberg sends it: a delete and an append in one commit.
    let mut commit = prepare_write(&rig, "t", 2).await;
    let mut second = commit["updates"][0].clone();
    commit["updates"][0]["snapshot"]["summary"] = json!({ "operation": "delete", "deleted-records": "5", "total-records": "0", "total-delete-files": "0" });
    for (field, value) in [("snapshot-id", 3), ("parent-snapshot-id", 2), ("sequence-number", 3)] {
        second["snapshot"][field] = value.into();
    }
    second["snapshot"]["summary"] = json!({ "operation": "append", "added-records": "1", "total-records": "1", "total-delete-files": "0" });
    commit["updates"].as_array_mut().unwrap().extend([second, set_ref("main", "branch", 3)]);
    let expire = updates(json!([{ "action": "remove-snapshots", "snapshot-ids": [2, 3] }]));
    let back = updates(json!([set_ref("main", "branch", 1)]));
    for commit in [commit, evolve(), set("owner", "a"), set("owner", "b"), back, expire] {
        rig.demo.post(T, commit).await.ok();
    }
    rig.principal("bi", &[grant::on_table(&["db"], "t", "TABLE_READ_DATA")]).await;
    record(&rig).await;

    let history = changes(&rig.root, HISTORY).await;
    let expected = [
        "granted TABLE_READ_DATA to bi",
        "expired 2 snapshots",
        "moved main from snapshot 3 to snapshot 1",
        r#"set owner to "b" (was "a")"#,
        r#"set owner to "a""#,
        "set schema 1; renamed column id to key; added column note string",
        "delete on main, deleting 5 rows (snapshot 2); \
         append on main, adding 1 row (snapshot 3)",
    ];
    assert_eq!(said(&history)[..7], expected);
    assert_ne!(history[6]["operation"], "append");
}

#[tokio::test]
async fn changes_are_filtered_by_principal_time_kind_and_namespace() {
    let rig = with_written(&["t"]).await;
    let job = rig.principal("job", &[grant::on_namespace(&["db"], "TABLE_WRITE_DATA")]).await;
    let start = encode(&moment(&rig));
    job.demo().post(T, evolve()).await.ok();
    let end = encode(&moment(&rig));
    write(&rig, "t", 2).await;
    rig.demo.create_namespace(&["db2"]).await;
    record(&rig).await;

    for listing in [format!("{HISTORY}?"), format!("{JOURNAL}?catalog=demo&namespace=db&")] {
        for filter in [
            "principal=job".to_owned(),
            format!("since={start}&until={end}"),
            format!("kind=schema,rollback&since={start}"),
        ] {
            let found = changes(&rig.root, format!("{listing}{filter}")).await;
            assert_eq!(each(&found, "principal"), ["job"], "{listing}{filter}");
        }
        assert_eq!(
            each(&changes(&rig.root, format!("{listing}kind=data")).await, "snapshot-id"),
            [2, 1]
        );
        own(&rig.root)
            .get(format!("{listing}kind=grant"))
            .await
            .saying("The kinds are")
            .expect(400);
        own(&rig.root).get(format!("{listing}since=noon")).await.saying("not a time").expect(400);
    }
    assert_eq!(
        each(&changes(&rig.root, format!("{JOURNAL}?catalog=demo&namespace=db2")).await, "detail"),
        ["db2"]
    );
    assert_eq!(said(&changes(&rig.root, format!("{HISTORY}?kind=access")).await), [""; 0]);
    let inherited =
        said(&changes(&rig.root, format!("{HISTORY}?kind=access&inherited=true")).await);
    assert_eq!(inherited[0], "granted TABLE_WRITE_DATA to job");
    own(&job).get(format!("{HISTORY}?inherited=true")).await.expect(403);
}

#[tokio::test]
async fn the_search_for_a_grant_reads_no_commit() {
    let (rig, _) = with_table().await;
    rig.principal("bi", &[grant::on_table(&["db"], "t", "TABLE_READ_DATA")]).await;
    for id in 1..=3 {
        write(&rig, "t", id).await;
    }
    record(&rig).await;
    for (filter, reads_commits) in [("kind=access", false), ("kind=data", true)] {
        for listing in [HISTORY, JOURNAL] {
            rig.aws.take_calls();
            assert_ne!(changes(&rig.root, format!("{listing}?{filter}")).await, json!([]));
            assert_eq!(
                rig.aws.take_calls().iter().any(|call| call.mentions("#writes")),
                reads_commits
            );
        }
    }
}

#[tokio::test]
async fn a_reader_sees_no_more_than_it_may_load() {
    let rig = with_written(&["t"]).await;
    rig.demo.create_namespace(&["hr"]).await;
    rig.demo.create_table(&["hr"], "pay").await;
    rig.demo.post("namespaces/hr/tables/pay", set("note", "confidential")).await.ok();
    rig.demo.post(T, set("note", "open")).await.ok();
    let reader = rig.principal("reader", &[grant::on_namespace(&["db"], "TABLE_READ_DATA")]).await;
    let admin = rig.principal("admin", &[]).await;
    let service_admin = json!({ "principalRole": { "name": "service_admin" } });
    rig.management.put("principals/admin/principal-roles", service_admin).await.expect(201);
    let manage = json!({ "grant": grant::on_catalog("CATALOG_MANAGE_CONTENT") });
    record(&rig).await;

    let seen = changes(&reader, format!("{JOURNAL}?catalog=demo&namespace=db")).await.to_string();
    assert!(
        seen.contains("open") && !seen.contains("TABLE_READ_DATA") && !seen.contains("pay"),
        "{seen}"
    );
    for wider in ["", "?catalog=demo", "?catalog=demo&namespace=hr"] {
        own(&reader).get(format!("{JOURNAL}{wider}")).await.expect(403);
    }
    assert!(changes(&admin, JOURNAL).await.to_string().contains("confidential"));
    let role = "catalogs/demo/catalog-roles/catalog_admin/grants";
    rig.management.post(role, manage).await.expect(201);
    let may_load = admin.demo().get("namespaces/hr/tables/pay").await.status == 200;
    let seen = changes(&admin, JOURNAL).await.to_string();
    assert_eq!((seen.contains("pay"), seen.contains("confidential")), (true, may_load), "{seen}");
}
