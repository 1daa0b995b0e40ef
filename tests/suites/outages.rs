//! An error names the service that failed.

use std::time::Duration;

use bytes::Bytes;
use serac_api::Api;
use serac_model::ErrorKind;
use serac_platform::{Deadline, Timings};
use serac_store::Database;
use serac_tests::{Fault, Reply, Rig, json};

use crate::iceberg::fixtures::*;

/// Requests that fail go on trying for most of their time.
const SHORT_BUDGET: Duration = Duration::from_secs(4);

async fn send(rig: &Rig, path: &str, body: serde_json::Value) -> Reply {
    let api = Api::new(rig.stack.serac().clone(), serac_api::Slice::all_routes()).unwrap();
    let request = http::Request::post(format!("/api/catalog/v1/demo/{path}"))
        .header("authorization", format!("Bearer {}", rig.root.token()))
        .header("content-type", "application/json");
    let request = request.body(Bytes::from(body.to_string())).unwrap();
    let (head, body) = api.handle(request, SHORT_BUDGET).await.into_parts();
    Reply::new(path.into(), head.status.as_u16(), head.headers, body)
}

/// As SQLite fails when the disk has room for small writes only.
#[tokio::test]
async fn a_write_that_keeps_failing_is_not_called_a_conflict() {
    let (rig, _) = with_table().await;
    let full = json!({ "__type": "InternalServerError", "message": "database or disk is full" });
    for (operation, text, path, body) in [
        ("UpdateItem", "00001-", T, set("a", "b")),
        ("TransactWriteItems", "", "namespaces", json!({ "namespace": ["new"] })),
        ("PutItem", "", TABLES, definition("u", json!({}))),
    ] {
        rig.aws.every(operation).mentioning(text).fail(Fault::Answer(500, full.to_string()));
        let reply = send(&rig, path, body).await;
        reply.refused(503, "ServiceUnavailableException").saying("disk is full");
        rig.aws.heal();
    }
    rig.demo.post(T, set("a", "b")).await.ok();
}

#[tokio::test]
async fn a_store_that_hangs_is_named_and_leaves_time_to_tidy_up() {
    let rig = with_namespace().await;
    let _hanging = rig.aws.every("PutObject").pause();
    let reply = send(&rig, TABLES, definition("t", json!({}))).await;
    reply.refused(503, "ServiceUnavailableException").saying("Could not write s3://warehouse/");
    let operations = rig.aws.take_operations();
    let after = operations.iter().skip_while(|it| *it != "PutObject");
    assert!(after.into_iter().any(|it| it.ends_with("Item")), "{operations:?}");
}

/// A console page goes on to read the catalog after its store has used up the time.
#[tokio::test]
async fn a_call_that_finds_no_time_left_names_what_took_it() {
    let rig = Rig::start().await;
    let platform = rig.stack.serac().platform();
    let (_store, _table) = (rig.aws.every("GetObject").pause(), rig.aws.every("Query").pause());
    let (error, _) = Timings::of(async {
        let deadline = Deadline::after(Duration::from_millis(500));
        let read = http::Request::get(rig.stack.cloud_url())
            .header("authorization", "AWS4-HMAC-SHA256 Credential=id/day/region/s3/aws4_request");
        assert!(
            deadline.limit(platform.http.send(read.body(Bytes::new()).unwrap())).await.is_none()
        );
        Database::new(platform, &rig.stack.settings().table).realms(deadline).await.unwrap_err()
    })
    .await;
    assert_eq!(error.kind, ErrorKind::Unavailable);
    assert_eq!(
        error.message,
        "The request ran out of time, and waited longest for the catalog's storage"
    );
}
