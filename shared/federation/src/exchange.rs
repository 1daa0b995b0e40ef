//! Calls a remote catalog with JSON over HTTP, and turns its failures into errors.

use std::io::Read;

use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_TYPE, IF_MATCH, LOCATION};
use http::{Method, Request, Response};
use percent_encoding::percent_decode_str;
use serac_model::{Error, ErrorKind, Result, Secret, limits};
use serac_platform::percent::encode;
use serac_platform::{Backoff, MaxResponseBytes, TransportError};
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use crate::connection::{Effect, quoted, unreachable};
use crate::{RemoteConnection, RemoteCredentials};

const READ_RETRIES: u32 = 2;
const REPLY_BYTES: usize = limits::METADATA_BYTES;
/// These stop a remote that pages for ever. A name takes its length and that of a `String`.
const LISTED_BYTES: usize = 40_000_000;
const LISTED_PAGES: usize = 10_000;

pub(crate) struct JsonClient {
    pub remote: RemoteConnection,
    pub identity: RemoteCredentials,
}

pub(crate) struct RemoteRequest<'a> {
    pub method: Method,
    pub url: String,
    pub body: Option<String>,
    pub etag: Option<&'a str>,
    /// What a 404 means.
    pub missing: ErrorKind,
    /// What a 409 means.
    pub conflict: ErrorKind,
}

/// A successful response.
pub(crate) struct Reply {
    body: Bytes,
    effect: Effect,
}

impl RemoteRequest<'_> {
    pub fn new(method: Method, url: String, missing: ErrorKind) -> Self {
        Self { method, url, body: None, etag: None, missing, conflict: ErrorKind::AlreadyExists }
    }

    pub fn with(self, body: impl ToString) -> Self {
        Self { body: Some(body.to_string()), ..self }
    }

    pub fn on_conflict(self, conflict: ErrorKind) -> Self {
        Self { conflict, ..self }
    }

    fn effect(&self) -> Effect {
        if self.method.is_safe() { Effect::Reads } else { Effect::Changes }
    }

    fn request(&self, remote: &RemoteConnection, url: &str) -> Result<Request<Bytes>> {
        let mut request = Request::builder()
            .method(&self.method)
            .uri(url)
            .header(ACCEPT_ENCODING, "gzip")
            .header(CONTENT_TYPE, "application/json")
            .extension(MaxResponseBytes(REPLY_BYTES));
        for (name, value) in &remote.headers {
            request = request.header(name, value);
        }
        if let Some(etag) = self.etag {
            request = request.header(IF_MATCH, etag);
        }
        let request = request.body(self.body.clone().unwrap_or_default().into());
        request.map_err(|error| Error::illegal(format!("The request cannot be forwarded: {error}")))
    }

    /// `sent` is a secret of the request, which the reply may quote.
    fn refusal(&self, status: u16, body: &[u8], sent: Option<Secret>) -> Error {
        let body: Value = serde_json::from_slice(body).unwrap_or_default();
        let text = |path| body.pointer(path).and_then(Value::as_str);
        let mut message = text("/error/message").or(text("/message")).unwrap_or("").to_owned();
        if let Some(secret) = sent {
            message = message.replace(secret.expose(), "<secret>");
        }
        let answer = format!("answered {status}: {}", quoted(&message));
        let answer = answer.trim_end_matches([':', ' ', '.']);
        let cause = text("/error/type").or(text("/error/errors/0/reason")).unwrap_or_default();
        let kind = match status {
            408 | 500.. => return self.effect().in_doubt(answer),
            _ if cause.contains("NotEmpty") || cause == "resourceInUse" => {
                ErrorKind::NamespaceNotEmpty
            }
            _ if status == 429 || cause == "rateLimitExceeded" => ErrorKind::Throttled,
            // Not 401, which would have the caller sign in to Serac again.
            401 | 403 | 419 => {
                return ErrorKind::ConnectionBarred.because(format!(
                    "The remote catalog refused the connection's own identity. It {answer}"
                ));
            }
            // Without an error in it, a 404 comes from a wrong URI and says nothing of the name.
            404 if body["error"].is_object() || body["message"].is_string() => self.missing,
            409 => self.conflict,
            412 => ErrorKind::Contended,
            405 | 406 => ErrorKind::Unsupported,
            400..=403 | 405.. => ErrorKind::BadRequest,
            _ => return unreachable(&format!("it {answer}. Check the connection's uri")),
        };
        kind.because(format!("The remote catalog {answer}"))
    }
}

impl Reply {
    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(|error| {
            let (line, column) = (error.line(), error.column());
            // The parser's own words can quote the remote's storage credentials.
            self.effect.in_doubt(&format!("sent JSON that makes no sense at {line}:{column}"))
        })
    }

    /// `part`, which must lie in the body, without a copy.
    pub fn slice(&self, part: &str) -> Bytes {
        self.body.slice_ref(part.as_bytes())
    }
}

impl JsonClient {
    /// Sends a change once. A read that fails quickly is tried again.
    pub async fn send(&self, call: RemoteRequest<'_>) -> Result<Reply> {
        let mut backoff = Backoff::new(&self.remote.platform, self.remote.call_deadline());
        backoff = backoff.at_most(if call.effect() == Effect::Reads { READ_RETRIES } else { 0 });
        loop {
            match self.attempt(&call).await {
                Err(error) if !error.kind.is_final() && backoff.wait().await => {}
                outcome => return outcome,
            }
        }
    }

    /// Sends a change whose reply says nothing.
    pub async fn change(&self, call: RemoteRequest<'_>) -> Result<()> {
        self.send(call).await.map(drop)
    }

    pub async fn get(&self, url: String, missing: ErrorKind) -> Result<Reply> {
        self.send(RemoteRequest::new(Method::GET, url, missing)).await
    }

    async fn attempt(&self, call: &RemoteRequest<'_>) -> Result<Reply> {
        let (effect, mut renewed, mut streamed) = (call.effect(), false, None::<String>);
        loop {
            let mut request = call.request(&self.remote, streamed.as_ref().unwrap_or(&call.url))?;
            let sent = self.identity.authenticate(&self.remote, &mut request).await?;
            let response = transmit(&self.remote, effect, request).await?;
            let status = response.status();
            if matches!(status.as_u16(), 401 | 419) && !renewed && self.identity.renew(&self.remote)
            {
                renewed = true;
                continue;
            }
            if streamed.is_none()
                && let Some(url) = streaming_route(&call.url, &response)
            {
                streamed = Some(url);
                continue;
            }
            let body = unzipped(response);
            if !status.is_success() {
                return Err(call.refusal(status.as_u16(), &body.unwrap_or_default(), sent));
            }
            let body = body.ok_or_else(|| effect.in_doubt("sent bad or oversized gzip"))?;
            return Ok(Reply { body, effect });
        }
    }

    /// Follows a listing to its end. `read` gives a page's names and the next page's token.
    pub async fn list(
        &self,
        url: &str,
        missing: ErrorKind,
        read: impl Fn(&Reply) -> Result<(Vec<String>, Option<String>)>,
    ) -> Result<Vec<String>> {
        let (mut names, mut token, mut bytes) = (Vec::new(), String::new(), 0);
        for _ in 0..LISTED_PAGES {
            let page = match (token.as_str(), url.contains('?')) {
                ("", _) => url.to_owned(),
                (token, true) => format!("{url}&pageToken={}", encode(token)),
                (token, false) => format!("{url}?pageToken={}", encode(token)),
            };
            let (more, next) = read(&self.get(page, missing).await?)?;
            bytes += more.iter().map(|name| name.len() + size_of::<String>()).sum::<usize>();
            names.extend(more);
            match next.filter(|next| !next.is_empty()) {
                None => return Ok(names),
                Some(next) if next != token && bytes < LISTED_BYTES => token = next,
                Some(_) => break,
            }
        }
        Err(Effect::Reads.in_doubt("has a listing with no end"))
    }
}

pub(crate) async fn transmit(
    remote: &RemoteConnection,
    effect: Effect,
    request: Request<Bytes>,
) -> Result<Response<Bytes>> {
    match remote.call_deadline().limit(remote.transport().send(request)).await {
        Some(Ok(response)) => Ok(response),
        Some(Err(TransportError::Refused(refusal))) => Err(refusal.of_connection()),
        Some(Err(TransportError::NotSent(cause))) => Err(unreachable(&cause)),
        Some(Err(cause)) => Err(effect.in_doubt(&format!("gave no whole answer: {cause}"))),
        None => Err(effect.in_doubt("did not answer in time")),
    }
}

/// Where another Serac sends a request whose reply is large. No other redirect is followed, since
/// the connection's credentials would go with it.
fn streaming_route(url: &str, response: &Response<Bytes>) -> Option<String> {
    let location = response.headers().get(LOCATION).filter(|_| response.status() == 307)?;
    let first = Url::parse(url).ok()?;
    let next = first.join(location.to_str().ok()?).ok()?;
    let root = next.path().strip_suffix("stream").filter(|root| root.ends_with('/'))?;
    (next.origin() == first.origin() && first.path().starts_with(root)).then(|| next.to_string())
}

fn unzipped(response: Response<Bytes>) -> Option<Bytes> {
    if response.headers().get(CONTENT_ENCODING).is_none_or(|it| it != "gzip") {
        return Some(response.into_body());
    }
    let mut plain = Vec::new();
    let mut bounded = MultiGzDecoder::new(&response.body()[..]).take(REPLY_BYTES as u64 + 1);
    (response.body().is_empty() || bounded.read_to_end(&mut plain).ok()? <= REPLY_BYTES)
        .then(|| plain.into())
}

/// Refuses a name that a remote, or a proxy before it, could read as a way to another path.
pub(crate) fn segment(name: &str) -> Result<String> {
    let is_ambiguous = matches!(name, "" | "." | "..")
        || name.contains(|c: char| c.is_control() || c == '/' || c == '\\')
        || percent_decode_str(name).ne(name.bytes());
    if is_ambiguous {
        return Err(Error::illegal(format!(
            "The name {name:?} cannot be sent to a remote catalog"
        )));
    }
    Ok(encode(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_redirect_to_the_same_seracs_streaming_route_is_followed() {
        let next = |status: u16, location| {
            let response = Response::builder().status(status).header(LOCATION, location);
            let response = response.body(Bytes::new()).unwrap();
            streaming_route("https://far.test/prod/api/catalog/v1/config", &response)
        };
        assert_eq!(next(307, "/prod/stream?to=x").unwrap(), "https://far.test/prod/stream?to=x");
        assert_eq!(next(302, "/prod/stream?to=x"), None);
        for location in [
            "//other.test/prod/stream",
            "http://far.test/prod/stream",
            "https://far.test:8443/prod/stream",
            "/tenant/stream",
            "/prod/upstream",
            "/prod/api/catalog/v1/oauth/tokens",
        ] {
            assert_eq!(next(307, location), None, "{location}");
        }
    }
}
