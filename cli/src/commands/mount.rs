//! `serac mount`.

use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use serac_client::{Client, FullName, Route, WithJson, cell, parse};
use serac_model::NamespacePath;
use serac_protocol::{Adopted, AdoptionState, AdoptionStep, LeftBehind, NewMount, ShownMount};
use serde_json::json;

use super::ApiCommand;
use super::remote_catalog::{RemoteFlags, summary};
use crate::output::Report;
use crate::progress::Counter;
use crate::terminal::note;

#[derive(Subcommand)]
pub enum Action {
    /// Hand a new namespace to a remote catalog, or give a mount a new connection
    #[command(visible_alias = "update")]
    Create(Box<Create>),
    /// Show a mount's connection and locations
    Show(Mount),
    /// Remove a mount and its grants. The remote catalog stays as it is
    Delete(Mount),
    /// Make a mount a native namespace, with its tables and grants. Stop the jobs that write to
    /// the remote directly first
    Adopt(Adopt),
}

#[derive(Args)]
pub struct Mount {
    /// CATALOG.NAMESPACE
    #[arg(value_parser = FullName::parse_namespace)]
    name: FullName,
}

#[derive(Args)]
pub struct Create {
    #[command(flatten)]
    mount: Mount,
    /// A level of the remote's namespace, if it has another name. Repeat it for each level
    #[arg(long, value_name = "LEVEL")]
    remote_namespace: Vec<String>,
    /// Mount all of the remote's namespaces
    #[arg(long, conflicts_with = "remote_namespace")]
    whole: bool,
    /// A folder in which its tables lie, by default the remote namespace's. Can be repeated
    #[arg(long, value_name = "URI")]
    location: Vec<String>,
    #[command(flatten)]
    remote: RemoteFlags,
}

#[derive(Args)]
pub struct Adopt {
    #[command(flatten)]
    mount: Mount,
    /// Only report what could not be adopted
    #[arg(long)]
    dry_run: bool,
    /// Finish without what cannot be adopted. It stays in the remote, and its grants end
    #[arg(long)]
    leave_behind: bool,
    /// Finish an interrupted adoption with what it has so far, as when the remote is gone
    #[arg(long, conflicts_with_all = ["dry_run", "leave_behind", "cancel"])]
    as_is: bool,
    /// Forward changes again, after an adoption that was interrupted while it waited
    #[arg(long, conflicts_with_all = ["dry_run", "leave_behind"])]
    cancel: bool,
}

type Failure = WithJson<LeftBehind>;

/// The result of going through all of the remote's names once.
struct Pass {
    is_native: bool,
    adopted: u64,
    failures: Vec<Failure>,
}

impl Mount {
    fn route(&self) -> Route {
        Route::serac(&self.name.catalog).namespace(&self.name.path).at("mount")
    }

    fn report(&self, mount: WithJson<ShownMount>) -> Report {
        let facts = [
            ("Mount", self.name.to_string()),
            ("State", cell(&mount.state)),
            ("Remote", summary(&mount.connection)),
            ("Remote namespace", mount.remote_namespace.0.join(".")),
            ("Locations", cell(&mount.locations)),
        ];
        Report::new(mount.json).facts(facts)
    }
}

impl ApiCommand for Action {
    async fn run(self, client: &Client) -> Result<Report> {
        match self {
            Self::Create(create) => {
                let Create { mount, remote_namespace, whole, location, remote } = *create;
                let connection = remote.connection()?.context("name a remote with --remote")?;
                let levels = Some(remote_namespace).filter(|levels| whole || !levels.is_empty());
                let remote_namespace = levels.map(NamespacePath);
                let body = NewMount { connection, remote_namespace, locations: location };
                Ok(mount.report(parse(&client.put(&mount.route(), &body).await?)?))
            }
            Self::Show(mount) => Ok(mount.report(client.load(&mount.route()).await?)),
            Self::Delete(mount) => {
                client.delete(&mount.route()).await?;
                Ok(Report::done(format!("Unmounted {}.", mount.name)))
            }
            Self::Adopt(adopt) => adopt.run(client).await,
        }
    }
}

impl ApiCommand for Adopt {
    async fn run(self, client: &Client) -> Result<Report> {
        let name = &self.mount.name;
        if self.cancel {
            client.delete(&self.mount.route().at("adoption")).await?;
            return Ok(Report::done(format!("{name} takes changes again.")));
        }
        let pass = if self.as_is { self.finish(client).await? } else { self.adopt(client).await? };
        let Pass { is_native, adopted, failures } = pass;
        let row = |it: &Failure| {
            let path = FullName::new(&name.catalog, &it.path).to_string();
            [cell(&it.kind), path, cell(&it.error)]
        };
        let mut report =
            Report::new(json!({ "native": is_native, "adopted": adopted, "failures": failures }));
        if !failures.is_empty() {
            report = report.table(["kind", "name", "error"], failures.iter().map(row));
        }
        Ok(match (is_native, failures.len()) {
            (true, _) if self.as_is => report.text(format!("{name} is native now.")),
            (true, _) => report.text(format!("{name} is native now. Adopted {adopted} in it.")),
            (false, 0) => report.text(format!("All {adopted} in {name} can be adopted.")),
            (false, count) => report.failing(format!(
                "{count} cannot be adopted. Mend them and run this again, or pass --leave-behind"
            )),
        })
    }
}

impl Adopt {
    async fn adopt(&self, client: &Client) -> Result<Pass> {
        // Writers are held up only once it is known that everything can be adopted.
        let trial = self.pass(client, true).await?;
        if self.dry_run || !(trial.failures.is_empty() || self.leave_behind) {
            return Ok(trial);
        }
        let mut pass = self.pass(client, false).await?;
        let mut adopted = pass.adopted;
        // A name can appear in the remote behind a pass of several steps. Other formats' tables
        // can make every pass that long, so one that finds nothing new is the last.
        while !pass.is_native && pass.failures.is_empty() {
            pass = match pass.adopted {
                0 => self.finish(client).await?,
                _ => self.pass(client, false).await?,
            };
            adopted += pass.adopted;
        }
        Ok(Pass { adopted, ..pass })
    }

    async fn finish(&self, client: &Client) -> Result<Pass> {
        // The namespace's own properties are given up only if the user asked for a loss.
        let leave_behind = self.as_is || self.leave_behind;
        let body = AdoptionStep { as_is: true, leave_behind, ..AdoptionStep::default() };
        Ok(Pass { is_native: true, adopted: 0, failures: self.step(client, &body).await?.failures })
    }

    async fn step(&self, client: &Client, body: &AdoptionStep) -> Result<Adopted<Failure>> {
        parse(&client.post(&self.mount.route().at("adoption"), body).await?)
    }

    async fn pass(&self, client: &Client, dry_run: bool) -> Result<Pass> {
        let counter = Counter::new(if dry_run { "Checked" } else { "Adopted" });
        let mut body =
            AdoptionStep { dry_run, leave_behind: self.leave_behind, ..AdoptionStep::default() };
        let mut failures = Vec::new();
        let is_native = loop {
            let step = self.step(client, &body).await?;
            counter.add(step.adopted);
            failures.extend(step.failures);
            match step.state {
                AdoptionState::Draining { wait_ms } => {
                    let wait = Duration::from_millis(wait_ms);
                    note(&format!(
                        "Changes are refused from now on. Waiting {wait:.0?} for the last"
                    ));
                    tokio::time::sleep(wait).await;
                }
                AdoptionState::Paused { next } => body.after = Some(next),
                AdoptionState::Through => break false,
                AdoptionState::Native => break true,
            }
        };
        Ok(Pass { is_native, adopted: counter.finish(), failures })
    }
}
