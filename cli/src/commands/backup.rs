//! `serac backup`, `serac restore` and `serac check`. They go straight to the table.

use std::io::BufWriter;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use serac_client::cell;
use serac_core::CheckOptions;
use serac_store::{Finding, Problem};
use serde_json::json;
use tempfile::NamedTempFile;

use super::realm::deployment::DeploymentArgs;
use crate::input::spool_file;
use crate::output::{Format, Report};
use crate::progress::Counter;

#[derive(Args)]
pub struct Backup {
    /// Replaced only once the backup is whole. It holds the hashes of client secrets
    file: PathBuf,
    /// [default: the deployment's default realm]
    #[arg(long)]
    realm: Option<String>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    deployment: DeploymentArgs,
}

#[derive(Args)]
pub struct Restore {
    file: PathBuf,
    /// The new realm's name, which must be free [default: the name in the backup]
    #[arg(long)]
    realm: Option<String>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    deployment: DeploymentArgs,
}

#[derive(Args)]
pub struct Check {
    /// [default: the deployment's default realm]
    #[arg(long)]
    realm: Option<String>,
    /// Mend what is safe to mend. That deletes no table or file, and gives nobody access
    #[arg(long)]
    repair: bool,
    /// Do not look for metadata files, which takes each catalog's storage role
    #[arg(long)]
    skip_files: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    deployment: DeploymentArgs,
}

impl Backup {
    pub async fn run(self) -> Result<()> {
        let deployment = self.deployment.open().await?;
        let realm = self.realm.unwrap_or(deployment.settings.default_realm);
        let file = self.file.display().to_string();
        let cannot_write = || format!("cannot write {file}");
        // Only its owner can read a temporary file, and that stays so.
        let folder = self.file.parent().filter(|it| !it.as_os_str().is_empty());
        let draft =
            NamedTempFile::new_in(folder.unwrap_or(Path::new("."))).with_context(cannot_write)?;

        let read = Counter::new("Read");
        let out = BufWriter::new(draft.as_file());
        let trailer =
            Box::pin(deployment.admin.back_up(&realm, out, &|more| read.add(more))).await?;
        read.finish();
        draft.as_file().sync_all().with_context(cannot_write)?;
        draft.persist(&self.file).with_context(cannot_write)?;
        Report::new(json!({ "realm": realm, "file": file, "items": trailer.items }))
            .text(format!("Wrote {} items of realm {realm} to {file}.", trailer.items))
            .print(self.format)
    }
}

impl Restore {
    pub async fn run(self) -> Result<()> {
        let file = spool_file(&self.file)
            .with_context(|| format!("cannot read {}", self.file.display()))?;
        let admin = self.deployment.open().await?.admin;
        let written = Counter::new("Wrote");
        let name = self.realm.as_deref();
        let restored = Box::pin(admin.restore(file, name, &|more| written.add(more))).await;
        let items = written.finish();
        let realm = restored.map_err(|error| match error.kind.is_final() {
            true => anyhow::Error::from(error),
            false => {
                anyhow::Error::from(error).context("the restore is not finished, so run it again")
            }
        })?;

        let name = &realm.name;
        let mut report = Report::new(json!({ "realm": name, "items": items })).text(format!(
            "Restored realm {name}. Client secrets are as they were at the backup, and older \
             tokens have ended.\nIts tables are as they were then. To bring them forward to their \
             newest commits, run: serac recover --realm {name}\nThen run: serac check --realm {name}\n\
             The realm deletes no file, since the original may need them. Once the original is \
             gone, run: serac realm own-files {name}"
        ));
        if !realm.storage_keys.is_empty() {
            report = report.text(format!(
                "A backup holds no storage keys. Store these again with `serac realm storage-key`: {}",
                Vec::from_iter(realm.storage_keys).join(", ")
            ));
        }
        report.print(self.format)
    }
}

impl Check {
    pub async fn run(self) -> Result<()> {
        let deployment = self.deployment.open().await?;
        let realm = self.realm.unwrap_or(deployment.settings.default_realm);
        let options = CheckOptions { repair: self.repair, skip_files: self.skip_files };
        let read = Counter::new("Read");
        let findings =
            Box::pin(deployment.admin.check(&realm, options, &|more| read.add(more))).await?;
        read.finish();

        let row = |it: &Finding| {
            let state = if it.repaired { "repaired" } else { "" };
            [cell(&it.problem), state.to_owned(), it.detail.clone()]
        };
        let report = Report::new(json!({ "realm": realm, "findings": findings }))
            .table(["problem", "state", "detail"], findings.iter().map(row));
        let left = findings.iter().filter(|it| !it.repaired && it.problem != Problem::LapsedClaim);
        let advice = if self.repair { "" } else { ". --repair mends those that are safe to mend" };
        match left.count() {
            0 => report.text(format!("Realm {realm} is sound.")),
            count => report.failing(format!("problems in realm {realm}: {count}{advice}")),
        }
        .print(self.format)
    }
}
