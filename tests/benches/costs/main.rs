//! What a request takes of everything that AWS bills or makes a client wait for. Linux only.

#![allow(clippy::unwrap_used, reason = "the inputs are the benchmark's own")]

mod capacity;
mod function;
mod lake;
mod library;
mod search;
mod second_copy;
mod tls;

use std::path::Path;
use std::time::Duration;

/// In snapshots.
const SIZES: [usize; 3] = [10, 1_000, 10_000];
const REQUESTS: usize = 41;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|it| !it.starts_with('-')).collect();
    if chosen == [search::instance::ARGUMENT] {
        return search::instance::serve().await;
    }
    let wants = |part: &str| chosen.is_empty() || chosen.iter().any(|it| it == part);
    if wants("cold") {
        function::cold_starts().await;
    }
    if wants("cpu") {
        library::cpu().await;
        function::cpu_and_memory().await;
    }
    if wants("transaction") {
        function::large_transaction().await;
    }
    if wants("capacity") {
        capacity::report().await;
    }
    if wants("copy") {
        second_copy::report().await;
    }
    if wants("search") {
        search::report(chosen.iter().filter_map(|it| it.parse().ok()).collect()).await;
    }
}

fn median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort_unstable();
    times[times.len() / 2].as_secs_f64() * 1e3
}

/// `thread` is its folder in `/proc`. One that has just ended counts for nothing.
fn time_on_cpu(thread: &Path) -> Duration {
    let stats = std::fs::read_to_string(thread.join("schedstat")).unwrap_or_default();
    Duration::from_nanos(stats.split_whitespace().next().map_or(0, |it| it.parse().unwrap()))
}
