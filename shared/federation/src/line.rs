//! The way to a remote, and how long it is waited for.

use std::sync::Arc;
use std::time::Duration;

use quick_cache::sync::Cache;
use serac_model::{Connection, Error, ErrorKind, Millis, Realm, Result, Secret, sha256_hex};
use serac_platform::{Deadline, Outbound, Platform, Transport};

use crate::rest::Routes;

pub(crate) const HEADER: &str = "header.";
const TIMEOUT: &str = "timeout-ms";
const DEFAULT_TIMEOUT_MS: u64 = 8_000;
/// The transport waits no longer than this for a first byte.
const MAX_TIMEOUT_MS: u64 = 10_000;
const CACHED_SESSIONS: usize = 256;

#[derive(Clone)]
pub struct RemoteConnection {
    pub(crate) platform: Platform,
    pub(crate) sessions: Arc<Sessions>,
    /// Whose list of hosts applies.
    pub(crate) realm: Option<Arc<Realm>>,
    pub(crate) deadline: Deadline,
    /// Sent with every HTTP request.
    pub(crate) headers: Vec<(String, String)>,
    /// Our realm, and the headers that choose the remote's.
    tenant: String,
    timeout: Duration,
}

/// What is learnt from remotes and outlasts a request.
#[derive(Default)]
pub struct Sessions {
    pub(crate) tokens: Leases<Secret>,
    pub(crate) routes: Leases<Arc<Routes>>,
    /// Those that have shown that they compare a table's pointer before they alter it.
    pub(crate) comparing_metastores: Leases<()>,
}

/// Values that are good until a time.
pub(crate) struct Leases<V>(Cache<String, (V, Millis)>);

/// Whether a call can be left half done.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effect {
    Reads,
    Changes,
}

impl RemoteConnection {
    /// For a request in `realm`. It reaches only the hosts that the operator has listed.
    pub fn of_realm(
        platform: &Platform,
        sessions: Arc<Sessions>,
        realm: Arc<Realm>,
        deadline: Deadline,
        request_id: String,
    ) -> Self {
        let headers = vec![("x-request-id".to_owned(), request_id)];
        Self { sessions, realm: Some(realm), deadline, headers, ..Self::of_user(platform) }
    }

    /// For a command that a user runs. It reaches any host, for as long as it takes.
    pub fn of_user(platform: &Platform) -> Self {
        Self {
            platform: platform.clone(),
            sessions: Arc::default(),
            realm: None,
            deadline: Deadline::after(Duration::from_secs(365 * 24 * 3600)),
            headers: Vec::new(),
            tenant: String::new(),
            timeout: Duration::from_secs(60),
        }
    }

    pub(crate) fn to(mut self, connection: &Connection) -> Result<Self> {
        if self.realm.is_some() {
            self.timeout = timeout(connection)?;
        }
        let header = |(key, value): (&String, &String)| {
            Some((key.strip_prefix(HEADER)?.to_owned(), value.clone()))
        };
        let headers: Vec<_> = connection.properties.iter().filter_map(header).collect();
        self.tenant = format!("{:?} {headers:?}", self.realm.as_ref().map(|realm| realm.id));
        self.headers.extend(headers);
        Ok(self)
    }

    pub(crate) fn transport(&self) -> Arc<dyn Transport> {
        match &self.realm {
            Some(realm) => Arc::new(Outbound::new(&self.platform, realm.clone())),
            None => self.platform.http.clone(),
        }
    }

    /// When a call that starts now must have ended.
    pub(crate) fn patience(&self) -> Deadline {
        self.deadline.at_most(self.timeout)
    }

    /// A key for [`Sessions`].
    pub(crate) fn key(&self, parts: &impl serde::Serialize) -> String {
        sha256_hex(&serde_json::to_vec(&(&self.tenant, parts)).unwrap_or_default())
    }
}

pub(crate) fn timeout(connection: &Connection) -> Result<Duration> {
    let Some(text) = connection.properties.get(TIMEOUT) else {
        return Ok(Duration::from_millis(DEFAULT_TIMEOUT_MS));
    };
    let ms = text.parse().ok().filter(|ms| (1..=MAX_TIMEOUT_MS).contains(ms));
    ms.map(Duration::from_millis).ok_or_else(|| {
        Error::illegal(format!("{TIMEOUT} must be a number from 1 to {MAX_TIMEOUT_MS}"))
    })
}

impl Effect {
    /// The error for a call that the remote may have acted on.
    pub fn in_doubt(self, what_happened: &str) -> Error {
        let text = format!("The remote catalog {what_happened}");
        match self {
            Self::Reads => ErrorKind::Unavailable.because(text),
            Self::Changes => ErrorKind::OutcomeUnknown
                .because(format!("{text}. The change may or may not have been made")),
        }
    }
}

pub(crate) fn unreachable(cause: &str) -> Error {
    ErrorKind::Unavailable.because(format!("Could not reach the remote catalog: {cause}"))
}

/// A remote's own words, fit to be passed on.
pub(crate) fn quoted(message: &str) -> String {
    message.chars().map(|c| if c.is_control() { ' ' } else { c }).take(500).collect()
}

impl<V: Clone> Default for Leases<V> {
    fn default() -> Self {
        Self(Cache::new(CACHED_SESSIONS))
    }
}

impl<V: Clone> Leases<V> {
    /// Concurrent calls with one key share one `fetch`.
    pub async fn get(
        &self,
        line: &RemoteConnection,
        key: &str,
        fetch: impl Future<Output = Result<(V, Millis)>>,
    ) -> Result<V> {
        let now = line.platform.now();
        self.0.remove_if(key, |(_, until)| *until <= now);
        let lease = line.deadline.limit(self.0.get_or_insert_async(key, Box::pin(fetch))).await;
        Ok(lease.ok_or_else(|| Effect::Reads.in_doubt("did not answer in time"))??.0)
    }

    pub fn forget(&self, key: &str) {
        self.0.remove(key);
    }
}
