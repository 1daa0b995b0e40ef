//! STS, and the identity that calls it.

use aws_credential_types::Credentials;
use aws_sdk_sts::Client;
use aws_sdk_sts::config::{Builder, IdentityCache, Region};
use aws_sdk_sts::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_sts::operation::assume_role::builders::AssumeRoleFluentBuilder;
use aws_sdk_sts::types::Tag;
use http::StatusCode;
use serac_model::{CloudKind, Error, ErrorKind, Millis, Result, SigningRole};
use serac_platform::{Lease, TransportError, describe, sdk_http_client};

use super::S3;
use super::label::Label;
use crate::exchange::{Failure, Route, unreachable_host, unreadable_answer};
use crate::scope::{DOES_NOT_FIT, ResolvedScope, does_not_fit};
use crate::{StorageCall, StoredKey};

const TRUST_HINT: &str = "Let the role's trust policy allow sts:AssumeRole to the server's \
    identity with the catalog's external id, and sts:TagSession if the realm tags sessions";

#[derive(Clone)]
pub(super) struct Session {
    pub keys: Credentials,
    pub expires: Millis,
}

impl S3<'_> {
    pub(super) async fn session(&self, scope: &ResolvedScope<'_>) -> Result<Session> {
        let (policy, label) = (self.policy(scope)?, Label::of(scope));
        let fetch = async {
            let session = self.strictest_session(scope, &policy, &label).await?;
            let expires = session.expires;
            Ok(Lease::for_half_life(session, self.call.platform.now(), expires))
        };
        let key = (&policy, scope.protected(), &label);
        self.call.cached(&self.call.storage.s3.sessions, key, fetch).await
    }

    /// Only STS knows whether a policy fits its token beside the tags. A table whose metadata
    /// files cannot be protected still gets credentials, under the `plain` policy.
    async fn strictest_session(
        &self,
        scope: &ResolvedScope<'_>,
        plain: &str,
        label: &Label,
    ) -> Result<Session> {
        for policy in self.protecting_policies(scope) {
            match self.assume_role(&policy, label).await {
                Err(error) if error.kind == DOES_NOT_FIT => {}
                outcome => return outcome,
            }
        }
        self.assume_role(plain, label).await
    }

    /// The identity that assumes the role, or that acts itself where there is no STS.
    pub(super) async fn source(&self) -> Result<Credentials> {
        // A plain AWS catalog saves the look-up, which would slow every cold start.
        let named = self.call.warehouse.config().storage_name.is_some();
        if (named || self.sts_endpoint().is_some())
            && let Some(StoredKey::S3(key)) = self.call.stored_key(CloudKind::S3).await?
        {
            let secret = key.secret_access_key.expose();
            return Ok(Credentials::new(key.access_key_id, secret, None, None, "stored"));
        }
        self.call.own_identity().await
    }

    async fn assume_role(&self, policy: &str, label: &Label) -> Result<Session> {
        let doing = match &self.config.role_arn {
            Some(role) => format!("assume the role {role}"),
            None => "get a session from STS".to_owned(),
        };
        let endpoint = self.sts_endpoint().map(|endpoint| (endpoint, self.region()));
        let mut request = self
            .call
            .sts(self.source().await?, endpoint)
            .assume_role()
            .set_role_arn(self.config.role_arn.clone())
            .set_external_id(self.config.external_id.clone())
            .role_session_name(&label.name)
            .set_duration_seconds(self.duration().as_secs().try_into().ok())
            .policy(policy);
        for (key, value) in &label.tags {
            let tag = Tag::builder().key(*key).value(value).build();
            request = request.tags(tag.map_err(|error| Error::internal(error.to_string()))?);
            request = request.transitive_tag_keys(*key);
        }
        self.call.send_assume_role(&doing, request).await
    }
}

impl<'a> StorageCall<'a> {
    pub(crate) async fn signing_session(self, role: &SigningRole) -> Result<Credentials> {
        let fetch = async {
            let request = (self.sts(self.own_identity().await?, None).assume_role())
                .role_arn(&role.role_arn)
                .role_session_name(role.role_session_name.as_deref().unwrap_or("serac.federation"))
                .set_external_id(role.external_id.clone())
                .set_policy(role.session_policy.clone());
            let doing = format!("assume the role {}", role.role_arn);
            let session = self.send_assume_role(&doing, request).await?;
            let expires = session.expires;
            Ok(Lease::for_half_life(session, self.platform.now(), expires))
        };
        Ok(self.cached(&self.storage.s3.sessions, role, fetch).await?.keys)
    }

    async fn send_assume_role(
        self,
        doing: &str,
        request: AssumeRoleFluentBuilder,
    ) -> Result<Session> {
        let attempt = || async {
            request.clone().send().await.map_err(|error| sts_error(doing, TRUST_HINT, &error))
        };
        let output = self.retry(doing, attempt).await?;
        tracing::debug!(token_utilization = output.session_token_utilization, "Assumed a role");

        let issued = output.credentials.ok_or_else(|| unreadable_answer(doing))?;
        let expires = issued.expiration.to_millis().map_err(|_| unreadable_answer(doing))?;
        let (id, secret) = (issued.access_key_id, issued.secret_access_key);
        let keys = Credentials::new(id, secret, Some(issued.session_token), None, "sts");
        Ok(Session { keys, expires: Millis(expires) })
    }

    /// The function's own AWS identity.
    pub(crate) async fn own_identity(self) -> Result<Credentials> {
        let missing = |cause: &str| {
            ErrorKind::Unavailable.because(format!("The server has no AWS identity: {cause}"))
        };
        let keys = self.deadline.limit(self.platform.aws_keys()).await;
        keys.ok_or_else(|| missing("timed out"))?.map_err(|error| missing(&describe(&error)))
    }

    /// A client for another store's STS, given with its region, or else for AWS's nearest.
    pub(crate) fn sts(self, identity: Credentials, other: Option<(&str, &str)>) -> Client {
        let (route, endpoint, region) = match other {
            Some((endpoint, region)) => (Route::AllowListed, Some(endpoint), region),
            None => {
                let endpoint = self.platform.aws_settings.sts_endpoint.as_deref();
                (Route::Trusted, endpoint, self.platform.aws_region())
            }
        };
        let mut config = Builder::from(&self.platform.aws)
            .http_client(sdk_http_client(self.transport(route)))
            .region(Region::new(region.to_owned()))
            .identity_cache(IdentityCache::no_cache())
            .credentials_provider(identity);
        config.set_endpoint_url(endpoint.map(str::to_owned));
        Client::from_conf(config.build())
    }
}

pub(crate) fn sts_error<E>(doing: &str, hint: &str, error: &SdkError<E>) -> Error
where
    E: ProvideErrorMetadata + std::error::Error + 'static,
{
    let Some(response) = error.raw_response() else {
        let first: &dyn std::error::Error = error;
        let mut causes = std::iter::successors(Some(first), |&cause| cause.source());
        return match causes.find_map(|cause| cause.downcast_ref::<TransportError>()) {
            Some(cause) => unreachable_host(doing, cause),
            None => Error::bad_request(format!("Could not {doing}: {}", describe(error))),
        };
    };
    let status = StatusCode::from_u16(response.status().as_u16()).unwrap_or_default();
    match error.code().unwrap_or_default() {
        "PackedPolicyTooLarge" => does_not_fit("with the session's tags they overfill STS's token"),
        "RegionDisabledException" => Error::forbidden(format!(
            "Could not {doing}: STS is off in the server's Region. \
             Activate it in the IAM settings of the role's account"
        )),
        _ if status.is_success() => unreadable_answer(doing),
        code => Failure::new(status, code).error(doing, hint),
    }
}
