//! The client of OAuth 2.0 token endpoints. The caller sends the request, with its own retries.

use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response, header::CONTENT_TYPE, request::Builder};
use serac_model::{Millis, Secret};
use serde::Deserialize;

#[derive(Deserialize)]
struct TokenResponse {
    access_token: Secret,
    expires_in: Option<u32>,
}

/// Completes `post`, a POST to a token endpoint, with `form` as its body.
pub fn token_request(post: Builder, form: &[(&str, &str)]) -> http::Result<Request<Bytes>> {
    post.header(CONTENT_TYPE, "application/x-www-form-urlencoded")
        .body(crate::percent::query(form).into())
}

/// The token in a successful response, and its expiry if the server states one. The expiry counts
/// from `asked`, when the request was sent, so that a slow response cannot make it too late.
pub fn issued_token(response: &Response<Bytes>, asked: Millis) -> Option<(Secret, Option<Millis>)> {
    let body = response.status().is_success().then(|| response.body())?;
    let TokenResponse { access_token, expires_in } = serde_json::from_slice(body).ok()?;
    Some((access_token, expires_in.map(|seconds| asked + Duration::from_secs(seconds.into()))))
}
