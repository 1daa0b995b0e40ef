use serac_model::ErrorKind::IllegalArgument;
use serac_model::{CloudKind, Result, Secret};
use serde_json::{Value, json};

use super::rig::assert_refused;
use crate::{StoredKey, validate};

fn check(kind: &str, mut fields: Value) -> Result<()> {
    fields["storageType"] = kind.into();
    validate(&serde_json::from_value(fields).unwrap())
}

#[test]
fn other_stores_may_spell_roles_and_regions_their_own_way() {
    for role in
        ["arn:aws:iam:::role/ceph", "arn:aws:iam::tenant:role/a/b", "arn:minio:iam:::role/x"]
    {
        let fields = json!({"roleArn": role, "region": "auto", "endpoint": "http://[::1]:9000/s3"});
        check("S3", fields).unwrap();
    }
}

#[test]
fn a_refusal_names_the_field() {
    let keys = vec!["arn:aws:kms:r:1:key/a"; 17];
    for (kind, fields, field) in [
        ("S3", json!({"roleArn": ""}), "roleArn"),
        ("S3", json!({"roleArn": "arn:aws*:iam::1:role/r"}), "roleArn"),
        ("S3", json!({"roleArn": "arn:aws-us-gov:iam::1:role/r"}), "region"),
        ("S3", json!({"externalId": "a b"}), "externalId"),
        ("S3", json!({"externalId": "a"}), "externalId"),
        ("S3", json!({"region": "auto"}), "region"),
        ("S3", json!({"region": "other.test/us-east-1"}), "region"),
        ("S3", json!({"currentKmsKey": "arn:aws:kms:r:1:key/*"}), "KMS key"),
        ("S3", json!({"decryptionKeys": ["alias/a"]}), "KMS key"),
        ("S3", json!({"allowedKmsKeys": keys}), "at most 16"),
        ("S3", json!({"endpoint": "store.test"}), "endpoint"),
        ("S3", json!({"endpointInternal": "https://a.test\\@b.test"}), "endpointInternal"),
        ("S3", json!({"stsEndpoint": "https://a.test/?x"}), "stsEndpoint"),
        ("S3", json!({"storageName": "../signing"}), "storageName"),
        ("AZURE", json!({"tenantId": "a/b"}), "tenantId"),
        ("AZURE", json!({"tenantId": ".."}), "tenantId"),
        ("AZURE", json!({"tenantId": "t", "allowedLocations": ["abfss://c@acct"]}), "Azure host"),
        ("GCS", json!({"gcsServiceAccount": "a@b/../c"}), "gcsServiceAccount"),
    ] {
        assert_refused(check(kind, fields), IllegalArgument, field);
    }
}

#[test]
fn a_stored_key_is_never_quoted() {
    let key = Secret::new(r#"{"client-id": "id", "client-secret": "hush"}"#);
    assert!(!format!("{:?}", StoredKey::parse(CloudKind::Azure, &key).unwrap()).contains("hush"));
    let error = StoredKey::parse(CloudKind::S3, &Secret::new(r#""hush""#)).unwrap_err();
    assert!(error.message.contains("access-key-id") && !error.message.contains("hush"));
}
