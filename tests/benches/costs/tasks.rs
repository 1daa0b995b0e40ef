//! How many tasks a second the worker does, when each call takes as long as on AWS.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use serac_dev::AwsDelays;
use serac_platform::{Deadline, HttpClient};
use serac_tests::json;

use crate::lake::Lake;

const TABLE_COUNT: usize = 500;

/// One policy on a catalog makes a check due for each of its tables.
pub async fn report() {
    let lake = Lake::start(Arc::new(AwsDelays(Arc::new(HttpClient::default())))).await;
    let create = async |n| drop(lake.table(&format!("t{n}"), 10).await);
    stream::iter(0..TABLE_COUNT).for_each_concurrent(8, create).await;
    let mut local = lake.stack.worker();
    local.catch_up().await.unwrap();

    let (api, content) = (lake.client.governance("lake"), json!({ "enable": true }).to_string());
    let policy = json!({ "name": "p", "type": "system.snapshot-expiry", "content": content });
    api.post("namespaces/db/policies", policy).await.ok();
    let target = json!({ "target": { "type": "catalog" } });
    api.put("namespaces/db/policies/p/mappings", target).await.expect(204);
    local.handle_stream().await.unwrap();

    let (worker, start) = (lake.stack.new_worker(), Instant::now());
    assert!(worker.run_due_tasks(Deadline::after(Duration::from_secs(600))).await.unwrap());
    let seconds = start.elapsed().as_secs_f64();
    let rate = TABLE_COUNT as f64 / seconds;
    println!(
        "the worker checks {TABLE_COUNT} tables in {seconds:.1} s: {rate:.0} tasks a second\n"
    );
}
