//! How long one request waits for each service that it depends on.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use http::header::AUTHORIZATION;
use http::{Request, Response};
use tokio::time::Instant;

use crate::{Transport, TransportError};

tokio::task_local! {
    static CURRENT: Cell<Timings>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, derive_more::Display)]
pub enum Dependency {
    #[display("DynamoDB")]
    DynamoDb,
    /// S3, Azure Blob Storage or Google Cloud Storage.
    #[display("the catalog's storage")]
    Storage,
    #[display("STS")]
    Sts,
    #[display("Secrets Manager")]
    Secrets,
    /// Identity providers, policy servers and other clouds' token services.
    #[display("a remote catalog, identity provider or policy server")]
    Other,
}

/// The sum of the calls to each dependency. Calls that overlap each count in full.
#[derive(Debug, Clone, Copy, Default)]
pub struct Timings([Option<Duration>; Dependency::Other as usize + 1]);

impl Timings {
    /// Runs `work`, and times the calls that it makes through the platform.
    pub async fn of<T>(work: impl Future<Output = T>) -> (T, Self) {
        CURRENT.scope(Cell::default(), async { (work.await, CURRENT.with(Cell::get)) }).await
    }

    /// The timings of the request that is running.
    pub fn so_far() -> Self {
        CURRENT.try_with(Cell::get).unwrap_or_default()
    }

    /// The dependency that took the most time. `None` if nothing was called.
    pub fn longest(&self) -> Option<Dependency> {
        use Dependency::{DynamoDb, Other, Secrets, Storage, Sts};
        let called = [DynamoDb, Storage, Sts, Secrets, Other].into_iter();
        called.filter(|it| self.waited_for(*it).is_some()).max_by_key(|it| self.waited_for(*it))
    }

    /// `None` if it was not called.
    pub fn waited_for(&self, dependency: Dependency) -> Option<Duration> {
        self.0[dependency as usize]
    }
}

impl Dependency {
    pub fn of(request: &Request<Bytes>) -> Self {
        let authorization = request.headers().get(AUTHORIZATION).and_then(|it| it.to_str().ok());
        let scope = authorization.and_then(|it| it.split_once("/aws4_request"));
        match scope.and_then(|(scope, _)| scope.rsplit('/').next()) {
            Some("dynamodb") => Self::DynamoDb,
            Some("s3") => Self::Storage,
            Some("sts") => Self::Sts,
            Some("secretsmanager") => Self::Secrets,
            _ if request.headers().contains_key("x-ms-version") => Self::Storage,
            _ if request.uri().host() == Some("storage.googleapis.com") => Self::Storage,
            _ => Self::Other,
        }
    }
}

pub(crate) struct Timed(pub Arc<dyn Transport>);

#[async_trait]
impl Transport for Timed {
    async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, TransportError> {
        let _stopwatch = Stopwatch(Dependency::of(&request), Instant::now());
        self.0.send(request).await
    }
}

/// Records when it is dropped, so that a call which is given up on counts too.
struct Stopwatch(Dependency, Instant);

impl Drop for Stopwatch {
    fn drop(&mut self) {
        // Outside `Timings::of` there is nowhere to record.
        let _ = CURRENT.try_with(|current| {
            let mut timings = current.get();
            *timings.0[self.0 as usize].get_or_insert_default() += self.1.elapsed();
            current.set(timings);
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Deadline;

    const SECOND: Duration = Duration::from_secs(1);

    struct TakesASecond;

    #[async_trait]
    impl Transport for TakesASecond {
        async fn send(&self, _: Request<Bytes>) -> Result<Response<Bytes>, TransportError> {
            tokio::time::sleep(SECOND).await;
            Ok(Response::default())
        }
    }

    async fn call(service: &str) {
        let signature =
            format!("AWS4-HMAC-SHA256 Credential=id/date/region/{service}/aws4_request");
        let request = Request::get("/").header(AUTHORIZATION, signature).body(Bytes::new());
        let timed = Timed(Arc::new(TakesASecond));
        timed.send(request.expect("a request")).await.expect("a reply");
    }

    #[tokio::test(start_paused = true)]
    async fn each_request_gets_its_own_sums_and_an_abandoned_call_counts() {
        let one = Timings::of(async {
            call("dynamodb").await;
            call("dynamodb").await;
            Deadline::after(SECOND / 2).limit(call("s3")).await
        });
        let ((_, one), (_, other)) = tokio::join!(one, Timings::of(call("sts")));

        let sums = |timings: Timings| {
            [Dependency::DynamoDb, Dependency::Storage, Dependency::Sts]
                .map(|it| timings.waited_for(it))
        };
        assert_eq!(sums(one), [Some(2 * SECOND), Some(SECOND / 2), None]);
        assert_eq!(sums(other), [None, None, Some(SECOND)]);
    }
}
