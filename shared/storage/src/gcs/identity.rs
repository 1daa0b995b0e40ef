//! From a stored key or the function's AWS identity, by way of the catalog's service account,
//! to a downscoped token.

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use bytes::Bytes;
use http::Request;
use jiff::Timestamp;
use serac_model::{CloudKind, Error, Millis, Result, Secret, sha256_hex};
use serac_platform::sigv4;
use serde::Deserialize;
use serde_json::json;

use super::Gcs;
use crate::StoredKey;
use crate::exchange::{encode, endpoint, finish, unreadable_answer};
use crate::oauth::{Grant, Token};
use crate::s3::aws_domain;
use crate::stored_key::GcsKey;

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const EXCHANGE: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
const ACCESS_TOKEN: &str = "urn:ietf:params:oauth:token-type:access_token";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Impersonated {
    access_token: Secret,
    expire_time: String,
}

impl Gcs<'_> {
    pub(super) async fn downscope(&self, boundary: &str) -> Result<Token> {
        let source = self.source().await?;
        let form = [
            ("grant_type", EXCHANGE),
            ("subject_token_type", ACCESS_TOKEN),
            ("subject_token", source.text.expose()),
            ("requested_token_type", ACCESS_TOKEN),
            ("options", boundary),
        ];
        let cure = "Check that the service account is enabled";
        let grant = self.grant("downscope a Google token", cure, "sts", "v1/token");
        let downscoped = self.call.request_token(&grant, &form, Some(&source)).await;
        // The source may have been revoked.
        if downscoped.as_ref().is_err_and(|error| error.kind.is_final()) {
            self.call.storage.tokens.forget(self.call, |token| token.is(&source));
        }
        downscoped
    }

    pub(crate) async fn source(&self) -> Result<Token> {
        self.call.cached_token("source", self.source_token()).await
    }

    async fn source_token(&self) -> Result<Token> {
        let own = match (
            self.call.stored_key(CloudKind::Gcs).await?,
            &self.settings.identity_provider,
        ) {
            (Some(StoredKey::Gcs(key)), _) => self.sign_in(&key).await?,
            (_, Some(provider)) => self.federate(provider).await?,
            _ => {
                return Err(Error::forbidden(
                    "The realm has no identity on Google Cloud. An operator can give it one with \
                     serac realm configure --gcs-identity-provider, or serac realm storage-key",
                ));
            }
        };
        match &self.config.gcs_service_account {
            Some(account) => self.impersonate(&own, account).await,
            None => Ok(own),
        }
    }

    async fn sign_in(&self, key: &GcsKey) -> Result<Token> {
        let now = self.call.platform.now().seconds();
        let claims = json!({
            "iss": key.client_email,
            "scope": SCOPE,
            "aud": "https://oauth2.googleapis.com/token",
            "iat": now,
            "exp": now.saturating_add(3600),
        });
        let parts = [json!({"alg": "RS256", "typ": "JWT"}), claims];
        let text = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let signature = rs256(&key.signer()?, &text)?;
        let assertion = format!("{text}.{}", URL_SAFE_NO_PAD.encode(signature));
        let form = [
            ("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"),
            ("assertion", &assertion),
        ];
        let cure = "Store a key that the service account still has";
        let grant = self.grant("sign in to Google Cloud", cure, "oauth2", "token");
        self.call.request_token(&grant, &form, None).await
    }

    /// Google learns who we are by sending our signed `GetCallerIdentity` to AWS.
    async fn federate(&self, provider: &str) -> Result<Token> {
        let region = self.call.own_region();
        let host = format!("sts.{region}.{}", aws_domain(region)?);
        let url = format!("https://{host}?Action=GetCallerIdentity&Version=2011-06-15");
        let proof = Request::post(&url)
            .header("host", host)
            .header("x-goog-cloud-target-resource", provider);
        let mut proof = finish(proof, Bytes::new())?;
        let identity = self.call.own_identity().await?;
        sigv4::sign(self.call.platform, &mut proof, &identity, "sts", region, sha256_hex(&[]))?;

        let header = |(name, value): (&http::HeaderName, &http::HeaderValue)| {
            let name = if name == "authorization" { "Authorization" } else { name.as_str() };
            json!({"key": name, "value": String::from_utf8_lossy(value.as_bytes())})
        };
        let headers: Vec<_> = proof.headers().iter().map(header).collect();
        let proof = encode(&json!({"url": url, "method": "POST", "headers": headers}).to_string());
        let form = [
            ("grant_type", EXCHANGE),
            ("audience", provider),
            ("scope", SCOPE),
            ("requested_token_type", ACCESS_TOKEN),
            ("subject_token_type", "urn:ietf:params:aws:token-type:aws4_request"),
            ("subject_token", &proof),
        ];
        let cure = "Let the workload identity provider accept the server's AWS role";
        let grant = self.grant("sign in to Google Cloud", cure, "sts", "v1/token");
        self.call.request_token(&grant, &form, None).await
    }

    async fn impersonate(&self, own: &Token, account: &str) -> Result<Token> {
        let doing = format!("act as the service account {account}");
        let cure = "Give the server's identity the role Service Account Token Creator on it";
        let account = encode(account).replace("%40", "@");
        let path = format!("v1/projects/-/serviceAccounts/{account}:generateAccessToken");
        let grant = self.grant(&doing, cure, "iamcredentials", &path);
        let request = Request::post(&grant.url)
            .header("authorization", own.bearer())
            .header("content-type", "application/json");
        let body = json!({"scope": [SCOPE], "lifetime": "3600s"}).to_string();
        let issued: Impersonated =
            self.call.request_json(&grant, finish(request, body.into())?).await?;
        let end: Timestamp = issued.expire_time.parse().map_err(|_| unreadable_answer(&doing))?;
        Ok(Token { text: issued.access_token, expires: Millis(end.as_millisecond()) })
    }

    fn grant<'a>(&self, doing: &'a str, cure: &'a str, service: &str, path: &str) -> Grant<'a> {
        let own = format!("https://{service}.googleapis.com");
        let (host, route) = endpoint(self.settings.token_endpoint.as_deref(), &own);
        Grant { doing, cure, url: format!("{host}/{path}"), route }
    }
}

impl GcsKey {
    pub(crate) fn signer(&self) -> Result<RsaKeyPair> {
        let lines = self.private_key.expose().lines().map(str::trim);
        let der = STANDARD.decode(lines.filter(|it| !it.starts_with("-----")).collect::<String>());
        der.ok().and_then(|der| RsaKeyPair::from_pkcs8(&der).ok()).ok_or_else(|| {
            Error::illegal("The storage key is malformed. Its private_key must be RSA, in PKCS #8")
        })
    }
}

fn rs256(key: &RsaKeyPair, text: &str) -> Result<Vec<u8>> {
    let mut signature = vec![0; key.public_modulus_len()];
    let signed = key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), text.as_bytes(), &mut signature);
    signed.map(|()| signature).map_err(|_| Error::internal("The storage key could not sign"))
}
