//! Buckets, objects and listings.

use futures_util::future::join_all;

use crate::rig::{REGION, Rig, encode};

const DIGITS_ETAG: &str = "\"781e5e245d69b566979b86e28d23f2c7\"";
const LONG_AGO: &str = "Sat, 01 Jan 2000 00:00:00 GMT";

#[tokio::test]
async fn buckets_come_and_go() {
    let rig = Rig::start().await;
    let s3 = rig.admin();
    for line in [
        "GET /new",
        "GET /new/k",
        "DELETE /new/k",
        "DELETE /new",
        "GET /new?location",
        "POST /new/k?uploads",
    ] {
        s3.send(line).await.refused(404, "NoSuchBucket");
    }
    s3.put("/new/k", "v").await.refused(404, "NoSuchBucket");
    s3.send("PUT /No_Good").await.refused(400, "InvalidBucketName");
    s3.send("PUT /new").await.expect(200);
    s3.send("PUT /new").await.refused(409, "BucketAlreadyOwnedByYou");
    assert_eq!(s3.send("HEAD /new").await.header("x-amz-bucket-region"), REGION);
    assert!(s3.read("/new?location").await.contains(REGION));
    assert_eq!(s3.send("GET /").await.all("Name"), ["lake", "new", "other"]);
    s3.send("GET /new?website").await.refused(501, "NotImplemented");

    s3.put("/new/k", "v").await.expect(200);
    let upload = crate::multipart::begin(&s3, "/new/unfinished").await;
    s3.put(&format!("{upload}&partNumber=1"), "v").await.expect(200);
    s3.send("DELETE /new").await.refused(409, "BucketNotEmpty");
    s3.send("DELETE /new/k").await.expect(204);
    s3.send("DELETE /new").await.expect(204);
    s3.send("HEAD /new").await.expect(404);
    assert_eq!(rig.blob_count(), 0);
}

#[tokio::test]
async fn any_key_is_a_key() {
    let rig = Rig::start().await;
    let s3 = rig.admin();
    let longest = "é".repeat(512);
    let mut keys = vec![
        "a",
        "a/",
        "a/b",
        "a//b",
        "/a",
        "A",
        " a b+c ",
        "%2F?#&<>\"'\\",
        "x=1/日本/😀",
        "a\nb",
        &longest,
    ];
    for key in &keys {
        s3.put(&format!("/lake/{}", encode(key)), key).await.expect(200);
    }
    for key in &keys {
        assert_eq!(s3.read(&format!("/lake/{}", encode(key))).await, *key);
    }
    s3.put(&format!("/lake/x{}", encode(&longest)), "v").await.refused(400, "KeyTooLongError");

    keys.sort();
    assert_eq!(s3.send("GET /lake?list-type=2").await.all("Key"), keys);
    let encoded = s3.send("GET /lake?list-type=2&encoding-type=url").await.all("Key");
    assert_eq!(encoded[..3], ["+a+b%2Bc+", "%252F%3F%23%26%3C%3E%22%27%5C", "/a"]);
    assert_eq!(s3.delete_batch(&keys).await.all("Key"), keys);
    assert_eq!(rig.blob_count(), 0);
}

#[tokio::test]
async fn a_batch_delete_keeps_to_the_rules_of_s3() {
    let rig = Rig::start().await;
    let s3 = rig.admin();
    assert_eq!(s3.delete_batch(&["missing"; 1000]).await.all("Deleted").len(), 1000);
    s3.delete_batch(&["missing"; 1001]).await.refused(400, "MalformedXML");
    let no_digest =
        s3.request("POST /lake?delete").body("<Delete><Object><Key>k</Key></Object></Delete>");
    no_digest.send().await.refused(400, "InvalidRequest");
}

#[tokio::test]
async fn reads_take_ranges() {
    let rig = Rig::start().await;
    let s3 = rig.admin();
    assert_eq!(s3.put("/lake/k", "0123456789").await.header("etag"), DIGITS_ETAG);
    for (range, content_range, text) in [
        ("bytes=2-4", "bytes 2-4/10", "234"),
        ("bytes=8-", "bytes 8-9/10", "89"),
        ("bytes=9-99", "bytes 9-9/10", "9"),
        ("bytes=-3", "bytes 7-9/10", "789"),
        ("bytes=-99", "bytes 0-9/10", "0123456789"),
    ] {
        let reply = s3.request("GET /lake/k").header("range", range).send().await.expect(206);
        assert_eq!((reply.header("content-range"), reply.text().as_str()), (content_range, text));
        let reply = s3.request("HEAD /lake/k").header("range", range).send().await.expect(206);
        assert_eq!(reply.header("content-length"), text.len().to_string());
    }
    s3.request("GET /lake/k")
        .header("range", "bytes=10-")
        .send()
        .await
        .refused(416, "InvalidRange");
    s3.send("GET /lake/k?versionId=7").await.refused(404, "NoSuchVersion");
    s3.send("GET /lake/k?partNumber=2").await.refused(501, "NotImplemented");

    s3.put("/lake/empty", "").await.expect(200);
    assert_eq!(
        s3.request("GET /lake/empty").header("range", "bytes=-8").send().await.expect(200).text(),
        ""
    );
}

#[tokio::test]
async fn reads_take_conditions() {
    let rig = Rig::start().await;
    let s3 = rig.admin();
    s3.put("/lake/k", "0123456789").await.expect(200);
    let head = s3.send("HEAD /lake/k").await;
    for (name, value, status) in [
        ("if-match", DIGITS_ETAG, 200),
        ("if-match", "\"0\"", 412),
        ("if-none-match", DIGITS_ETAG, 304),
        ("if-none-match", "\"0\"", 200),
        ("if-modified-since", head.header("last-modified"), 304),
        ("if-modified-since", LONG_AGO, 200),
        ("if-unmodified-since", head.header("last-modified"), 200),
        ("if-unmodified-since", LONG_AGO, 412),
    ] {
        for line in ["GET /lake/k", "HEAD /lake/k"] {
            assert_eq!(
                s3.request(line).header(name, value).send().await.status,
                status,
                "{line} {name}: {value}"
            );
        }
    }
}

#[tokio::test]
async fn a_conditional_write_has_one_winner() {
    let rig = Rig::start().await;
    let s3 = rig.admin();
    s3.request("PUT /lake/k")
        .header("if-match", DIGITS_ETAG)
        .body("v")
        .send()
        .await
        .refused(404, "NoSuchKey");
    let mut condition = ("if-none-match", "*".to_owned());
    for round in 0..3 {
        let put = |racer| {
            s3.request("PUT /lake/k")
                .header(condition.0, &condition.1)
                .body(format!("{round}/{racer}"))
                .send()
        };
        let replies = join_all((0..12).map(put)).await;
        assert_eq!(replies.iter().filter(|reply| reply.status == 412).count(), 11);
        let winner = replies.iter().position(|reply| reply.status == 200).unwrap();
        assert_eq!(s3.read("/lake/k").await, format!("{round}/{winner}"));
        condition = ("if-match", replies[winner].header("etag").to_owned());
    }
    assert_eq!(rig.blob_count(), 1);
    s3.request("DELETE /lake/k")
        .header("if-match", DIGITS_ETAG)
        .send()
        .await
        .refused(412, "PreconditionFailed");
    s3.request("DELETE /lake/k").header("if-match", &condition.1).send().await.expect(204);
}

#[tokio::test]
async fn a_copy_keeps_or_replaces_headers_and_outlives_its_source() {
    let rig = Rig::start().await;
    let s3 = rig.admin();
    let put =
        || s3.request("PUT /lake/a%20b").header("content-type", "text/csv").body("0123456789");
    put()
        .header("x-amz-meta-owner", &"x".repeat(2048))
        .send()
        .await
        .refused(400, "MetadataTooLarge");
    put().header("x-amz-meta-owner", "etl").send().await.expect(200);
    let copy = |line| {
        s3.request(line)
            .header("x-amz-copy-source", "lake/a%20b")
            .header("content-type", "new/type")
    };
    assert_eq!(copy("PUT /other/kept").send().await.one("ETag"), DIGITS_ETAG);
    copy("PUT /other/replaced")
        .header("x-amz-metadata-directive", "REPLACE")
        .send()
        .await
        .expect(200);
    copy("PUT /other/kept").header("if-none-match", "*").send().await.expect(412);
    copy("PUT /other/k")
        .header("x-amz-copy-source-if-none-match", DIGITS_ETAG)
        .send()
        .await
        .expect(412);
    s3.send("DELETE /lake/a%20b").await.expect(204);

    let kept = s3.send("GET /other/kept").await;
    assert_eq!(
        [kept.header("content-type"), kept.header("x-amz-meta-owner"), &kept.text()],
        ["text/csv", "etl", "0123456789"]
    );
    let replaced = s3.send("HEAD /other/replaced").await;
    assert_eq!(replaced.header("content-type"), "new/type");
    assert!(!replaced.headers.contains_key("x-amz-meta-owner"));
    assert_eq!(
        s3.send("GET /other/kept?response-content-type=a/b").await.header("content-type"),
        "a/b"
    );
}

#[tokio::test]
async fn both_listings_page_over_keys_and_folders() {
    let rig = Rig::start().await;
    let s3 = rig.admin();
    for key in ["s", "t/a", "t/b/1", "t/b/2", "t/c", "t/d/1", "u"] {
        s3.put(&format!("/lake/{key}"), "v").await.expect(200);
    }
    for (version, output, input) in [
        ("", "NextMarker", "marker"),
        ("&list-type=2", "NextContinuationToken", "continuation-token"),
    ] {
        let line = format!("GET /lake?prefix=t/&delimiter=/&max-keys=2{version}");
        let first = s3.send(&line).await;
        assert_eq!(
            [first.one("Key"), first.one("CommonPrefixes"), first.one("IsTruncated")],
            ["t/a", "<Prefix>t/b/</Prefix>", "true"]
        );
        let second = s3.send(&format!("{line}&{input}={}", encode(&first.one(output)))).await;
        assert_eq!(
            [second.one("Key"), second.one("CommonPrefixes"), second.one("IsTruncated")],
            ["t/c", "<Prefix>t/d/</Prefix>", "false"]
        );
    }
    assert_eq!(s3.send("GET /lake?list-type=2&max-keys=0").await.one("KeyCount"), "0");
    for query in ["max-keys=-1", "continuation-token=%21", "encoding-type=rot13"] {
        s3.send(&format!("GET /lake?list-type=2&{query}")).await.refused(400, "InvalidArgument");
    }
}
