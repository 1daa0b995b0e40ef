//! User delegation SAS, signed here with a cached key.

use std::time::Duration;

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::Request;
use jiff::Timestamp;
use serac_model::{AzureHost, Error, Location, Millis, Result, Secret};
use serac_platform::Lease;
use serac_platform::percent::query;
use serde::Deserialize;

use super::{Azure, Key, VERSION};
use crate::exchange::{Failure, finish, unreadable_answer};
use crate::oauth::Token;
use crate::object_store::ObjectStore;
use crate::scope::{DOES_NOT_FIT, ResolvedScope, does_not_fit};

/// How far Azure's clock may be behind ours.
const SKEW: Duration = Duration::from_secs(5 * 60);
const SHORTEST: Duration = Duration::from_secs(15 * 60);
/// With the backdated start, a minute short of Azure's seven days.
const LONGEST: Duration = Duration::from_secs((7 * 24 * 60 - 6) * 60);

#[derive(Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct DelegationKey {
    signed_oid: String,
    signed_tid: String,
    signed_start: String,
    signed_expiry: String,
    signed_service: String,
    signed_version: String,
    value: Secret,
}

impl Azure<'_> {
    pub(super) async fn sas(&self, scope: &ResolvedScope<'_>) -> Result<Token> {
        let covered = self.covered(scope)?;
        // Never `x` or `y`, which delete versions and what soft delete keeps.
        let permissions = match (scope.may_write(), scope.may_delete()) {
            (true, true) => "racwdl",
            (true, false) => "racwl",
            (false, _) => "rl",
        };
        let fetch = async {
            let key = self.delegation_key(&covered).await?;
            let now = self.call.platform.now();
            let end = (now + self.duration()).min(key.expires()?);
            let expires = Millis(end.seconds().saturating_mul(1000));
            Ok(Token { text: key.sign(&covered, permissions, now - SKEW, expires)?, expires })
        };
        self.call.cached_token(("sas", &covered, permissions), fetch).await
    }

    /// The one directory, or container, that the SAS is for.
    fn covered(&self, scope: &ResolvedScope<'_>) -> Result<Location> {
        let [first, others @ ..] = &scope.folders[..] else {
            return Err(Error::internal("A scope has no folder"));
        };
        if self.config.hierarchical == Some(false) && !self.settings.container_scope {
            return Err(DOES_NOT_FIT.because(
                "No credential can be limited to a folder, because the catalog sets \
                 hierarchical=false and such an account refuses a SAS for a directory. Use an \
                 account with a hierarchical namespace, or have an operator allow a SAS for the \
                 whole container with serac realm configure --azure-container-scope true",
            ));
        }
        let directory_will_do = others.is_empty() && self.config.hierarchical == Some(true);
        if directory_will_do || !self.settings.container_scope {
            return match others {
                [] => Ok(first.clone()),
                _ => Err(does_not_fit("a SAS covers one directory")),
            };
        }
        let beside =
            |f: &Location| f.volume() == first.volume() && AzureHost::of(f) == AzureHost::of(first);
        if !others.iter().all(beside) {
            return Err(does_not_fit("a SAS covers one container"));
        }
        let container = std::iter::successors(Some(first.clone()), Location::parent).last();
        Ok(container.unwrap_or_else(|| first.clone()))
    }

    fn duration(&self) -> Duration {
        let seconds = self.call.warehouse.realm().settings.vending.duration_seconds;
        Duration::from_secs(seconds.into()).clamp(SHORTEST, LONGEST)
    }

    async fn delegation_key(&self, location: &Location) -> Result<DelegationKey> {
        let (account, route) = self.account_url(location)?;
        let fetch = async {
            let doing = format!("get a user delegation key from {account}");
            let now = self.call.platform.now();
            // A key is used for half of its life, and should outlast each SAS that it signs.
            let (start, end) = (now - SKEW, now + (self.duration() * 2).min(LONGEST));
            let body = format!(
                "<?xml version=\"1.0\" encoding=\"utf-8\"?>\
                 <KeyInfo><Start>{}</Start><Expiry>{}</Expiry></KeyInfo>",
                timestamp(start)?,
                timestamp(end)?
            );
            let token = self.bearer_token(location).await?;
            let request =
                Request::post(format!("{account}/?restype=service&comp=userdelegationkey"))
                    .header("x-ms-version", VERSION)
                    .header("content-type", "application/xml")
                    .header("authorization", token.bearer());
            let response =
                self.call.send(&doing, route, finish(request, body.into())?, None).await?;
            if !response.status().is_success() {
                // The token may have been revoked.
                self.forget(&Key::Bearer(token));
                return Err(Failure::of(&response).error(&doing, Self::ACCESS_HINT));
            }
            let text = String::from_utf8_lossy(response.body());
            let key: DelegationKey = quick_xml::de::from_str(text.trim_start_matches('\u{feff}'))
                .map_err(|_| unreadable_answer(&doing))?;
            let expires = key.expires()?;
            Ok(Lease::for_half_life(key, now, expires))
        };
        self.call.cached(&self.call.storage.delegation_keys, &account, fetch).await
    }
}

impl DelegationKey {
    fn expires(&self) -> Result<Millis> {
        let time: Timestamp = self.signed_expiry.parse().map_err(|_| unusable_key())?;
        Ok(Millis(time.as_millisecond()))
    }

    fn sign(
        &self,
        covered: &Location,
        permissions: &str,
        start: Millis,
        end: Millis,
    ) -> Result<Secret> {
        let depth = covered.segments().count();
        let container = format!("/blob/{}/{}", covered.account().unwrap_or(""), covered.bucket());
        let (kind, resource) = match depth {
            0 => ("c", container),
            _ => ("d", format!("{container}/{}", covered.path())),
        };
        let (start, end) = (timestamp(start)?, timestamp(end)?);
        // In the order in which they are signed. The resource and empty ones are not sent.
        let fields: [(&str, &str); 24] = [
            ("sp", permissions),
            ("st", &start),
            ("se", &end),
            ("", &resource),
            ("skoid", &self.signed_oid),
            ("sktid", &self.signed_tid),
            ("skt", &self.signed_start),
            ("ske", &self.signed_expiry),
            ("sks", &self.signed_service),
            ("skv", &self.signed_version),
            ("saoid", ""),
            ("suoid", ""),
            ("scid", ""),
            ("sip", ""),
            ("spr", "https"),
            ("sv", VERSION),
            ("sr", kind),
            ("snapshot", ""),
            ("ses", ""),
            ("rscc", ""),
            ("rscd", ""),
            ("rsce", ""),
            ("rscl", ""),
            ("rsct", ""),
        ];
        let secret = STANDARD.decode(self.value.expose()).map_err(|_| unusable_key())?;
        let text = fields.map(|(_, value)| value).join("\n");
        let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &secret), text.as_bytes());

        let (signature, segments) = (STANDARD.encode(signature), depth.to_string());
        let mut sent: Vec<_> = fields
            .into_iter()
            .filter(|(name, value)| !name.is_empty() && !value.is_empty())
            .collect();
        sent.extend((depth > 0).then_some(("sdd", segments.as_str())));
        sent.push(("sig", &signature));
        Ok(Secret::new(query(&sent)))
    }
}

fn timestamp(time: Millis) -> Result<String> {
    let time = Timestamp::from_second(time.seconds());
    Ok(time.map_err(|error| Error::internal(error.to_string()))?.to_string())
}

fn unusable_key() -> Error {
    unreadable_answer("get a user delegation key")
}
