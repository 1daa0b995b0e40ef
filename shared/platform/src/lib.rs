//! Serac's contact with the outside: HTTP, time, randomness and secrets.
//!
//! All of it is handed in as one [`Platform`], so that a test can lose a reply or move the
//! clock underneath the real clients.

mod aws;
mod clock;
mod credentials;
mod entropy;
mod event_bus;
mod http_client;
mod json_service;
mod lease;
pub mod oauth;
mod outbound;
mod partition;
pub mod percent;
mod pools;
mod retry;
mod secrets;
pub mod sigv4;
mod timing;
mod transport;

use std::sync::Arc;

use aws_config::SdkConfig;
use aws_credential_types::provider::{self, error::CredentialsError};
use serac_model::{Id, Millis};

pub use aws::{AwsSettings, describe, sdk_http_client};
pub use clock::{Clock, SystemClock};
pub use credentials::CachedCredentials;
pub use entropy::{Entropy, SystemEntropy};
pub use event_bus::EventBus;
pub use http_client::HttpClient;
pub use json_service::JsonService;
pub use lease::{Lease, LeaseCache};
pub use outbound::Outbound;
pub use partition::Partition;
pub use retry::{Backoff, Deadline};
pub use secrets::SecretStore;
pub use timing::{Dependency, Timings};
pub use transport::{MaxResponseBytes, Transport, TransportError, TrustedCertificates};

#[derive(Clone)]
pub struct Platform {
    pub http: Arc<dyn Transport>,
    pub clock: Arc<dyn Clock>,
    pub entropy: Arc<dyn Entropy>,
    /// Sends through `http`, and makes one attempt per call.
    pub aws: SdkConfig,
    pub aws_settings: Arc<AwsSettings>,
    credentials: Option<Arc<CachedCredentials>>,
}

impl Platform {
    pub async fn system(aws: AwsSettings) -> Self {
        let http = Arc::new(HttpClient::default());
        Self::new(aws, http, Arc::new(SystemClock), Arc::new(SystemEntropy)).await
    }

    pub async fn new(
        settings: AwsSettings,
        http: Arc<dyn Transport>,
        clock: Arc<dyn Clock>,
        entropy: Arc<dyn Entropy>,
    ) -> Self {
        let http: Arc<dyn Transport> = Arc::new(timing::Timed(http));
        let aws = settings.load(http.clone()).await;
        let credentials = aws.credentials_provider().map(CachedCredentials::new).map(Arc::new);
        Self { http, clock, entropy, aws, aws_settings: Arc::new(settings), credentials }
    }

    /// The process's own AWS identity, to sign a request that no SDK sends.
    pub async fn aws_keys(&self) -> provider::Result {
        let missing = || CredentialsError::not_loaded("no source of credentials is configured");
        self.credentials.as_ref().ok_or_else(missing)?.get().await
    }

    pub fn aws_region(&self) -> &str {
        aws::region(&self.aws)
    }

    pub fn now(&self) -> Millis {
        self.clock.now()
    }

    pub fn random<const N: usize>(&self) -> [u8; N] {
        let mut bytes = [0; N];
        self.entropy.fill(&mut bytes);
        bytes
    }

    pub fn new_id(&self) -> Id {
        Id(self.random())
    }
}
