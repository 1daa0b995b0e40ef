//! The transport, timeouts and caches for calls to a remote catalog.

use std::sync::Arc;
use std::time::Duration;

use serac_model::{Connection, Error, ErrorKind, Realm, Result, Secret, sha256_hex};
use serac_platform::{Deadline, Lease, LeaseCache, Outbound, Platform, Transport};

pub(crate) const HEADER: &str = "header.";
const TIMEOUT: &str = "timeout-ms";
const DEFAULT_TIMEOUT_MS: u64 = 8_000;
/// The transport waits no longer than this for a first byte.
const MAX_TIMEOUT_MS: u64 = 10_000;

type SessionCache<V> = LeaseCache<String, V, 256>;

#[derive(Clone)]
pub struct RemoteConnection {
    pub(crate) platform: Platform,
    pub(crate) sessions: Arc<Sessions>,
    /// The realm whose allowed hosts apply. `None` for a command that a user runs.
    pub(crate) realm: Option<Arc<Realm>>,
    pub(crate) deadline: Deadline,
    /// Sent with every HTTP request.
    pub(crate) headers: Vec<(String, String)>,
    /// Keeps cache entries apart: Serac's realm, and the headers that select the remote's tenant.
    tenant: String,
    timeout: Duration,
}

/// Tokens and facts about remote catalogs, cached across requests.
#[derive(Default)]
pub struct Sessions {
    pub(crate) tokens: SessionCache<Secret>,
    pub(crate) routes: SessionCache<Arc<Routes>>,
    /// The Hive Metastores that are known to compare a table's pointer before they alter it.
    pub(crate) comparing_metastores: SessionCache<()>,
}

/// What the remote's `/v1/config` says about its URLs.
pub(crate) struct Routes {
    pub base: String,
    pub separator: String,
    pub has_views: bool,
}

/// Whether a call changes the remote catalog, in which case a lost reply leaves it in doubt.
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
    pub(crate) fn call_deadline(&self) -> Deadline {
        self.deadline.at_most(self.timeout)
    }

    /// The value in one of the caches of [`Sessions`], or else the result of `fetch`.
    pub(crate) async fn cached<V: Clone>(
        &self,
        cache: &SessionCache<V>,
        key: String,
        fetch: impl Future<Output = Result<Lease<V>>>,
    ) -> Result<V> {
        let value = cache.get(&key, self.platform.now(), self.deadline, Box::pin(fetch)).await;
        value.ok_or_else(|| Effect::Reads.in_doubt("did not answer in time"))?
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

/// A remote's error message, shortened and without control characters.
pub(crate) fn quoted(message: &str) -> String {
    message.chars().map(|c| if c.is_control() { ' ' } else { c }).take(500).collect()
}
