//! `serac explain` and `serac readers`.

use anyhow::Result;
use clap::Args;
use serac_client::{Client, FullName, ObjectName, Route};
use serde_json::Value;

use crate::commands::Job;
use crate::output::{Report, cell, items};

const CHAIN: [&str; 4] = ["role", "catalog role", "privilege", "on"];

#[derive(Args)]
pub struct Explain {
    #[command(flatten)]
    question: Readers,
    /// Whom it is about. Without it, you
    #[arg(long, value_name = "NAME")]
    principal: Option<String>,
}

#[derive(Args)]
pub struct Readers {
    /// CATALOG.NAMESPACE.TABLE
    table: ObjectName,
    #[arg(long, default_value = "TABLE_READ_DATA")]
    privilege: String,
}

impl Readers {
    fn route(&self, last: &str) -> Route {
        self.table.own("tables").at(last).query("privilege", self.privilege.to_uppercase())
    }

    fn chain(&self, chain: &Value) -> [String; 4] {
        let on = FullName::of(&self.table.catalog, &chain["on"]).to_string();
        [
            cell(&chain["principal-role"]),
            cell(&chain["catalog-role"]),
            cell(&chain["privilege"]),
            on,
        ]
    }
}

impl Job for Explain {
    async fn run(self, client: &Client) -> Result<Report> {
        let Self { question, principal } = self;
        let route = question.route("access");
        let answer =
            client.get(&principal.map_or(route.clone(), |it| route.query("principal", it))).await?;
        let verb = if answer["allowed"] == true { "has" } else { "does not have" };
        let [principal, privilege, reason] =
            ["principal", "privilege", "reason"].map(|it| cell(&answer[it]));
        let chains: Vec<_> = items(&answer["chains"]).iter().map(|it| question.chain(it)).collect();
        let verdict = format!("{principal} {verb} {privilege} on {}: {reason}.", question.table);
        Ok(Report::new(answer).text(verdict).table(CHAIN, chains))
    }
}

impl Job for Readers {
    async fn run(self, client: &Client) -> Result<Report> {
        let readers = items(&client.get(&self.route("readers")).await?["readers"]).to_vec();
        let [role, catalog_role, privilege, on] = CHAIN;
        Ok(Report::listing(readers, ["principals", role, catalog_role, privilege, on], |reader| {
            let [role, catalog_role, privilege, on] = self.chain(reader);
            let principals: Vec<_> = items(&reader["principals"]).iter().map(cell).collect();
            [principals.join(", "), role, catalog_role, privilege, on]
        }))
    }
}
