//! `serac erase`.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Args;
use serac_client::{ObjectName, parse};
use serac_protocol::{Erasure, ErasureStatus};
use serde_json::json;

use crate::connection::ConnectionArgs;
use crate::input::ask;
use crate::output::{Format, Report};
use crate::terminal::note;

const SHORTEST_POLL: Duration = Duration::from_millis(50);
const LONGEST_POLL: Duration = Duration::from_secs(2);

#[derive(Args)]
pub struct Erase {
    /// CATALOG.NAMESPACE.TABLE. It covers the table of that name and all that were dropped under it
    table: ObjectName,
    /// Do not ask
    #[arg(long)]
    yes: bool,
    /// Stop waiting after this long. The erasure goes on
    #[arg(long, value_name = "SECONDS", default_value_t = 3_600)]
    timeout: u64,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    connection: ConnectionArgs,
}

impl Erase {
    pub async fn run(self) -> Result<()> {
        let (session, table) = (self.connection.session().await?, &self.table);
        if !self.yes {
            note(&format!(
                "This deletes every table that was dropped as {table}, the files of its expired \
                 snapshots, and the bucket's old versions of its files. No undrop, undo or rollback \
                 can bring them back. The snapshots that the table still has stay."
            ));
            let typed = ask("Type the table's name to go on")?;
            let is_confirmed = typed == table.to_string() || typed == table.identifier().name;
            ensure!(is_confirmed, "nothing was erased: type the name, or give --yes");
        }
        let route = table.own("tables").at("erase");
        let reply = session.post(&route, &json!({})).await?;
        let (erasure, started): (Erasure, _) = (parse(&reply)?, Instant::now());
        note("Erasing.");
        loop {
            let ErasureStatus { finished, failures } = parse(&session.get(&route).await?)?;
            ensure!(failures.is_empty(), "the erasure is not whole: {}", failures.join(". "));
            if finished {
                break;
            }
            ensure!(
                started.elapsed().as_secs() < self.timeout,
                "the erasure has not ended within {} seconds, and stays queued. To wait for it, run this again",
                self.timeout
            );
            tokio::time::sleep((started.elapsed() / 10).clamp(SHORTEST_POLL, LONGEST_POLL)).await;
        }
        let mut report = Report::new(reply).text(format!(
            "Erased all that an undo could bring back of {table}. Dropped tables among that: {}.",
            erasure.dropped.len()
        ));
        if erasure.snapshots_kept > 1 {
            report = report.text(format!(
                "The table still has {} snapshots. A row that you deleted stays in the older ones \
                 until they expire, so erase again after that.",
                erasure.snapshots_kept
            ));
        }
        report.print(self.format)
    }
}
