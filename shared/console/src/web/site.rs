//! The console as one request finds it: where it is served, its cookies and its headers.

use std::collections::BTreeMap;
use std::sync::Arc;

use askama::Template;
use http::StatusCode;
use http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, COOKIE, HOST, LOCATION, ORIGIN, REFERRER_POLICY,
    X_CONTENT_TYPE_OPTIONS,
};
use serac_api::{Reply, Request};
use serac_core::Services;
use serac_model::{Error, Result};

use super::{HOME, Html, THEME_COOKIE, THEMES};

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// The console as it serves one request: its URL, cookies and headers. Needs no session.
pub struct Site<'a> {
    pub serac: &'a Arc<Services>,
    pub request: &'a Request,
    /// The console's path as the browser sees it, with no slash at the end.
    pub root: String,
}

impl<'a> Site<'a> {
    pub fn new(serac: &'a Arc<Services>, request: &'a Request) -> Self {
        Self { serac, request, root: format!("{}/console", request.stage()) }
    }

    pub fn asset(&self, file: &str) -> String {
        format!("{}/assets/{file}?v={}", self.root, super::assets::version())
    }

    pub fn theme(&self) -> &'static str {
        let chosen = self.cookie(THEME_COOKIE);
        THEMES.into_iter().find(|it| chosen.as_deref() == Some(it)).unwrap_or(THEMES[0])
    }

    pub fn cookie(&self, name: &str) -> Option<String> {
        let header = self.request.header(COOKIE)?;
        let mut cookies = header.split([';', ',']).filter_map(|it| it.trim().split_once('='));
        cookies.find(|(known, _)| *known == name).map(|(_, value)| value.to_owned())
    }

    /// A `Set-Cookie` value. With no `seconds` it lasts until the browser closes, and an empty
    /// `value` removes it. `Lax` and not `Strict`, or no link from elsewhere would open a page.
    pub fn cookie_for(&self, name: &str, value: &str, seconds: Option<u32>) -> String {
        let seconds = if value.is_empty() { Some(0) } else { seconds };
        let life = seconds.map(|seconds| format!("; Max-Age={seconds}")).unwrap_or_default();
        let secure = if self.request.is_tls() { "; Secure" } else { "" };
        format!("{name}={value}; Path={}; HttpOnly; SameSite=Lax{secure}{life}", self.root)
    }

    /// The posted form, unless the browser says that another site sent it.
    pub fn form(&self) -> Result<BTreeMap<String, String>> {
        let header = |name: &str| self.request.header(name);
        let is_ours = match (header("sec-fetch-site"), header(ORIGIN.as_str())) {
            (Some(site), _) => site == "same-origin",
            (None, Some(origin)) => {
                origin.split_once("://").map(|(_, host)| host) == header(HOST.as_str()).as_deref()
            }
            (None, None) => true,
        };
        if !is_ours {
            return Err(Error::forbidden("The form came from another site, so nothing was done"));
        }
        self.request.form()
    }

    pub fn random(&self) -> String {
        serac_model::sha256_hex(&self.serac.platform().random::<32>())
    }

    pub fn reply(&self, page: &impl Template) -> Result<Reply> {
        let reply = Reply::content("text/html; charset=utf-8", Html::of(page)?.to_string());
        Ok(reply
            .with_header(CONTENT_SECURITY_POLICY, POLICY)
            .with_header(X_CONTENT_TYPE_OPTIONS, "nosniff")
            .with_header(REFERRER_POLICY, "same-origin")
            .with_header(CACHE_CONTROL, "no-store"))
    }

    pub fn redirect(&self, page: impl std::fmt::Display) -> Reply {
        Self::send_to(&format!("{}/{page}", self.root))
    }

    pub fn send_to(url: &str) -> Reply {
        let reply = Reply::empty(StatusCode::SEE_OTHER).with_header(LOCATION, url);
        reply.with_header(CACHE_CONTROL, "no-store")
    }

    /// Redirects to a page that the browser named, if that is one of the console's.
    pub fn go_back(&self, next: Option<&str>) -> Reply {
        let is_page = |next: &&str| {
            let page = next.split('?').next().unwrap_or_default();
            let is_name = page.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
            !page.is_empty() && is_name && next.bytes().all(|byte| byte.is_ascii_graphic())
        };
        self.redirect(next.filter(is_page).unwrap_or(HOME))
    }
}
