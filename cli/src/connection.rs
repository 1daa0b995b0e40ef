//! Which Serac a command talks to, and as whom.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::Args;
use serac_model::Secret;

use crate::input::argument;
use serac_client::{Client, LocalStack, Profile, Profiles, Session};

#[derive(Args, Clone)]
#[command(next_help_heading = "Connection")]
pub struct ConnectionArgs {
    /// A saved profile [default: the current one, or else `serac dev` in this folder]
    #[arg(long, global = true, env = "SERAC_PROFILE", value_name = "NAME")]
    pub profile: Option<String>,
    /// Act as root on the `serac dev` that uses this folder
    // Under the id `data_dir` it would inherit the default of `serac dev`.
    #[arg(id = "stack_dir", long = "data-dir", global = true, value_name = "DIR")]
    #[arg(conflicts_with_all = ["profile", "url"])]
    pub data_dir: Option<PathBuf>,
    /// Serac's URL, in place of a profile
    #[arg(long, global = true, env = "SERAC_URL")]
    pub url: Option<String>,
    /// Sent as the Polaris-Realm header
    #[arg(long, global = true, env = "SERAC_REALM", value_name = "NAME")]
    pub realm: Option<String>,
    /// The client to act as
    #[arg(long, global = true, env = "SERAC_CLIENT_ID", value_name = "ID")]
    pub client_id: Option<String>,
    /// Its secret. Prefer the variable: other users of a machine can see flags
    #[arg(long, global = true, env = "SERAC_CLIENT_SECRET", hide_env_values = true)]
    #[arg(value_name = "SECRET", value_parser = secret)]
    pub client_secret: Option<Secret>,
    /// Get tokens from this identity provider's endpoint instead of from Serac
    #[arg(long, global = true, env = "SERAC_TOKEN_URL", value_name = "URL")]
    pub token_url: Option<String>,
    /// The scope to ask for [default: PRINCIPAL_ROLE:ALL, or none with --token-url]
    #[arg(long, global = true, env = "SERAC_SCOPE")]
    pub scope: Option<String>,
    /// A bearer token, in place of a client id and secret
    #[arg(long, global = true, env = "SERAC_TOKEN", hide_env_values = true, value_parser = secret)]
    pub token: Option<Secret>,
}

impl ConnectionArgs {
    pub async fn connect(&self) -> Result<Client> {
        let Some(token) = &self.token else { return Client::connect(&self.resolve()?).await };
        let (url, realm) = match &self.url {
            Some(url) => (url.clone(), self.realm.clone()),
            None => self.resolve().map(|profile| (profile.url, profile.realm))?,
        };
        Client::with_token(&url, realm, token.clone())
    }

    pub async fn session(&self) -> Result<Session> {
        match self.token {
            Some(_) => Ok(self.connect().await?.into()),
            None => Session::log_in(self.resolve()?).await,
        }
    }

    /// The profile that the flags choose, with the other flags laid over it.
    pub fn resolve(&self) -> Result<Profile> {
        let mut profile = match (&self.url, &self.profile) {
            (Some(_), Some(_)) => {
                bail!("give either --url (SERAC_URL) or --profile (SERAC_PROFILE), not both")
            }
            // A saved secret is never sent to an address other than its own.
            (Some(url), None) => {
                let (id, secret) = self.client()?.context(
                    "--url needs --client-id and SERAC_CLIENT_SECRET, or a token in SERAC_TOKEN",
                )?;
                Profile::new(url, id, secret.clone())
            }
            (None, _) => self.saved()?,
        };
        if let Some((id, secret)) = self.client()? {
            (profile.client_id, profile.client_secret) = (id.to_owned(), secret.clone());
            profile.token_url = self.token_url.clone().or(profile.token_url);
        } else if self.token_url.is_some() {
            bail!("--token-url needs --client-id and SERAC_CLIENT_SECRET");
        }
        profile.realm = self.realm.clone().or(profile.realm);
        profile.scope = self.scope.clone().or(profile.scope);
        Ok(profile)
    }

    fn client(&self) -> Result<Option<(&str, &Secret)>> {
        match (&self.client_id, &self.client_secret) {
            (Some(id), Some(secret)) => Ok(Some((id, secret))),
            (None, None) => Ok(None),
            _ => bail!("--client-id (SERAC_CLIENT_ID) and SERAC_CLIENT_SECRET go together"),
        }
    }

    fn saved(&self) -> Result<Profile> {
        if self.data_dir.is_none() {
            let profiles = Profiles::load()?;
            if let Some(name) = self.profile.as_ref().or(profiles.current.as_ref()) {
                return profiles.get(name).cloned();
            }
        }
        let local = LocalStack::find(self.data_dir.as_deref())?.context(
            "there is no Serac to talk to: run `serac login --url URL`, or start `serac dev` here",
        )?;
        Ok(local.as_root())
    }
}

pub fn secret(text: &str) -> Result<Secret, std::convert::Infallible> {
    Ok(Secret::new(argument(text)))
}
