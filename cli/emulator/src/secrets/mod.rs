//! Secrets Manager's JSON protocol, for the administrator alone, over one private file.

mod vault;

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use bytes::Bytes;
use http::{Request, Response, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::iam::{Authority, Caller, Rejection, sigv4};
use crate::private_file;
use crate::server::response;
use vault::Vault;

pub struct SecretsManager {
    file: PathBuf,
    vault: Mutex<Vault>,
}

impl SecretsManager {
    pub fn open(file: PathBuf) -> anyhow::Result<Self> {
        let vault = Mutex::new(private_file::read(&file)?.unwrap_or_default());
        Ok(Self { file, vault })
    }

    /// Blocks on the disk.
    pub fn answer(&self, authority: &Authority, request: &Request<Bytes>) -> Response<String> {
        let (status, body) = match self.dispatch(authority, request) {
            Ok(body) => (StatusCode::OK, body),
            Err(AwsError(kind, message)) => {
                let status = match kind {
                    INTERNAL => StatusCode::INTERNAL_SERVER_ERROR,
                    _ => StatusCode::BAD_REQUEST,
                };
                (status, json!({ "__type": kind, "Message": message }))
            }
        };
        response(status, "application/x-amz-json-1.1", body.to_string())
    }

    fn dispatch(&self, authority: &Authority, request: &Request<Bytes>) -> Result<Value, AwsError> {
        let signer = sigv4::authenticate(authority, "secretsmanager", request)?;
        if let Caller::Session(session, _) = signer.caller {
            let message =
                format!("User: {} is not authorized to use Secrets Manager.", session.arn);
            return Err(AwsError("AccessDeniedException", message));
        }
        let (body, now) = (request.body(), authority.clock.now_seconds());
        let target = sigv4::header(request.headers(), "x-amz-target").unwrap_or_default();
        match target.strip_prefix("secretsmanager.") {
            Some("CreateSecret") => {
                self.with_vault(now, |vault| vault.create(parse(body)?, &signer.region, now))
            }
            Some("GetSecretValue") => self.with_vault(now, |vault| vault.get(parse(body)?)),
            Some("PutSecretValue") => self.with_vault(now, |vault| vault.put(parse(body)?, now)),
            Some("DeleteSecret") => self.with_vault(now, |vault| vault.delete(parse(body)?, now)),
            _ => Err(AwsError(
                "UnknownOperationException",
                format!("The embedded Secrets Manager has no {target:?}."),
            )),
        }
    }

    /// Works on a copy, so that nobody sees a change that is not on disk.
    fn with_vault(
        &self,
        now: i64,
        call: impl FnOnce(&mut Vault) -> Result<Value, AwsError>,
    ) -> Result<Value, AwsError> {
        let mut vault = self.vault.lock().unwrap_or_else(PoisonError::into_inner);
        let mut draft = vault.clone();
        draft.finish_deletions(now);
        let output = call(&mut draft)?;
        if draft != *vault {
            private_file::write(&self.file, &draft)?;
            *vault = draft;
        }
        Ok(output)
    }
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, AwsError> {
    // The parser's own message may quote a secret.
    serde_json::from_slice(body).map_err(|error| {
        let message = format!("A field is missing or malformed at column {}.", error.column());
        AwsError("SerializationException", message)
    })
}

const INTERNAL: &str = "InternalServiceError";

/// AWS's error type and a message.
struct AwsError(&'static str, String);

impl From<anyhow::Error> for AwsError {
    fn from(error: anyhow::Error) -> Self {
        Self(INTERNAL, format!("{error:#}"))
    }
}

impl From<Rejection> for AwsError {
    fn from(rejection: Rejection) -> Self {
        Self(rejection.json_code(), rejection.message().to_owned())
    }
}
