//! `serac dropped` and `serac undrop`.

use std::cmp::Reverse;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use serac_client::{ApiError, Client, FullName, ObjectName, Route, WithJson, cell, parse};
use serac_model::Kind;
use serac_protocol::{DroppedObject, PurgeState, Restored};
use serde_json::json;

use super::ApiCommand;
use crate::output::{Report, bytes, count, moment, warn};
use crate::terminal::note;

#[derive(Subcommand)]
pub enum Action {
    /// List the dropped tables and views that Serac still keeps, or is purging, newest first
    List {
        catalog: String,
        /// Only those with this in their name or namespace
        #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
        filter: String,
    },
    /// Delete a dropped table's files, once it can no longer be undropped
    Purge(Purge),
    /// Take a role's grants off something dropped, so that they do not come back with it
    Revoke {
        catalog: String,
        /// As `serac dropped list` shows it
        #[arg(allow_hyphen_values = true)]
        id: String,
        #[arg(long, value_name = "NAME")]
        catalog_role: String,
        /// Only this one
        #[arg(long)]
        privilege: Option<String>,
    },
}

#[derive(Args)]
pub struct Purge {
    /// CATALOG.NAMESPACE.TABLE, as it was when it was dropped. With --all, also a catalog or namespace
    name: FullName,
    /// One that `serac dropped list` shows, in place of the latest
    #[arg(long, allow_hyphen_values = true)]
    id: Option<String>,
    /// Every dropped table that had this name, or was below it
    #[arg(long, conflicts_with = "id")]
    all: bool,
}

#[derive(Args)]
pub struct Undrop {
    /// CATALOG.NAMESPACE.NAME, as it was when it was dropped
    name: ObjectName,
    /// Bring it back under this name
    #[arg(long = "as", value_name = "NAME")]
    destination: Option<ObjectName>,
    #[command(flatten)]
    selector: DroppedSelector,
}

/// Chooses among the things that have had one name.
#[derive(Args)]
pub struct DroppedSelector {
    /// It is a view
    #[arg(long)]
    view: bool,
    /// One that `serac dropped list` shows, in place of the latest
    #[arg(long, allow_hyphen_values = true)]
    pub id: Option<String>,
}

impl DroppedSelector {
    pub fn is_given(&self) -> bool {
        self.view || self.id.is_some()
    }

    pub fn route(&self, name: &ObjectName) -> Route {
        name.own(if self.view { "views" } else { "tables" })
    }
}

impl ApiCommand for Action {
    async fn run(self, client: &Client) -> Result<Report> {
        match self {
            Self::List { catalog, filter } => list(client, &catalog, &filter).await,
            Self::Purge(purge) => purge.run(client).await,
            Self::Revoke { catalog, id, catalog_role, privilege } => {
                // As typed, so that the server names a privilege that it does not know.
                let body = json!({ "catalog-role": catalog_role, "privilege": privilege });
                let route = Route::serac(&catalog).at("dropped").at(&id).at("revoke");
                client.post(&route, &body).await?;
                Ok(Report::done(format!("Revoked from {catalog_role}.")))
            }
        }
    }
}

async fn list(client: &Client, catalog: &str, filter: &str) -> Result<Report> {
    // By name, since each page in that order takes the server one read.
    let route = Route::serac(catalog).at("dropped").query("filter", filter);
    let mut dropped: Vec<WithJson<DroppedObject>> = client.list(&route, "dropped").await?;
    dropped.sort_by_key(|it| Reverse(it.dropped_at_ms));
    let headings =
        ["name", "kind", "id", "rows", "size", "dropped", "by", "until", "purge", "note"];
    Ok(Report::listing(dropped, headings, |it| {
        let purge = it.purge_error.as_ref().map(|why| format!("stopped: {why}"));
        let leaves = it.purge_leaves.as_ref().map(|it| format!(", leaving {it}"));
        [
            FullName::of_identifier(catalog, &it.name).to_string(),
            cell(&it.kind),
            cell(&it.id),
            count(it.rows),
            bytes(it.bytes),
            moment(&it.dropped_at_ms),
            cell(&it.dropped_by),
            moment(&it.recoverable_until_ms),
            purge.unwrap_or_else(|| cell(&it.purge)) + &leaves.unwrap_or_default(),
            it.obstacle.map(|why| why.to_string()).unwrap_or_default(),
        ]
    }))
}

impl Purge {
    async fn choose(&self, client: &Client) -> Result<Vec<DroppedObject>> {
        let Self { name, id, all } = self;
        ensure!(
            *all || name.as_object().is_some(),
            "write it as CATALOG.NAMESPACE.TABLE, or add --all"
        );
        let route = Route::serac(&name.catalog).at("dropped");
        let dropped: Vec<DroppedObject> = client.list(&route, "dropped").await?;
        let tables = dropped.into_iter().filter(|it| it.kind == Kind::Table);
        let path = |it: &DroppedObject| FullName::of_identifier(&name.catalog, &it.name).path;
        if *all {
            let wanted = |it: &DroppedObject| {
                it.purge == PurgeState::None && path(it).starts_with(&name.path)
            };
            return Ok(tables.filter(wanted).collect());
        }
        let has_id = |it: &DroppedObject| id.as_ref().is_none_or(|id| *id == it.id.to_string());
        let named = tables.filter(|it| path(it) == name.path && has_id(it));
        let with_id = id.as_ref().map(|id| format!(" with the id {id}")).unwrap_or_default();
        let latest = named.max_by_key(|it| it.dropped_at_ms);
        Ok(vec![latest.with_context(|| format!("there is no dropped table {name}{with_id}"))?])
    }
}

impl ApiCommand for Purge {
    async fn run(self, client: &Client) -> Result<Report> {
        let catalog = &self.name.catalog;
        let (mut scheduled, mut skipped, mut rows) = (Vec::new(), Vec::new(), Vec::new());
        let mut denied = 0;
        for table in self.choose(client).await? {
            let id = table.id.to_string();
            let route = Route::serac(catalog).at("dropped").at(&id).at("purge");
            let outcome = match client.post(&route, &json!({})).await {
                Ok(reply) => {
                    let until = parse::<DroppedObject>(&reply)?.recoverable_until_ms;
                    scheduled.push(reply);
                    format!("after {}", moment(&until))
                }
                Err(error) => {
                    // What is wrong with one table must not keep the others from their purge.
                    let refusal = error.downcast_ref::<ApiError>();
                    let refusal = refusal
                        .filter(|it| self.all && matches!(it.status.as_u16(), 403 | 404 | 409));
                    let Some(refusal) = refusal else { return Err(error) };
                    denied += usize::from(refusal.status == 403);
                    let (name, reason) = (&table.name, &refusal.message);
                    skipped.push(json!({ "id": id, "namespace": name.namespace, "name": name.name, "reason": reason }));
                    format!("skipped: {reason}")
                }
            };
            rows.push([FullName::of_identifier(catalog, &table.name).to_string(), id, outcome]);
        }
        let report = Report::new(json!({ "scheduled": scheduled, "skipped": skipped }));
        Ok(match (rows.is_empty(), denied) {
            (true, _) => report.text("There is nothing to purge."),
            (_, 0) => report.table(["name", "id", "purge"], rows),
            _ => report
                .table(["name", "id", "purge"], rows)
                .failing(format!("{denied} of the purges were denied")),
        })
    }
}

impl ApiCommand for Undrop {
    async fn run(self, client: &Client) -> Result<Report> {
        let to = self.destination.as_ref().unwrap_or(&self.name);
        ensure!(
            to.catalog == self.name.catalog,
            "it must stay in its catalog, {}",
            self.name.catalog
        );
        // The id goes as typed, for the server to judge.
        let body = json!({ "id": self.selector.id, "destination": to.identifier() });
        let route = self.selector.route(&self.name).at("undrop");
        let is_unfinished = |error: &anyhow::Error| {
            ApiError::of(error).is_some_and(|it| it.kind == "UnfinishedException")
        };
        let reply = loop {
            let reply = client.post(&route, &body).await;
            match reply.as_ref().is_err_and(is_unfinished) {
                true => note("Restoring its deleted files."),
                false => break reply?,
            }
        };
        let Restored { restored_files, warning, .. } = parse(&reply)?;
        if let Some(why) = warning {
            warn(&format!("it cannot be read as it is. {why}"));
        }
        let text = match restored_files {
            0 => format!("Brought back {to}."),
            _ => {
                format!("Brought back {to}, and its deleted files from the bucket's old versions.")
            }
        };
        Ok(Report::new(reply).text(text))
    }
}
