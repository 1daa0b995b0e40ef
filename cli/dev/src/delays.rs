//! Makes the embedded services as slow as AWS's typically are.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use http::{Request, Response};
use serac_platform::{Dependency, Transport, TransportError};

pub struct AwsDelays(pub Arc<dyn Transport>);

#[async_trait]
impl Transport for AwsDelays {
    async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, TransportError> {
        let target = request.headers().get("x-amz-target").and_then(|it| it.to_str().ok());
        let operation = target.and_then(|it| it.rsplit('.').next()).unwrap_or_default();
        let ms = match (Dependency::of(&request), operation) {
            (Dependency::DynamoDb, "TransactWriteItems") | (Dependency::Storage, _) => 25,
            (Dependency::DynamoDb, "PutItem" | "UpdateItem" | "DeleteItem") => 8,
            (Dependency::DynamoDb, _) => 5,
            (Dependency::Sts, _) => 40,
            (Dependency::Secrets | Dependency::Other, _) => 0,
        };
        tokio::time::sleep(Duration::from_millis(ms)).await;
        self.0.send(request).await
    }
}
