//! The credentials with which Serac authenticates to a remote catalog.

use std::time::Duration;

use aws_credential_types::Credentials;
use bytes::Bytes;
use http::header::AUTHORIZATION;
use http::{HeaderValue, Request};
use serac_model::{Error, ErrorKind, Result, Secret, sha256_hex};
use serac_platform::{Lease, MaxResponseBytes, describe, oauth, sigv4};

use crate::RemoteConnection;
use crate::connection::Effect;
use crate::exchange::transmit;

const DEFAULT_SCOPE: &str = "catalog";
const DEFAULT_TOKEN_LIFE: Duration = Duration::from_secs(3600);
const TOKEN_REPLY_BYTES: usize = 64 * 1024;

#[derive(Clone)]
pub enum RemoteCredentials {
    Anonymous,
    Bearer(Secret),
    OAuth {
        token_uri: String,
        client_id: String,
        client_secret: Secret,
        scopes: Vec<String>,
    },
    SigV4 {
        /// `None` to use the process's own AWS credentials.
        keys: Option<Credentials>,
        region: String,
        service: String,
    },
}

impl RemoteCredentials {
    /// Returns the secret that it added to the request, if it added one.
    pub(crate) async fn authenticate(
        &self,
        remote: &RemoteConnection,
        request: &mut Request<Bytes>,
    ) -> Result<Option<Secret>> {
        let token = match self {
            Self::Anonymous => return Ok(None),
            Self::SigV4 { keys, region, service } => {
                let keys = match keys {
                    Some(keys) => keys.clone(),
                    None => own_keys(remote).await?,
                };
                let hash = sha256_hex(request.body());
                sigv4::sign(&remote.platform, request, &keys, service, region, hash)?;
                return Ok(keys.session_token().map(Secret::new));
            }
            Self::Bearer(token) => token.clone(),
            Self::OAuth { token_uri, client_id, client_secret, scopes } => {
                let fetch = request_token(remote, token_uri, client_id, client_secret, scopes);
                remote.cached(&remote.sessions.tokens, self.key(remote), fetch).await?
            }
        };
        let header = HeaderValue::try_from(format!("Bearer {}", token.expose()));
        let header = header.map_err(|_| Error::illegal("The remote's token cannot be a header"))?;
        request.headers_mut().insert(AUTHORIZATION, header);
        Ok(Some(token))
    }

    /// Drops a token that the remote has refused, and says whether a new one can be had.
    pub(crate) fn renew(&self, remote: &RemoteConnection) -> bool {
        remote.sessions.tokens.remove(&self.key(remote));
        matches!(self, Self::OAuth { .. })
    }

    /// Tells identities apart in a cache.
    pub(crate) fn key(&self, remote: &RemoteConnection) -> String {
        match self {
            Self::Anonymous => remote.key(&()),
            Self::Bearer(token) => remote.key(&token.expose()),
            Self::OAuth { token_uri, client_id, client_secret, scopes } => {
                remote.key(&(token_uri, client_id, client_secret.expose(), scopes))
            }
            Self::SigV4 { keys, region, service } => {
                remote.key(&(keys.as_ref().map(Credentials::access_key_id), region, service))
            }
        }
    }
}

async fn own_keys(remote: &RemoteConnection) -> Result<Credentials> {
    remote.platform.aws_keys().await.map_err(|error| {
        let cause = describe(&error);
        ErrorKind::ConnectionBarred.because(format!("There are no AWS credentials: {cause}"))
    })
}

async fn request_token(
    remote: &RemoteConnection,
    uri: &str,
    client_id: &str,
    client_secret: &Secret,
    scopes: &[String],
) -> Result<Lease<Secret>> {
    let scope = if scopes.is_empty() { DEFAULT_SCOPE.to_owned() } else { scopes.join(" ") };
    let form = [
        ("grant_type", "client_credentials"),
        ("client_id", client_id),
        ("client_secret", client_secret.expose()),
        ("scope", &scope),
    ];
    let mut request = Request::post(uri).extension(MaxResponseBytes(TOKEN_REPLY_BYTES));
    for (name, value) in &remote.headers {
        request = request.header(name, value);
    }
    let request =
        oauth::token_request(request, &form).map_err(|_| Error::illegal("Invalid tokenUri"))?;

    let asked = remote.platform.now();
    let reply = transmit(remote, Effect::Reads, request).await?;
    if let Some((token, expires)) = oauth::issued_token(&reply, asked) {
        return Ok(Lease::for_half_life(
            token,
            asked,
            expires.unwrap_or(asked + DEFAULT_TOKEN_LIFE),
        ));
    }
    // The rest of the reply can quote the secret.
    let body: serde_json::Value = serde_json::from_slice(reply.body()).unwrap_or_default();
    let is_code = |code: &&str| ["invalid_", "unauthorized_"].iter().any(|it| code.starts_with(it));
    let code = body["error"].as_str().filter(is_code).filter(|code| code.len() < 24);
    let refused = matches!(reply.status().as_u16(), 400 | 401 | 403);
    let kind = if refused { ErrorKind::ConnectionBarred } else { ErrorKind::Unavailable };
    Err(kind.because(format!(
        "The remote catalog gave no token: {} {}. Check the connection's tokenUri, client and \
         scopes",
        reply.status().as_u16(),
        code.unwrap_or("from its token endpoint")
    )))
}
