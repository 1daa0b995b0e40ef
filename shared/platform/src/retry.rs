//! How long a request may go on, and how it waits between attempts.

use std::time::Duration;

use tokio::time::Instant;

use crate::Platform;

/// When a request must have answered. It never outlives one invocation, so the monotonic
/// clock is right for it.
#[derive(Debug, Clone, Copy)]
pub struct Deadline(Instant);

impl Deadline {
    pub fn after(budget: Duration) -> Self {
        Self(Instant::now() + budget)
    }

    pub fn remaining(self) -> Duration {
        self.0.saturating_duration_since(Instant::now())
    }

    /// A deadline that leaves `reserve` of this one unused.
    pub fn less(self, reserve: Duration) -> Self {
        Self::after(self.remaining().saturating_sub(reserve))
    }

    /// A deadline at most `budget` from now.
    pub fn at_most(self, budget: Duration) -> Self {
        Self::after(self.remaining().min(budget))
    }

    /// [`Self::at_most`] for work that can be left undone. It gets no more than a quarter of the time.
    pub fn spare(self, budget: Duration) -> Self {
        Self::after(budget.min(self.remaining() / 4))
    }

    /// Gives `None` if the deadline comes first.
    pub async fn limit<T>(self, work: impl Future<Output = T>) -> Option<T> {
        tokio::time::timeout_at(self.0, work).await.ok()
    }
}

/// Exponential waits with full jitter, so that racers drift apart.
pub struct Backoff<'a> {
    platform: &'a Platform,
    deadline: Deadline,
    ceiling: Duration,
    waits_left: u32,
}

impl<'a> Backoff<'a> {
    const FIRST_CEILING: Duration = Duration::from_millis(20);
    const LAST_CEILING: Duration = Duration::from_secs(1);

    pub fn new(platform: &'a Platform, deadline: Deadline) -> Self {
        Self { platform, deadline, ceiling: Self::FIRST_CEILING, waits_left: u32::MAX }
    }

    pub fn at_most(self, waits: u32) -> Self {
        Self { waits_left: waits, ..self }
    }

    /// Waits and returns `true`, or returns `false` at once if no further attempt is allowed.
    pub async fn wait(&mut self) -> bool {
        let [share] = self.platform.random();
        let pause = self.ceiling * u32::from(share) / u32::from(u8::MAX);
        if self.waits_left == 0 || pause >= self.deadline.remaining() {
            return false;
        }
        self.waits_left -= 1;
        self.ceiling = (self.ceiling * 2).min(Self::LAST_CEILING);
        tokio::time::sleep(pause).await;
        true
    }
}
