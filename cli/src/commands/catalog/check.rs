use anyhow::{Result, ensure};
use serac_client::{Client, Route, cell, parse};
use serac_protocol::{CheckOutcome, StorageCheck};
use serde_json::json;

use crate::output::{Report, warn};

pub async fn run(client: &Client, catalog: &str) -> Result<Report> {
    let reply = client.post(&Route::serac(catalog).at("check"), &json!({})).await?;
    let StorageCheck { steps } = parse(&reply)?;
    ensure!(!steps.is_empty(), "the reply has no steps");
    let rows = steps.iter().map(|it| [it.step.clone(), cell(&it.outcome), it.detail.clone()]);
    let mut report = Report::new(reply).table(["step", "outcome", "detail"], rows);
    for step in &steps {
        if let Some(remedy) = &step.remedy {
            report = report.text(format!("To mend {}: {remedy}", step.step));
        }
        if step.outcome == CheckOutcome::Failed {
            report = report.failing(format!("the storage of catalog {catalog} failed its check"));
        }
    }
    Ok(report)
}

/// Checks new storage settings. It only warns, because the role may be set up after the catalog.
pub async fn warn_of_faults(client: &Client, catalog: &str) {
    let reply = client.post(&Route::serac(catalog).at("check"), &json!({})).await;
    match reply.and_then(|reply| parse::<StorageCheck>(&reply)) {
        Ok(check) => {
            for step in check.steps {
                let Some(remedy) = step.remedy else { continue };
                warn(&format!("storage check, {}: {}. {remedy}", step.step, step.detail));
            }
        }
        Err(error) => warn(&format!("the storage was not checked: {error:#}")),
    }
}
