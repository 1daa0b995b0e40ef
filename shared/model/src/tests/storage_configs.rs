use std::sync::Arc;

use serde_json::{Value, json};

use super::{assert_refused, at};
use crate::ErrorKind::{BadRequest, Forbidden, IllegalArgument};
use crate::{Id, OperatorLimits, Realm, RealmId, RealmSettings, Result, StorageConfig, Warehouse};

const ROLE: &str = "arn:aws:iam::111111111111:role/lake";
const CONTAINER: &str = "abfss://c@acct.dfs.core.windows.net";

fn config(kind: &str, location: &str, mut fields: Value) -> StorageConfig {
    fields["storageType"] = kind.into();
    fields["allowedLocations"] = json!([location]);
    serde_json::from_value(fields).unwrap()
}

fn s3(fields: Value) -> StorageConfig {
    config("S3", "s3://b/lake/", fields)
}

fn azure(location: &str, tenant: &str) -> StorageConfig {
    config("AZURE", location, json!({"tenantId": tenant}))
}

fn open(config: &StorageConfig) -> Result<Arc<Warehouse>> {
    let limits = OperatorLimits {
        storage_roles: [ROLE, "tenant", "lake@p.iam.test"].map(String::from).into(),
        location_prefixes: ["s3://b/lake", "gs://b", CONTAINER].map(String::from).into(),
        outbound_hosts: vec!["store.test".into()],
        trusted_certificates: None,
    };
    let realm = Realm {
        id: RealmId(Id([1; 12])),
        name: "acme".into(),
        service_admin: Id([2; 12]),
        keys: Vec::new(),
        settings: RealmSettings { limits, ..RealmSettings::default() },
        storage_keys: Default::default(),
        shares_files: false,
        origin: None,
        deleting: false,
    };
    Warehouse::open(Arc::new(realm), "lake", config)
}

#[test]
fn a_config_is_written_as_it_was_read() {
    for given in [
        json!({
            "storageType": "S3", "allowedLocations": ["s3://b/lake/"], "storageName": "east",
            "roleArn": ROLE, "externalId": "id", "region": "eu-west-1", "pathStyleAccess": true,
            "currentKmsKey": "arn:a", "allowedKmsKeys": ["arn:b"], "kmsUnavailable": false,
            "endpoint": "https://a.test", "endpointInternal": "https://b.test",
            "stsEndpoint": "https://c.test", "stsUnavailable": false,
        }),
        json!({"storageType": "AZURE", "allowedLocations": [], "tenantId": "t", "hierarchical": true}),
        json!({"storageType": "GCS", "allowedLocations": [], "gcsServiceAccount": "a@b.test"}),
    ] {
        let read: StorageConfig = serde_json::from_value(given.clone()).unwrap();
        assert_eq!(json!(read), given);
    }
}

#[test]
fn allowed_locations_are_few_and_on_the_catalogs_store() {
    let elsewhere = config("S3", "gs://b", json!({}));
    assert_refused(elsewhere.allowed(), IllegalArgument, "does not match storage type");
    let many = StorageConfig { allowed_locations: vec!["s3://b".into(); 33], ..s3(json!({})) };
    assert_refused(many.allowed(), IllegalArgument, "at most 32");
}

#[test]
fn an_update_keeps_the_storages_owner() {
    let current = s3(json!({"roleArn": ROLE}));
    current.check_update(&s3(json!({"roleArn": format!("{ROLE}2")})), false).unwrap();
    for (current, next, changed) in [
        (&current, s3(json!({"roleArn": ROLE.replace('1', "2")})), "AWS account ID"),
        (&current, s3(json!({})), "AWS account ID"),
        (&current, s3(json!({"roleArn": ROLE, "externalId": "id"})), "ExternalId"),
        (&azure(CONTAINER, "a"), azure(CONTAINER, "b"), "TenantId"),
    ] {
        assert_refused(current.check_update(&next, false), BadRequest, changed);
        current.check_update(&next, true).unwrap();
    }
    assert_refused(current.check_update(&azure(CONTAINER, "a"), true), BadRequest, "storage type");
}

#[test]
fn every_identity_location_and_host_is_held_to_the_realms_limits() {
    let gcs = |fields| config("GCS", "gs://b/lake", fields);
    open(&s3(json!({"roleArn": ROLE, "endpoint": "https://store.test"}))).unwrap();
    open(&gcs(json!({"gcsServiceAccount": "lake@p.iam.test"}))).unwrap();
    open(&azure(CONTAINER, "tenant")).unwrap();

    let other = "https://other.test";
    for (config, flag) in [
        (s3(json!({"roleArn": format!("{ROLE}2")})), "--allow-role"),
        (s3(json!({})), "--allow-role 'self'"),
        (s3(json!({"roleArn": ROLE, "stsUnavailable": true})), "--allow-role 'self'"),
        (gcs(json!({})), "--allow-role 'self'"),
        (gcs(json!({"gcsServiceAccount": "other@p.iam.test"})), "--allow-role"),
        (azure(CONTAINER, "other"), "--allow-role 'other'"),
        (config("S3", "s3://b/lake2", json!({"roleArn": ROLE})), "--allow-location"),
        (s3(json!({"roleArn": ROLE, "endpoint": other})), "--allow-host"),
        (s3(json!({"roleArn": ROLE, "endpointInternal": other})), "--allow-host"),
        (s3(json!({"roleArn": ROLE, "stsEndpoint": other})), "--allow-host"),
        (s3(json!({"roleArn": ROLE, "endpoint": "http://store.test"})), "--allow-host"),
        (azure("abfss://c@acct.other.test", "tenant"), "--allow-host 'https://acct.other.test'"),
        (azure(&format!("{CONTAINER}.other.test"), "tenant"), "--allow-host"),
    ] {
        assert_refused(open(&config), Forbidden, flag);
    }
}

#[test]
fn only_the_allowed_locations_are_admitted() {
    let warehouse = open(&s3(json!({"roleArn": ROLE}))).unwrap();
    warehouse.admit(&at("s3a://b/lake/t")).unwrap();
    for outside in ["s3://b", "s3://b/lake2/t", "s3://b2/lake/t", "gs://b/lake/t"] {
        assert_refused(warehouse.admit(&at(outside)), Forbidden, "not in the allowed locations");
    }
}

#[test]
fn an_azure_account_is_admitted_only_at_its_own_host() {
    let warehouse = open(&azure(CONTAINER, "tenant")).unwrap();
    warehouse.admit(&at("wasbs://c@acct.blob.core.windows.net/t")).unwrap();
    let look_alike = at("abfss://c@acct.other.test/t");
    assert_refused(warehouse.admit(&look_alike), Forbidden, "not in the allowed locations");
}
