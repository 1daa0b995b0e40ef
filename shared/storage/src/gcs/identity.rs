//! Gets a downscoped Google token. It signs in with a stored key or the function's AWS identity,
//! impersonates the catalog's service account, and then downscopes that token.

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use bytes::Bytes;
use http::Request;
use jiff::Timestamp;
use serac_model::{CloudKind, Error, Millis, Result, Secret, sha256_hex};
use serac_platform::percent::encode;
use serac_platform::sigv4;
use serde::Deserialize;
use serde_json::json;

use super::Gcs;
use crate::StoredKey;
use crate::exchange::{endpoint, finish, unreadable_answer};
use crate::oauth::{Token, TokenCall};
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
        let hint = "Check that the service account is enabled";
        let token_call = self.token_call("downscope a Google token", hint, "sts", "v1/token");
        let downscoped = self.call.request_token(&token_call, &form, Some(&source)).await;
        // The source may have been revoked.
        if downscoped.as_ref().is_err_and(|error| error.kind.is_final()) {
            self.call.evict(&self.call.storage.tokens, |token| token.is(&source));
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
        let hint = "Store a key that the service account still has";
        let token_call = self.token_call("sign in to Google Cloud", hint, "oauth2", "token");
        self.call.request_token(&token_call, &form, None).await
    }

    /// Google learns who we are by sending our signed `GetCallerIdentity` to AWS.
    async fn federate(&self, provider: &str) -> Result<Token> {
        let region = self.call.platform.aws_region();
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
        let hint = "Let the workload identity provider accept the server's AWS role";
        let token_call = self.token_call("sign in to Google Cloud", hint, "sts", "v1/token");
        self.call.request_token(&token_call, &form, None).await
    }

    async fn impersonate(&self, own: &Token, account: &str) -> Result<Token> {
        let doing = format!("act as the service account {account}");
        let hint = "Give the server's identity the role Service Account Token Creator on it";
        let account = encode(account).replace("%40", "@");
        let path = format!("v1/projects/-/serviceAccounts/{account}:generateAccessToken");
        let token_call = self.token_call(&doing, hint, "iamcredentials", &path);
        let request = Request::post(&token_call.url)
            .header("authorization", own.bearer())
            .header("content-type", "application/json");
        let body = json!({"scope": [SCOPE], "lifetime": "3600s"}).to_string();
        let response =
            self.call.send_token_call(&token_call, finish(request, body.into())?).await?;
        let issued: Impersonated =
            serde_json::from_slice(response.body()).map_err(|_| unreadable_answer(&doing))?;
        let end: Timestamp = issued.expire_time.parse().map_err(|_| unreadable_answer(&doing))?;
        Ok(Token { text: issued.access_token, expires: Millis(end.as_millisecond()) })
    }

    fn token_call<'a>(
        &self,
        doing: &'a str,
        hint: &'a str,
        service: &str,
        path: &str,
    ) -> TokenCall<'a> {
        let own = format!("https://{service}.googleapis.com");
        let (host, route) = endpoint(self.settings.token_endpoint.as_deref(), &own);
        TokenCall { doing, hint, url: format!("{host}/{path}"), route }
    }
}

fn rs256(key: &RsaKeyPair, text: &str) -> Result<Vec<u8>> {
    let mut signature = vec![0; key.public_modulus_len()];
    let signed = key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), text.as_bytes(), &mut signature);
    signed.map(|()| signature).map_err(|_| Error::internal("The storage key could not sign"))
}
