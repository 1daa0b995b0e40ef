//! What an S3 session may do.

use serac_model::{ErrorKind, Location, folder, limits};
use serde_json::{Value, json};

use super::rig::{World, assert_refused, assert_says, to_sign};
use crate::Access::{self, Read, ReadWrite};

const TABLE: &str = "s3://lake/ns/t1";

async fn policy_text(fields: Value, folders: &[&str], access: Access) -> String {
    let world = World::with_stand_ins().await;
    world.s3(fields).try_vend(folders, access).await.unwrap();
    world.network.last("AssumeRole").form()["Policy"].clone()
}

async fn statements(fields: Value, folders: &[&str], access: Access) -> Vec<Value> {
    let policy: Value = serde_json::from_str(&policy_text(fields, folders, access).await).unwrap();
    assert_eq!(policy["Version"], "2012-10-17");
    policy["Statement"].as_array().unwrap().clone()
}

async fn kms_statements(fields: Value, access: Access) -> Vec<Value> {
    let all = statements(fields, &[TABLE], access).await.into_iter();
    all.filter(|statement| statement["Action"].to_string().contains("kms:")).collect()
}

fn key(name: &str) -> String {
    format!("arn:aws:kms:us-east-1:123456789012:key/{name}")
}

#[tokio::test]
async fn a_reader_gets_its_folders_bucket_by_bucket() {
    let folders = [TABLE, "s3a://lake/ns/t1/data", "s3://other/t1"];
    let list = |bucket: &str, prefix: &str| {
        json!({
            "Effect": "Allow", "Action": ["s3:ListBucket"], "Resource": [bucket],
            "Condition": {"StringLike": {"s3:prefix": [prefix]}},
        })
    };
    let expected = [
        json!({
            "Effect": "Allow", "Action": ["s3:GetObject"],
            "Resource": ["arn:aws:s3:::lake/ns/t1/*", "arn:aws:s3:::other/t1/*"],
        }),
        list("arn:aws:s3:::lake", "ns/t1/*"),
        list("arn:aws:s3:::other", "t1/*"),
        json!({
            "Effect": "Allow", "Action": ["s3:GetBucketLocation"],
            "Resource": ["arn:aws:s3:::lake", "arn:aws:s3:::other"],
        }),
    ];
    assert_eq!(statements(json!({"kmsUnavailable": true}), &folders, Read).await, expected);
}

#[tokio::test]
async fn the_store_holds_a_session_to_its_access_and_folder() {
    let world = World::embedded().await;
    let catalog = world.s3(json!({}));
    let (reader, writer) = (catalog.vend(TABLE, Read).await, catalog.vend(TABLE, ReadWrite).await);
    for (method, path, as_writer, as_reader) in [
        ("PUT", "lake/ns/t1/data/f", 200, 403),
        ("GET", "lake/ns/t1/data/f", 200, 200),
        ("GET", "lake?list-type=2&prefix=ns%2Ft1%2F", 200, 200),
        ("POST", "lake/ns/t1/large?uploads", 200, 403),
        ("DELETE", "lake/ns/t1/data/f", 204, 403),
        ("GET", "lake/ns/t1/data/f?versionId=null", 403, 403),
        ("DELETE", "lake/ns/t1/data/f?versionId=null", 403, 403),
        ("GET", "lake?versions&prefix=ns%2Ft1%2F", 403, 403),
        ("PUT", "lake/ns/t10/f", 403, 403),
        ("PUT", "lake/ns/t1", 403, 403),
        ("PUT", "other/ns/t1/f", 403, 403),
        ("GET", "lake?list-type=2&prefix=ns%2Ft1", 403, 403),
        ("GET", "lake?list-type=2", 403, 403),
    ] {
        assert_eq!(world.send_with(&writer, method, path).await, as_writer, "{method} {path}");
        assert_eq!(world.send_with(&reader, method, path).await, as_reader, "{method} {path}");
    }
}

#[tokio::test]
async fn a_writer_may_tag_its_uploads() {
    let world = World::embedded().await;
    let (catalog, tags) = (world.s3(json!({})), [("x-amz-tagging", "team=sales")]);
    let writer = catalog.vend(TABLE, ReadWrite).await;
    for (method, path) in [("PUT", "lake/ns/t1/f"), ("POST", "lake/ns/t1/f?uploads")] {
        assert_eq!(world.send_with_headers(&writer, method, path, &tags).await, 200);
        let signed = catalog.sign(TABLE, ReadWrite, to_sign(method, &world.url(path), &tags)).await;
        assert_eq!(world.send_signed(method, &signed.unwrap(), "").await, 200);
    }
}

#[tokio::test]
async fn a_location_stays_text() {
    let folder = "s3://lake/${aws:username}/a \"销🐧";
    let text = policy_text(json!({}), &[folder], Read).await;
    assert!(text.bytes().all(|byte| byte.is_ascii_graphic()), "{text}");
    let pattern = "${$}{aws:username}/a \"销🐧/*";
    let statements = statements(json!({}), &[folder], Read).await;
    assert_eq!(statements[0]["Resource"], json!([format!("arn:aws:s3:::lake/{pattern}")]));
    assert_eq!(statements[1]["Condition"]["StringLike"]["s3:prefix"], json!([pattern]));
}

#[tokio::test]
async fn the_partition_comes_from_the_role_or_else_the_region() {
    for (role, region, partition) in [
        ("arn:aws-cn:iam::1:role/r", "cn-north-1", "aws-cn"),
        ("arn:aws-us-gov:iam::1:role/r", "us-gov-west-1", "aws-us-gov"),
        ("arn:minio:iam:::role/r", "us-east-1", "aws"),
        ("arn:other:iam:::role/r", "eusc-de-east-1", "aws-eusc"),
    ] {
        let text = policy_text(json!({"roleArn": role, "region": region}), &[TABLE], Read).await;
        assert_says(&text, &format!("arn:{partition}:s3:::lake/ns/t1/*"));
    }
}

#[tokio::test]
async fn only_a_writer_may_encrypt_and_only_with_an_encryption_key() {
    let fields = json!({
        "currentKmsKey": key("a"), "allowedKmsKeys": [key("a"), key("b")],
        "encryptionKeys": [key("c")], "decryptionKeys": [key("c"), key("retired")],
    });
    let decrypt = json!(["kms:Decrypt", "kms:DescribeKey"]);

    let [reader] = &kms_statements(fields.clone(), Read).await[..] else { panic!() };
    assert_eq!(reader["Action"], decrypt);
    assert_eq!(reader["Resource"], json!(["a", "b", "c", "retired"].map(key)));

    let [both, retired] = &kms_statements(fields, ReadWrite).await[..] else { panic!() };
    assert_says(both["Action"].to_string(), r#""kms:GenerateDataKey""#);
    assert_says(both["Action"].to_string(), r#""kms:Decrypt""#);
    assert_eq!(both["Resource"], json!(["a", "b", "c"].map(key)));
    assert_eq!((&retired["Action"], &retired["Resource"]), (&decrypt, &json!([key("retired")])));
}

#[tokio::test]
async fn a_buckets_default_key_works_only_through_s3_on_aws() {
    for (access, actions) in
        [(Read, json!(["kms:Decrypt"])), (ReadWrite, json!(["kms:Decrypt", "kms:GenerateDataKey"]))]
    {
        let expected = json!({
            "Effect": "Allow", "Action": actions, "Resource": ["*"],
            "Condition": {"StringLike": {"kms:ViaService": ["s3.*"]}},
        });
        assert_eq!(kms_statements(json!({}), access).await, [expected]);
    }
    for fields in [
        json!({"endpoint": "https://store.test"}),
        json!({"kmsUnavailable": true, "currentKmsKey": key("a")}),
    ] {
        assert!(kms_statements(fields, ReadWrite).await.is_empty());
    }
}

#[tokio::test]
async fn the_deepest_default_folder_fits_beside_a_kms_key() {
    let world = World::embedded().await;
    let catalog = world.s3(json!({"currentKmsKey": key(&"0".repeat(36))}));
    for name in ["销".repeat(256), "x".repeat(40), "x".repeat(8)] {
        let base = Location::parse("s3://lake/warehouse").unwrap();
        let namespace = (0..limits::NAMESPACE_DEPTH)
            .fold(base, |parent, _| folder::for_namespace(&parent, &name).unwrap());
        let table = folder::for_table(&namespace, &name, Some(&"0".repeat(32))).unwrap();
        let writer = catalog.vend(&table.to_string(), ReadWrite).await;
        assert_eq!(world.send_with(&writer, "PUT", &format!("lake/{}/f", table.path())).await, 200);
    }
}

#[tokio::test]
async fn a_scope_that_does_not_fit_is_refused_before_sts_is_asked() {
    let world = World::with_stand_ins().await;
    let long = format!("s3://lake/{}", "x".repeat(800));
    let outcome = world.s3(json!({})).try_vend(&[&long], ReadWrite).await;
    assert_refused(outcome, ErrorKind::Validation, "STS takes 2048");
    assert_eq!(world.network.count("AssumeRole"), 0);
}
