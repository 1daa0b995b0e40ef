//! The OAuth token endpoint.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use http::header::{AUTHORIZATION, CACHE_CONTROL};
use http::{Method, StatusCode};
use serac_core::{Credentials, IssuedToken, Services, TokenError, TokenGrant};
use serac_model::{Result, Secret};
use serac_protocol::{OAuthError, TokenReply, TokenRequest};
use serde::Deserialize;
use serde_json::Value;

use crate::{Base, Reply, Request, Route};

const CLIENT_CREDENTIALS: &str = "client_credentials";
const TOKEN_EXCHANGE: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
const ACCESS_TOKEN: &str = "urn:ietf:params:oauth:token-type:access_token";

pub fn routes() -> Vec<Route> {
    vec![Base::Catalog.open(Method::POST, "/v1/oauth/tokens", get_token)]
}

async fn get_token(serac: &Arc<Services>, request: &Request) -> Result<Reply> {
    let reply = match issue(serac, request).await {
        Ok(IssuedToken { token, life }) => Reply::json(&TokenReply {
            access_token: token,
            token_type: "bearer".into(),
            issued_token_type: Some(ACCESS_TOKEN.into()),
            expires_in: Some(life.as_secs()),
        }),
        Err(error) => refusal(error),
    };
    Ok(reply?.with_header(CACHE_CONTROL, "no-store"))
}

async fn issue(serac: &Services, request: &Request) -> Result<IssuedToken, TokenError> {
    let realm = request.realm(serac).await?;
    let form = TokenRequest::deserialize(Value::from_iter(request.form()?))
        .map_err(|error| invalid_request(&error.to_string()))?;
    let grant = read_grant(request, &form)?;
    serac.issue_token(realm, grant, form.scope.as_deref(), request.deadline()).await
}

/// As in Polaris, a secret decides the flow, whatever `grant_type` says: Java asks for an
/// exchange with its credentials in the header once its token has expired.
fn read_grant(request: &Request, form: &TokenRequest) -> Result<TokenGrant, TokenError> {
    if !matches!(form.grant_type.as_deref(), Some(CLIENT_CREDENTIALS | TOKEN_EXCHANGE)) {
        return Err(TokenError::UnsupportedGrantType(format!(
            "The body must be a form whose grant_type is {CLIENT_CREDENTIALS} or {TOKEN_EXCHANGE}"
        )));
    }
    let not_access_token = |name| invalid_request(&format!("{name} must be {ACCESS_TOKEN}"));
    if form.requested_token_type.as_deref().is_some_and(|it| it != ACCESS_TOKEN) {
        return Err(not_access_token("requested_token_type"));
    }

    if let Some(secret) = &form.client_secret {
        return client(form.client_id.as_deref().unwrap_or_default(), secret.expose());
    }
    if let Some(basic) = request.authorization("Basic") {
        let decoded = STANDARD_NO_PAD.decode(basic.trim_end_matches('=')).ok();
        let text = decoded.and_then(|bytes| String::from_utf8(bytes).ok());
        let (id, secret) = (text.as_deref().and_then(|text| text.split_once(':')))
            .ok_or_else(|| invalid_request("Basic credentials are id:secret in base64"))?;
        return client(id, secret);
    }
    if request.header(AUTHORIZATION).is_none() {
        let why = "The request needs a client_secret or an Authorization header";
        return Err(TokenError::InvalidClient(why.into()));
    }
    match (&form.subject_token, form.subject_token_type.as_deref()) {
        (Some(token), Some(ACCESS_TOKEN)) => Ok(TokenGrant::Exchange(token.clone())),
        (Some(_), _) => Err(not_access_token("subject_token_type")),
        (None, _) => Err(invalid_request("The request needs a client_secret or a subject_token")),
    }
}

fn client(id: &str, secret: &str) -> Result<TokenGrant, TokenError> {
    if id.is_empty() || secret.is_empty() {
        return Err(TokenError::InvalidClient("The client id and secret must not be empty".into()));
    }
    Ok(TokenGrant::Client(Credentials { client_id: id.into(), client_secret: Secret::new(secret) }))
}

fn invalid_request(why: &str) -> TokenError {
    TokenError::InvalidRequest(why.to_owned())
}

fn refusal(error: TokenError) -> Result<Reply> {
    let bad = StatusCode::BAD_REQUEST;
    let (status, code, description) = match error {
        TokenError::UnsupportedGrantType(why) => (bad, "unsupported_grant_type", why),
        TokenError::InvalidRequest(why) => (bad, "invalid_request", why),
        TokenError::InvalidClient(why) => (bad, "invalid_client", why),
        TokenError::InvalidScope(why) => (bad, "invalid_scope", why),
        TokenError::UnauthorizedClient(why) => {
            (StatusCode::UNAUTHORIZED, "unauthorized_client", why)
        }
        TokenError::Service(error) => return Err(error),
    };
    let body = OAuthError { error: code.into(), error_description: description };
    Ok(Reply::json(&body)?.with_status(status))
}
