//! A session is the caller's own access token, in a cookie.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serac_api::Reply;
use serac_core::Caller;
use serac_model::{Error, ErrorKind, Result, Secret, sha256_hex};

use super::Site;

/// A browser takes 4 KB a cookie, which a provider's token can exceed. API Gateway takes 10 KB
/// of headers, so there is no room for a third.
const COOKIES: [&str; 2] = ["serac-session", "serac-session-2"];
const COOKIE_BYTES: usize = 3900;

/// The realm and the token that a signed-in browser's cookie holds.
pub struct Session {
    pub realm: String,
    pub token: Secret,
}

impl Session {
    pub fn of(site: &Site<'_>) -> Option<Self> {
        let text: String = COOKIES.iter().map_while(|name| site.cookie(name)).collect();
        let (realm, token) = text.split_once('.')?;
        let realm = String::from_utf8(URL_SAFE_NO_PAD.decode(realm).ok()?).ok()?;
        Some(Self { realm, token: Secret::new(token) })
    }

    pub async fn caller(&self, site: &Site<'_>) -> Result<Caller> {
        let caller = site.request.caller(site.serac, &self.realm, &self.token).await?;
        caller.check_session().map(|()| caller)
    }

    /// Ends the token on the server. One that no longer counts there needs no ending.
    pub async fn sign_out(&self, site: &Site<'_>) -> Result<()> {
        match self.caller(site).await {
            Ok(caller) => caller.sign_out().await,
            Err(Error { kind: ErrorKind::NotAuthenticated | ErrorKind::NoSuchRealm, .. }) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Only for a token that has been checked, and is therefore made of base64url and dots.
    pub fn begin(&self, site: &Site<'_>, reply: Reply) -> Result<Reply> {
        let text = format!("{}.{}", URL_SAFE_NO_PAD.encode(&self.realm), self.token.expose());
        if text.len() > COOKIES.len() * COOKIE_BYTES {
            return Err(Error::bad_request(format!(
                "The token has {} bytes, which is too large for a browser to keep. Have the \
                 identity provider put fewer claims in it",
                self.token.expose().len()
            )));
        }
        let (first, second) = text.split_at(text.floor_char_boundary(COOKIE_BYTES));
        Ok(with_cookies(site, reply, [first, second]))
    }

    pub fn end(site: &Site<'_>, reply: Reply) -> Reply {
        with_cookies(site, reply, ["", ""])
    }

    /// What each form carries. It differs on every page, so that the size of a compressed page
    /// does not give it away.
    pub fn form_token(&self, site: &Site<'_>) -> String {
        self.seal(&site.random()[..16])
    }

    pub fn check_form_token(&self, sent: Option<&String>) -> Result<()> {
        let sent = sent.map_or("", String::as_str);
        let expected = self.seal(sent.split('.').next().unwrap_or_default());
        // Hashes are compared, so that the time taken says nothing about the token.
        if sha256_hex(sent.as_bytes()) == sha256_hex(expected.as_bytes()) {
            return Ok(());
        }
        Err(Error::forbidden(
            "The form does not belong to this session, so nothing was done. Send it again",
        ))
    }

    fn seal(&self, salt: &str) -> String {
        let hash = sha256_hex(format!("form {salt} {}", self.token.expose()).as_bytes());
        format!("{salt}.{}", &hash[..32])
    }
}

fn with_cookies(site: &Site<'_>, reply: Reply, values: [&str; 2]) -> Reply {
    let cookies = COOKIES.iter().zip(values).map(|(name, it)| site.cookie_for(name, it, None));
    cookies.fold(reply, |reply, cookie| reply.with_cookie(&cookie))
}
