//! `Idempotency-Key`: one final answer for all requests that share a key.
//!
//! A client may resend while its first attempt is still running, so the attempts race to
//! write one answer item. A success writes it in the transaction that has the effect, and a
//! refusal writes it before it is sent. Whoever loses that race replays the winner's answer.

use std::time::Duration;

use serac_model::{Error, ErrorKind, IdempotencyRecord, Outcome, Result, sha256_hex};
use serac_store::Key;

use super::Caller;

/// Twice the lifetime that `/v1/config` promises.
const KEEP_ANSWERS: Duration = Duration::from_secs(3600);

const KEPT_MESSAGE_CHARS: usize = 4_000;

pub struct IdempotencyKey {
    pub(super) key: String,
    request: String,
}

impl IdempotencyKey {
    pub const LIFETIME: &str = "PT30M";

    /// `target` is the request's method and path.
    pub fn new(header: &str, target: &str, body: &[u8]) -> Result<Self> {
        let key = uuid::Uuid::try_parse(header.trim()).map_err(|_| {
            ErrorKind::InvalidIdempotencyKey.because("Idempotency-Key must be a UUID")
        })?;
        let request = sha256_hex(format!("{target} {}", sha256_hex(body)).as_bytes());
        Ok(Self { key: key.to_string(), request })
    }
}

impl Caller {
    /// The item that records `outcome`, if the request has a key.
    pub(super) fn answer(&self, outcome: Outcome) -> Option<IdempotencyRecord> {
        let IdempotencyKey { key, request } = self.options.idempotency.as_ref()?;
        Some(IdempotencyRecord {
            principal: *self.principal.get()?,
            key: key.clone(),
            request: request.clone(),
            outcome,
            until: self.platform().now() + KEEP_ANSWERS,
        })
    }

    /// Decides what to send for an operation that stopped with `error`: an earlier attempt's
    /// success if there was one, or else the refusal that is now on record.
    pub async fn replay_or_record(&self, error: Error) -> Result<Outcome> {
        if self.answered.get().is_none() {
            // A message can quote the request, which may be larger than an item.
            let message: String = error.message.chars().take(KEPT_MESSAGE_CHARS).collect();
            let refusal = self.answer(Outcome::Refused(error.kind.because(message)));
            let Some(refusal) = refusal.filter(|_| error.kind.is_final()) else {
                return Err(error);
            };
            let recorded = self.retrying(|| self.record(&refusal)).await.map_err(|cause| {
                ErrorKind::OutcomeUnknown.because(format!(
                    "An earlier request with this Idempotency-Key may still be running: {cause}"
                ))
            })?;
            self.answered.get_or_init(|| recorded);
        }
        let (Some(answer), Some(key)) = (self.answered.get(), &self.options.idempotency) else {
            return Err(error);
        };
        // To replay a success here would acknowledge a change that was never made.
        if answer.request != key.request {
            return Err(ErrorKind::InvalidIdempotencyKey
                .because("This Idempotency-Key was already used for a different request"));
        }
        match answer.outcome.clone() {
            Outcome::Refused(error) => Err(error),
            success => Ok(success),
        }
    }

    /// Stores `answer` unless there is one already, and returns the one that stands.
    async fn record(&self, answer: &IdempotencyRecord) -> Result<IdempotencyRecord> {
        let store = self.store();
        match store.save(None, answer.clone()).await {
            Ok(stored) => Ok(stored.value),
            Err(error) => {
                let earlier =
                    store.get(&Key::idempotency_record(answer.principal, &answer.key)).await?;
                earlier.map(|earlier| earlier.value).ok_or(error)
            }
        }
    }
}
