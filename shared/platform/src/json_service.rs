//! An AWS service that takes JSON, called without its SDK.
//!
//! DynamoDB's SDK would add to the CPU of every load and commit. Of the other services, only one or
//! two calls are needed.

use std::sync::Arc;

use aws_config::SdkConfig;
use aws_types::service_config::ServiceConfigKey;
use bytes::Bytes;
use http::Response;
use http::header::CONTENT_TYPE;
use serac_model::{ErrorKind, Result, sha256_hex};
use serde_json::Value;

use crate::aws::region;
use crate::{Deadline, Partition, Platform, TransportError, describe, sigv4};

#[derive(Clone)]
pub struct JsonService(Arc<Connection>);

struct Connection {
    platform: Platform,
    service: Service,
    url: String,
}

#[derive(Clone, Copy)]
struct Service {
    /// As AWS's settings name it.
    id: &'static str,
    host: &'static str,
    signing_name: &'static str,
    content_type: &'static str,
}

const DYNAMODB: Service = Service {
    id: "DynamoDB",
    host: "dynamodb",
    signing_name: "dynamodb",
    content_type: "application/x-amz-json-1.0",
};
const STREAMS: Service = Service { id: "DynamoDB Streams", host: "streams.dynamodb", ..DYNAMODB };
const EVENTS: Service = Service {
    id: "EventBridge",
    host: "events",
    signing_name: "events",
    content_type: "application/x-amz-json-1.1",
};
const GLUE: Service = Service { id: "Glue", host: "glue", signing_name: "glue", ..EVENTS };

impl JsonService {
    pub fn event_bridge(platform: &Platform, endpoint: Option<&str>) -> Self {
        Self::new(platform, EVENTS, endpoint)
    }

    pub fn glue(platform: &Platform, endpoint: Option<&str>) -> Self {
        Self::new(platform, GLUE, endpoint)
    }

    pub fn dynamodb(platform: &Platform) -> Self {
        Self::new(platform, DYNAMODB, platform.aws_settings.dynamodb_endpoint.as_deref())
    }

    pub fn dynamodb_streams(platform: &Platform) -> Self {
        Self::new(platform, STREAMS, platform.aws_settings.dynamodb_endpoint.as_deref())
    }

    fn new(platform: &Platform, service: Service, endpoint: Option<&str>) -> Self {
        let endpoint = endpoint.map_or_else(|| service.endpoint(&platform.aws), str::to_owned);
        Self(Arc::new(Connection {
            platform: platform.clone(),
            service,
            url: format!("{}/", endpoint.trim_end_matches('/')),
        }))
    }

    /// Makes one attempt. `target` is such as `AWSEvents.PutEvents`.
    pub async fn call(&self, target: &str, input: &Value, deadline: Deadline) -> Result<Value> {
        let failed = |why: &str| ErrorKind::Unavailable.because(format!("{target} failed: {why}"));
        let response = deadline.limit(self.send(target, input.to_string().into())).await;
        let response = response.ok_or_else(|| failed("timed out"))?;
        let response = response.map_err(|error| failed(&error.to_string()))?;
        let output = serde_json::from_slice(response.body()).ok();
        output.filter(|_| response.status().is_success()).ok_or_else(|| {
            let text: String = String::from_utf8_lossy(response.body()).chars().take(300).collect();
            failed(&format!("{} {text}", response.status()))
        })
    }

    /// [`Self::call`] for a caller that reads the reply itself, whatever its status.
    pub async fn send(&self, target: &str, json: Bytes) -> Result<Response<Bytes>, TransportError> {
        let Connection { platform, service, url } = &*self.0;
        let unsent =
            |error: &(dyn std::error::Error + 'static)| TransportError::NotSent(describe(error));
        let keys = platform.aws_keys().await.map_err(|it| unsent(&it))?;
        let hash = sha256_hex(&json);
        let request = http::Request::post(url).header(CONTENT_TYPE, service.content_type);
        let request = request.header("x-amz-target", target).body(json);
        let mut request = request.map_err(|it| unsent(&it))?;
        let region = platform.aws_region();
        sigv4::sign(platform, &mut request, &keys, service.signing_name, region, hash)
            .map_err(|it| unsent(&it))?;
        platform.http.send(request).await
    }
}

impl Service {
    /// Where its SDK would send, by the same variables and profile settings.
    fn endpoint(self, aws: &SdkConfig) -> String {
        let key = ServiceConfigKey::builder().service_id(self.id);
        let key = key.env("AWS_ENDPOINT_URL").profile("endpoint_url").build().ok();
        let own = aws.service_config().zip(key).and_then(|(config, key)| config.load_config(key));
        if let Some(endpoint) = own.or_else(|| aws.endpoint_url().map(str::to_owned)) {
            return endpoint;
        }
        let (host, region) = (self.host, region(aws));
        let Partition { domain, dual_stack_domain, .. } = Partition::of(region);
        let fips = if aws.use_fips() == Some(true) { "-fips" } else { "" };
        match aws.use_dual_stack() {
            Some(true) => {
                format!("https://{}{fips}.{region}.{dual_stack_domain}", host.replace('.', "-"))
            }
            _ => format!("https://{host}{fips}.{region}.{domain}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use aws_config::Region;

    use super::*;

    #[test]
    fn the_endpoint_follows_the_region_and_the_settings_of_aws() {
        let of = |region| SdkConfig::builder().region(Region::from_static(region));
        for (config, endpoint) in [
            (of("eu-west-1"), "https://dynamodb.eu-west-1.amazonaws.com"),
            (of("cn-north-1"), "https://dynamodb.cn-north-1.amazonaws.com.cn"),
            (of("eusc-de-east-1"), "https://dynamodb.eusc-de-east-1.amazonaws.eu"),
            (of("us-east-2").use_fips(true), "https://dynamodb-fips.us-east-2.amazonaws.com"),
            (of("us-east-2").use_dual_stack(true), "https://dynamodb.us-east-2.api.aws"),
            (of("us-east-2").endpoint_url("http://127.0.0.1:8000"), "http://127.0.0.1:8000"),
        ] {
            assert_eq!(DYNAMODB.endpoint(&config.build()), endpoint);
        }
    }
}
