//! Starts requests on a timetable, whether or not the earlier ones have been answered.
//!
//! A client that waits for each reply sends less while the server stalls, and so hides the stall.

use std::time::Duration;

use anyhow::Result;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::Instant;

/// Tokio's timer fires up to this late, which is not the server's doing.
const TIMER_SLACK: Duration = Duration::from_millis(2);

#[derive(Clone, Copy)]
pub struct Pace {
    pub per_second: u32,
    pub requests: u32,
    /// How many start at the same moment.
    pub burst: u32,
}

#[derive(Default)]
pub struct Samples {
    /// Of the requests that succeeded.
    latencies: Vec<Duration>,
    elapsed: Duration,
    pub failures: usize,
    pub first_failure: Option<String>,
}

impl Pace {
    /// `request` is given its number, and returns the moment at which it had its answer.
    pub async fn run(
        self,
        request: impl AsyncFn(u32) -> Result<Instant>,
        on_reply: impl Fn(),
    ) -> Samples {
        let (began, request) = (Instant::now(), &request);
        let due = |number: u32| began + Duration::from_secs(number.into()) / self.per_second;
        let burst_due = |number: u32| due(number - number % self.burst);
        let (mut samples, mut in_flight) = (Samples::default(), FuturesUnordered::new());
        let mut next = 0;
        loop {
            tokio::select! {
                biased;
                Some(outcome) = in_flight.next() => {
                    samples.record(outcome);
                    on_reply();
                }
                () = tokio::time::sleep_until(burst_due(next)), if next < self.requests => {
                    let (start, number) = (Instant::now().min(burst_due(next) + TIMER_SLACK), next);
                    in_flight.push(async move { Ok(request(number).await? - start) });
                    next += 1;
                }
                else => break,
            }
        }
        samples.elapsed = Instant::now().max(due(self.requests)) - began;
        samples
    }
}

impl Samples {
    fn record(&mut self, outcome: Result<Duration>) {
        match outcome {
            Ok(latency) => self.latencies.push(latency),
            Err(error) => {
                self.failures += 1;
                self.first_failure.get_or_insert_with(|| format!("{error:#}"));
            }
        }
    }

    pub fn add(&mut self, other: Self) {
        self.latencies.extend(other.latencies);
        self.elapsed += other.elapsed;
        self.failures += other.failures;
        self.first_failure = self.first_failure.take().or(other.first_failure);
    }

    pub fn successes(&self) -> usize {
        self.latencies.len()
    }

    pub fn per_second(&self) -> f64 {
        self.successes() as f64 / self.elapsed.as_secs_f64().max(f64::MIN_POSITIVE)
    }

    /// By nearest rank. `None` if nothing succeeded.
    pub fn percentile(&self, percent: usize) -> Option<Duration> {
        let mut sorted = self.latencies.clone();
        sorted.sort_unstable();
        sorted.get((sorted.len() * percent).div_ceil(100).saturating_sub(1)).copied()
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::Mutex;

    use super::*;

    /// On Tokio's simulated clock.
    #[tokio::test(start_paused = true)]
    async fn requests_that_queue_behind_a_stall_count_their_wait() {
        let server = Mutex::new(());
        let request = async |number| {
            let _busy = server.lock().await;
            tokio::time::sleep(Duration::from_millis(if number == 0 { 1_000 } else { 0 })).await;
            anyhow::ensure!(number != 99, "refused");
            Ok(Instant::now())
        };
        let samples = Pace { per_second: 100, requests: 100, burst: 1 }.run(request, || {}).await;
        let ms = |percent| samples.percentile(percent).map(|it| it.as_millis());
        assert_eq!((ms(50), ms(99), samples.per_second()), (Some(510), Some(1_000), 99.0));
        assert_eq!((samples.failures, samples.first_failure.as_deref()), (1, Some("refused")));
    }
}
