//! What the commands that call a Serac over HTTP share: their flags, the login, the printing.

use anyhow::Result;
use clap::{Args, Subcommand};
use serac_client::Client;

use crate::connection::ConnectionArgs;
use crate::output::{Format, Report};

/// A command that calls Serac's API with a client that has logged in.
pub(super) trait ApiCommand {
    async fn run(self, client: &Client) -> Result<Report>;
}

#[derive(Args)]
pub(super) struct Group<J: Subcommand> {
    #[command(subcommand)]
    command: J,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
pub(super) struct Single<J: Args> {
    #[command(flatten)]
    command: J,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
struct Common {
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    connection: ConnectionArgs,
}

impl Common {
    async fn run(self, command: impl ApiCommand) -> Result<()> {
        let client = self.connection.connect().await?;
        Box::pin(command.run(&client)).await?.print(self.format)
    }
}

impl<J: Subcommand + ApiCommand> Group<J> {
    pub async fn run(self) -> Result<()> {
        self.common.run(self.command).await
    }
}

impl<J: Args + ApiCommand> Single<J> {
    pub async fn run(self) -> Result<()> {
        self.common.run(self.command).await
    }
}
