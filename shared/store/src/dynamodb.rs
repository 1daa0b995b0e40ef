//! DynamoDB's JSON API, as far as Serac uses it.

use std::collections::BTreeMap;

use http::StatusCode;
use serac_platform::{JsonService, Platform, TransportError};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

pub(crate) type Item = BTreeMap<String, AttributeValue>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum AttributeValue {
    S(String),
    N(String),
    #[serde(rename = "BOOL")]
    Bool(bool),
    #[serde(rename = "NULL")]
    Null(bool),
    L(Vec<AttributeValue>),
    M(Item),
    /// Binary or a set. Serac writes neither, and must still scan past an item that has one.
    #[serde(rename = "B", alias = "BS", alias = "NS", alias = "SS", skip_serializing)]
    Foreign(IgnoredAny),
}

#[derive(Clone)]
pub(crate) struct Client(JsonService);

#[derive(Debug, derive_more::Display)]
pub(crate) enum CallError {
    Transport(TransportError),
    #[display("its reply cannot be read: {_0}")]
    Unreadable(serde_json::Error),
    #[display("{_0} {}: {}", _1.code(), _1.message())]
    Answered(StatusCode, Box<Fault>),
}

/// The body of an error.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct Fault {
    #[serde(rename = "__type")]
    qualified_code: String,
    message: Option<String>,
    #[serde(rename = "message")]
    lowercase_message: Option<String>,
    /// What a condition was false of, if the write asked for it.
    pub item: Option<Item>,
    /// One for each action of a cancelled transaction.
    pub cancellation_reasons: Option<Vec<CancellationReason>>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct CancellationReason {
    pub code: Option<String>,
    pub message: Option<String>,
    pub item: Option<Item>,
}

/// The reply to a `Query` or a `Scan`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct ItemPage {
    pub items: Vec<Item>,
    pub last_evaluated_key: Option<Item>,
}

impl Client {
    pub fn new(platform: &Platform) -> Self {
        Self(JsonService::dynamodb(platform))
    }

    /// Makes one attempt: a retry in here would hide a write whose outcome is unknown.
    pub async fn call<T: DeserializeOwned>(
        &self,
        operation: &str,
        input: &impl Serialize,
    ) -> Result<T, CallError> {
        let input = serde_json::to_vec(input).map_err(|it| TransportError::NotSent(it.to_string()));
        let (input, target) = (input?.into(), format!("DynamoDB_20120810.{operation}"));
        let reply = self.0.send(&target, input).await?;
        if reply.status().is_success() {
            return serde_json::from_slice(reply.body()).map_err(CallError::Unreadable);
        }
        // A proxy's error page has only its status to go by.
        let fault = serde_json::from_slice(reply.body()).unwrap_or_default();
        Err(CallError::Answered(reply.status(), fault))
    }
}

impl From<TransportError> for CallError {
    fn from(error: TransportError) -> Self {
        Self::Transport(error)
    }
}

impl CallError {
    pub fn is(&self, code: &str) -> bool {
        matches!(self, Self::Answered(_, fault) if fault.code() == code)
    }
}

impl Fault {
    pub fn code(&self) -> &str {
        self.qualified_code.rsplit('#').next().unwrap_or_default()
    }

    pub fn message(&self) -> &str {
        self.message.as_deref().or(self.lowercase_message.as_deref()).unwrap_or_default()
    }
}

impl AttributeValue {
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::S(text) => Some(text),
            _ => None,
        }
    }
}
