//! The headers that are kept with an object, and those that make a request conditional.

use std::time::{Duration, UNIX_EPOCH};

use http::{HeaderMap, HeaderName, HeaderValue, Uri, header};
use s3s::dto::{ETag, ETagCondition, Timestamp, TimestampFormat};
use s3s::{S3Result, s3_error};

use super::auth::query;
use super::store::{ObjectInfo, StoredHeaders, names};

const KEPT: [&str; 6] = [
    "cache-control",
    "content-disposition",
    "content-encoding",
    "content-language",
    "content-type",
    "expires",
];
const MAX_USER_METADATA_BYTES: usize = 2048;

pub fn to_store(headers: &HeaderMap) -> S3Result<StoredHeaders> {
    let mut kept = StoredHeaders::from([("content-type".into(), "binary/octet-stream".into())]);
    let mut metadata_bytes = 0;
    for (name, value) in headers {
        let mut value = String::from_utf8_lossy(value.as_bytes()).into_owned();
        if let Some(key) = name.as_str().strip_prefix("x-amz-meta-") {
            metadata_bytes += key.len() + value.len();
        } else if !KEPT.contains(&name.as_str()) {
            continue;
        }
        if name == header::CONTENT_ENCODING {
            // That one describes the upload, not the object.
            let codings = value.split(',').map(str::trim).filter(|coding| *coding != "aws-chunked");
            value = codings.collect::<Vec<_>>().join(",");
        }
        if !value.is_empty() {
            kept.insert(name.to_string(), value);
        }
    }
    if metadata_bytes > MAX_USER_METADATA_BYTES {
        return Err(s3_error!(
            MetadataTooLarge,
            "User metadata exceeds {MAX_USER_METADATA_BYTES} bytes."
        ));
    }
    Ok(kept)
}

/// Leaves out those that the URL overrides, which s3s adds.
pub fn to_response(stored: &StoredHeaders, uri: &Uri) -> HeaderMap {
    (stored.iter().filter(|(name, _)| query(uri, &format!("response-{name}")).is_none()))
        .filter_map(|(name, value)| {
            Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(value).ok()?))
        })
        .collect()
}

pub fn timestamp(seconds: i64) -> Timestamp {
    (UNIX_EPOCH + Duration::from_secs(seconds.unsigned_abs())).into()
}

pub fn etag(stat: &ObjectInfo) -> ETag {
    ETag::Strong(stat.etag.clone())
}

/// Checks the conditions of a read, whose headers have names that start with `prefix`. As in HTTP,
/// a condition on the ETag overrules its counterpart on the time.
pub fn check_read(headers: &HeaderMap, prefix: &str, stat: &ObjectInfo) -> S3Result<()> {
    // s3s has refused the request if one of them is malformed.
    let given = |name| headers.get(format!("{prefix}{name}")).filter(|it| !it.is_empty());
    let tag = |name| ETagCondition::parse_http_header(given(name)?.as_bytes()).ok();
    let time = |name| Timestamp::parse(TimestampFormat::HttpDate, given(name)?.to_str().ok()?).ok();
    let modified = timestamp(stat.modified);
    let is_expected = match tag("if-match") {
        Some(condition) => names(&condition, stat),
        None => time("if-unmodified-since").is_none_or(|time| modified <= time),
    };
    if !is_expected {
        return Err(s3_error!(PreconditionFailed, "The object has changed."));
    }
    let is_known = match tag("if-none-match") {
        Some(condition) => names(&condition, stat),
        None => time("if-modified-since").is_some_and(|time| modified <= time),
    };
    if is_known {
        let (mut error, tag) = (s3_error!(NotModified), etag(stat).to_http_header());
        error.set_headers(tag.into_iter().map(|value| (header::ETAG, value)).collect());
        return Err(error);
    }
    Ok(())
}
