//! Conditional writes.

use http::{HeaderMap, header};
use s3s::dto::{ETag, ETagCondition};
use s3s::{S3Result, s3_error};

use super::ObjectInfo;

/// What a write expects to find under its key. The store checks it in the write's transaction.
#[derive(Default)]
pub struct WriteConditions {
    if_match: Option<ETagCondition>,
    if_absent: bool,
}

impl WriteConditions {
    pub fn of(headers: &HeaderMap) -> S3Result<Self> {
        let if_absent = match headers.get(header::IF_NONE_MATCH) {
            None => false,
            Some(value) if value == "*" => true,
            Some(_) => {
                return Err(s3_error!(NotImplemented, "If-None-Match on a write must be *."));
            }
        };
        let if_match = (headers.get(header::IF_MATCH))
            .map(|value| ETagCondition::parse_http_header(value.as_bytes()))
            .transpose()
            .map_err(|_| s3_error!(InvalidArgument, "If-Match is not an ETag."))?;
        Ok(Self { if_match, if_absent })
    }

    pub fn matching(etag: Option<ETag>) -> Self {
        Self { if_match: etag.map(ETagCondition::ETag), if_absent: false }
    }

    pub fn check(&self, current: Option<&ObjectInfo>) -> S3Result<()> {
        match (current, &self.if_match) {
            (Some(_), _) if self.if_absent => Err(s3_error!(PreconditionFailed, "The key exists.")),
            (Some(stat), Some(condition)) if !names(condition, stat) => {
                Err(s3_error!(PreconditionFailed, "The object has changed."))
            }
            (None, Some(_)) => Err(s3_error!(NoSuchKey, "The key does not exist.")),
            _ => Ok(()),
        }
    }
}

pub fn names(condition: &ETagCondition, stat: &ObjectInfo) -> bool {
    condition.as_etag().is_none_or(|etag| etag.value() == stat.etag)
}
