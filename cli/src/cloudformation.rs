//! A deployment, as the outputs of its CloudFormation stack describe it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use serac_client::{IamLogin, Login, NO_AWS_CREDENTIALS, Profile};
use serac_core::Credentials;
use serac_import::sources::{platform, variable};
use serac_model::sha256_hex;
use serac_platform::{Platform, SecretStore, sigv4};
use serde::Deserialize;

pub struct CloudFormationStack {
    name: String,
    platform: Platform,
    outputs: BTreeMap<String, String>,
}

impl CloudFormationStack {
    /// Asks CloudFormation, with the caller's own AWS credentials.
    pub async fn describe(name: &str, region: Option<String>) -> Result<Self> {
        let platform = platform(region).await;
        let endpoint = variable("AWS_ENDPOINT_URL_CLOUDFORMATION").or(variable("AWS_ENDPOINT_URL"));
        let outputs = (outputs(&platform, endpoint, name).await)
            .with_context(|| format!("cannot read the stack {name}"))?;
        Ok(Self { name: name.to_owned(), platform, outputs })
    }

    fn output(&self, key: &str) -> Result<&str> {
        self.outputs.get(key).map(String::as_str).with_context(|| {
            format!("the stack {} has no output {key}: is it Serac's, and complete?", self.name)
        })
    }

    pub async fn as_root(&self) -> Result<Profile> {
        let (url, realm) = (self.output("CatalogUri")?, self.output("RealmName")?);
        let secrets = SecretStore::new(&self.platform, self.output("SecretPrefix")?);
        let root = Credentials::read(&secrets, self.output("RootCredentialsArn")?).await?;
        let profile = Profile::new(url, &root.client_id, root.client_secret);
        Ok(Profile { realm: Some(realm.to_owned()), ..profile })
    }

    /// Reads no secret.
    pub fn with_iam(&self, aws_profile: Option<String>) -> Result<Profile> {
        let region = self.platform.aws.region().map(ToString::to_string);
        Ok(Profile {
            url: self.output("IamCatalogUri")?.to_owned(),
            realm: Some(self.output("RealmName")?.to_owned()),
            login: Login::Iam(IamLogin { region, aws_profile }),
        })
    }
}

/// This one call does not earn CloudFormation's SDK its build time.
async fn outputs(
    platform: &Platform,
    endpoint: Option<String>,
    stack: &str,
) -> Result<BTreeMap<String, String>> {
    let region = platform.aws.region().context("there is no Region: give --region")?.as_ref();
    let keys = platform.aws_keys().await.context(NO_AWS_CREDENTIALS)?;
    let url = match endpoint {
        Some(endpoint) => endpoint,
        None => format!("https://cloudformation.{region}.{}/", serac_storage::aws_domain(region)?),
    };
    let form = [("Action", "DescribeStacks"), ("Version", "2010-05-15"), ("StackName", stack)];
    let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
    let payload = sha256_hex(form.as_bytes());
    let mut request = http::Request::post(url)
        .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
        .body(Bytes::from(form))?;
    sigv4::sign(platform, &mut request, &keys, "cloudformation", region, payload)?;

    let reply = platform.http.send(request).await?;
    let answer = quick_xml::de::from_reader(&reply.body()[..]).unwrap_or_default();
    match answer {
        DescribeStacksReply { describe_stacks_result: Some(result), .. } => {
            let outputs = result.stacks.member.into_iter().flat_map(|it| it.outputs.member);
            Ok(outputs.map(|it| (it.output_key, it.output_value)).collect())
        }
        DescribeStacksReply { error: Some(error), .. } => bail!("{} (in {region})", error.message),
        _ => bail!("CloudFormation answered {}", reply.status()),
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct DescribeStacksReply {
    describe_stacks_result: Option<Described>,
    error: Option<Failure>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Failure {
    message: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Described {
    stacks: List<DescribedStack>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct DescribedStack {
    outputs: List<Output>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Output {
    output_key: String,
    output_value: String,
}

#[derive(Default, Deserialize)]
struct List<T> {
    #[serde(default = "Vec::new")]
    member: Vec<T>,
}
