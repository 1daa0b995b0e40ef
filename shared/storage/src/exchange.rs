//! Sends requests to stores and token services, and says what their failures mean.
//!
//! Of a failure only its status and code are kept. The text can quote a token or signature.

use std::sync::Arc;

use bytes::Bytes;
use http::{Request, Response, StatusCode};
use serac_model::{Error, ErrorKind, Result};
use serac_platform::{Backoff, MaxResponseBytes, Outbound, Transport, TransportError};

use crate::StorageCall;

const RETRIES: u32 = 6;
/// Room for any token, listing or error.
const SMALL_RESPONSE: usize = 256 * 1024;

/// Whether the host of a request must be checked against the realm's allowed hosts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Route {
    /// One of the cloud's own hosts, or one that the deployment configures.
    Trusted,
    /// Any other host, which the operator must have allowed for the realm.
    AllowListed,
}

/// The operator's custom endpoint, or else the cloud's own.
pub(crate) fn endpoint<'a>(custom: Option<&'a str>, own: &'a str) -> (&'a str, Route) {
    custom.map_or((own, Route::Trusted), |url| (url.trim_end_matches('/'), Route::AllowListed))
}

impl StorageCall<'_> {
    pub(crate) fn transport(self, route: Route) -> Arc<dyn Transport> {
        match route {
            Route::Trusted => self.platform.http.clone(),
            Route::AllowListed => {
                Arc::new(Outbound::new(self.platform, self.warehouse.realm().clone()))
            }
        }
    }

    /// Retries after throttling or an outage. `attempt` must be safe to repeat.
    pub(crate) async fn retry<T, F>(self, doing: &str, attempt: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let mut backoff = Backoff::new(self.platform, self.deadline).at_most(RETRIES);
        loop {
            // An SDK's future is so large that its callers would overflow a debug build's stack.
            let attempt = Box::pin(attempt());
            let outcome = self.deadline.limit(attempt).await.ok_or_else(|| out_of_time(doing))?;
            let is_transient = outcome.as_ref().is_err_and(|error| {
                matches!(error.kind, ErrorKind::Throttled | ErrorKind::Unavailable)
            });
            if !is_transient || !backoff.wait().await {
                return outcome;
            }
        }
    }

    /// Sends with retries, and gives the first response that is neither throttling nor an outage.
    pub(crate) async fn send(
        self,
        doing: &str,
        route: Route,
        mut request: Request<Bytes>,
        max_bytes: Option<usize>,
    ) -> Result<Response<Bytes>> {
        let too_large = || {
            let limit = max_bytes.unwrap_or(SMALL_RESPONSE);
            Error::bad_request(format!("Could not {doing}: it exceeds the limit of {limit} bytes"))
        };
        let room = max_bytes.unwrap_or(0).max(SMALL_RESPONSE);
        request.extensions_mut().insert(MaxResponseBytes(room));
        let transport = self.transport(route);
        self.retry(doing, || async {
            let response = match transport.send(request.clone()).await {
                Ok(response) => response,
                Err(TransportError::TooLarge(_)) => return Err(too_large()),
                Err(error) => return Err(unreachable_host(doing, &error)),
            };
            if response.status().is_success() {
                let over = max_bytes.is_some_and(|max| response.body().len() > max);
                return if over { Err(too_large()) } else { Ok(response) };
            }
            let failure = Failure::of(&response);
            if failure.kind().is_final() { Ok(response) } else { Err(failure.error(doing, "")) }
        })
        .await
    }
}

pub(crate) struct Failure {
    pub status: StatusCode,
    pub code: String,
}

impl Failure {
    pub fn of(response: &Response<Bytes>) -> Self {
        let body = String::from_utf8_lossy(response.body());
        let json = || {
            let json: serde_json::Value = serde_json::from_str(&body).ok()?;
            let paths = ["/error", "/error/status", "/error/errors/0/reason"];
            paths.iter().find_map(|path| Some(json.pointer(path)?.as_str()?.to_owned()))
        };
        let xml = || Some(body.split_once("<Code>")?.1.split_once('<')?.0.to_owned());
        Self::new(response.status(), &json().or_else(xml).unwrap_or_default())
    }

    pub fn new(status: StatusCode, code: &str) -> Self {
        let plain =
            code.len() <= 64 && code.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
        Self { status, code: if plain { code.to_owned() } else { String::new() } }
    }

    pub fn kind(&self) -> ErrorKind {
        match (self.status.as_u16(), self.code.as_str()) {
            (429, _)
            | (_, "SlowDown" | "Throttling" | "ThrottlingException" | "RequestLimitExceeded")
            | (_, "ServerBusy" | "rateLimitExceeded") => ErrorKind::Throttled,
            (501, _) => ErrorKind::BadRequest,
            (408 | 500.., _) | (_, "RequestTimeout" | "OperationAborted") => ErrorKind::Unavailable,
            (401 | 403, _)
            | (_, "ExpiredToken" | "InvalidToken" | "AccessDenied")
            | (_, "invalid_client" | "invalid_grant" | "unauthorized_client") => {
                ErrorKind::Forbidden
            }
            _ => ErrorKind::BadRequest,
        }
    }

    /// `hint` is what to do if access was denied.
    pub fn error(&self, doing: &str, hint: &str) -> Error {
        let kind = self.kind();
        let answer = format!("{} {}", self.status.as_u16(), self.code);
        let advice = match kind {
            ErrorKind::Forbidden => hint,
            ErrorKind::Throttled | ErrorKind::Unavailable => "Try again",
            _ if self.status.is_redirection() => "Serac follows no redirect: name the final host",
            _ => "Check the catalog's storage config",
        };
        kind.because(format!("Could not {doing}: the answer was {}. {advice}", answer.trim_end()))
    }
}

pub(crate) fn unreachable_host(doing: &str, error: &TransportError) -> Error {
    match error {
        TransportError::Refused(refusal) => refusal.clone(),
        _ => ErrorKind::Unavailable.because(format!("Could not {doing}: {error}")),
    }
}

pub(crate) fn out_of_time(doing: &str) -> Error {
    ErrorKind::Unavailable.because(format!("Could not {doing} in time"))
}

pub(crate) fn unreadable_answer(doing: &str) -> Error {
    ErrorKind::Unavailable.because(format!("Could not {doing}: the answer makes no sense"))
}

pub(crate) fn finish(request: http::request::Builder, body: Bytes) -> Result<Request<Bytes>> {
    request.body(body).map_err(invalid_request)
}

pub(crate) fn invalid_request(error: http::Error) -> Error {
    Error::illegal(format!("Invalid storage request: {error}"))
}
