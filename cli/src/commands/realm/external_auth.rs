//! The flags for a realm's identity provider and its Open Policy Agent.

use clap::{Args, ValueEnum};
use serac_model::{Error, OidcMode, OidcSettings, OpaSettings, Result, RoleMapping};

use super::settings::{set, set_or_clear};
use crate::output::warn_if_plain_http;

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Identity provider")]
pub struct OidcFlags {
    /// Whose tokens count [default: mixed, once there is an issuer]
    #[arg(long, value_name = "MODE")]
    auth: Option<Mode>,
    /// The provider's issuer, exactly as its tokens give it
    #[arg(long, value_name = "URL")]
    oidc_issuer: Option<String>,
    /// An audience that a token must name. Can be repeated, and replaces the list
    #[arg(long, value_name = "NAME")]
    oidc_audience: Option<Vec<String>>,
    /// The claim that holds the audience [default: aud]
    #[arg(long, value_name = "PATH")]
    oidc_audience_claim: Option<String>,
    /// The claim that names the principal [default: sub]
    #[arg(long, value_name = "PATH")]
    oidc_name_claim: Option<String>,
    /// The claim that lists the roles, such as realm_access/roles [default: scope]
    #[arg(long, value_name = "PATH")]
    oidc_roles_claim: Option<String>,
    /// Only roles that match this as a whole count. '' removes it
    #[arg(long, value_name = "REGEX")]
    oidc_role_filter: Option<String>,
    /// Rewrite roles into PRINCIPAL_ROLE:NAME. Can be repeated, and replaces the list
    #[arg(long, num_args = 2, value_names = ["REGEX", "REPLACEMENT"])]
    oidc_role_mapping: Option<Vec<String>>,
    /// The signature algorithms to accept [default: RS256,ES256]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    oidc_algorithms: Option<Vec<String>>,
    /// Read the keys here instead of asking discovery. '' removes it
    #[arg(long, value_name = "URL")]
    oidc_jwks_url: Option<String>,
    /// Accept tokens that name the principal root [default: false]
    #[arg(long, value_name = "BOOL")]
    oidc_allow_root: Option<bool>,
    /// The provider's public client with which people sign in to the console. '' removes it
    #[arg(long, value_name = "ID")]
    oidc_console_client_id: Option<String>,
    /// The scopes that the console asks for [default: openid]
    #[arg(long, value_name = "WORDS")]
    oidc_console_scope: Option<String>,
    /// The provider's token endpoint, if it is not on the issuer's host. '' removes it
    #[arg(long, value_name = "URL")]
    oidc_console_token_url: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Mode {
    /// Only Serac's own. This forgets the provider
    Internal,
    /// Serac's own and the provider's
    Mixed,
    /// Only the provider's
    External,
}

#[derive(Args)]
#[command(next_help_heading = "Open Policy Agent")]
pub struct OpaFlags {
    /// Let this document decide in place of grants. '' goes back to grants
    #[arg(long, value_name = "URL")]
    opa_url: Option<String>,
    /// How long to wait for a decision [default: 2000]
    #[arg(long, value_name = "MS")]
    opa_timeout_ms: Option<u32>,
}

impl OidcFlags {
    pub fn apply(mut self, setting: &mut Option<OidcSettings>) -> Result<()> {
        let mode = self.auth.take();
        let names_provider = self != Self::default();
        let mode = match mode {
            None if !names_provider => return Ok(()),
            Some(Mode::Internal) if names_provider => {
                return Err(Error::illegal("--auth internal takes no --oidc flags"));
            }
            Some(Mode::Internal) => {
                *setting = None;
                return Ok(());
            }
            Some(Mode::Mixed) => Some(OidcMode::Mixed),
            Some(Mode::External) => Some(OidcMode::External),
            None => None,
        };
        if setting.is_none() && self.oidc_issuer.is_none() {
            return Err(Error::illegal("The realm has no identity provider: give --oidc-issuer"));
        }
        self.oidc_issuer.iter().chain(&self.oidc_jwks_url).for_each(|url| warn_if_plain_http(url));

        let oidc = setting.get_or_insert_default();
        set(&mut oidc.mode, mode);
        set(&mut oidc.issuer, self.oidc_issuer);
        set(&mut oidc.audiences, self.oidc_audience);
        set(&mut oidc.audience_claim, self.oidc_audience_claim);
        set(&mut oidc.name_claim, self.oidc_name_claim);
        set(&mut oidc.roles_claim, self.oidc_roles_claim);
        set(&mut oidc.role_mappings, self.oidc_role_mapping.as_deref().map(mappings));
        set(&mut oidc.algorithms, self.oidc_algorithms);
        set(&mut oidc.allow_root, self.oidc_allow_root);
        set_or_clear(&mut oidc.role_filter, self.oidc_role_filter);
        set_or_clear(&mut oidc.jwks_url, self.oidc_jwks_url);
        set_or_clear(&mut oidc.console_client_id, self.oidc_console_client_id);
        set_or_clear(&mut oidc.console_scope, self.oidc_console_scope);
        set_or_clear(&mut oidc.console_token_url, self.oidc_console_token_url);
        Ok(())
    }
}

/// An empty expression stands for no mapping, so that `'' ''` clears the list.
fn mappings(words: &[String]) -> Vec<RoleMapping> {
    let pairs = words.as_chunks::<2>().0.iter().filter(|[regex, _]| !regex.is_empty()).cloned();
    pairs.map(|[regex, replacement]| RoleMapping { regex, replacement }).collect()
}

impl OpaFlags {
    pub fn apply(self, setting: &mut Option<OpaSettings>) -> Result<()> {
        match self.opa_url {
            Some(url) if url.is_empty() => *setting = None,
            Some(url) => {
                warn_if_plain_http(&url);
                let opa = setting.get_or_insert_default();
                // A token is for the server that it was given for.
                let origin = |url: &str| reqwest::Url::parse(url).map(|url| url.origin()).ok();
                opa.token_version.take_if(|_| origin(&opa.url) != origin(&url));
                opa.url = url;
            }
            None => {}
        }
        if let Some(timeout) = self.opa_timeout_ms {
            let missing = || Error::illegal("The realm has no OPA: give --opa-url");
            setting.as_mut().ok_or_else(missing)?.timeout_ms = timeout;
        }
        Ok(())
    }
}
