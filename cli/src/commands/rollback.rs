//! `serac rollback`.

use anyhow::{Context, Result};
use clap::{ArgGroup, Args, ValueEnum};
use serac_client::{FullName, Route, Session, parse};
use serac_model::{Kind, RollbackStage};
use serac_protocol::{ApplyRollback, PlanRollback, RollbackPlan};
use serde_json::json;

use crate::connection::ConnectionArgs;
use crate::input::confirm;
use crate::output::{Format, Report, with_lines};
use crate::terminal::note;

#[derive(Args)]
#[command(group(ArgGroup::new("target").required(true).args(["to", "to_snapshot", "resume"])))]
pub struct Rollback {
    /// A catalog, namespace, table or view
    name: FullName,
    /// The moment: 2026-03-01T02:00:00+01:00, 2026-03-01 or "2h ago". With no offset it is in UTC
    #[arg(long, value_name = "TIME")]
    to: Option<String>,
    /// Point a table's main branch at this snapshot
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    to_snapshot: Option<i64>,
    /// Go on with a plan that you made before, or that was cut short
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    resume: Option<String>,
    /// Which one is meant, where several have the name
    #[arg(long)]
    kind: Option<KindArg>,
    /// Only show the plan
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
    /// Do not ask
    #[arg(long)]
    yes: bool,
    /// Leave the tables that cannot go back as they are, and roll back the others
    #[arg(long)]
    skip_blocked: bool,
    /// Undo the commits of streaming jobs, although they will not send those rows again
    #[arg(long)]
    undo_streaming: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    connection: ConnectionArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum KindArg {
    Namespace,
    Table,
    View,
}

impl Rollback {
    pub async fn run(self) -> Result<()> {
        let session = self.connection.session().await?;
        let plan = self.plan(&session).await?;
        let shown = self.show(&plan);
        if self.dry_run || plan.stage == RollbackStage::Done {
            return shown.print(self.format);
        }
        if let Some(refusal) = self.refusal(&plan).filter(|_| plan.stage == RollbackStage::Planned)
        {
            return shown.failing(refusal).print(self.format);
        }
        if plan.changing == 0 {
            return shown.print(self.format);
        }
        if !(self.yes && self.format.json) {
            shown.preview(self.format)?;
        }
        if !self.yes {
            confirm("Roll back?")?;
        }
        let done = self.apply(&session, &plan).await?;
        let name = FullName::new(&self.name.catalog, &done.path);
        let undo = format!("serac rollback {name} --to {}", done.planned_at_ms.in_full());
        let text = format!("Rolled back {} to {}.\nTo undo this, run: {undo}", name, done.to);
        Report::new(json!(done)).text(text).print(self.format)
    }

    fn plans(&self) -> Route {
        Route::serac(&self.name.catalog).at("rollbacks")
    }

    fn route(&self, plan: &RollbackPlan) -> Route {
        self.plans().at(&plan.id.to_string())
    }

    async fn plan(&self, session: &Session) -> Result<RollbackPlan> {
        let kind = self.kind.map(|kind| match kind {
            KindArg::Namespace => Kind::Namespace,
            KindArg::Table => Kind::Table,
            KindArg::View => Kind::View,
        });
        let (path, to) = (self.name.path.clone(), self.to.clone());
        let request = PlanRollback { path, kind, to, to_snapshot: self.to_snapshot };
        let mut plan: RollbackPlan = parse(&match &self.resume {
            Some(id) => session.get(&self.plans().at(id)).await?,
            None => session.post(&self.plans(), &request).await?,
        })?;
        let planned = FullName::new(&self.name.catalog, &plan.path);
        anyhow::ensure!(plan.path == self.name.path, "that plan is for {planned}");
        while plan.stage == RollbackStage::Planning {
            note(&format!("Planning. Tables and views still to look at: {}", plan.unexamined));
            plan = parse(&session.post(&self.route(&plan).at("plan"), &json!({})).await?)?;
        }
        self.with_all_entries(session, plan).await
    }

    async fn with_all_entries(
        &self,
        session: &Session,
        mut plan: RollbackPlan,
    ) -> Result<RollbackPlan> {
        while let Some(token) = plan.next_page_token.take() {
            let route = self.route(&plan).query("pageToken", token).query("pageSize", 1_000);
            let page: RollbackPlan = parse(&session.get(&route).await?)?;
            plan.entries.extend(page.entries);
            plan.next_page_token = page.next_page_token;
        }
        Ok(plan)
    }

    /// The server refuses these too. Saying so first saves a question.
    fn refusal(&self, plan: &RollbackPlan) -> Option<String> {
        let mut reasons = Vec::new();
        if plan.blocked > 0 && !self.skip_blocked {
            reasons.push(format!(
                "{} of the tables and views cannot go back. To roll back the others, add --skip-blocked",
                plan.blocked
            ));
        }
        if plan.streaming > 0 && !self.undo_streaming {
            reasons.push(format!(
                "{} of the tables would lose rows that a streaming job does not send again. Stop \
                 the job, note its offsets, and add --undo-streaming",
                plan.streaming
            ));
        }
        (!reasons.is_empty()).then(|| format!("nothing was changed: {}", reasons.join(". Also, ")))
    }

    async fn apply(&self, session: &Session, plan: &RollbackPlan) -> Result<RollbackPlan> {
        let consent =
            ApplyRollback { skip_blocked: self.skip_blocked, undo_streaming: self.undo_streaming };
        let (route, mut steps_done) = (self.route(plan), plan.steps_done);
        loop {
            let reply = session.post(&route.at("apply"), &consent).await;
            if reply.is_err() {
                let now = session.get(&route).await.and_then(|it| parse::<RollbackPlan>(&it));
                steps_done = now.map_or(steps_done, |it| it.steps_done);
            }
            let now: RollbackPlan = parse(&reply.with_context(|| {
                format!(
                    "the rollback stopped after {steps_done} of {} steps (to go on, run: serac rollback {} --resume {})",
                    plan.steps, self.name, plan.id
                )
            })?)?;
            if now.stage == RollbackStage::Done {
                return self.with_all_entries(session, now).await;
            }
            steps_done = now.steps_done;
            note(&match steps_done {
                0 => "Checking and restoring files.".to_owned(),
                _ => format!("Done with {steps_done} of {} steps.", now.steps),
            });
        }
    }

    fn show(&self, plan: &RollbackPlan) -> Report {
        let rows = plan.entries.iter().flat_map(|it| {
            let name = FullName::of_identifier(&self.name.catalog, &it.name).to_string();
            let action = if it.done { format!("done: {}", it.summary()) } else { it.summary() };
            with_lines([name, it.kind.to_string(), action, String::new()], it.details())
        });
        let report = Report::new(json!(plan))
            .text(format!(
                "Plan {} takes {} {} back to {}.",
                plan.id, plan.kind, self.name, plan.to
            ))
            .table(["name", "kind", "action", "details"], rows);
        plan.notes.iter().fold(report, Report::text).text(plan.outlook())
    }
}
