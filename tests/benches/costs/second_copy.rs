//! Tries a design that Serac does not use: a compressed copy of each metadata file in DynamoDB.

use std::io::Read;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use flate2::read::GzDecoder;
use http::{Request, Response};
use serac_dev::{AwsDelays, TableBackend};
use serac_platform::{Deadline, JsonService, Transport, TransportError};
use serac_tests::{AwsCall, PATIENCE, Value, gzip, json};

use crate::capacity::Meter;
use crate::lake::{Lake, TABLES};
use crate::median_ms;

const ROUNDS: usize = 9;

/// Writes the copy while the put is in flight, and reads it in place of the file.
struct SecondCopy {
    network: AwsDelays,
    /// Until this is set, no copy is kept.
    dynamodb: OnceLock<JsonService>,
}

async fn ask(dynamodb: &JsonService, operation: &str, mut input: Value) -> Value {
    input["TableName"] = TableBackend::DEFAULT_NAME.into();
    let target = format!("DynamoDB_20120810.{operation}");
    dynamodb.call(&target, &input, Deadline::after(PATIENCE)).await.unwrap()
}

#[async_trait]
impl Transport for SecondCopy {
    async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, TransportError> {
        let call = AwsCall::of(&request);
        let mut item = json!({ "pk": { "S": call.url }, "sk": { "S": "-" } });
        match (self.dynamodb.get(), call.operation.as_str()) {
            (Some(dynamodb), "PutObject") => {
                item["copy"] = json!({ "B": STANDARD.encode(gzip(&call.body)) });
                let copy = ask(dynamodb, "PutItem", json!({ "Item": item }));
                tokio::join!(self.network.send(request), copy).0
            }
            (Some(dynamodb), "GetObject") => {
                let got =
                    ask(dynamodb, "GetItem", json!({ "Key": item, "ConsistentRead": true })).await;
                let zipped = STANDARD.decode(got["Item"]["copy"]["B"].as_str().unwrap()).unwrap();
                let mut file = Vec::new();
                GzDecoder::new(&zipped[..]).read_to_end(&mut file).unwrap();
                Ok(Response::new(file.into()))
            }
            _ => self.network.send(request).await,
        }
    }
}

pub async fn report() {
    println!(
        "| Snapshots | Copy | Load of an unseen table | Load after another instance's commit | Write units of a commit |"
    );
    for (snapshots, copies) in [(10, false), (10, true), (100, false), (100, true)] {
        let meter = Arc::<Meter>::default();
        let network = AwsDelays(meter.clone());
        let transport = Arc::new(SecondCopy { network, dynamodb: OnceLock::new() });
        let lake = Lake::start(transport.clone()).await;
        meter.start(&lake);
        if copies {
            transport.dynamodb.get_or_init(|| JsonService::dynamodb(lake.stack.serac().platform()));
        }
        let (mut history, path) = (lake.table("t", snapshots).await, format!("{TABLES}/t"));
        lake.table("other", 0).await;
        let (mut unseen, mut outdated, mut units) = (Vec::new(), Vec::new(), 0.0);
        for _ in 0..ROUNDS {
            let (_server, reader) = lake.instance().await;
            reader.get(format!("{TABLES}/other")).vended().await.ok();
            let load = async || {
                let began = Instant::now();
                assert_eq!(reader.get(&path).vended().await.status, 200);
                began.elapsed()
            };
            unseen.push(load().await);
            meter.take();
            lake.client.post(&path, history.append(1)).await.ok();
            units = meter.take()["write units"];
            outdated.push(load().await);
        }
        let (unseen, outdated) = (median_ms(unseen), median_ms(outdated));
        println!("| {snapshots} | {copies} | {unseen:.0} ms | {outdated:.0} ms | {units} |");
    }
}
