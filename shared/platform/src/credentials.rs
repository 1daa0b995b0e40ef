//! AWS credentials for requests that no SDK sends.

use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_credential_types::provider::{self, ProvideCredentials, SharedCredentialsProvider};
use tokio::sync::Mutex;

/// For keys that name no expiry. Another program may replace those in a file.
const DEFAULT_LIFE: Duration = Duration::from_secs(15 * 60);
/// While the old keys still work, a source that hangs must not fail the call.
const RENEWAL_TIMEOUT: Duration = Duration::from_secs(2);

/// Only an SDK's own clients cache credentials. Without this, every other request would ask SSO,
/// STS or a `credential_process` again.
pub struct CachedCredentials {
    source: SharedCredentialsProvider,
    held: Mutex<Option<Held>>,
}

struct Held {
    keys: Credentials,
    /// Halfway to their expiry.
    renew: SystemTime,
}

impl CachedCredentials {
    pub fn new(source: SharedCredentialsProvider) -> Self {
        Self { source, held: Mutex::new(None) }
    }

    pub async fn get(&self) -> provider::Result {
        self.at(SystemTime::now()).await
    }

    async fn at(&self, now: SystemTime) -> provider::Result {
        let mut held = self.held.lock().await;
        if let Some(held) = held.as_ref().filter(|held| now < held.renew) {
            return Ok(held.keys.clone());
        }
        let (old, fetch) = (held.as_ref().map(|it| &it.keys), self.source.provide_credentials());
        let keys = match old.filter(|old| old.expiry().is_none_or(|end| now < end)) {
            // A role's keys outlive the SSO session that gave them.
            Some(old) => {
                let renewed = tokio::time::timeout(RENEWAL_TIMEOUT, fetch).await;
                renewed.ok().and_then(Result::ok).unwrap_or_else(|| old.clone())
            }
            None => fetch.await?,
        };
        let life = keys.expiry().map(|end| end.duration_since(now).unwrap_or_default());
        *held = Some(Held { keys: keys.clone(), renew: now + life.unwrap_or(DEFAULT_LIFE) / 2 });
        Ok(keys)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering};
    use std::time::UNIX_EPOCH;

    use aws_credential_types::credential_fn::provide_credentials_fn;
    use aws_credential_types::provider::error::CredentialsError;

    use super::*;

    fn second(number: u64) -> SystemTime {
        UNIX_EPOCH + Duration::from_secs(number)
    }

    #[tokio::test]
    async fn keys_are_renewed_at_half_their_life_and_used_up_if_that_fails() {
        let calls = AtomicU64::new(0);
        let source = provide_credentials_fn(move || {
            std::future::ready(match calls.fetch_add(1, Ordering::Relaxed) {
                0 => Ok(Credentials::new("first", "key", None, Some(second(100)), "test")),
                1 => Ok(Credentials::new("second", "key", None, Some(second(150)), "test")),
                _ => Err(CredentialsError::not_loaded("the session has ended")),
            })
        });
        let cached = CachedCredentials::new(SharedCredentialsProvider::new(source));
        for (now, expected) in [(0, "first"), (49, "first"), (50, "second"), (149, "second")] {
            assert_eq!(cached.at(second(now)).await.unwrap().access_key_id(), expected);
        }
        assert!(cached.at(second(150)).await.is_err());
    }
}
