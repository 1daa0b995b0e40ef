//! Buckets with versioning.

use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::time::Duration;

use serac_emulator::{Cloud, CloudConfig};
use serde_json::json;

use crate::rig::{Client, Rig, config, listener};

async fn set_versioning(s3: &Client, status: &str) {
    let body =
        format!("<VersioningConfiguration><Status>{status}</Status></VersioningConfiguration>");
    s3.put("/lake?versioning", &body).await.expect(200);
    assert_eq!(s3.send("GET /lake?versioning").await.one("Status"), status);
}

/// Gives the id of the new version.
async fn put(s3: &Client, path: &str, body: &str) -> String {
    s3.put(path, body).await.expect(200).header("x-amz-version-id").to_owned()
}

#[tokio::test]
async fn a_delete_hides_a_key_until_its_marker_is_removed() {
    let rig = Rig::start().await;
    let s3 = rig.admin();
    s3.put("/lake/k", "before").await.expect(200);
    set_versioning(&s3, "Enabled").await;
    let (first, second) = (put(&s3, "/lake/k", "1").await, put(&s3, "/lake/k", "2").await);
    let deleted = s3.send("DELETE /lake/k").await.expect(204);
    assert_eq!(deleted.header("x-amz-delete-marker"), "true");
    let marker = deleted.header("x-amz-version-id");

    s3.send("GET /lake/k").await.refused(404, "NoSuchKey");
    s3.send(&format!("GET /lake/k?versionId={marker}")).await.refused(405, "MethodNotAllowed");
    assert!(s3.send("GET /lake?list-type=2").await.all("Key").is_empty());
    s3.send("DELETE /lake").await.refused(409, "BucketNotEmpty");
    let copy = s3
        .request("PUT /other/k")
        .header("x-amz-copy-source", &format!("lake/k?versionId={first}"));
    copy.send().await.expect(200);
    assert_eq!(s3.read("/other/k").await, "1");

    for (removed, current) in [(marker, "2"), (&first, "2"), (&second, "before")] {
        s3.send(&format!("DELETE /lake/k?versionId={removed}")).await.expect(204);
        assert_eq!(s3.read("/lake/k").await, current);
    }
    s3.send("DELETE /lake/k?versionId=null").await.expect(204);
    s3.send("DELETE /lake").await.expect(204);
    assert_eq!(rig.blob_count(), 1);
}

#[tokio::test]
async fn while_versioning_is_suspended_only_the_null_version_is_replaced() {
    let rig = Rig::start().await;
    let s3 = rig.admin();
    set_versioning(&s3, "Enabled").await;
    let kept = put(&s3, "/lake/k", "kept").await;
    set_versioning(&s3, "Suspended").await;
    for body in ["1", "2"] {
        s3.put("/lake/k", body).await.expect(200);
    }
    assert_eq!(s3.send("GET /lake?versions").await.all("VersionId"), ["null", &kept]);
    assert_eq!(s3.send("DELETE /lake/k").await.header("x-amz-version-id"), "null");
    assert_eq!(s3.read(&format!("/lake/k?versionId={kept}")).await, "kept");
    assert_eq!(rig.blob_count(), 1);
}

#[tokio::test]
async fn versions_are_listed_by_key_and_newest_first_page_by_page() {
    let rig = Rig::start().await;
    let s3 = rig.admin();
    set_versioning(&s3, "Enabled").await;
    let mut ids = Vec::new();
    for key in ["s", "t/b", "t/a", "t/a", "u"] {
        ids.push(put(&s3, &format!("/lake/{key}"), "v").await);
    }
    let marker = s3.send("DELETE /lake/t/b").await.header("x-amz-version-id").to_owned();

    let (mut found, mut after) = (Vec::new(), String::new());
    loop {
        let page = s3.send(&format!("GET /lake?versions&prefix=t/&max-keys=1{after}")).await;
        found.push((page.one("VersionId"), page.one("IsLatest") == "true"));
        if page.one("IsTruncated") == "false" {
            break;
        }
        let (key, id) = (page.one("NextKeyMarker"), page.one("NextVersionIdMarker"));
        after = format!("&key-marker={key}&version-id-marker={id}");
    }
    let expected = [(&ids[3], true), (&ids[2], false), (&marker, true), (&ids[1], false)];
    assert_eq!(found, expected.map(|(id, is_latest)| (id.clone(), is_latest)));
}

#[tokio::test]
async fn versions_need_permissions_of_their_own() {
    let rig = Rig::start().await;
    set_versioning(&rig.admin(), "Enabled").await;
    let id = put(&rig.admin(), "/lake/k", "v").await;
    let allowed = async |actions: &[&str]| {
        rig.session(json!({ "Effect": "Allow", "Action": actions, "Resource": "*" })).await
    };
    let plain = allowed(&["s3:GetObject", "s3:DeleteObject", "s3:ListBucket"]).await;
    let batch =
        format!("<Delete><Object><Key>k</Key><VersionId>{id}</VersionId></Object></Delete>");
    let digest = crate::uploads::md5_header(batch.as_bytes());
    let batch = plain.request("POST /lake?delete").header("content-md5", &digest).body(batch);
    assert_eq!(batch.send().await.one("Code"), "AccessDenied");
    for (line, action, status) in [
        (format!("GET /lake/k?versionId={id}"), "s3:GetObjectVersion", 200),
        ("GET /lake?versions".to_owned(), "s3:ListBucketVersions", 200),
        (format!("DELETE /lake/k?versionId={id}"), "s3:DeleteObjectVersion", 204),
    ] {
        plain.send(&line).await.refused(403, "AccessDenied");
        allowed(&[action]).await.send(&line).await.expect(status);
    }
}

#[tokio::test]
async fn old_versions_expire_and_take_their_markers_along() {
    let rig = Rig::start().await;
    let s3 = rig.admin();
    set_versioning(&s3, "Enabled").await;
    for path in ["/lake/deleted", "/lake/replaced", "/lake/replaced"] {
        put(&s3, path, "v").await;
    }
    s3.send("DELETE /lake/deleted").await.expect(204);
    let Rig { cloud, dir, .. } = rig;
    drop(cloud);

    let later = Arc::new(AtomicI64::new(jiff::Timestamp::now().as_millisecond() + 3_600_000));
    let keep_old_versions = Some(Duration::from_secs(60));
    let config = CloudConfig { keep_old_versions, ..config(dir.path(), &later) };
    let cloud = Cloud::start(config, listener()).await.unwrap();
    let s3 = Client { endpoint: cloud.endpoint().into(), ..s3 };
    // The first expiry runs in the background of the start.
    let mut keys = Vec::new();
    for _ in 0..10_000 {
        keys = s3.send("GET /lake?versions").await.expect(200).all("Key");
        if keys.len() != 4 {
            break;
        }
    }
    assert_eq!(keys, ["replaced"]);
    assert_eq!(s3.read("/lake/replaced").await, "v");
}
