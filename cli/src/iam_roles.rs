//! What the command asks AWS about IAM roles. Two calls do not earn an SDK its build time.

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use serac_client::{LocalStack, NO_AWS_CREDENTIALS};
use serac_dev::REGION;
use serac_import::sources::{platform, variable};
use serac_model::{IamRole, RoleArn, sha256_hex};
use serac_platform::{AwsSettings, Platform, sigv4};
use serde::Deserialize;

const IAM_ENDPOINT: &str = "AWS_ENDPOINT_URL_IAM";
/// IAM has one host in each partition, and one Region that calls to it are signed for.
const PARTITIONS: [(&str, &str, &str); 3] = [
    ("aws", "https://iam.amazonaws.com/", "us-east-1"),
    ("aws-cn", "https://iam.cn-north-1.amazonaws.com.cn/", "cn-north-1"),
    ("aws-us-gov", "https://iam.us-gov.amazonaws.com/", "us-gov-west-1"),
];

/// IAM or STS, with the keys to call it.
pub struct RoleService {
    platform: Platform,
    url: String,
    region: &'static str,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct SessionKeys {
    pub access_key_id: String,
    pub secret_access_key: String,
    pub session_token: String,
    pub expiration: String,
}

impl RoleService {
    /// The IAM that `role` is in, with the caller's own AWS credentials.
    pub async fn iam_of(role: &RoleArn) -> Result<Self> {
        let partition = role.partition();
        let known = PARTITIONS.into_iter().find(|(name, ..)| *name == partition);
        let (_, url, region) =
            known.with_context(|| format!("IAM's address in {partition} is not known"))?;
        let url = variable(IAM_ENDPOINT).or(variable("AWS_ENDPOINT_URL")).unwrap_or(url.to_owned());
        Ok(Self { platform: platform(Some(region.to_owned())).await, url, region })
    }

    /// Both services of `serac dev`. The shell's variables are left out: they may name real AWS.
    pub async fn local(stack: &LocalStack) -> Result<Self> {
        let variables = &stack.function_env;
        let url = variables.get(IAM_ENDPOINT).context("restart `serac dev`: it is too old")?;
        let settings = AwsSettings::from_variables(&|name| variables.get(name).cloned());
        Ok(Self { platform: Platform::system(settings).await, url: url.clone(), region: REGION })
    }

    pub async fn get_role(&self, arn: &RoleArn) -> Result<IamRole> {
        let form = [("Action", "GetRole"), ("Version", "2010-05-08"), ("RoleName", arn.name())];
        let result = self.call("iam", &form).await?.get_role_result;
        let found = result.context("the reply has no role")?.role;
        let role = IamRole { arn: found.arn.parse()?, id: found.role_id.parse()? };
        // GetRole takes only a name, and looks in the account of whoever asks.
        ensure!(
            role.arn.is_same_role(arn),
            "these AWS credentials are of another account, where that name is {}",
            role.arn
        );
        Ok(role)
    }

    pub async fn assume_role(&self, arn: &RoleArn, session: &str) -> Result<SessionKeys> {
        let form = [
            ("Action", "AssumeRole"),
            ("Version", "2011-06-15"),
            ("RoleArn", arn.as_str()),
            ("RoleSessionName", session),
        ];
        let result = self.call("sts", &form).await?.assume_role_result;
        Ok(result.context("the reply has no keys")?.credentials)
    }

    async fn call(&self, service: &str, form: &[(&str, &str)]) -> Result<Reply> {
        let keys = self.platform.aws_keys().await.context(NO_AWS_CREDENTIALS)?;
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
        let payload = sha256_hex(form.as_bytes());
        let mut request = http::Request::post(&self.url)
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
            .body(Bytes::from(form))?;
        sigv4::sign(&self.platform, &mut request, &keys, service, self.region, payload)?;

        let response = self.platform.http.send(request).await?;
        let reply: Reply = quick_xml::de::from_reader(&response.body()[..]).unwrap_or_default();
        if let Some(error) = &reply.error {
            bail!("{}", error.message);
        }
        ensure!(response.status().is_success(), "{} answered {}", self.url, response.status());
        Ok(reply)
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Reply {
    get_role_result: Option<GetRoleResult>,
    assume_role_result: Option<AssumeRoleResult>,
    error: Option<Failure>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct GetRoleResult {
    role: Role,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Role {
    arn: String,
    role_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct AssumeRoleResult {
    credentials: SessionKeys,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Failure {
    message: String,
}
