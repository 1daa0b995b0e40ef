//! The session policy, which is all that keeps a credential inside its table.

use std::collections::BTreeSet;

use serac_model::Result;
use serde_json::{Value, json};

use super::S3;
use crate::MetadataFiles;
use crate::metadata_files::SUFFIX;
use crate::scope::{Access, Purpose, ResolvedScope, does_not_fit};

const MAX_CHARS: usize = 2_048;

/// No client gets an action on versions: what was deleted or replaced is not its to read or remove.
const READ: [&str; 1] = ["s3:GetObject"];
/// `s3:ListBucketMultipartUploads` is left out: it would show the whole bucket's uploads.
const WRITE: [&str; 5] = [
    "s3:PutObject",
    "s3:PutObjectTagging",
    "s3:DeleteObject",
    "s3:AbortMultipartUpload",
    "s3:ListMultipartUploadParts",
];
const ERASE: [&str; 2] = ["s3:DeleteObject", "s3:DeleteObjectVersion"];
const RESTORE: [&str; 2] = ["s3:GetObjectVersion", "s3:DeleteObjectVersion"];
const DECRYPT: [&str; 2] = ["kms:Decrypt", "kms:DescribeKey"];
const ENCRYPT: [&str; 3] =
    ["kms:Encrypt", "kms:GenerateDataKey", "kms:GenerateDataKeyWithoutPlaintext"];

impl S3<'_> {
    /// The policy that keeps a session inside its folders.
    pub(super) fn policy(&self, scope: &ResolvedScope<'_>) -> Result<String> {
        render(&self.allowances(scope))
    }

    /// [`Self::policy`] with a `Deny` of writes to the metadata files, in each form that fits,
    /// from the most complete to the shortest.
    ///
    /// IAM has no pattern for a digit, and one for any character would also catch the files that
    /// ClickHouse and Spark's `rewrite_table_path` write there. So each first digit costs the
    /// folder's path once more. The short forms keep those of the current and the coming files.
    pub(super) fn protecting_policies(&self, scope: &ResolvedScope<'_>) -> Vec<String> {
        let Some(files) = scope.protected() else { return Vec::new() };
        let (current, next) = (files.first_digit, files.first_digit % 9 + 1);
        let allowances = self.allowances(scope);
        [Vec::from_iter(0..10), vec![current, next], vec![current]]
            .iter()
            .map(|digits| [&allowances[..], &[self.denial(files, digits)]].concat())
            .filter_map(|statements| render(&statements).ok())
            .collect()
    }

    fn allowances(&self, scope: &ResolvedScope<'_>) -> Vec<Value> {
        let buckets = scope.by_bucket();
        let objects = scope.folders.iter();
        let objects = objects.map(|f| format!("{}/{}", self.arn(f.bucket()), below(&f.prefix())));
        let erases = scope.purpose == Purpose::Erasing;
        let (mut actions, list) = match scope.purpose {
            Purpose::Erasing => (ERASE.to_vec(), "s3:ListBucketVersions"),
            Purpose::Restoring => (RESTORE.to_vec(), "s3:ListBucketVersions"),
            Purpose::Access(Access::ReadWrite) => ([&READ[..], &WRITE].concat(), "s3:ListBucket"),
            Purpose::Access(Access::Read) => (READ.to_vec(), "s3:ListBucket"),
        };

        actions.retain(|action| *action != "s3:DeleteObject" || scope.may_delete());

        let mut statements = vec![allow(&actions, objects)];
        for (bucket, prefixes) in &buckets {
            let patterns: Vec<_> = prefixes.iter().map(|prefix| below(prefix)).collect();
            statements.push(when(allow(&[list], [self.arn(bucket)]), "s3:prefix", patterns));
        }
        if !erases {
            let arns = buckets.keys().map(|bucket| self.arn(bucket));
            statements.push(allow(&["s3:GetBucketLocation"], arns));
            statements.extend(self.kms_statements(scope));
        }
        statements
    }

    /// `s3:PutObject` is also what a copy and each step of a multipart upload need.
    fn denial(&self, files: &MetadataFiles, first_digits: &[u32]) -> Value {
        let (bucket, folder) = (self.arn(files.folder.bucket()), literal(&files.folder.prefix()));
        let numbered = first_digits.iter().map(|it| format!("{bucket}/{folder}{it}*{SUFFIX}"));
        let odd = files.oddly_named.iter().map(|it| format!("{bucket}/{}", literal(it.path())));
        let resources: Vec<_> = odd.chain(numbered).collect();
        json!({"Effect": "Deny", "Action": "s3:PutObject", "Resource": resources})
    }

    fn arn(&self, bucket: &str) -> String {
        format!("arn:{}:s3:::{bucket}", self.partition())
    }

    fn kms_statements(&self, scope: &ResolvedScope<'_>) -> Vec<Value> {
        let config = self.config;
        if config.kms_unavailable == Some(true) {
            return Vec::new();
        }
        // Polaris lets writers encrypt with each of `allowedKmsKeys`.
        let lists = config.encryption_keys.iter().chain(&config.allowed_kms_keys);
        let both: BTreeSet<_> = lists.chain(&config.current_kms_key).collect();
        let all: BTreeSet<_> = both.iter().copied().chain(&config.decryption_keys).collect();
        if all.is_empty() {
            // A bucket on AWS may encrypt by default, with a key that the catalog does not name.
            let actions = ["kms:Decrypt"].into_iter();
            let actions: Vec<_> =
                actions.chain(scope.may_write().then_some("kms:GenerateDataKey")).collect();
            let through_s3 = when(allow(&actions, ["*".to_owned()]), "kms:ViaService", ["s3.*"]);
            let on_aws = self.sts_endpoint().is_none()
                && self.call.platform.aws_settings.s3_endpoint.is_none();
            return on_aws.then_some(through_s3).into_iter().collect();
        }
        let (both, decrypt_only): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|key| scope.may_write() && both.contains(key));
        [([&DECRYPT[..], &ENCRYPT].concat(), both), (DECRYPT.to_vec(), decrypt_only)]
            .into_iter()
            .filter(|(_, keys)| !keys.is_empty())
            .map(|(actions, keys)| allow(&actions, keys.into_iter().map(|key| literal(key))))
            .collect()
    }
}

fn render(statements: &[Value]) -> Result<String> {
    let policy = ascii(&json!({"Version": "2012-10-17", "Statement": statements}).to_string());
    if policy.len() > MAX_CHARS {
        return Err(does_not_fit(format_args!(
            "their session policy has {} characters, and STS takes {MAX_CHARS}",
            policy.len()
        )));
    }
    Ok(policy)
}

fn allow(actions: &[&str], resources: impl IntoIterator<Item = String>) -> Value {
    json!({"Effect": "Allow", "Action": actions, "Resource": Vec::from_iter(resources)})
}

fn when(mut statement: Value, key: &str, patterns: impl serde::Serialize) -> Value {
    statement["Condition"] = json!({"StringLike": {key: patterns}});
    statement
}

/// The pattern for every key that starts with `prefix`.
fn below(prefix: &str) -> String {
    literal(prefix) + "*"
}

fn literal(text: &str) -> String {
    // The dollar first, since the other escapes have one.
    text.replace('$', "${$}").replace('*', "${*}").replace('?', "${?}")
}

/// STS takes nothing past Latin-1, and Ceph takes no space. In minified JSON these occur only
/// in strings, where an escape means the same.
fn ascii(json: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii_graphic() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    if json.bytes().all(|byte| byte.is_ascii_graphic()) {
        return json.to_owned();
    }
    json.encode_utf16().map(escape).collect()
}
