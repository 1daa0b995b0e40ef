//! `serac recover`. It goes straight to the table.

use anyhow::Result;
use clap::Args;
use serac_client::{FullName, cell};
use serac_core::{RecoveryPlan, TableRecovery};
use serac_protocol::ChangeRecord;
use serde_json::json;

use super::realm::deployment::DeploymentArgs;
use crate::input::confirm;
use crate::output::{Format, Report, moment, with_lines};
use crate::progress::Counter;

#[derive(Args)]
pub struct Recover {
    /// The realm that was restored [default: the deployment's default realm]
    #[arg(long)]
    realm: Option<String>,
    /// The DynamoDB table in which the original realm has survived, if that is another one
    #[arg(long, value_name = "NAME")]
    from_table: Option<String>,
    /// Only show the plan
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
    /// Do not ask
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    deployment: DeploymentArgs,
}

impl Recover {
    pub async fn run(self) -> Result<()> {
        let deployment = self.deployment.open().await?;
        let (admin, realm) =
            (&deployment.admin, self.realm.unwrap_or(deployment.settings.default_realm));
        let checked = Counter::new("Checked");
        let original = self.from_table.as_deref();
        let mut plan = admin.plan_recovery(&realm, original, &|more| checked.add(more)).await?;
        checked.finish();
        if self.dry_run {
            return show(&realm, &plan).print(self.format);
        }
        if !(self.yes && self.format.json) {
            show(&realm, &plan).preview(self.format)?;
        }
        if !self.yes {
            confirm("Recover?")?;
        }
        let settled = Counter::new("Settled");
        admin.recover(&realm, &mut plan, &|more| settled.add(more)).await?;
        settled.finish();

        let (failed, settled): (Vec<_>, Vec<_>) =
            plan.tables.iter().partition(|it| it.problem.is_some());
        let advanced = settled.iter().filter(|it| it.advance_to.is_some()).count();
        let report = Report::new(json!(plan))
            .table(["name", "problem"], failed.iter().map(|it| [name(it), cell(&it.problem)]))
            .text(format!("Tables and views brought forward in realm {realm}: {advanced}."));
        match failed.len() {
            0 => report,
            count => report.failing(format!("tables and views that were not recovered: {count}")),
        }
        .print(self.format)
    }
}

fn name(table: &TableRecovery) -> String {
    FullName::new(&table.address.catalog, &table.address.path).to_string()
}

fn show(realm: &str, plan: &RecoveryPlan) -> Report {
    let rows = plan.tables.iter().flat_map(|it| {
        let lines = (it.problem.iter().cloned())
            .chain(it.advance_to.iter().map(|file| format!("advance to {file}")))
            .chain(it.candidates.iter().map(|file| format!("not proven: {file}")));
        with_lines([name(it), String::new()], lines)
    });
    let mut report = Report::new(json!(plan))
        .text(format!(
            "Of the {} tables and views in realm {realm}, {} are behind or may be.",
            plan.tables_checked,
            plan.tables.len()
        ))
        .table(["name", "plan"], rows);
    if plan.tables.iter().any(|it| !it.candidates.is_empty()) {
        report = report.text(
            "A file that is not proven may be of a commit that failed. If you know that one was \
             committed, register the table with it and overwrite. Until then, or until you run \
             `serac maintenance enable TABLE --only-catalog`, the table's orphans are not deleted.",
        );
    }
    if !plan.has_original {
        return report.text(
            "The original realm was not found, so its later revocations and deletions are not \
             known. If its DynamoDB table survives, name that with --from-table.",
        );
    }
    let change = |it: &ChangeRecord| {
        let [principal, action, detail] = [&it.principal, &it.action, &it.detail].map(cell);
        [moment(&it.timestamp_ms), principal, action, cell(&it.catalog), detail]
    };
    if !plan.to_repeat.is_empty() {
        report = report
            .text("The original made these revocations and deletions later. Repeat them:")
            .table(
                ["time", "principal", "action", "catalog", "detail"],
                plan.to_repeat.iter().map(change),
            );
    }
    if !plan.created_since.is_empty() {
        let created = |it: &ChangeRecord| {
            let name =
                it.name.as_ref().map(|name| FullName::of_identifier(&cell(&it.catalog), name));
            [name.map(|it| it.to_string()).unwrap_or_default(), cell(&it.metadata_location)]
        };
        report = report
            .text("The original created these later. Register those that you need:")
            .table(["name", "metadata file"], plan.created_since.iter().map(created));
    }
    report
}
