use anyhow::{Result, ensure};
use serac_client::{Client, Route, cell, parse};
use serac_protocol::{CheckOutcome, StorageCheck};
use serde_json::json;

use crate::output::Report;

pub async fn run(client: &Client, catalog: &str) -> Result<Report> {
    let reply = client.post(&Route::serac(catalog).at("check"), &json!({})).await?;
    let StorageCheck { steps } = parse(&reply)?;
    ensure!(!steps.is_empty(), "the reply has no steps");
    let rows = steps.iter().map(|it| [it.step.clone(), cell(&it.outcome), it.detail.clone()]);
    let mut report = Report::new(reply).table(["step", "outcome", "detail"], rows);
    for step in steps.iter().filter(|step| step.outcome == CheckOutcome::Failed) {
        if let Some(remedy) = &step.remedy {
            report = report.text(format!("To mend {}: {remedy}", step.step));
        }
        report = report.failing(format!("the storage of catalog {catalog} failed its check"));
    }
    Ok(report)
}
