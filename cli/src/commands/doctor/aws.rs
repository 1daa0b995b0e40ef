//! The user's own way to AWS, which the doctor can do without.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use aws_credential_types::Credentials;
use bytes::Bytes;
use http::{Request, Response};
use serac_client::{Client, IamLogin, NO_AWS_CREDENTIALS, is_loopback, parse_url};
use serac_import::sources::{platform, variable};
use serac_model::sha256_hex;
use serac_platform::{Deadline, Platform, sigv4};

const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Aws {
    pub region: String,
    /// Whether the Serac under test cannot be on AWS.
    is_local: bool,
    platform: Platform,
    keys: Credentials,
}

impl Aws {
    /// For a local Serac it looks only at the environment, so that nothing leaves the machine.
    pub async fn find(client: &Client) -> Result<Self> {
        let url = parse_url(client.url())?;
        let is_local = url.scheme() == "http" || is_loopback(&url);
        let keys = variable("AWS_ACCESS_KEY_ID").and(variable("AWS_SECRET_ACCESS_KEY"));
        ensure!(!is_local || keys.is_some(), "there are no AWS keys in the environment");
        let finding = async {
            let region = match is_local {
                true => variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION")),
                false => Some(IamLogin::default().region_for(&url).await?),
            };
            let region = region.unwrap_or_else(|| serac_dev::REGION.to_owned());
            let platform = platform(Some(region.clone())).await;
            let keys = platform.aws_keys().await.ok().context(NO_AWS_CREDENTIALS)?;
            anyhow::Ok(Self { region, is_local, platform, keys })
        };
        Deadline::after(TIMEOUT).limit(Box::pin(finding)).await.context(NO_AWS_CREDENTIALS)?
    }

    /// With no slash at its end. AWS itself has nothing to say about a local Serac.
    pub fn endpoint(&self, service: &str) -> Result<String> {
        let own = variable(&format!("AWS_ENDPOINT_URL_{}", service.to_ascii_uppercase()));
        if let Some(endpoint) = own.or_else(|| variable("AWS_ENDPOINT_URL")) {
            return Ok(endpoint.trim_end_matches('/').to_owned());
        }
        ensure!(!self.is_local, "this Serac is not on AWS");
        let domain = serac_storage::aws_domain(&self.region)?;
        Ok(format!("https://{service}.{}.{domain}", self.region))
    }

    pub async fn send(
        &self,
        service: &str,
        mut request: Request<Bytes>,
    ) -> Result<Response<Bytes>> {
        let payload = sha256_hex(request.body());
        sigv4::sign(&self.platform, &mut request, &self.keys, service, &self.region, payload)?;
        let reply = Deadline::after(TIMEOUT).limit(self.platform.http.send(request)).await;
        Ok(reply.with_context(|| format!("{service} did not answer in time"))??)
    }
}
