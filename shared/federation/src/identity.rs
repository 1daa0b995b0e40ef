//! Who Serac is to a remote.

use std::time::Duration;

use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderValue, Request};
use serac_model::{Error, ErrorKind, Millis, Result, Secret, sha256_hex};
use serac_platform::{MaxResponseBytes, describe, sigv4};
use serde::Deserialize;

use crate::RemoteConnection;
use crate::exchange::transmit;
use crate::line::Effect;

const DEFAULT_SCOPE: &str = "catalog";
const DEFAULT_TOKEN_SECONDS: u32 = 3600;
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
        /// `None` for those of the process.
        keys: Option<Credentials>,
        region: String,
        service: String,
    },
}

#[derive(Deserialize)]
struct Issued {
    access_token: Secret,
    expires_in: Option<u32>,
}

impl RemoteCredentials {
    /// Returns the secret that it added to the request, if it added one.
    pub(crate) async fn prove(
        &self,
        line: &RemoteConnection,
        request: &mut Request<Bytes>,
    ) -> Result<Option<Secret>> {
        let token = match self {
            Self::Anonymous => return Ok(None),
            Self::SigV4 { keys, region, service } => {
                let keys = match keys {
                    Some(keys) => keys.clone(),
                    None => own_keys(line).await?,
                };
                let hash = sha256_hex(request.body());
                sigv4::sign(&line.platform, request, &keys, service, region, hash)?;
                return Ok(keys.session_token().map(Secret::new));
            }
            Self::Bearer(token) => token.clone(),
            Self::OAuth { token_uri, client_id, client_secret, scopes } => {
                let fetch = request_token(line, token_uri, client_id, client_secret, scopes);
                line.sessions.tokens.get(line, &self.key(line), fetch).await?
            }
        };
        let header = HeaderValue::try_from(format!("Bearer {}", token.expose()));
        let header = header.map_err(|_| Error::illegal("The remote's token cannot be a header"))?;
        request.headers_mut().insert(AUTHORIZATION, header);
        Ok(Some(token))
    }

    /// Drops a token that the remote has refused, and says whether a new one can be had.
    pub(crate) fn renew(&self, line: &RemoteConnection) -> bool {
        line.sessions.tokens.forget(&self.key(line));
        matches!(self, Self::OAuth { .. })
    }

    /// Tells identities apart in a cache.
    pub(crate) fn key(&self, line: &RemoteConnection) -> String {
        match self {
            Self::Anonymous => line.key(&()),
            Self::Bearer(token) => line.key(&token.expose()),
            Self::OAuth { token_uri, client_id, client_secret, scopes } => {
                line.key(&(token_uri, client_id, client_secret.expose(), scopes))
            }
            Self::SigV4 { keys, region, service } => {
                line.key(&(keys.as_ref().map(Credentials::access_key_id), region, service))
            }
        }
    }
}

async fn own_keys(line: &RemoteConnection) -> Result<Credentials> {
    let missing = |cause: &str| {
        ErrorKind::ConnectionBarred.because(format!("There are no AWS credentials: {cause}"))
    };
    let provider = line.platform.aws.credentials_provider();
    let provider = provider.ok_or_else(|| missing("none are configured"))?;
    provider.provide_credentials().await.map_err(|error| missing(&describe(&error)))
}

async fn request_token(
    line: &RemoteConnection,
    uri: &str,
    client_id: &str,
    client_secret: &Secret,
    scopes: &[String],
) -> Result<(Secret, Millis)> {
    let scope = if scopes.is_empty() { DEFAULT_SCOPE.to_owned() } else { scopes.join(" ") };
    let form = form_urlencoded::Serializer::new(String::new())
        .append_pair("grant_type", "client_credentials")
        .append_pair("client_id", client_id)
        .append_pair("client_secret", client_secret.expose())
        .append_pair("scope", &scope)
        .finish();
    let mut request = Request::post(uri)
        .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
        .extension(MaxResponseBytes(TOKEN_REPLY_BYTES));
    for (name, value) in &line.headers {
        request = request.header(name, value);
    }
    let request = request.body(form.into()).map_err(|_| Error::illegal("Invalid tokenUri"))?;

    let asked = line.platform.now();
    let reply = transmit(line, Effect::Reads, request).await?;
    if let (true, Ok(issued)) = (reply.status().is_success(), parse::<Issued>(reply.body())) {
        let life = Duration::from_secs(issued.expires_in.unwrap_or(DEFAULT_TOKEN_SECONDS).into());
        return Ok((issued.access_token, asked + life / 2));
    }
    // The rest of the reply can quote the secret.
    let body: serde_json::Value = parse(reply.body()).unwrap_or_default();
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

fn parse<'a, T: Deserialize<'a>>(body: &'a [u8]) -> serde_json::Result<T> {
    serde_json::from_slice(body)
}
