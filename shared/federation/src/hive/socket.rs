//! Calls to a metastore, over connections that are kept for as long as the client is.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use serac_model::{Error, ErrorKind, Result};
use tokio::io::{AsyncWriteExt, BufStream};
use tokio::net::TcpStream;
use url::Url;

use super::thrift::{CALL, Fields, Message, REPLY};
use crate::RemoteConnection;
use crate::connection::{Effect, quoted, unreachable};

const DEFAULT_PORT: u16 = 9083;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Sockets {
    pub remote: RemoteConnection,
    pub hosts: Vec<(String, u16)>,
    idle: Mutex<Vec<BufStream<TcpStream>>>,
}

/// A URI can list several metastores that share one database.
pub fn hosts(uris: &str) -> Result<Vec<(String, u16)>> {
    let host = |uri: &str| {
        let url = Url::parse(uri.trim()).ok().filter(|url| url.scheme() == "thrift")?;
        let is_bare = url.username().is_empty() && url.password().is_none();
        let host = url.host_str().filter(|_| is_bare)?.to_ascii_lowercase();
        Some((host, url.port().unwrap_or(DEFAULT_PORT)))
    };
    let hosts: Option<_> = uris.split(',').map(host).collect();
    hosts.ok_or_else(|| Error::illegal("A Hive Metastore's uri must be like thrift://host:9083"))
}

impl Sockets {
    pub fn new(remote: RemoteConnection, uris: &str) -> Result<Self> {
        Ok(Self { remote, hosts: hosts(uris)?, idle: Mutex::default() })
    }

    /// Returns a struct whose field 0 is the result. `throws` is what the method's exceptions
    /// mean, in the order of their ids. Any other leaves a change in doubt.
    pub async fn call(
        &self,
        effect: Effect,
        method: &str,
        arguments: Fields,
        throws: &[Option<ErrorKind>],
    ) -> Result<Fields> {
        let reply = self.exchange(effect, method, arguments).await?;
        let Some((id, message)) = exception_in(&reply) else { return Ok(reply.body) };
        let refusal = format!("refused {method}: {message}");
        Err(match id.and_then(|id| *throws.get(id.checked_sub(1)?)?) {
            Some(kind) => kind.because(format!("The remote catalog {refusal}")),
            None => effect.in_doubt(&refusal),
        })
    }

    /// Fails only if no whole reply came.
    pub async fn exchange(&self, effect: Effect, method: &str, body: Fields) -> Result<Message> {
        let request = Message { kind: CALL, method: method.to_owned(), body }.into_bytes();
        let mut kept = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        loop {
            let may_be_stale = kept.is_some() && effect == Effect::Reads;
            let mut socket = match kept.take() {
                Some(socket) => socket,
                None => self.connect().await?,
            };
            let talk = async {
                socket.write_all(&request).await?;
                socket.flush().await?;
                Message::read(&mut socket).await
            };
            return match self.remote.call_deadline().limit(talk).await {
                Some(Ok(reply)) if reply.method == method => {
                    self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(socket);
                    Ok(reply)
                }
                Some(Ok(_)) => Err(effect.in_doubt("answered another call")),
                Some(Err(_)) if may_be_stale => continue,
                Some(Err(cause)) => Err(effect.in_doubt(&format!("gave no whole answer: {cause}"))),
                None => Err(effect.in_doubt("did not answer in time")),
            };
        }
    }

    async fn connect(&self) -> Result<BufStream<TcpStream>> {
        let mut causes = Vec::new();
        for (host, port) in &self.hosts {
            if let Some(realm) = &self.remote.realm {
                realm.settings.limits.check_metastore(&realm.name, host, *port)?;
            }
            let call_deadline = self.remote.call_deadline().at_most(CONNECT_TIMEOUT);
            let connect = TcpStream::connect((host.trim_matches(['[', ']']), *port));
            match call_deadline.limit(connect).await {
                Some(Ok(socket)) => return Ok(BufStream::new(socket)),
                Some(Err(cause)) => causes.push(format!("{host}:{port}: {cause}")),
                None => causes.push(format!("{host}:{port}: timed out")),
            }
        }
        Err(unreachable(&causes.join(", ")))
    }
}

/// The exception in a reply: its id, if the method declares it, and its message.
pub fn exception_in(reply: &Message) -> Option<(Option<usize>, String)> {
    let message =
        |exception: Option<&Fields>| quoted(exception.and_then(|it| it.text(1)).unwrap_or(""));
    if reply.kind != REPLY {
        return Some((None, message(Some(&reply.body))));
    }
    let (id, exception) = reply.body.0.iter().find(|(id, _)| **id != 0)?;
    Some((usize::try_from(*id).ok(), message(exception.fields())))
}
