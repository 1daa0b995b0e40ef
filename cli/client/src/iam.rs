//! Calling with an AWS identity: requests are signed for API Gateway, and go below `/iam`.

use anyhow::{Context, Result};
use aws_config::Region;
use aws_config::profile::ProfileFileCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_credential_types::Credentials;
use aws_credential_types::provider::SharedCredentialsProvider;
use http::header::CONTENT_TYPE;
use reqwest::Url;
use serac_model::sha256_hex;
use serac_platform::{AwsSettings, CachedCredentials, Platform, sdk_http_client, sigv4};
use serde::{Deserialize, Serialize};

use super::request::REALM_HEADER;
use super::transport::is_loopback;

pub const NO_AWS_CREDENTIALS: &str =
    "there are no AWS credentials (if you use SSO, run `aws sso login`)";

pub(super) const BASE: &str = "/iam";
const SERVICE: &str = "execute-api";
/// That of `serac dev`.
const LOCAL_REGION: &str = "us-east-1";

/// Holds no secret. What is absent is found as the AWS CLI finds it.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct IamLogin {
    /// The API's Region.
    pub region: Option<String>,
    pub aws_profile: Option<String>,
}

pub(super) struct Signer {
    platform: Platform,
    region: String,
    aws_profile: Option<String>,
    credentials: CachedCredentials,
}

/// Whether `path` exists below [`BASE`]. The health checks, for one, do not.
pub(super) fn serves(path: &str) -> bool {
    path.starts_with("/api/") || path == "/mcp"
}

impl IamLogin {
    /// The Region to sign for: the one that was given, the one in the host's name, or that of the
    /// AWS configuration.
    pub async fn region_for(&self, url: &Url) -> Result<String> {
        self.open(url).await.map(|(_, region)| region)
    }

    async fn open(&self, url: &Url) -> Result<(Platform, String)> {
        let region = self.region.clone().or_else(|| region_in_host(url));
        let platform = Platform::system(AwsSettings { region, ..AwsSettings::default() }).await;
        let region = platform.aws.region().map(Region::to_string);
        let region = region.or_else(|| is_loopback(url).then(|| LOCAL_REGION.to_owned()));
        let missing = "there is no Region to sign for: set AWS_REGION, or give `serac login --iam` \
            a --region";
        Ok((platform, region.context(missing)?))
    }
}

impl Signer {
    /// Fails unless there are credentials.
    pub async fn new(url: &Url, login: &IamLogin) -> Result<Self> {
        let (platform, region) = login.open(url).await?;
        let source = match &login.aws_profile {
            // As with `aws --profile`, keys in the environment do not take its place.
            Some(name) => {
                let config = ProviderConfig::without_region()
                    .with_region(Some(Region::new(region.clone())))
                    .with_behavior_version(platform.aws.behavior_version())
                    .with_http_client(sdk_http_client(platform.http.clone()));
                let profile = ProfileFileCredentialsProvider::builder().configure(&config);
                SharedCredentialsProvider::new(profile.profile_name(name).build())
            }
            None => platform.aws.credentials_provider().context(NO_AWS_CREDENTIALS)?,
        };
        let aws_profile = login.aws_profile.clone();
        let signer =
            Self { platform, region, aws_profile, credentials: CachedCredentials::new(source) };
        signer.keys().await?;
        Ok(signer)
    }

    async fn keys(&self) -> Result<Credentials> {
        let keys = self.credentials.get().await.context(NO_AWS_CREDENTIALS);
        match &self.aws_profile {
            Some(name) => keys.with_context(|| format!("cannot use the AWS profile {name}")),
            None => keys,
        }
    }

    pub async fn sign(&self, request: &mut reqwest::Request) -> Result<()> {
        let keys = self.keys().await?;
        let mut signed = http::Request::builder().method(request.method().clone());
        // Not every header: a proxy on the way may rewrite one such as Accept-Encoding.
        for (name, value) in request.headers() {
            if *name == CONTENT_TYPE || name.as_str() == REALM_HEADER {
                signed = signed.header(name, value);
            }
        }
        let mut signed = signed.uri(request.url().as_str()).body(())?;
        let body = request.body().and_then(reqwest::Body::as_bytes).unwrap_or_default();
        sigv4::sign(&self.platform, &mut signed, &keys, SERVICE, &self.region, sha256_hex(body))?;
        request.headers_mut().extend(signed.into_parts().0.headers);
        Ok(())
    }
}

/// From `ID.execute-api.REGION.amazonaws.com`, or a VPC endpoint's name.
fn region_in_host(url: &Url) -> Option<String> {
    let host = url.host_str().filter(|host| host.contains(".amazonaws."))?;
    host.split('.').skip_while(|label| *label != SERVICE).nth(1).map(str::to_owned)
}

#[cfg(test)]
#[test]
fn the_region_is_read_only_from_a_gateways_own_host() {
    for (host, region) in [
        ("a1.execute-api.eu-west-1.amazonaws.com", Some("eu-west-1")),
        ("a1-vpce-2.execute-api.cn-north-1.amazonaws.com.cn", Some("cn-north-1")),
        ("vpce-2-b.execute-api.us-west-2.vpce.amazonaws.com", Some("us-west-2")),
        ("execute-api.example.com", None),
        ("serac.example.com", None),
    ] {
        let url = Url::parse(&format!("https://{host}/live")).unwrap();
        assert_eq!(region_in_host(&url).as_deref(), region);
    }
}
