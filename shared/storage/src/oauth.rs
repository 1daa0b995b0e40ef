//! Bearer tokens, as Azure and Google issue them.

use bytes::Bytes;
use http::{Request, Response};
use serac_model::{Millis, Result, Secret};
use serac_platform::{Lease, oauth};

use crate::StorageCall;
use crate::exchange::{Failure, Route, invalid_request, unreadable_answer};

#[derive(Clone)]
pub(crate) struct Token {
    pub text: Secret,
    pub expires: Millis,
}

impl Token {
    pub fn bearer(&self) -> String {
        format!("Bearer {}", self.text.expose())
    }

    pub fn is(&self, other: &Self) -> bool {
        self.text.expose() == other.text.expose()
    }
}

pub(crate) struct TokenCall<'a> {
    pub doing: &'a str,
    /// The advice in the error if the call is refused.
    pub hint: &'a str,
    pub url: String,
    pub route: Route,
}

impl StorageCall<'_> {
    pub(crate) async fn cached_token(
        self,
        key: impl serde::Serialize,
        fetch: impl Future<Output = Result<Token>>,
    ) -> Result<Token> {
        let lease = async {
            let token = fetch.await?;
            let expires = token.expires;
            Ok(Lease::for_half_life(token, self.platform.now(), expires))
        };
        self.cached(&self.storage.tokens, key, lease).await
    }

    /// Requests a token. One that is derived from `source` expires no later than `source` does.
    pub(crate) async fn request_token(
        self,
        token_call: &TokenCall<'_>,
        form: &[(&str, &str)],
        source: Option<&Token>,
    ) -> Result<Token> {
        let asked = self.platform.now();
        let request =
            oauth::token_request(Request::post(&token_call.url), form).map_err(invalid_request)?;
        let response = self.send_token_call(token_call, request).await?;
        let token = oauth::issued_token(&response, asked).and_then(|(text, stated)| {
            let expires = stated.into_iter().chain(source.map(|source| source.expires)).min()?;
            Some(Token { text, expires })
        });
        token.ok_or_else(|| unreadable_answer(token_call.doing))
    }

    /// Fails unless the response is a success.
    pub(crate) async fn send_token_call(
        self,
        token_call: &TokenCall<'_>,
        request: Request<Bytes>,
    ) -> Result<Response<Bytes>> {
        let response = self.send(token_call.doing, token_call.route, request, None).await?;
        if !response.status().is_success() {
            return Err(Failure::of(&response).error(token_call.doing, token_call.hint));
        }
        Ok(response)
    }
}
