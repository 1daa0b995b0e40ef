//! The `catalog` function's own binary, over TLS.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serac_model::limits;
use serac_platform::HttpClient;
use serac_tests::{Event, Function, binary, json, peak_memory_kb};

use crate::lake::{Lake, TABLES};
use crate::{REQUESTS, SIZES, median_ms, time_on_cpu, tls};

const BINARY: &str = "serac-catalog";
const STARTS: usize = 21;

async fn start() -> (Lake, BTreeMap<String, String>) {
    let lake = Lake::start(Arc::new(HttpClient::default())).await;
    let mut variables = lake.stack.function_env();
    variables.insert("SERAC_STACK".into(), "bench".into());
    tls::secure(&mut variables, lake.folder.path()).await;
    (lake, variables)
}

fn event(lake: &Lake, method: &str, table: &str) -> Event {
    Event::new(&lake.client, method, &format!("/api/catalog/v1/lake/{TABLES}/{table}"))
}

fn load(lake: &Lake, table: &str) -> Event {
    event(lake, "GET", table).header("X-Iceberg-Access-Delegation", "vended-credentials")
}

pub async fn cold_starts() {
    let (lake, variables) = start().await;
    lake.table("t", 10).await;
    let megabytes = std::fs::metadata(binary(BINARY)).unwrap().len() as f64 / 1e6;
    let (mut times, mut memory) = (Vec::new(), 0);
    for _ in 0..STARTS {
        let began = Instant::now();
        let mut function = Function::start(BINARY, &variables).await;
        load(&lake, "t").to(&mut function).await.ok();
        times.push(began.elapsed());
        memory = memory.max(peak_memory_kb(&function.process));
    }
    println!("The binary takes {megabytes:.1} MB");
    println!("From its start to its first load with credentials: {:.1} ms", median_ms(times));
    println!("Resident by then: {:.1} MB\n", memory as f64 / 1e3);
}

pub async fn cpu_and_memory() {
    let (lake, variables) = start().await;
    println!("| Snapshots | Metadata | Load | Commit | Commit without gzip | Peak memory |");
    for snapshots in SIZES {
        let name = format!("t{snapshots}");
        let mut history = lake.table(&name, snapshots).await;
        let loaded = lake.client.get(format!("{TABLES}/{name}")).header("accept-encoding", "gzip");
        let kilobytes = loaded.await.ok()["metadata"].to_string().len() / 1_000;
        let mut function = Function::start(BINARY, &variables).await;
        let zipped = |event: Event| event.header("Accept-Encoding", "gzip");

        let loads = cpu_ms(&mut function, || zipped(load(&lake, &name))).await;
        let mut commit = || event(&lake, "POST", &name).body(history.append(1).to_string());
        let commits = cpu_ms(&mut function, || zipped(commit())).await;
        // Above that the reply would not fit.
        let plain = match snapshots {
            ..=1_000 => format!("{:.2} ms", cpu_ms(&mut function, commit).await),
            _ => String::new(),
        };
        let megabytes = peak_memory_kb(&function.process) / 1_000;
        println!(
            "| {snapshots} | {kilobytes} KB | {loads:.2} ms | {commits:.2} ms | {plain} | {megabytes} MB |"
        );
    }
    println!();
}

/// The most tables that a transaction may change.
pub async fn large_transaction() {
    let ((lake, variables), mut changes) = (start().await, Vec::new());
    for number in 0..limits::TABLES_PER_TRANSACTION {
        let name = format!("t{number}");
        lake.table(&name, 10_000).await;
        changes.push(json!({
            "identifier": { "namespace": ["db"], "name": name },
            "requirements": [],
            "updates": [{ "action": "set-properties", "updates": { "owner": "ops" } }],
        }));
    }
    let mut function = Function::start(BINARY, &variables).await;
    let commit = Event::new(&lake.client, "POST", "/api/catalog/v1/lake/transactions/commit");
    let (commit, began) =
        (commit.body(json!({ "table-changes": changes }).to_string()), Instant::now());
    commit.to(&mut function).await.expect(204);
    let (time, megabytes) = (began.elapsed(), peak_memory_kb(&function.process) / 1_000);
    println!(
        "One property on {} tables of 10,000 snapshots: {time:.1?}, {megabytes} MB\n",
        changes.len()
    );
}

/// The median of the time that the process is on a CPU for one request, its system calls included.
async fn cpu_ms(function: &mut Function, mut event: impl FnMut() -> Event) -> f64 {
    let tasks = format!("/proc/{}/task", function.process.id().unwrap());
    let used = || -> Duration {
        std::fs::read_dir(&tasks).unwrap().map(|it| time_on_cpu(&it.unwrap().path())).sum()
    };
    let mut times = Vec::new();
    for _ in 0..REQUESTS {
        let before = used();
        assert_eq!(event().to(function).await.status, 200);
        // It goes on to ask for the next event.
        tokio::time::sleep(Duration::from_millis(5)).await;
        times.push(used() - before);
    }
    median_ms(times)
}
