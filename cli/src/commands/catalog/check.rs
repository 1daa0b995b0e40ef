use anyhow::{Result, ensure};
use serac_client::{Client, Route};
use serde_json::json;

use crate::output::{Report, cell, items};

pub async fn run(client: &Client, catalog: &str) -> Result<Report> {
    let reply = client.post(&Route::serac(catalog).at("check"), &json!({})).await?;
    let steps = items(&reply["steps"]);
    ensure!(!steps.is_empty(), "the reply has no steps");
    let rows = steps.iter().map(|step| ["step", "outcome", "detail"].map(|key| cell(&step[key])));
    let mut report = Report::new(reply.clone()).table(["step", "outcome", "detail"], rows);
    for step in steps.iter().filter(|step| step["outcome"] == "failed") {
        if let Some(remedy) = step["remedy"].as_str() {
            report = report.text(format!("To mend {}: {remedy}", cell(&step["step"])));
        }
        report = report.failing(format!("the storage of catalog {catalog} failed its check"));
    }
    Ok(report)
}
