//! `serac login` and `serac profile`.

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use serac_client::{ApiError, Client, Profile, Profiles, cell};
use serde_json::json;

use crate::cloudformation::CloudFormationStack;
use crate::connection::ConnectionArgs;
use crate::input::{ask, ask_secret};
use crate::output::{Format, Report, warn_if_plain_http};

const DEFAULT_PROFILE: &str = "default";

#[derive(Args)]
pub struct Login {
    /// Log in as root of this CloudFormation stack, with your AWS credentials
    #[arg(long, value_name = "NAME")]
    #[arg(conflicts_with_all = ["url", "stack_dir", "client_id", "realm", "token_url"])]
    stack: Option<String>,
    /// The stack's region [default: as for the AWS CLI]
    #[arg(long, requires = "stack")]
    region: Option<String>,
    #[command(flatten)]
    connection: ConnectionArgs,
    #[command(flatten)]
    format: Format,
}

impl Login {
    pub async fn run(self) -> Result<()> {
        let mut connection = self.connection;
        ensure!(
            connection.token.is_none(),
            "a token expires, so it is not saved: unset SERAC_TOKEN"
        );
        // Here the flag names the profile to write, not one to read.
        let name = connection.profile.take().unwrap_or(DEFAULT_PROFILE.into());
        if let Some(stack) = &self.stack {
            let root = CloudFormationStack::describe(stack, self.region).await?.as_root().await?;
            let report = save(&name, root).await.map_err(|error| match ApiError::of(&error) {
                Some(refusal) if refusal.status == 401 => error.context(
                    "the stack keeps only root's first secret: if it has changed, use --url",
                ),
                _ => error,
            });
            return report?.print(self.format);
        }
        if connection.data_dir.is_none() {
            if connection.url.is_none() {
                connection.url = Some(ask("Serac's URL")?);
            }
            if connection.client_id.is_none() {
                connection.client_id = Some(ask("Client id")?);
            }
            if connection.client_secret.is_none() {
                connection.client_secret = Some(ask_secret("Client secret")?);
            }
        }
        save(&name, connection.resolve()?).await?.print(self.format)
    }
}

/// Saves the profile as the current one, once its credentials have proved to work.
async fn save(name: &str, mut profile: Profile) -> Result<Report> {
    warn_if_plain_http(&profile.url);
    profile.url = Client::connect(&profile).await?.url().to_owned();
    let report = Report::new(json!({ "profile": name, "url": profile.url })).text(format!(
        "Logged in to {}.\nThe current profile is now {name}, saved in {}.",
        profile.url,
        Profiles::file()?.display()
    ));
    let mut profiles = Profiles::load()?;
    profiles.profiles.insert(name.to_owned(), profile);
    profiles.current = Some(name.to_owned());
    profiles.save()?;
    Ok(report)
}

#[derive(Args)]
pub struct ProfileCommand {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    format: Format,
}

#[derive(Subcommand)]
enum Action {
    /// List the saved profiles
    List,
    /// Make a profile the current one
    Use { name: String },
    /// Forget a profile and its secret
    Delete { name: String },
}

impl ProfileCommand {
    pub fn run(self) -> Result<()> {
        let mut saved = Profiles::load()?;
        let report = match self.action {
            Action::List => list(&saved),
            Action::Use { name } => {
                let url = &saved.get(&name)?.url;
                let report = Report::done(format!("Commands now go to {url}."));
                saved.current = Some(name);
                saved.save()?;
                report
            }
            Action::Delete { name } => {
                saved.get(&name)?;
                saved.profiles.remove(&name);
                saved.current.take_if(|current| *current == name);
                saved.save()?;
                Report::done(format!("Deleted profile {name}."))
            }
        };
        report.print(self.format)
    }
}

fn list(saved: &Profiles) -> Report {
    let profiles = saved.profiles.iter().map(|(name, profile)| {
        json!({
            "name": name,
            "url": profile.url,
            "realm": profile.realm,
            "client_id": profile.client_id,
            "current": saved.current.as_ref() == Some(name),
        })
    });
    let rows = saved.profiles.iter().map(|(name, it)| {
        let mark = if saved.current.as_ref() == Some(name) { "*" } else { "" };
        [name.clone(), it.url.clone(), cell(&it.realm), it.client_id.clone(), mark.into()]
    });
    Report::new(Vec::from_iter(profiles))
        .table(["name", "url", "realm", "client id", "current"], rows)
}
