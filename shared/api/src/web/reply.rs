//! A handler's answer, and how it is put on the wire.

use std::io::Write;

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE, SET_COOKIE, VARY};
use http::{HeaderMap, HeaderName, HeaderValue, Response, StatusCode};
use serac_core::Document;
use serac_model::{Error, Result};
use serde::Serialize;

/// Below this, compression saves less time than it takes.
const COMPRESS_FROM_BYTES: usize = 8 * 1024;

/// A handler's answer, before it is compressed.
pub struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    body: ReplyBody,
    /// What went wrong, for the log, if the handler answers a failure in a format of its own.
    pub(super) cause: Option<Error>,
}

enum ReplyBody {
    Empty,
    Whole(Vec<u8>),
    Framed { prefix: Vec<u8>, document: Document, suffix: Vec<u8> },
}

impl Reply {
    pub fn empty(status: StatusCode) -> Self {
        Self { status, headers: HeaderMap::new(), body: ReplyBody::Empty, cause: None }
    }

    pub fn no_content() -> Self {
        Self::empty(StatusCode::NO_CONTENT)
    }

    /// 200 with `value`.
    pub fn json(value: &impl Serialize) -> Result<Self> {
        let failed = |error| Error::internal(format!("Could not write the reply: {error}"));
        serde_json::to_vec(value).map(Self::json_text).map_err(failed)
    }

    /// 201 with `value`.
    pub fn created(value: &impl Serialize) -> Result<Self> {
        Ok(Self::json(value)?.with_status(StatusCode::CREATED))
    }

    /// 200 with text that is JSON already.
    pub fn json_text(json: impl Into<Vec<u8>>) -> Self {
        Self { body: ReplyBody::Whole(json.into()), ..Self::empty(StatusCode::OK) }
    }

    /// 200 with something other than JSON.
    pub fn content(media_type: &str, body: impl Into<Vec<u8>>) -> Self {
        let reply = Self { body: ReplyBody::Whole(body.into()), ..Self::empty(StatusCode::OK) };
        reply.with_header(CONTENT_TYPE, media_type)
    }

    /// 200 with the three joined. The document is not compressed anew for each reply.
    pub fn framed(
        prefix: impl Into<Vec<u8>>,
        document: Document,
        suffix: impl Into<Vec<u8>>,
    ) -> Self {
        let body = ReplyBody::Framed { prefix: prefix.into(), document, suffix: suffix.into() };
        Self { body, ..Self::empty(StatusCode::OK) }
    }

    pub fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    /// A value that no header can hold is left out.
    pub fn with_header(mut self, name: HeaderName, value: &str) -> Self {
        if let Ok(value) = HeaderValue::from_str(value) {
            self.headers.insert(name, value);
        }
        self
    }

    /// Adds a `Set-Cookie` header, of which there can be several.
    pub fn with_cookie(mut self, cookie: &str) -> Self {
        if let Ok(value) = HeaderValue::from_str(cookie) {
            self.headers.append(SET_COOKIE, value);
        }
        self
    }

    pub(crate) fn into_response(self, accepts_gzip: bool) -> Response<Bytes> {
        let Self { status, mut headers, body, .. } = self;
        let compress = |bytes: usize| accepts_gzip && bytes >= COMPRESS_FROM_BYTES;
        let (bytes, zipped) = match body {
            ReplyBody::Empty => (Vec::new(), false),
            ReplyBody::Whole(plain) => match compress(plain.len()).then(|| gzip(&plain)) {
                Some(Ok(zipped)) => (zipped, true),
                _ => (plain, false),
            },
            ReplyBody::Framed { prefix, document, suffix } if compress(document.json().len()) => {
                (document.framed_gzip(&prefix, &suffix), true)
            }
            ReplyBody::Framed { prefix, document, suffix } => {
                (document.framed(&prefix, &suffix), false)
            }
        };
        if !bytes.is_empty() {
            headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
            headers.insert(VARY, HeaderValue::from_static("Accept-Encoding"));
        }
        if zipped {
            headers.insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
        }
        let mut response = Response::new(bytes.into());
        *response.status_mut() = status;
        *response.headers_mut() = headers;
        response
    }
}

fn gzip(plain: &[u8]) -> std::io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(plain)?;
    encoder.finish()
}
