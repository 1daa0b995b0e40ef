//! Validates a storage config's syntax. `Warehouse::open` checks whether the realm may use it.

use serac_model::{Backend, Error, Result, S3Config, SigningRole, StorageConfig};
use url::Url;

const KMS_KEYS: usize = 16;
const ROLE_RULE: &str = "like arn:aws:iam::123456789012:role/name";

pub fn validate(config: &StorageConfig) -> Result<()> {
    let allowed = config.allowed()?;
    config.storage_name.as_deref().map_or(Ok(()), check_storage_name)?;
    match &config.backend {
        Backend::S3(s3) => check_s3(s3),
        Backend::Azure(azure) => {
            let tenant = &azure.tenant_id;
            let valid = made_of(tenant, 1..=253, ".-") && !tenant.starts_with('.');
            require(valid, "tenantId", "a directory id or a domain name")?;
            allowed.iter().try_for_each(|location| {
                let host = location.host().unwrap_or_default();
                let valid = host.contains('.') && Url::parse(&format!("https://{host}")).is_ok();
                require(valid, "Azure host", "like account.dfs.core.windows.net")
            })
        }
        Backend::Gcs(gcs) => {
            let valid = gcs.gcs_service_account.as_deref().is_none_or(|account| {
                made_of(account, 1..=254, "@._-") && !account.starts_with('.')
            });
            require(valid, "gcsServiceAccount", "a service account's email address")
        }
    }
}

pub fn validate_signing_role(role: &SigningRole) -> Result<()> {
    require(is_role_arn(&role.role_arn), "roleArn", ROLE_RULE)?;
    role.external_id.as_deref().map_or(Ok(()), check_external_id)?;
    require(is_region(&role.signing_region), "signingRegion", "a Region's name, like us-east-1")?;
    // A request that is signed for S3 could reach files.
    let service = role.signing_name.as_deref();
    let valid = service.is_none_or(|name| made_of(name, 1..=64, "-") && name != "s3");
    require(valid, "signingName", "a service with an Iceberg REST API, like glue or s3tables")?;
    let valid = role.role_session_name.as_deref().is_none_or(|it| made_of(it, 2..=64, "_+=,.@-"));
    require(valid, "roleSessionName", "2 to 64 letters, digits or characters of _+=,.@-")?;
    let is_policy = |text: &str| {
        text.len() <= 2048 && text.parse::<serde_json::Value>().is_ok_and(|it| it.is_object())
    };
    let valid = role.session_policy.as_deref().is_none_or(is_policy);
    require(valid, "sessionPolicy", "a JSON object of at most 2048 characters")
}

fn check_external_id(id: &str) -> Result<()> {
    let rule = "2 to 1224 letters, digits or characters of _+=,.@:/-";
    require(made_of(id, 2..=1224, "_+=,.@:/-"), "externalId", rule)
}

pub(crate) fn check_storage_name(name: &str) -> Result<()> {
    require(made_of(name, 1..=128, "_-"), "storageName", "1 to 128 letters, digits, '_' or '-'")
}

fn check_s3(s3: &S3Config) -> Result<()> {
    if let Some(arn) = &s3.role_arn {
        require(is_role_arn(arn), "roleArn", ROLE_RULE)?;
        let in_gov_cloud = arn.starts_with("arn:aws-us-gov:");
        require(!in_gov_cloud || s3.region.is_some(), "region", "given in aws-us-gov")?;
    }
    s3.external_id.as_deref().map_or(Ok(()), check_external_id)?;
    if let Some(region) = &s3.region {
        let on_aws = s3.endpoint.is_none() && s3.endpoint_internal.is_none();
        let valid = if on_aws { is_aws_region(region) } else { is_region(region) };
        require(valid, "region", "a Region's name, like us-east-1")?;
    }
    let lists = [&s3.allowed_kms_keys, &s3.encryption_keys, &s3.decryption_keys];
    let keys: Vec<_> = lists.into_iter().flatten().chain(&s3.current_kms_key).collect();
    require(keys.len() <= KMS_KEYS, "list of KMS keys", &format!("at most {KMS_KEYS} long"))?;
    for key in keys {
        let rule = "like arn:aws:kms:us-east-1:123456789012:key/id, with no wildcard";
        require(key.starts_with("arn:") && made_of(key, 1..=256, ":/_-"), "KMS key", rule)?;
    }
    let endpoints = [
        ("endpoint", &s3.endpoint),
        ("endpointInternal", &s3.endpoint_internal),
        ("stsEndpoint", &s3.sts_endpoint),
    ];
    endpoints.into_iter().try_for_each(|(field, endpoint)| {
        let valid = endpoint.as_deref().is_none_or(is_endpoint);
        require(valid, field, "an http or https URL with no user name, query or fragment")
    })
}

/// Whether this names an AWS Region. Strict, because it becomes part of a host name, and customers
/// control some of the names under AWS's domains.
pub(crate) fn is_aws_region(region: &str) -> bool {
    let parts: Vec<_> = region.split('-').collect();
    let [area, words @ .., number] = &parts[..] else {
        return false;
    };
    let word = |text: &&str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_lowercase());
    region.len() <= 32
        && (2..=4).contains(&area.len())
        && word(area)
        && !words.is_empty()
        && words.iter().all(word)
        && !number.is_empty()
        && number.bytes().all(|b| b.is_ascii_digit())
}

/// Whether this can name a region of any S3-compatible store.
pub(crate) fn is_region(region: &str) -> bool {
    made_of(region, 1..=64, "._-")
}

/// Loose, because other stores leave the account out or put a tenant's name there.
fn is_role_arn(arn: &str) -> bool {
    let parts: Vec<_> = arn.splitn(6, ':').collect();
    let ["arn", partition, service, _, _, resource] = parts[..] else {
        return false;
    };
    made_of(arn, 1..=2048, ":/_+=,.@$-")
        && made_of(partition, 1..=32, "-")
        && !service.is_empty()
        && !resource.is_empty()
}

fn is_endpoint(text: &str) -> bool {
    let plain = text.len() <= 1024 && text.bytes().all(|b| b.is_ascii_graphic() && b != b'\\');
    plain
        && (text.starts_with("http://") || text.starts_with("https://"))
        && Url::parse(text).is_ok_and(|url| {
            url.username().is_empty()
                && url.password().is_none()
                && url.query().is_none()
                && url.fragment().is_none()
        })
}

pub(crate) fn made_of(text: &str, length: std::ops::RangeInclusive<usize>, extra: &str) -> bool {
    length.contains(&text.len())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || extra.contains(c))
}

fn require(holds: bool, field: &str, rule: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::illegal(format!("Invalid {field}: it must be {rule}"))) }
}
