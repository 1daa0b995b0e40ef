//! `serac token`.

use anyhow::Result;
use clap::Args;
use serac_client::Client;
use serde_json::json;

use super::ApiCommand;
use crate::output::Report;

#[derive(Args)]
pub struct Token {}

impl ApiCommand for Token {
    async fn run(self, client: &Client) -> Result<Report> {
        let token = client.token().expose();
        Ok(Report::new(json!({ "access_token": token })).text(token))
    }
}
