//! A person's sign-in at the provider: the authorization code flow, as a public client with PKCE.
//! It ends in an access token, which is then checked like any other.

use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http::header::{ACCEPT, CONTENT_TYPE, USER_AGENT};
use serac_model::{Error, ErrorKind, OidcSettings, Realm, Result, Secret};
use serac_platform::{Deadline, MaxResponseBytes, Outbound, Platform, Transport};
use serde_json::Value;
use url::Url;

use crate::keys::{FETCH_TIMEOUT, MAX_DOCUMENT_BYTES, discover};

pub struct ProviderSignIn<'a> {
    oidc: &'a OidcSettings,
    client_id: &'a str,
    redirect_uri: String,
    http: Outbound,
    deadline: Deadline,
}

impl<'a> ProviderSignIn<'a> {
    pub fn new(
        platform: &Platform,
        realm: &'a Arc<Realm>,
        redirect_uri: String,
        deadline: Deadline,
    ) -> Result<Self> {
        let oidc = realm.settings.oidc.as_ref();
        let client = oidc.and_then(|oidc| Some((oidc, oidc.console_client_id.as_deref()?)));
        let (oidc, client_id) = client.ok_or_else(|| {
            Error::bad_request("This realm has no identity provider that the console can use")
        })?;
        let http = Outbound::new(platform, realm.clone()).also_to(&oidc.issuer);
        Ok(Self { oidc, client_id, redirect_uri, http, deadline })
    }

    /// Where to send the browser. Only the holder of `verifier` can redeem the code.
    pub async fn start(&self, state: &str, verifier: &Secret) -> Result<String> {
        let endpoint = self.discover("authorization_endpoint").await?;
        let url = Url::parse(&endpoint).ok().filter(|it| matches!(it.scheme(), "http" | "https"));
        let mut url = url.ok_or_else(|| unusable("its authorization_endpoint is not a URL"))?;
        let challenge = URL_SAFE_NO_PAD.encode(digest(&SHA256, verifier.expose().as_bytes()));
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", self.client_id),
            ("redirect_uri", &self.redirect_uri),
            ("scope", self.oidc.console_scope.as_deref().unwrap_or("openid")),
            ("state", state),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
        ]);
        Ok(url.into())
    }

    /// The access token for the code that the browser came back with.
    pub async fn redeem(&self, code: &str, verifier: &Secret) -> Result<Secret> {
        let (http, url) = match &self.oidc.console_token_url {
            Some(url) => (self.http.clone().also_to(url), url.clone()),
            None => (self.http.clone(), self.discover("token_endpoint").await?),
        };
        let form = form_urlencoded::Serializer::new(String::new())
            .extend_pairs([
                ("grant_type", "authorization_code"),
                ("client_id", self.client_id),
                ("redirect_uri", &self.redirect_uri),
                ("code", code),
                ("code_verifier", verifier.expose()),
            ])
            .finish();
        let request = http::Request::post(url)
            .header(ACCEPT, "application/json")
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
            .header(USER_AGENT, "serac")
            .extension(MaxResponseBytes(MAX_DOCUMENT_BYTES))
            .body(form.into())
            .map_err(|_| unusable("its token endpoint is not a URL"))?;
        let reply = self.in_time(http.send(request)).await?;
        let body: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
        match (body["access_token"].as_str(), body["error"].as_str()) {
            (Some(token), _) if reply.status().is_success() => Ok(Secret::new(token)),
            (_, Some(error)) => Err(ErrorKind::NotAuthenticated
                .because(format!("The identity provider refused the sign-in: {error}"))),
            _ => Err(unusable(&format!("its token endpoint answered {}", reply.status()))),
        }
    }

    async fn discover(&self, field: &str) -> Result<String> {
        self.in_time(discover(&self.http, &self.oidc.issuer, field)).await
    }

    async fn in_time<T, E: ToString>(&self, call: impl Future<Output = Result<T, E>>) -> Result<T> {
        let answer = self.deadline.at_most(FETCH_TIMEOUT).limit(call).await;
        let answer = answer.ok_or_else(|| unusable("it did not answer in time"))?;
        answer.map_err(|why| unusable(&why.to_string()))
    }
}

fn unusable(why: &str) -> Error {
    ErrorKind::Unavailable.because(format!("Could not use the identity provider: {why}"))
}
