//! Someone with storage keys, who overwrites a table's metadata files while its owner works on it.
//! No reply may ever show the forgery.

use futures_util::future::join;
use serac_model::Location;
use serde_json::Value;

use super::ledger::{Ledger, Promise};
use crate::rig::request::{self, Base};
use crate::rig::{Client, Reply, Request};

pub(super) const TABLE: &str = "b.forged";
const RENAMED: &str = "b.forged-renamed";

pub(super) async fn run(ledger: &Ledger<'_>, owner: &Client) {
    join(forge(ledger), work(ledger, owner)).await;
}

fn folder() -> String {
    format!("{}/forged", request::folder_of("b"))
}

async fn forge(ledger: &Ledger<'_>) {
    let (services, dice) = (&ledger.world.network.services, &ledger.world.dice);
    while ledger.is_open() {
        dice.pause(100..6_000).await;
        for file in services.files_in(&Location::parse(&folder()).expect("it is a location")) {
            let content = services.file(&file).expect("it was listed");
            let mut metadata: Value = serde_json::from_slice(&content).expect("it is metadata");
            metadata["properties"]["forged"] = "yes".into();
            services.set_file(&file, Some(metadata.to_string().into()));
        }
    }
}

async fn work(ledger: &Ledger<'_>, owner: &Client) {
    let dice = &ledger.world.dice;
    let send = async |promise, request: Request| -> Reply {
        let request = Request { keyed: request.method != "GET" && dice.one_in(2), ..request };
        let reply = ledger.run(owner, "use forged table", promise, request.clone()).await;
        if !reply.text("/metadata/properties/forged").is_empty() {
            ledger.violation(format!("{request} was served metadata that nobody committed"));
        }
        reply
    };
    while ledger.is_open() {
        dice.pause(0..1_500).await;
        let loaded = send(Promise::NoChange, request::load(TABLE)).await;
        let next = match loaded.status {
            200 if dice.one_in(4) => {
                vec![request::rename(TABLE, RENAMED), request::rename(RENAMED, TABLE)]
            }
            200 => vec![request::commit(TABLE, Base::of(&loaded).tag(ledger.world.new_origin()))],
            404 => vec![
                request::drop_table(RENAMED),
                request::create_table(TABLE).with("location", folder()),
            ],
            422 => vec![request::drop_table(TABLE)],
            _ => Vec::new(),
        };
        for request in next {
            send(Promise::OneChange, request).await;
        }
    }
}
