//! Signature Version 4, for the requests that no SDK sends.

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings,
    UriPathNormalizationMode,
};
use aws_sigv4::sign::v4::SigningParams;
use http::Request;
use serac_model::{Error, Result};

use crate::Platform;

/// Signs the URL, as it is encoded, and the request's headers.
pub fn sign<B>(
    platform: &Platform,
    request: &mut Request<B>,
    keys: &Credentials,
    service: &str,
    region: &str,
    payload_hash: String,
) -> Result<()> {
    let unsignable = || Error::illegal("The request has a header or URL that cannot be signed");
    let mut settings = SigningSettings::default();
    if service == "s3" {
        settings.percent_encoding_mode = PercentEncodingMode::Single;
        settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
    }
    let identity = keys.clone().into();
    let params = SigningParams::builder()
        .identity(&identity)
        .region(region)
        .name(service)
        // The clock by which the SDKs sign.
        .time(platform.aws.time_source().unwrap_or_default().now())
        .settings(settings)
        .build()
        .map_err(|error| Error::internal(error.to_string()))?;

    let headers = request.headers().iter();
    let headers = headers.map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
    let headers: Vec<_> = headers.collect::<Option<_>>().ok_or_else(unsignable)?;
    let (method, uri) = (request.method().as_str(), request.uri().to_string());
    let body = SignableBody::Precomputed(payload_hash);
    let signable =
        SignableRequest::new(method, uri, headers.into_iter(), body).map_err(|_| unsignable())?;
    let signature =
        aws_sigv4::http_request::sign(signable, &params.into()).map_err(|_| unsignable())?;
    signature.into_parts().0.apply_to_request_http1x(request);
    Ok(())
}
