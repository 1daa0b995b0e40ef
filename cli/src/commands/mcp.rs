//! `serac mcp`: passes each line of standard input to a Serac's `/mcp`, and prints the answer.
//! The tools run on the server, so its grants and its operator's settings hold here too.

use std::cell::RefCell;

use anyhow::{Result, bail};
use clap::Args;
use futures_util::{TryStreamExt, stream};
use http::Method;
use http::header::ACCEPT;
use serac_client::{ApiError, Client, Route, Session};
use serde_json::{Value, json};

use crate::connection::ConnectionArgs;
use crate::input::read_stdin_message;
use crate::output::warn;
use crate::terminal::{print, printable_json};

const PARALLEL_REQUESTS: usize = 8;
const VERSION_IN_META: &str = "io.modelcontextprotocol/protocolVersion";
const PARSE_ERROR: i32 = -32700;
const INTERNAL_ERROR: i32 = -32603;

#[derive(Args)]
pub struct Mcp {
    #[command(flatten)]
    connection: ConnectionArgs,
}

struct Relay {
    session: Session,
    /// What `initialize` settled. Newer clients give their version in each request instead.
    version: RefCell<Option<String>>,
}

impl Mcp {
    pub async fn run(self) -> Result<()> {
        let relay = Relay { session: self.connection.session().await?, version: None.into() };
        let lines = stream::try_unfold((), async |()| {
            let line = tokio::task::spawn_blocking(read_stdin_message).await??;
            anyhow::Ok(line.map(|line| (line, ())))
        });
        let each = lines.try_for_each_concurrent(PARALLEL_REQUESTS, async |line| {
            match relay.answer(&line).await {
                Some(answer) => print(&printable_json(&answer.to_string())),
                None => Ok(()),
            }
        });
        each.await
    }
}

impl Relay {
    async fn answer(&self, line: &[u8]) -> Option<Value> {
        let message: Value = match serde_json::from_slice(line) {
            Ok(message) => message,
            Err(_) if line.trim_ascii().is_empty() => return None,
            Err(error) => return Some(failure(&Value::Null, PARSE_ERROR, &error.to_string())),
        };
        let is_notification = message.is_object() && message.get("id").is_none();
        match self.forward(&message).await {
            Ok(_) if is_notification => None,
            Ok(answer) => Some(answer),
            Err(error) => {
                let why = format!("{error:#}");
                warn(&why);
                (!is_notification).then(|| failure(&message["id"], INTERNAL_ERROR, &why))
            }
        }
    }

    async fn forward(&self, message: &Value) -> Result<Value> {
        let own_version = message["params"]["_meta"][VERSION_IN_META].as_str().map(str::to_owned);
        let is_handshake = message["method"] == "initialize";
        let version = own_version.or(self.version.borrow().clone().filter(|_| !is_handshake));
        // Over HTTP the protocol repeats these in headers.
        let headers = [
            ("mcp-protocol-version", version.as_deref()),
            ("mcp-method", message["method"].as_str()),
            ("mcp-name", message["params"]["name"].as_str()),
        ];
        let request = |client: &Client| {
            let request = client.request(Method::POST, &Route::new("/mcp"))?.json(message);
            let request = request.header(ACCEPT, "application/json, text/event-stream");
            let present = headers.iter().filter_map(|(name, value)| Some((*name, (*value)?)));
            Ok(present.fold(request, |request, (name, value)| request.header(name, value)))
        };
        let reply = self.session.exchange(request).await?;
        let status = reply.status();
        let mut answer: Value = reply.json().await.unwrap_or_default();
        match answer.get("jsonrpc") {
            // A client cannot match an error that has no id to its request.
            Some(_) => answer["id"] = message["id"].clone(),
            None if status == http::StatusCode::ACCEPTED => {}
            None => bail!(ApiError::new(status, &answer)),
        }
        if is_handshake {
            self.version.replace(answer["result"]["protocolVersion"].as_str().map(str::to_owned));
        }
        Ok(answer)
    }
}

fn failure(id: &Value, code: i32, message: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } })
}
