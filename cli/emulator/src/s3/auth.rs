//! Who may do what in S3.

use std::borrow::Cow;
use std::sync::Arc;

use http::{HeaderValue, Request, Uri};
use s3s::access::{S3Access, S3AccessContext};
use s3s::auth::{S3Auth, SecretKey};
use s3s::{S3Error, S3ErrorCode, S3Result, s3_error};

use super::api::Call;
use super::store::ObjectId;
use crate::iam::sigv4::{Authorization, header};
use crate::iam::{Access, Authority, Rejection};

const TOKEN_HEADER: &str = "x-amz-security-token";
const MAX_PRESIGNED_SECONDS: i64 = 7 * 86_400;

/// Authenticates every request, and leaves its `Caller` for [`Call::allow`].
pub struct Authenticator(pub Arc<Authority>);

#[async_trait::async_trait]
impl S3Auth for Authenticator {
    async fn get_secret_key(&self, key_id: &str) -> S3Result<SecretKey> {
        Ok(self.0.secret_key(key_id)?.into())
    }
}

#[async_trait::async_trait]
impl S3Access for Authenticator {
    async fn check(&self, request: &mut S3AccessContext<'_>) -> S3Result<()> {
        let key_id = &request.credentials().ok_or(Rejection::Unsigned)?.access_key;
        if request.s3_op().name() == "PostObject" {
            return Err(s3_error!(NotImplemented, "The embedded S3 takes no form uploads."));
        }
        self.check_age_and_coverage(request)?;
        let token = header(request.headers(), TOKEN_HEADER)
            .map(Cow::from)
            .or_else(|| query(request.uri(), "X-Amz-Security-Token"));
        let caller = self.0.identify(key_id, token.as_deref())?;
        request.extensions_mut().insert(caller);
        Ok(())
    }
}

impl Authenticator {
    /// The rules about a signature that s3s leaves to us. The cases are in the order that it tries them.
    fn check_age_and_coverage(&self, request: &S3AccessContext<'_>) -> S3Result<()> {
        let (uri, headers, clock) = (request.uri(), request.headers(), &self.0.clock);
        let signed_headers = if query(uri, "Signature").is_some() {
            // A URL presigned with version 2, which boto3 still makes. s3s has checked its expiry.
            return Ok(());
        } else if query(uri, "X-Amz-Signature").is_some() {
            let lifetime = query(uri, "X-Amz-Expires").and_then(|seconds| seconds.parse().ok());
            if lifetime.is_none_or(|seconds| seconds > MAX_PRESIGNED_SECONDS) {
                return Err(s3_error!(
                    AuthorizationQueryParametersError,
                    "X-Amz-Expires must be at most a week."
                ));
            }
            if !clock.is_fresh(&query(uri, "X-Amz-Date").unwrap_or_default(), lifetime) {
                return Err(s3_error!(AccessDenied, "The URL has expired or is not valid yet."));
            }
            query(uri, "X-Amz-SignedHeaders").unwrap_or_default()
        } else {
            let authorization = Authorization::of(headers).ok_or(Rejection::Unsigned)?;
            if !clock.is_fresh(header(headers, "x-amz-date").unwrap_or_default(), None) {
                return Err(Rejection::StaleSignature.into());
            }
            authorization.signed_headers.into()
        };

        // Otherwise the holder of a signed PUT could add `x-amz-copy-source` and read any object.
        let must_be_signed = |name: &str| {
            name == "host"
                || (name.starts_with("x-amz-")
                    && !["x-amz-content-sha256", "x-amz-user-agent"].contains(&name))
        };
        let is_signed = |name: &str| signed_headers.split(';').any(|signed| signed == name);
        match headers.keys().find(|name| must_be_signed(name.as_str()) && !is_signed(name.as_str()))
        {
            Some(name) => Err(s3_error!(AccessDenied, "The header {name} is not signed.")),
            None => Ok(()),
        }
    }
}

/// A URL presigned with version 2 carries its token in the query but signs it as a header, which is
/// the only place where s3s looks.
pub fn lift_version_2_token<B>(request: &mut Request<B>) {
    let token = query(request.uri(), "Signature").and(query(request.uri(), TOKEN_HEADER));
    if let Some(Ok(token)) = token.as_deref().map(HeaderValue::from_str) {
        request.headers_mut().insert(TOKEN_HEADER, token);
    }
}

impl<T> Call<T> {
    /// `prefix` is that of a listing.
    pub fn allow(
        &self,
        action: &'static str,
        resource: &str,
        prefix: Option<&str>,
    ) -> S3Result<()> {
        if self.caller.may(&Access { action, resource, prefix }) {
            return Ok(());
        }
        let (arn, resource) = (self.caller.arn(), format!("arn:aws:s3:::{resource}"));
        Err(s3_error!(
            AccessDenied,
            "The session policy of {arn} does not allow {action} on {resource:?}."
        ))
    }

    pub fn allow_object(&self, action: &'static str, bucket: &str, key: &str) -> S3Result<()> {
        self.allow(action, &format!("{bucket}/{key}"), None)
    }

    /// `s3:PutObject`, and what the request's headers need on top of it.
    pub fn allow_write(&self, bucket: &str, key: &str) -> S3Result<()> {
        self.allow_object("s3:PutObject", bucket, key)?;
        for (name, action) in
            [("if-match", "s3:GetObject"), ("x-amz-tagging", "s3:PutObjectTagging")]
        {
            if header(&self.headers, name).is_some_and(|value| !value.is_empty()) {
                self.allow_object(action, bucket, key)?;
            }
        }
        Ok(())
    }

    /// Naming a version takes a permission of its own, even if it is the current one.
    pub fn allow_read(&self, bucket: &str, object: &ObjectId) -> S3Result<()> {
        let action = if object.version.is_some() { "s3:GetObjectVersion" } else { "s3:GetObject" };
        self.allow_object(action, bucket, &object.key)
    }

    pub fn allow_delete(&self, bucket: &str, object: &ObjectId) -> S3Result<()> {
        let action =
            if object.version.is_some() { "s3:DeleteObjectVersion" } else { "s3:DeleteObject" };
        self.allow_object(action, bucket, &object.key)
    }
}

pub fn query<'a>(uri: &'a Uri, name: &str) -> Option<Cow<'a, str>> {
    form_urlencoded::parse(uri.query()?.as_bytes())
        .find_map(|(found, value)| (found == name).then_some(value))
}

impl From<Rejection> for S3Error {
    fn from(rejection: Rejection) -> Self {
        let code = match rejection {
            Rejection::Unsigned => S3ErrorCode::AccessDenied,
            Rejection::UnknownKey => S3ErrorCode::InvalidAccessKeyId,
            Rejection::BadSignature => S3ErrorCode::SignatureDoesNotMatch,
            Rejection::StaleSignature => S3ErrorCode::RequestTimeTooSkewed,
            Rejection::InvalidToken => S3ErrorCode::InvalidToken,
            Rejection::ExpiredToken => S3ErrorCode::ExpiredToken,
        };
        Self::with_message(code, rejection.message())
    }
}
