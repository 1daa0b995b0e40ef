use serac_tests::{Client, Fault, Pending, Value, json};

use super::start;

const POLICIES: &str = "namespaces/db/policies";
const COMPACTION: &str = "system.data-compaction";
const EXPIRY: &str = "system.snapshot-expiry";
const ON: &str = r#"{ "enable": true }"#;

fn create(api: &Client, name: &str, kind: &str, content: &str) -> Pending {
    api.post(POLICIES, json!({ "name": name, "type": kind, "content": content }))
}

/// To the catalog, the namespace `path`, or a table if `path` ends in `t`.
fn mapping(path: &[&str]) -> Value {
    let kind = match path {
        [] => "catalog",
        [.., "t"] => "table-like",
        _ => "namespace",
    };
    json!({ "target": { "type": kind, "path": path } })
}

fn attach(api: &Client, name: &str, path: &[&str]) -> Pending {
    api.put(format!("{POLICIES}/{name}/mappings"), mapping(path))
}

/// Each policy's name, with `^` in front if it is inherited.
async fn applicable(api: &Client, query: &str) -> Vec<String> {
    let reply = api.get(format!("applicable-policies?{query}")).await.ok();
    let policies = reply["applicable-policies"].as_array().unwrap().iter();
    let mark = |it: &Value| if it["inherited"].as_bool().unwrap() { "^" } else { "" };
    policies.map(|it| format!("{}{}", mark(it), it["name"].as_str().unwrap())).collect()
}

#[tokio::test]
async fn a_policy_is_versioned_from_zero_and_only_when_it_changes() {
    let (rig, api) = start().await;
    let one = format!("{POLICIES}/p");
    let mut expected = json!({ "policy": {
        "name": "p", "policy-type": COMPACTION, "inheritable": true, "content": ON, "version": 0,
    }});
    assert_eq!(create(&api, "p", COMPACTION, ON).await.ok(), expected);
    create(&api, "p", EXPIRY, ON).await.refused(409, "AlreadyExistsException");
    rig.demo.create_table(&["db"], "p").await;

    let update = |version: i32, content: &str| {
        api.put(
            &one,
            json!({ "current-policy-version": version, "description": "d", "content": content }),
        )
    };
    expected["policy"]["description"] = json!("d");
    expected["policy"]["version"] = json!(1);
    assert_eq!(update(0, ON).await.ok(), expected);
    assert_eq!(update(1, ON).await.ok(), expected);
    update(0, ON).await.refused(409, "PolicyVersionMismatchException");
    update(1, "{}").await.refused(400, "InvalidPolicyException");
    assert_eq!(api.get(&one).await.ok(), expected);

    api.delete(&one).await.expect(204);
    api.get(&one).await.refused(404, "NoSuchPolicyException");
}

#[tokio::test]
async fn names_types_and_content_are_checked() {
    let (_rig, api) = start().await;
    let orphans = r#"{"enable":false,"max_orphan_file_age_in_days":3,"locations":["s3://b"]}"#;
    create(&api, "o", "system.orphan-file-removal", orphans).await.ok();
    create(&api, "c", COMPACTION, r#"{"enable":true,"version":"2025-02-03","config":{"n":1}}"#)
        .await
        .ok();
    for content in [
        "",
        "[true]",
        orphans,
        r#"{"enable":"maybe"}"#,
        r#"{"enable":true,"other":1}"#,
        r#"{"enable":true,"version":"1"}"#,
        r#"{"enable":true,"config":{"n":[]}}"#,
    ] {
        create(&api, "p", COMPACTION, content).await.refused(400, "InvalidPolicyException");
    }
    create(&api, "p", "custom.mine", ON).await.refused(400, "BadRequestException");
    create(&api, "a b", COMPACTION, ON).await.refused(400, "ResteasyReactiveViolationException");

    let listed = async |filter: &str| {
        api.get(format!("{POLICIES}?policyType={filter}")).await.ok()["identifiers"].take()
    };
    assert_eq!(listed(COMPACTION).await, json!([{ "namespace": ["db"], "name": "c" }]));
    assert_eq!(listed("").await.as_array().unwrap().len(), 2);
    api.get(format!("{POLICIES}?policyType=typo")).await.refused(400, "BadRequestException");
}

#[tokio::test]
async fn a_wrong_value_or_a_near_miss_of_a_setting_is_refused() {
    let (_rig, api) = start().await;
    let with = |config: Value| json!({ "enable": true, "config": config }).to_string();
    for (kind, config, words) in [
        (EXPIRY, json!({ "min_snapshots_to_keep": 100 }), "key is min_snapshot_to_keep"),
        (EXPIRY, json!({ "minSnapshotToKeep": 100 }), "key is min_snapshot_to_keep"),
        (EXPIRY, json!({ "min_snapshots": 100 }), "key is min_snapshot_to_keep"),
        (EXPIRY, json!({ "max_snapshot_age_hours": 900 }), "key is max_snapshot_age_days"),
        (EXPIRY, json!({ "max_snapshots": 9, "max_snapshtos": 1 }), "key is max_snapshots"),
        (EXPIRY, json!({ "snapshots_to_keep": 100 }), "key is min_snapshot_to_keep"),
        (EXPIRY, json!({ "max_age_days": 90 }), "key is max_snapshot_age_days"),
        (EXPIRY, json!({ "history.expire.min-snapshots-to-keep": 5 }), "is min_snapshot_to_keep"),
        (EXPIRY, json!({ "history.expire.max-snapshot-age-ms": 5 }), "is max_snapshot_age_days"),
        (EXPIRY, json!({ "min_interval": 1 }), "key is min_interval_hours"),
        (EXPIRY, json!({ "max_snapshots": "many" }), "max_snapshots must be a whole number"),
        (EXPIRY, json!({ "max_snapshots": 0 }), "from 1 up"),
        (EXPIRY, json!({ "min_snapshot_to_keep": 1.5 }), "whole number"),
        (EXPIRY, json!({ "max_snapshot_age_days": -1 }), "from 0 up"),
        (EXPIRY, json!({ "max_snapshot_age_days": "inf" }), "must be a number"),
        (COMPACTION, json!({ "target_file_size_mb": 128 }), "key is target_file_size_bytes"),
        (COMPACTION, json!({ "target-file-size-bytes": "128MB" }), "whole number"),
        (COMPACTION, json!({ "min_input_files": 2, "min-input-files": 3 }), "two values"),
    ] {
        let reply = create(&api, "p", kind, &with(config)).await;
        reply.refused(400, "InvalidPolicyException").saying(words);
    }
    let accepted = [
        (EXPIRY, json!({ "min_snapshot_to_keep": 1, "max_ref_age_days": 3, "key1": "value1" })),
        (EXPIRY, json!({ "max_snapshot_age_days": "0.5", "max-snapshot-age-ms": 43_200_000 })),
        (EXPIRY, json!({ "retain_last": 5, "history.expire.max-ref-age-ms": 5 })),
        (EXPIRY, json!({ "min_snapshot_to_keep": 5, "history.expire.min-snapshots-to-keep": 5 })),
        (
            COMPACTION,
            json!({ "target_file_size_bytes": 134_217_728, "compaction_strategy": "sort" }),
        ),
        (COMPACTION, json!({ "target-file-size-bytes": "1000", "min-input-files": 5 })),
        (
            COMPACTION,
            json!({ "max_input_files": 9, "min-file-size-bytes": 1, "delete-file-threshold": 2 }),
        ),
    ];
    for (number, (kind, config)) in accepted.into_iter().enumerate() {
        create(&api, &format!("p{number}"), kind, &with(config)).await.ok();
    }
}

#[tokio::test]
async fn of_each_type_the_nearest_attachment_applies() {
    let (rig, api) = start().await;
    rig.demo.create_namespace(&["db", "in"]).await;
    rig.demo.create_table(&["db", "in"], "t").await;
    for (name, kind, target) in [
        ("top", COMPACTION, &[][..]),
        ("expiry", EXPIRY, &["db"]),
        ("own", COMPACTION, &["db", "in", "t"]),
    ] {
        create(&api, name, kind, ON).await.ok();
        attach(&api, name, target).await.expect(204);
    }
    let table = "namespace=db%1Fin&target-name=t";
    assert_eq!(applicable(&api, "").await, ["top"]);
    assert_eq!(applicable(&api, "namespace=&target-name=t").await, ["top"]);
    assert_eq!(applicable(&api, "namespace=db").await, ["^top", "expiry"]);
    assert_eq!(applicable(&api, table).await, ["own", "^expiry"]);
    let only = api.get(format!("applicable-policies?{table}&policyType={EXPIRY}")).await.ok();
    assert_eq!(
        only["applicable-policies"],
        json!([{
            "name": "expiry", "policy-type": EXPIRY, "inheritable": true, "content": ON,
            "version": 0, "inherited": true, "namespace": ["db"],
        }])
    );

    for _ in 0..2 {
        api.post(format!("{POLICIES}/own/mappings"), mapping(&["db", "in", "t"])).await.expect(204);
        assert_eq!(applicable(&api, table).await, ["^top", "^expiry"]);
    }
}

#[tokio::test]
async fn a_target_must_exist_and_holds_one_policy_of_a_type() {
    let (_rig, api) = start().await;
    api.post("namespaces/db/generic-tables", json!({ "name": "t", "format": "csv" })).await.ok();
    for name in ["p", "q"] {
        create(&api, name, COMPACTION, ON).await.ok();
    }
    attach(&api, "p", &["db"]).await.expect(204);
    attach(&api, "p", &["db"]).await.expect(204);
    attach(&api, "q", &["db"]).await.refused(409, "PolicyMappingAlreadyExistsException");
    api.post(format!("{POLICIES}/q/mappings"), mapping(&["db"])).await.expect(204);
    assert_eq!(applicable(&api, "namespace=db").await, ["p"]);

    attach(&api, "none", &["db"]).await.refused(404, "NoSuchPolicyException");
    attach(&api, "p", &["none"]).await.refused(404, "NoSuchNamespaceException");
    attach(&api, "p", &["db", "t"]).await.refused(404, "NoSuchTableException");
    let pathless = json!({ "target": { "type": "namespace" } });
    api.put(format!("{POLICIES}/q/mappings"), pathless).await.saying("needs a path").expect(400);
}

#[tokio::test]
async fn an_attachment_follows_a_rename_and_ends_with_its_table() {
    let (rig, api) = start().await;
    rig.demo.create_table(&["db"], "t").await;
    create(&api, "p", COMPACTION, ON).await.ok();
    attach(&api, "p", &["db", "t"]).await.expect(204);
    let name = |name: &str| json!({ "namespace": ["db"], "name": name });
    let rename = json!({ "source": name("t"), "destination": name("u") });
    rig.demo.post("tables/rename", rename).await.expect(204);
    assert_eq!(applicable(&api, "namespace=db&target-name=u").await, ["p"]);
    api.delete(format!("{POLICIES}/p")).await.refused(400, "PolicyInUseException").saying("db.u");

    rig.demo.delete("namespaces/db/tables/u").await.expect(204);
    rig.demo.delete("namespaces/db").await.refused(409, "NamespaceNotEmptyException");
    api.delete(format!("{POLICIES}/p")).await.expect(204);
    rig.demo.delete("namespaces/db").await.expect(204);
}

#[tokio::test]
async fn a_drop_that_detaches_all_can_be_resumed_and_frees_each_target() {
    let (rig, api) = start().await;
    for name in ["p", "q"] {
        create(&api, name, COMPACTION, ON).await.ok();
    }
    attach(&api, "p", &[]).await.expect(204);
    attach(&api, "p", &["db"]).await.expect(204);
    let drop = || api.delete(format!("{POLICIES}/p?detach-all=true"));
    rig.aws.every("TransactWriteItems").mentioning("#catalog#").fail(Fault::NotSent);
    drop().await.expect(503);
    rig.aws.heal();
    attach(&api, "p", &["db"]).await.expect(404);

    drop().await.expect(204);
    assert!(applicable(&api, "namespace=db").await.is_empty());
    attach(&api, "q", &[]).await.expect(204);
    attach(&api, "q", &["db"]).await.expect(204);
}

#[tokio::test]
async fn an_attach_and_a_drop_never_both_succeed() {
    let (rig, api) = start().await;
    let drop = |name: &str| api.delete(format!("{POLICIES}/{name}"));
    create(&api, "p", COMPACTION, ON).await.ok();
    let attaching = async { attach(&api, "p", &["db"]).await.expect(204) };
    rig.overtake(drop("p"), attaching).await.refused(400, "PolicyInUseException");

    create(&api, "q", EXPIRY, ON).await.ok();
    let dropping = async { drop("q").await.expect(204) };
    rig.overtake(attach(&api, "q", &["db"]), dropping).await.refused(404, "NoSuchPolicyException");
}
