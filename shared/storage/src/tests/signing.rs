use serac_model::ErrorKind::{BadRequest, Forbidden, IllegalArgument};
use serac_protocol::SignRequest;
use serde_json::json;

use super::rig::{Catalog, World, assert_refused, to_sign};
use crate::Access::{Read, ReadWrite};

const TABLE: &str = "s3://lake/ns/t1";
const BUCKET: &str = "https://store.test/lake";
const OBJECT: &str = "https://store.test/lake/ns/t1/f";

/// The key that signs can reach every table.
async fn without_sts() -> Catalog {
    let fields =
        json!({"endpoint": "https://store.test", "pathStyleAccess": true, "stsUnavailable": true});
    World::with_stand_ins().await.s3(fields)
}

fn batch_delete(bucket_url: &str, body: &str) -> SignRequest {
    let headers = [("x-amz-content-sha256", "UNSIGNED-PAYLOAD")];
    let request = to_sign("POST", &format!("{bucket_url}?delete"), &headers);
    SignRequest { body: Some(body.into()), ..request }
}

fn deleting(keys: &[&str]) -> String {
    let objects = keys.iter().map(|key| format!("<Object><Key>{key}</Key></Object>"));
    format!("<Delete>{}</Delete>", objects.collect::<String>())
}

#[tokio::test]
async fn the_store_accepts_what_is_signed() {
    let world = World::embedded().await;
    for fields in [json!({"stsUnavailable": true}), json!({})] {
        let catalog = world.s3(fields);
        let copy = [("X-Amz-Copy-Source", "/lake/ns/t1/a%20b%2B%25")];
        let stale = [("Authorization", "old"), ("X-Amz-Date", "old"), ("Range", "bytes=0-0")];
        for (method, path, headers, body, status) in [
            ("PUT", "lake/ns/t1/a%20b%2B%25", &[][..], "data", 200),
            ("HEAD", "lake/ns/t1/a%20b+%25", &[], "", 200),
            ("GET", "lake/ns/t1/a%20b%2b%25", &stale, "", 206),
            ("PUT", "lake/ns/t1/copy?x-id=CopyObject", &copy, "", 200),
            ("GET", "lake?list-type=2&prefix=ns/t1/&delimiter=%2F", &[], "", 200),
            ("GET", "lake/?location", &[], "", 200),
            ("POST", "lake/ns/t1/large?uploads", &[], "", 200),
            ("DELETE", "lake/ns/t1/copy", &[], "", 204),
        ] {
            let request = to_sign(method, &world.url(path), headers);
            let signed = catalog.sign(TABLE, ReadWrite, request).await.unwrap();
            assert_eq!(world.send_signed(method, &signed, body).await, status, "{method} {path}");
        }
    }
}

#[tokio::test]
async fn a_batch_deletes_signature_holds_for_its_body_alone() {
    let world = World::embedded().await;
    let catalog = world.s3(json!({"stsUnavailable": true}));
    let (own, neighbours) = ("s3://lake/ns/t1/f", "s3://lake/ns/t2/f");
    for file in [own, neighbours] {
        catalog.write(file, "data").await.unwrap();
    }
    let request = batch_delete(&world.url("lake"), &deleting(&["ns/t1/f"]));
    let mut signed = catalog.sign(TABLE, ReadWrite, request).await.unwrap();

    for (key, md5, accepted) in [
        ("ns/t2/f", "dDWP+p6072wrxaMOcQJlPg==", false),
        ("ns/t1/f", "xIVlTApwTab45/0Tfw2KFQ==", true),
    ] {
        signed.headers.insert("content-md5".into(), vec![md5.into()]);
        let status = world.send_signed("POST", &signed, &deleting(&[key])).await;
        assert_eq!(status.is_success(), accepted, "{key}");
    }
    assert_eq!(catalog.read(own).await, Ok(None));
    assert!(catalog.read(neighbours).await.unwrap().is_some());
}

#[tokio::test]
async fn a_reader_gets_no_signature_that_writes() {
    let catalog = without_sts().await;
    for request in [
        to_sign("PUT", OBJECT, &[]),
        to_sign("DELETE", OBJECT, &[]),
        to_sign("POST", &format!("{OBJECT}?uploads"), &[]),
        to_sign("POST", &format!("{OBJECT}?uploadId=1"), &[]),
        batch_delete(BUCKET, &deleting(&["ns/t1/f"])),
    ] {
        catalog.sign(TABLE, ReadWrite, request.clone()).await.unwrap();
        assert_refused(catalog.sign(TABLE, Read, request).await, Forbidden, "may only read");
    }
    catalog.sign(TABLE, Read, to_sign("GET", OBJECT, &[])).await.unwrap();
}

#[tokio::test]
async fn the_method_key_prefix_and_parameters_are_checked() {
    let catalog = without_sts().await;
    for (method, rest, says) in [
        ("GET", "/ns/t10/f", "its key"),
        ("GET", "/ns/t1", "its key"),
        ("GET", "//ns/t1/f", "its key"),
        ("GET", "/ns/t1/../t2/f", "its key"),
        ("GET", "/ns/t1/%2e%2E%2ft2/f", "its key"),
        ("GET", "/ns/t1/..%5Ct2/f", "its key"),
        ("GET", "/ns/t1/f%0Ax", "its key"),
        ("GET", "/ns/t1/%ff", "UTF-8"),
        ("GET", "", "prefix"),
        ("GET", "?list-type=2&prefix=ns/t1", "prefix"),
        ("GET", "?uploads&prefix=ns/", "prefix"),
        ("GET", "?prefix=ns/t1/&%70refix=", "repeats a parameter"),
        ("GET", "?prefix=ns/t1/&policy", "\"policy\""),
        ("GET", "?location&prefix=", "\"prefix\""),
        ("PUT", "/ns/t1/f?acl", "\"acl\""),
        ("PUT", "/ns/t1/f?x-amz-copy-source=lake/ns/t2/f", "parameter"),
        ("DELETE", "/ns/t1/f?versionId=1", "\"versionId\""),
        ("GET", "/ns/t1/f?versionId=1", "\"versionId\""),
        ("HEAD", "/ns/t1/f?versionId=null", "\"versionId\""),
        ("GET", "?versions&prefix=ns/t1/", "\"versions\""),
        ("POST", "/ns/t1/f?delete", "method"),
        ("PATCH", "/ns/t1/f", "method"),
        ("PUT", "?prefix=ns/t1/", "method"),
        ("DELETE", "/", "method"),
        ("POST", "?delete", "must come with its body"),
    ] {
        let request = to_sign(method, &format!("{BUCKET}{rest}"), &[]);
        assert_refused(catalog.sign(TABLE, ReadWrite, request).await, Forbidden, says);
    }
}

#[tokio::test]
async fn the_url_is_written_anew_from_what_was_checked() {
    let catalog = without_sts().await;
    for (asked, signed) in [
        ("/ns/t1/f#x;y", "/ns/t1/f%23x%3By"),
        ("/ns%2Ft1/%252e%252e/f", "/ns/t1/%252e%252e/f"),
        ("?prefix=ns/t1/;prefix=", "?prefix=ns%2Ft1%2F%3Bprefix%3D"),
    ] {
        let request = to_sign("GET", &format!("{BUCKET}{asked}"), &[]);
        assert_eq!(
            catalog.sign(TABLE, Read, request).await.unwrap().uri,
            BUCKET.to_owned() + signed
        );
    }
}

#[tokio::test]
async fn only_the_buckets_own_hosts_are_signed() {
    let (store, aws) = (without_sts().await, World::with_stand_ins().await.s3(json!({})));
    for (catalog, bucket_url, signed) in [
        (&store, "https://store.test:443/lake", true),
        (&store, "https://store.test/other", false),
        (&store, "https://store.test/lake2", false),
        (&store, "http://store.test/lake", false),
        (&store, "https://store.test:8443/lake", false),
        (&store, "https://store.test@other.test/lake", false),
        (&store, "https://lake.store.test", false),
        (&store, "https://lake.s3.us-east-1.amazonaws.com", false),
        (&aws, "https://lake.s3.us-east-1.amazonaws.com", true),
        (&aws, "https://lake.s3.amazonaws.com", true),
        (&aws, "https://s3.dualstack.us-east-1.amazonaws.com/lake", true),
        (&aws, "https://lake.s3.us-east-1.amazonaws.com.other.test", false),
        (&aws, "https://other.s3.us-east-1.amazonaws.com/lake", false),
        (&aws, "https://sts.us-east-1.amazonaws.com/lake", false),
    ] {
        let request = to_sign("GET", &format!("{bucket_url}/ns/t1/f"), &[]);
        match catalog.sign(TABLE, Read, request).await {
            Ok(_) => assert!(signed, "{bucket_url}"),
            refusal => {
                assert!(!signed, "{bucket_url}");
                assert_refused(refusal, Forbidden, "host and bucket");
            }
        }
    }
    let request = to_sign("GET", "https://lake.s3.other.test.amazonaws.com/ns/t1/f", &[]);
    let request = SignRequest { region: "other.test".into(), ..request };
    assert_refused(aws.sign(TABLE, Read, request).await, IllegalArgument, "region");
}

#[tokio::test]
async fn headers_neither_copy_from_outside_nor_grant_access() {
    let catalog = without_sts().await;
    let copy = "x-amz-copy-source";
    for (headers, says) in [
        (&[(copy, "lake/ns/t10/f")][..], "copy source"),
        (&[(copy, "lake/ns/t1/f?versionId=1")], "names a version"),
        (&[(copy, "lake/ns/t1/f%3FversionId=1")], "copy source"),
        (&[(copy, "other/ns/t1/f")], "copy source"),
        (&[(copy, "lake/ns/t1/%2E%2E/t2/f")], "copy source"),
        (&[(copy, "lake/ns/t1/f,lake/ns/t2/f")], "copy source"),
        (&[(copy, "arn:aws:s3:::lake/ns/t1/f")], "copy source"),
        (&[(copy, "lake/ns/t1/f"), ("X-Amz-Copy-Source", "lake/ns/t2/f")], "repeats a header"),
        (&[("x-amz-acl", "public-read")], "x-amz-acl"),
        (&[("x-amz-grant-read", "id=1")], "x-amz-grant-read"),
        (&[("x-amz-rename-source", "ns/t2/f")], "x-amz-rename-source"),
        (&[("x-amz-object-lock-legal-hold", "ON")], "object-lock"),
        (&[("x-amz-meta-snowball-auto-extract", "true")], "snowball"),
    ] {
        let request = to_sign("PUT", OBJECT, headers);
        assert_refused(catalog.sign(TABLE, ReadWrite, request).await, Forbidden, says);
    }
    let request = to_sign("PUT", OBJECT, &[("x-amz-meta-a", "1\r\nx-amz-acl: public-read")]);
    assert_refused(catalog.sign(TABLE, ReadWrite, request).await, IllegalArgument, "header");
}

#[tokio::test]
async fn without_sts_an_upload_is_signed_so_that_it_cannot_become_a_copy() {
    let (store, world) = (without_sts().await, World::with_stand_ins().await);
    let with_sts = world.s3(json!({"endpoint": "https://store.test"}));
    let copy = [("x-amz-copy-source", "lake/ns/t1/g")];
    for (catalog, request, guarded) in [
        (&store, to_sign("PUT", OBJECT, &[]), true),
        (&store, to_sign("PUT", &format!("{OBJECT}?uploadId=1&partNumber=1"), &[]), true),
        (&store, to_sign("PUT", OBJECT, &copy), false),
        (&store, to_sign("GET", OBJECT, &[]), false),
        (&with_sts, to_sign("PUT", OBJECT, &[]), false),
    ] {
        let headers = catalog.sign(TABLE, ReadWrite, request).await.unwrap().headers;
        let conditions = "x-amz-copy-source-if-match;x-amz-copy-source-range";
        assert_eq!(headers["authorization"][0].contains(conditions), guarded, "{headers:?}");
    }
}

#[tokio::test]
async fn a_batch_delete_is_a_plain_list_of_the_tables_keys() {
    let catalog = without_sts().await;
    let as_sdks_write_it = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\
        <Delete xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">\n\
        <Object><Key>ns/t1/a&amp;b</Key></Object><Quiet>true</Quiet></Delete>";
    catalog.sign(TABLE, ReadWrite, batch_delete(BUCKET, as_sdks_write_it)).await.unwrap();

    for (body, says) in [
        (deleting(&["ns/t1/f", "ns/t10/f"]), "a key that it deletes"),
        (deleting(&["ns/t1/&#46;&#46;/t2/f"]), "a key that it deletes"),
        (deleting(&["ns/t1/<!-- -->f"]), "plain list"),
        (deleting(&["<![CDATA[ns/t2/f]]>"]), "plain list"),
        (deleting(&["ns/t1/&entity;"]), "plain list"),
        (deleting(&["ns/t1/f</Key><Key>ns/t1/g"]), "plain list"),
        (deleting(&["ns/t1/f"]).replace("Key>", "s3:Key>"), "plain list"),
        (deleting(&["ns/t1/f"]).replace("</Key>", "</Key><VersionId>1</VersionId>"), "plain list"),
        (format!("<!DOCTYPE Delete>{}", deleting(&["ns/t1/f"])), "plain list"),
        (as_sdks_write_it.replace("UTF-8", "UTF-7"), "plain list"),
    ] {
        let outcome = catalog.sign(TABLE, ReadWrite, batch_delete(BUCKET, &body)).await;
        assert_refused(outcome, Forbidden, says);
    }
}

#[tokio::test]
async fn only_s3_is_signed_for() {
    let gcs = World::with_stand_ins().await.gcs(json!({}));
    let request = to_sign("GET", OBJECT, &[]);
    assert_refused(gcs.sign("gs://lake/t", Read, request.clone()).await, BadRequest, "only for S3");
    let request = SignRequest { provider: Some("gs".into()), ..request };
    assert_refused(without_sts().await.sign(TABLE, Read, request).await, BadRequest, "provider");
}
