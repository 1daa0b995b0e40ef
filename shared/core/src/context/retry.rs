//! Repeats an attempt that lost a race.

use serac_model::{ErrorKind, Result};
use serac_platform::{Backoff, Deadline, Platform};

/// Runs `attempt` again each time that it loses a race or its write fails. Half of the time that
/// is left stays in reserve, for the last attempt and for finding out what became of it.
pub(crate) async fn retry<T, F>(
    platform: &Platform,
    deadline: Deadline,
    attempt: impl Fn() -> F,
) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let mut backoff = Backoff::new(platform, deadline.less(deadline.remaining() / 2));
    loop {
        match Box::pin(attempt()).await {
            Err(error)
                if matches!(error.kind, ErrorKind::Contended | ErrorKind::WriteFailed)
                    && backoff.wait().await => {}
            result => return result,
        }
    }
}
