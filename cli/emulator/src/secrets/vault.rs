//! Secrets and their versions. No I/O.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::AwsError;
use crate::iam::{ACCOUNT, random_hex};

const CURRENT: &str = "AWSCURRENT";
/// The labels of the newest versions, newest first.
const STAGES: [&str; 2] = [CURRENT, "AWSPREVIOUS"];
const MAX_VERSIONS: usize = 100;
const MAX_VALUE_BYTES: usize = 65_536;

/// Secrets by name.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Vault(BTreeMap<String, Secret>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Secret {
    arn: String,
    /// Newest first.
    versions: Vec<Version>,
    /// The end of the recovery window. Until then the name is taken and the value unreadable.
    deletion_date: Option<i64>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Version {
    /// The `ClientRequestToken` of the call that made it.
    id: String,
    content: Content,
    created: i64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
enum Content {
    SecretString(String),
    /// In base64.
    SecretBinary(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct NewVersion {
    client_request_token: Option<String>,
    secret_string: Option<String>,
    secret_binary: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Create {
    name: String,
    #[serde(flatten)]
    version: NewVersion,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Put {
    secret_id: String,
    version_stages: Option<Vec<String>>,
    #[serde(flatten)]
    version: NewVersion,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Get {
    secret_id: String,
    version_id: Option<String>,
    version_stage: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Delete {
    secret_id: String,
    #[serde(default)]
    force_delete_without_recovery: bool,
    recovery_window_in_days: Option<i64>,
}

impl Vault {
    pub fn create(&mut self, input: Create, region: &str, now: i64) -> Result<Value, AwsError> {
        let name = input.name;
        let allowed = |c: char| c.is_ascii_alphanumeric() || "/_+=.@-".contains(c);
        if !(1..=512).contains(&name.len()) || !name.chars().all(allowed) {
            return Err(invalid("Name must be 1 to 512 letters, digits and /_+=.@-"));
        }
        let version = input.version.validate(now)?;
        let version_id = version.as_ref().map(|version| version.id.clone());
        if self.0.contains_key(&name) {
            let (_, secret) = self.live(&name)?;
            let is_retry = version
                .is_some_and(|new| secret.versions.iter().any(|old| old.is_repeated_by(&new)));
            if !is_retry {
                return Err(exists(format!("The secret {name} already exists.")));
            }
            return Ok(json!({ "ARN": secret.arn, "Name": name, "VersionId": version_id }));
        }
        let arn = format!(
            "arn:aws:secretsmanager:{region}:{ACCOUNT}:secret:{name}-{}",
            random_hex::<3>()?
        );
        let output = json!({ "ARN": arn, "Name": name, "VersionId": version_id });
        self.0.insert(name, Secret { arn, versions: Vec::from_iter(version), deletion_date: None });
        Ok(output)
    }

    pub fn put(&mut self, input: Put, now: i64) -> Result<Value, AwsError> {
        if input.version_stages.is_some_and(|stages| stages != [CURRENT]) {
            return Err(invalid("The embedded Secrets Manager sets no stage but AWSCURRENT."));
        }
        let new = input
            .version
            .validate(now)?
            .ok_or_else(|| invalid("SecretString or SecretBinary is required."))?;
        let (name, secret) = self.live(&input.secret_id)?;
        let id = new.id.clone();
        let age = match secret.versions.iter().enumerate().find(|(_, old)| old.id == id) {
            Some((age, old)) if old.is_repeated_by(&new) => age,
            Some(_) => {
                return Err(exists(format!("Version {id} exists with another value.")));
            }
            None => {
                secret.versions.insert(0, new);
                secret.versions.truncate(MAX_VERSIONS);
                0
            }
        };
        Ok(
            json!({ "ARN": secret.arn, "Name": name, "VersionId": id, "VersionStages": stages(age) }),
        )
    }

    pub fn get(&mut self, input: Get) -> Result<Value, AwsError> {
        let (name, secret) = self.live(&input.secret_id)?;
        let (id, stage) = (input.version_id.as_deref(), input.version_stage.as_deref());
        // With neither an id nor a stage, the first version is the current one.
        let found = secret.versions.iter().enumerate().find(|(age, version)| {
            id.is_none_or(|id| id == version.id)
                && stage.is_none_or(|stage| stages(*age) == [stage])
        });
        let (age, version) =
            found.ok_or_else(|| not_found(format!("The secret {name} has no such version.")))?;
        let (field, value) = match &version.content {
            Content::SecretString(value) => ("SecretString", value),
            Content::SecretBinary(value) => ("SecretBinary", value),
        };
        Ok(json!({
            "ARN": secret.arn, "Name": name, field: value,
            "VersionId": version.id, "VersionStages": stages(age), "CreatedDate": version.created,
        }))
    }

    pub fn delete(&mut self, input: Delete, now: i64) -> Result<Value, AwsError> {
        let days = match (input.force_delete_without_recovery, input.recovery_window_in_days) {
            (true, None) => 0,
            (false, None) => 30,
            (false, Some(days @ 7..=30)) => days,
            _ => {
                return Err(invalid(
                    "Give ForceDeleteWithoutRecovery or a RecoveryWindowInDays of 7 to 30.",
                ));
            }
        };
        let date = now.saturating_add(days * 86_400);
        let (name, secret) = match self.find(&input.secret_id) {
            // As on AWS, a forced delete does not mind that the secret is missing.
            Err(_) if days == 0 => {
                return Ok(json!({ "Name": input.secret_id, "DeletionDate": date }));
            }
            found => found?,
        };
        let date = secret.deletion_date.map_or(date, |earlier| earlier.min(date));
        secret.deletion_date = Some(date);
        let output = json!({ "ARN": secret.arn, "Name": name, "DeletionDate": date });
        self.finish_deletions(now);
        Ok(output)
    }

    pub fn finish_deletions(&mut self, now: i64) {
        self.0.retain(|_, secret| secret.deletion_date.is_none_or(|date| now < date));
    }

    /// `id` is a name, an ARN, or an ARN without its random ending.
    fn find(&mut self, id: &str) -> Result<(&String, &mut Secret), AwsError> {
        let is_named = |name: &str, arn: &str| {
            name == id || arn == id || arn.rsplit_once('-').is_some_and(|(start, _)| start == id)
        };
        (self.0.iter_mut().find(|(name, secret)| is_named(name, &secret.arn)))
            .ok_or_else(|| not_found(format!("There is no secret {id:?}.")))
    }

    fn live(&mut self, id: &str) -> Result<(&String, &mut Secret), AwsError> {
        let (name, secret) = self.find(id)?;
        if secret.deletion_date.is_some() {
            return Err(AwsError(
                "InvalidRequestException",
                format!("The secret {name} is scheduled for deletion."),
            ));
        }
        Ok((name, secret))
    }
}

impl Version {
    fn is_repeated_by(&self, other: &Self) -> bool {
        self.id == other.id && self.content == other.content
    }
}

impl NewVersion {
    fn validate(self, now: i64) -> Result<Option<Version>, AwsError> {
        let (bytes, content) = match (self.secret_string, self.secret_binary) {
            (None, None) => return Ok(None),
            (Some(text), None) => (text.len(), Content::SecretString(text)),
            (None, Some(encoded)) => {
                let decoded =
                    BASE64.decode(&encoded).map_err(|_| invalid("SecretBinary is not base64."))?;
                (decoded.len(), Content::SecretBinary(encoded))
            }
            (Some(_), Some(_)) => {
                return Err(invalid("Give SecretString or SecretBinary, not both."));
            }
        };
        if !(1..=MAX_VALUE_BYTES).contains(&bytes) {
            return Err(invalid(format!("A secret must have 1 to {MAX_VALUE_BYTES} bytes.")));
        }
        let id = self.client_request_token.filter(|token| (32..=64).contains(&token.len()));
        let id = id.ok_or_else(|| invalid("ClientRequestToken must have 32 to 64 characters."))?;
        Ok(Some(Version { id, content, created: now }))
    }
}

fn stages(age: usize) -> Vec<&'static str> {
    Vec::from_iter(STAGES.get(age).copied())
}

fn invalid(message: impl Into<String>) -> AwsError {
    AwsError("InvalidParameterException", message.into())
}

fn not_found(message: String) -> AwsError {
    AwsError("ResourceNotFoundException", message)
}

fn exists(message: String) -> AwsError {
    AwsError("ResourceExistsException", message)
}
