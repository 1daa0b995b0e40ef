//! A writer cannot write its table's metadata files on S3.

use serac_model::ErrorKind::Forbidden;
use serde_json::json;

use super::rig::{World, assert_refused, to_sign, xml_error};
use crate::Access::ReadWrite;

const TABLE: &str = "s3://lake/t";
const UUID: &str = "0b7e5c1a-9d3f-4a62-8c55-1f2e3d4c5b6a";

#[tokio::test]
async fn neither_a_credential_nor_a_signature_writes_one() {
    let world = World::embedded().await;
    let (catalog, signer) = (world.s3(json!({})), world.s3(json!({"stsUnavailable": true})));
    catalog.write("s3://lake/t/source", "x").await.unwrap();
    let writer = catalog.vend(TABLE, ReadWrite).await;
    let copy = [("x-amz-copy-source", "lake/t/source")];
    for (name, writable) in [
        (format!("00003-{UUID}.metadata.json"), false),
        (format!("00000-{UUID}.gz.metadata.json"), false),
        (format!("987654-{UUID}.metadata.json"), false),
        (format!("copy-table-staging-{UUID}/metadata/00003-{UUID}.metadata.json"), true),
        (format!("v1234-{UUID}.metadata.json"), true),
        (format!("{UUID}-m0.avro"), true),
    ] {
        let path = format!("lake/t/metadata/{name}");
        for (method, query, headers) in
            [("PUT", "", &[][..]), ("PUT", "", &copy), ("POST", "?uploads", &[])]
        {
            let path = format!("{path}{query}");
            let status = world.send_with_headers(&writer, method, &path, headers).await;
            assert_eq!(status, if writable { 200 } else { 403 }, "{method} {path}");
            match signer.sign(TABLE, ReadWrite, to_sign(method, &world.url(&path), headers)).await {
                Ok(_) => assert!(writable, "{method} {path}"),
                refusal if writable => panic!("{method} {path}: {:?}", refusal.err()),
                refusal => assert_refused(refusal, Forbidden, "only a commit"),
            }
        }
        // Removing orphan files deletes old metadata files too.
        assert_eq!(world.send_with(&writer, "DELETE", &path).await, 204);
        signer.sign(TABLE, ReadWrite, to_sign("DELETE", &world.url(&path), &[])).await.unwrap();
    }
    for (method, rest) in [
        ("PUT", "/00003-id.metadata.json"),
        ("PUT", "00003-id.metadata.json?uploadId=1&partNumber=1"),
        ("POST", "00003-id.metadata.json?uploadId=1"),
    ] {
        let request = to_sign(method, &world.url(&format!("lake/t/metadata/{rest}")), &[]);
        assert_refused(signer.sign(TABLE, ReadWrite, request).await, Forbidden, "only a commit");
    }
}

#[tokio::test]
async fn a_registered_file_is_protected_whatever_its_name() {
    let world = World::embedded().await;
    let mut catalog = world.s3(json!({}));
    for file in ["elsewhere/v7.metadata.json", "metadata//00007-id.metadata.json"] {
        catalog.current_file = file.into();
        let (writer, path) = (catalog.vend(TABLE, ReadWrite).await, format!("lake/t/{file}"));
        assert_eq!(world.send_with(&writer, "PUT", &path).await, 403);
        let request = to_sign("PUT", &world.url(&path), &[]);
        assert_refused(catalog.sign(TABLE, ReadWrite, request).await, Forbidden, "only a commit");
    }
}

#[tokio::test]
async fn a_long_path_keeps_its_credentials_and_as_much_protection_as_fits() {
    let world = World::embedded().await;
    let mut catalog = world.s3(json!({}));
    catalog.current_file = "metadata/99999-id.metadata.json".into();
    // The statuses of writes to the current file, the next, and an old one.
    for (length, expected) in
        [(20, [403, 403, 403]), (200, [403, 403, 200]), (450, [403, 200, 200]), (780, [200; 3])]
    {
        let folder = format!("lake/{}", "x".repeat(length));
        let writer = catalog.vend(&format!("s3://{folder}"), ReadWrite).await;
        for (number, status) in ["99999", "100000", "50000"].into_iter().zip(expected) {
            let path = format!("{folder}/metadata/{number}-id.metadata.json");
            assert_eq!(world.send_with(&writer, "PUT", &path).await, status, "{length} {number}");
        }
    }
}

#[tokio::test]
async fn a_policy_that_overfills_the_token_gives_way_to_a_shorter_one() {
    let world = World::with_stand_ins().await;
    world.network.answer_next("AssumeRole", xml_error(400, "PackedPolicyTooLarge"));
    let catalog = world.s3(json!({}));
    for _ in 0..2 {
        catalog.vend(TABLE, ReadWrite).await;
    }
    let asked = world.network.all("AssumeRole");
    let patterns = asked.iter().map(|it| it.form()["Policy"].matches("*.metadata.json").count());
    assert_eq!(patterns.collect::<Vec<_>>(), [10, 2]);
}
