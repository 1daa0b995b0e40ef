//! S3. s3s speaks the protocol and verifies signatures, `auth` names the caller, and `api` routes
//! each operation to a function that authorizes it and calls `store`.

mod api;
mod auth;
mod buckets;
mod headers;
mod listing;
mod multipart;
mod objects;
mod store;
mod transfer;
mod versions;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use http::{Request, Response, StatusCode, header};
use jiff::fmt::rfc2822::DateTimePrinter;
use s3s::Body;
use s3s::config::{S3Config, StaticConfigProvider};
use s3s::service::{S3Service, S3ServiceBuilder};
use tracing::instrument::WithSubscriber;

use crate::clock::Clock;
use crate::iam::Authority;
use auth::Authenticator;
use store::{Store, Versioning};

const EXPIRY_INTERVAL: Duration = Duration::from_secs(3600);

pub struct S3Endpoint {
    service: S3Service,
    store: Arc<Store>,
    keep_old_versions: Option<Duration>,
    clock: Clock,
}

impl S3Endpoint {
    pub fn open(
        dir: &Path,
        buckets: &[String],
        keep_old_versions: Option<Duration>,
        authority: Arc<Authority>,
    ) -> anyhow::Result<Self> {
        let clock = authority.clock.clone();
        let store = Arc::new(
            Store::open(dir, clock.clone())
                .with_context(|| format!("cannot open {}", dir.display()))?,
        );
        for bucket in buckets {
            ensure!(s3s::path::check_bucket_name(bucket), "{bucket:?} is not a valid bucket name");
            store
                .create_bucket(bucket)
                .with_context(|| format!("cannot create the bucket {bucket}"))?;
            if keep_old_versions.is_some() && store.versioning(bucket)?.is_none() {
                store.set_versioning(bucket, Versioning::Enabled)?;
            }
        }

        let mut config = S3Config::default();
        // s3s knows only the real clock, so `auth` checks a signature's age.
        config.presigned_url_max_skew_time_secs = u32::MAX;
        // s3s holds a browser's form upload in memory before `auth` can refuse it.
        config.post_object_max_file_size = 1 << 20;

        let mut builder = S3ServiceBuilder::new(api::Api(store.clone()));
        builder.set_config(Arc::new(StaticConfigProvider::new(Arc::new(config))));
        builder.set_auth(Authenticator(authority.clone()));
        builder.set_access(Authenticator(authority));
        Ok(Self { service: builder.build(), store, keep_old_versions, clock })
    }

    pub fn sweep_in_background(&self) {
        let store = Arc::downgrade(&self.store);
        tokio::task::spawn_blocking(move || {
            if let Err(error) = Store::sweep(&store) {
                tracing::warn!(%error, "cannot delete the leftovers of interrupted S3 writes");
            }
        });
    }

    /// Does what a lifecycle rule does on AWS, for as long as it is polled.
    pub async fn expire_old_versions(&self) {
        let Some(keep) = self.keep_old_versions else { return };
        loop {
            let cutoff = self.clock.now_seconds().saturating_sub_unsigned(keep.as_secs());
            if let Err(error) = self.store.run(move |store| store.expire_versions(cutoff)).await {
                tracing::warn!(%error, "cannot delete expired S3 versions");
            }
            tokio::time::sleep(EXPIRY_INTERVAL).await;
        }
    }

    pub async fn call(&self, mut request: Request<Body>) -> Response<Body> {
        auth::lift_version_2_token(&mut request);
        let (method, path) = (request.method().clone(), request.uri().path().to_owned());
        // s3s logs every missing key as an error, and session tokens at debug level.
        let result = self.service.call(request).with_subscriber(tracing::Dispatch::none()).await;
        let mut response = result.unwrap_or_else(|error| {
            let status = StatusCode::INTERNAL_SERVER_ERROR;
            crate::server::response(status, "text/plain", format!("{error:?}")).map(Body::from)
        });
        if response.status() == StatusCode::INTERNAL_SERVER_ERROR {
            let answer = response.body().bytes().unwrap_or_default();
            tracing::error!(%method, path, ?answer, "the embedded S3 failed");
        }
        // s3s does this for GET but not for HEAD.
        if response.status() == StatusCode::OK
            && response.headers().contains_key(header::CONTENT_RANGE)
        {
            *response.status_mut() = StatusCode::PARTIAL_CONTENT;
        }
        // A client tells a file's age from this and the file's own time.
        let now = jiff::Timestamp::from_second(self.clock.now_seconds());
        let date = now.and_then(|now| DateTimePrinter::new().timestamp_to_rfc9110_string(&now));
        if let Some(date) = date.ok().and_then(|date| date.parse().ok()) {
            response.headers_mut().insert(header::DATE, date);
        }
        response
    }
}
