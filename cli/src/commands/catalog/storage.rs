//! The flags for a catalog's `storageConfigInfo`.

use anyhow::{Result, ensure};
use clap::Args;
use serac_model::{CloudKind, Location};
use serde_json::{Value, json};

const S3: &str = "S3";
const AZURE: &str = "AZURE";
const GCS: &str = "GCS";

#[derive(Args)]
#[command(next_help_heading = "Storage")]
pub struct StorageFlags {
    /// A folder in which tables may lie. Can be repeated, and replaces the list
    #[arg(long = "allowed-location", value_name = "URI")]
    allowed_locations: Vec<String>,
    /// Which of the realm's stored keys to use (serac realm storage-key)
    #[arg(long, value_name = "NAME")]
    storage_name: Option<String>,
    /// S3: the role that Serac assumes
    #[arg(long, value_name = "ARN")]
    role_arn: Option<String>,
    /// S3: the external id that the role's trust policy asks for
    #[arg(long, value_name = "ID")]
    external_id: Option<String>,
    /// S3: the bucket's region
    #[arg(long)]
    region: Option<String>,
    /// S3: the endpoint of an S3-compatible store
    #[arg(long, value_name = "URL")]
    endpoint: Option<String>,
    /// S3: the endpoint that Serac itself uses, if it differs
    #[arg(long, value_name = "URL")]
    endpoint_internal: Option<String>,
    /// S3: the store's STS endpoint
    #[arg(long, value_name = "URL")]
    sts_endpoint: Option<String>,
    /// S3: put the bucket in the path instead of the host
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true")]
    path_style: Option<bool>,
    /// S3: the store has no STS
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true")]
    no_sts: Option<bool>,
    /// S3: a KMS key that encrypts the files. Can be repeated, and replaces the list
    #[arg(long = "kms-key", value_name = "ARN")]
    kms_keys: Vec<String>,
    /// Azure: the tenant of the storage account
    #[arg(long, value_name = "ID")]
    tenant_id: Option<String>,
    /// Azure: the account has a hierarchical namespace
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true")]
    hierarchical: Option<bool>,
    /// GCS: the service account that Serac impersonates
    #[arg(long, value_name = "EMAIL")]
    service_account: Option<String>,
}

pub fn type_of(location: &str) -> Result<&'static str> {
    Ok(match Location::parse_folder(location)?.cloud() {
        CloudKind::S3 => S3,
        CloudKind::Azure => AZURE,
        CloudKind::Gcs => GCS,
    })
}

impl StorageFlags {
    /// Lays the given flags over `config`. An empty value removes its field.
    pub fn apply(&self, config: &mut Value) -> Result<()> {
        let fields = [
            (None, "allowedLocations", json!(self.allowed_locations)),
            (None, "storageName", json!(self.storage_name)),
            (Some(S3), "roleArn", json!(self.role_arn)),
            (Some(S3), "externalId", json!(self.external_id)),
            (Some(S3), "region", json!(self.region)),
            (Some(S3), "endpoint", json!(self.endpoint)),
            (Some(S3), "endpointInternal", json!(self.endpoint_internal)),
            (Some(S3), "stsEndpoint", json!(self.sts_endpoint)),
            (Some(S3), "pathStyleAccess", json!(self.path_style)),
            (Some(S3), "stsUnavailable", json!(self.no_sts)),
            (Some(S3), "encryptionKeys", json!(self.kms_keys)),
            (Some(AZURE), "tenantId", json!(self.tenant_id)),
            (Some(AZURE), "hierarchical", json!(self.hierarchical)),
            (Some(GCS), "gcsServiceAccount", json!(self.service_account)),
        ];
        let given =
            fields.into_iter().filter(|(.., value)| !value.is_null() && *value != json!([]));
        for (store, field, value) in given {
            let actual = &config["storageType"];
            ensure!(store.is_none_or(|store| actual == store), "{actual} storage has no {field}");
            if let Some(config) = config.as_object_mut() {
                match value == "" {
                    true => config.shift_remove(field),
                    false => config.insert(field.to_owned(), value),
                };
            }
        }
        Ok(())
    }
}
