//! Sets up the AWS SDKs to send through a [`Transport`].

use std::sync::Arc;

use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_runtime_api::client::stalled_stream_protection::StalledStreamProtectionConfig;
use aws_smithy_types::body::SdkBody;
use bytes::Bytes;

use crate::Transport;

/// Whatever is unset comes from the SDK's usual sources.
#[derive(Debug, Clone, Default)]
pub struct AwsSettings {
    pub region: Option<String>,
    pub credentials: Option<Credentials>,
    pub dynamodb_endpoint: Option<String>,
    pub s3_endpoint: Option<String>,
    pub sts_endpoint: Option<String>,
    pub secrets_endpoint: Option<String>,
}

impl AwsSettings {
    /// Reads the variables that AWS's own tools read.
    pub fn from_variables(variable: &dyn Fn(&str) -> Option<String>) -> Self {
        let endpoint = |service: &str| {
            variable(&format!("AWS_ENDPOINT_URL_{service}"))
                .or_else(|| variable("AWS_ENDPOINT_URL"))
        };
        let keys = variable("AWS_ACCESS_KEY_ID").zip(variable("AWS_SECRET_ACCESS_KEY"));
        let token = variable("AWS_SESSION_TOKEN");
        Self {
            region: variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION")),
            credentials: keys.map(|(id, key)| Credentials::new(id, key, token, None, "variables")),
            dynamodb_endpoint: endpoint("DYNAMODB"),
            s3_endpoint: endpoint("S3"),
            sts_endpoint: endpoint("STS"),
            secrets_endpoint: endpoint("SECRETS_MANAGER"),
        }
    }

    pub(crate) async fn load(&self, http: Arc<dyn Transport>) -> SdkConfig {
        // A retry inside the SDK would hide an attempt whose outcome is unknown.
        let mut loader = aws_config::defaults(BehaviorVersion::v2026_12_14())
            .http_client(sdk_http_client(http))
            .retry_config(RetryConfig::disabled())
            .timeout_config(TimeoutConfig::disabled())
            .stalled_stream_protection(StalledStreamProtectionConfig::disabled());
        if let Some(region) = &self.region {
            loader = loader.region(Region::new(region.clone()));
        }
        if let Some(credentials) = &self.credentials {
            loader = loader.credentials_provider(credentials.clone());
        }
        loader.load().await
    }
}

pub(crate) fn region(aws: &SdkConfig) -> &str {
    aws.region().map_or("us-east-1", AsRef::as_ref)
}

/// Wraps `http` for an AWS SDK. A failure's source is the [`crate::TransportError`].
pub fn sdk_http_client(http: Arc<dyn Transport>) -> SharedHttpClient {
    let connector = SharedHttpConnector::new(Connector(http));
    http_client_fn(move |_, _| connector.clone())
}

/// An error and its causes, on one line.
pub fn describe(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

#[derive(derive_more::Debug)]
#[debug("Connector")]
struct Connector(Arc<dyn Transport>);

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let http = self.0.clone();
        HttpConnectorFuture::new(async move {
            let request = request.try_into_http1x().map_err(|e| ConnectorError::user(e.into()))?;
            let request = request.map(|body| Bytes::copy_from_slice(body.bytes().unwrap_or(&[])));
            let response = http.send(request).await.map_err(|e| ConnectorError::io(e.into()))?;
            HttpResponse::try_from(response.map(SdkBody::from))
                .map_err(|e| ConnectorError::other(e.into(), None))
        })
    }
}
