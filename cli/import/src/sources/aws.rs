//! What the sources on AWS share. They are read with the caller's own AWS credentials.

use anyhow::{Result, ensure};
use serac_platform::{AwsSettings, Backoff, Deadline, JsonService, Platform};
use serde_json::Value;

use super::{RETRIES, RETRY_TIMEOUT};

pub(super) struct AwsReader {
    platform: Platform,
    service: JsonService,
}

/// AWS, as the caller's own settings and credentials reach it.
pub async fn platform(region: Option<String>) -> Platform {
    let mut settings = AwsSettings::from_variables(&variable);
    settings.region = region.or(settings.region);
    Platform::system(settings).await
}

/// An environment variable, unless it is empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl AwsReader {
    pub fn new(platform: Platform, service: impl Fn(&Platform) -> JsonService) -> Result<Self> {
        ensure!(platform.aws.region().is_some(), "there is no Region: give --region");
        Ok(Self { service: service(&platform), platform })
    }

    pub async fn read(&self, target: &str, input: &Value) -> Result<Value> {
        let deadline = Deadline::after(RETRY_TIMEOUT);
        let mut backoff = Backoff::new(&self.platform, deadline).at_most(RETRIES);
        loop {
            match self.service.call(target, input, deadline).await {
                Err(_) if backoff.wait().await => {}
                result => return Ok(result?),
            }
        }
    }
}
