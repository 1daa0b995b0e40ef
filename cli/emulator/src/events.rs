//! EventBridge's `PutEvents`. There are no rules: each event becomes a line of one file.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use bytes::Bytes;
use http::{Request, Response, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::iam::{Authority, Caller, sigv4};
use crate::server::response;

pub const TARGET: &str = "AWSEvents.PutEvents";
const MAX_ENTRIES: usize = 10;
const MAX_DETAIL_TYPE_CHARS: usize = 128;
const MAX_CALL_BYTES: usize = 256 * 1024;
/// Past this the file starts again, and the one before it is kept.
const MAX_FILE_BYTES: u64 = 64 * 1024 * 1024;

pub struct EventBridge(pub Mutex<PathBuf>);

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct PutEvents {
    entries: Vec<PutEventsEntry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct PutEventsEntry {
    source: String,
    detail_type: String,
    detail: String,
}

impl EventBridge {
    /// Blocks on the disk.
    pub fn answer(&self, authority: &Authority, request: &Request<Bytes>) -> Response<String> {
        let (status, body) = match self.put(authority, request) {
            Ok(entries) => {
                let failed = entries.iter().filter(|it| it.get("ErrorCode").is_some()).count();
                (StatusCode::OK, json!({ "FailedEntryCount": failed, "Entries": entries }))
            }
            Err((kind, message)) => {
                (StatusCode::BAD_REQUEST, json!({ "__type": kind, "message": message }))
            }
        };
        response(status, "application/x-amz-json-1.1", body.to_string())
    }

    fn put(
        &self,
        authority: &Authority,
        request: &Request<Bytes>,
    ) -> Result<Vec<Value>, (&str, String)> {
        let signer = sigv4::authenticate(authority, "events", request).ok();
        if signer.is_none_or(|signer| matches!(signer.caller, Caller::Session(..))) {
            return Err(("AccessDeniedException", "Only the administrator may put events.".into()));
        }
        let invalid = |message: String| ("ValidationException", message);
        let PutEvents { entries } =
            serde_json::from_slice(request.body()).map_err(|it| invalid(it.to_string()))?;
        if !(1..=MAX_ENTRIES).contains(&entries.len())
            || request.body().len() > MAX_CALL_BYTES
            || entries.iter().any(|entry| entry.detail_type.chars().count() > MAX_DETAIL_TYPE_CHARS)
        {
            return Err(invalid("The call has too many entries, or too large ones.".into()));
        }
        let outcome = |entry| match self.append(entry) {
            Ok(()) => json!({ "EventId": uuid::Uuid::new_v4() }),
            Err(code) => json!({ "ErrorCode": code }),
        };
        Ok(entries.into_iter().map(outcome).collect())
    }

    /// Writes the event as a rule's target would get it.
    fn append(
        &self,
        PutEventsEntry { source, detail_type, detail }: PutEventsEntry,
    ) -> Result<(), &'static str> {
        let detail =
            serde_json::from_str(&detail).ok().filter(Value::is_object).ok_or("MalformedDetail")?;
        let line = format!(
            "{}\n",
            json!({ "source": source, "detail-type": detail_type, "detail": detail })
        );
        let path = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let write = || {
            if path.metadata().is_ok_and(|file| file.len() > MAX_FILE_BYTES) {
                std::fs::rename(&*path, path.with_extension("old.jsonl"))?;
            }
            OpenOptions::new().create(true).append(true).open(&*path)?.write_all(line.as_bytes())
        };
        write().map_err(|_| "InternalFailure")
    }
}
