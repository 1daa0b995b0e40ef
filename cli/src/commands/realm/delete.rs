use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use serde_json::json;

use super::deployment::Deployment;
use crate::input::ask;
use crate::output::Report;
use crate::progress::Counter;
use crate::terminal::note;

pub async fn run(deployment: &Deployment, name: &str, confirmed: bool) -> Result<Report> {
    deployment.realm(name).await?;
    if !confirmed {
        note(&format!(
            "This deletes realm {name} from the table {}, with every catalog, table entry, \
             principal and secret in it. It cannot be undone. Files in storage stay.",
            deployment.settings.table
        ));
        let typed = ask("Type the realm's name to go on")?;
        ensure!(typed == name, "nothing was deleted: type the name, or give --yes");
    }

    let wait = deployment.admin.close_realm(name).await?;
    note(&format!(
        "Realm {name} is closed. Waiting {} s until no instance serves it. \
         If this is cut short, run it again.",
        wait.as_secs()
    ));
    let (bar, start) = (ProgressBar::new(wait.as_secs()), Instant::now());
    while start.elapsed() < wait {
        bar.set_position(start.elapsed().as_secs());
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
    bar.finish_and_clear();

    let erased = Counter::new("Erased");
    deployment.admin.erase_realm(name, &|more| erased.add(more)).await?;
    let items = erased.finish();
    let text = format!("Deleted realm {name} and its {items} items.");
    Ok(Report::new(json!({ "realm": name, "items": items })).text(text))
}
