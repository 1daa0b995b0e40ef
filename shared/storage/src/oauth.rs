//! Bearer tokens, as Azure and Google issue them.

use std::time::Duration;

use bytes::Bytes;
use http::Request;
use serac_model::{Millis, Result, Secret};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::StorageCall;
use crate::cache::Lease;
use crate::exchange::{Failure, Route, finish, query, unreadable_answer};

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

/// A call to a token service.
pub(crate) struct Grant<'a> {
    pub doing: &'a str,
    /// What to do if it is refused.
    pub cure: &'a str,
    pub url: String,
    pub route: Route,
}

#[derive(Deserialize)]
struct Issued {
    access_token: Secret,
    expires_in: Option<u32>,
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
        self.storage.tokens.get(self, key, lease).await
    }

    /// The token ends with `source`, if it is derived from one.
    pub(crate) async fn request_token(
        self,
        grant: &Grant<'_>,
        form: &[(&str, &str)],
        source: Option<&Token>,
    ) -> Result<Token> {
        let asked = self.platform.now();
        let request =
            Request::post(&grant.url).header("content-type", "application/x-www-form-urlencoded");
        let issued: Issued = self.request_json(grant, finish(request, query(form).into())?).await?;
        let stated = issued.expires_in.map(|seconds| asked + Duration::from_secs(seconds.into()));
        let expires = stated.into_iter().chain(source.map(|source| source.expires)).min();
        let expires = expires.ok_or_else(|| unreadable_answer(grant.doing))?;
        Ok(Token { text: issued.access_token, expires })
    }

    pub(crate) async fn request_json<T: DeserializeOwned>(
        self,
        grant: &Grant<'_>,
        request: Request<Bytes>,
    ) -> Result<T> {
        let response = self.send(grant.doing, grant.route, request, None).await?;
        if !response.status().is_success() {
            return Err(Failure::of(&response).error(grant.doing, grant.cure));
        }
        serde_json::from_slice(response.body()).map_err(|_| unreadable_answer(grant.doing))
    }
}
