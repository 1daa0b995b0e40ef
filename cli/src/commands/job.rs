//! What the commands that call a Serac over HTTP share: their flags, the login, the printing.

use anyhow::Result;
use clap::{Args, Subcommand};
use serac_client::Client;

use crate::connection::Connection;
use crate::output::{Format, Report};

/// Something to do on a Serac, once logged in.
pub(super) trait Job {
    async fn run(self, client: &Client) -> Result<Report>;
}

#[derive(Args)]
pub(super) struct Group<J: Subcommand> {
    #[command(subcommand)]
    job: J,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
pub(super) struct Single<J: Args> {
    #[command(flatten)]
    job: J,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
struct Common {
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    connection: Connection,
}

impl Common {
    async fn run(self, job: impl Job) -> Result<()> {
        let client = self.connection.connect().await?;
        Box::pin(job.run(&client)).await?.print(self.format)
    }
}

impl<J: Subcommand + Job> Group<J> {
    pub async fn run(self) -> Result<()> {
        self.common.run(self.job).await
    }
}

impl<J: Args + Job> Single<J> {
    pub async fn run(self) -> Result<()> {
        self.common.run(self.job).await
    }
}
