//! The interface through which every HTTP request leaves the process.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use http::{Request, Response};

#[async_trait]
pub trait Transport: Send + Sync {
    /// Sends the request once, and follows no redirect.
    async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, TransportError>;
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum TransportError {
    /// The server cannot have seen the request.
    #[error("{0}")]
    NotSent(String),
    /// The server may have acted on the request, or may still.
    #[error("{0}")]
    Lost(String),
    #[error("the response is larger than {0} bytes")]
    TooLarge(usize),
    /// The realm may not call this host.
    #[error(transparent)]
    Refused(serac_model::Error),
}

/// A request extension that bounds the response's body.
#[derive(Debug, Clone, Copy)]
pub struct MaxResponseBytes(pub usize);

/// A request extension with further certificate authorities, in PEM.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct TrustedCertificates(pub Arc<str>);
