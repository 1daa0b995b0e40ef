//! Classifies DynamoDB's failures by whether the write can have been applied, and retries calls.

use std::time::Duration;

use serac_model::{Error, ErrorKind};
use serac_platform::{Backoff, Deadline, Platform, Timings, TransportError};

use crate::dynamodb::{CallError, CancellationReason};
use crate::mark::is_marked;

/// Long enough for any healthy call, and short enough to leave time to find out what happened.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(4);
pub(crate) const WAITS: u32 = 6;

#[derive(Debug)]
pub(crate) enum Failure {
    /// The condition was false, or another transaction held one of the items.
    Conflict,
    /// The condition was false on an item that has copies.
    Copied,
    Throttled,
    /// The text is a whole sentence, as is that of `Unknown`.
    NotSent(String),
    /// A write may have been applied, or may be yet.
    Unknown(String),
    /// DynamoDB will never accept the call.
    Rejected(Error),
}

impl Failure {
    pub fn of(error: CallError) -> Self {
        let CallError::Answered(status, fault) = &error else {
            let silence = format!("DynamoDB did not answer: {error}");
            return match error {
                CallError::Transport(TransportError::NotSent(_)) => Self::NotSent(silence),
                _ => Self::Unknown(silence),
            };
        };
        let failed = || Self::Unknown(format!("DynamoDB failed: {error}"));
        match fault.code() {
            "ConditionalCheckFailedException" if fault.item.as_ref().is_some_and(is_marked) => {
                Self::Copied
            }
            "ConditionalCheckFailedException" | "TransactionConflictException" => Self::Conflict,
            "TransactionCanceledException" => {
                Self::of_cancellation(fault.cancellation_reasons.as_deref().unwrap_or_default())
            }
            "ProvisionedThroughputExceededException"
            | "ThrottlingException"
            | "RequestLimitExceeded" => Self::Throttled,
            "TransactionInProgressException" => failed(),
            _ if status.is_client_error() => Self::rejected(&error.to_string()),
            _ => failed(),
        }
    }

    /// A cancelled transaction wrote nothing.
    fn of_cancellation(reasons: &[CancellationReason]) -> Self {
        let with = |code: &str| reasons.iter().find(|reason| reason.code.as_deref() == Some(code));
        if reasons.iter().any(|reason| reason.item.as_ref().is_some_and(is_marked)) {
            Self::Copied
        } else if with("ConditionalCheckFailed").is_some() {
            Self::Conflict
        } else if let Some(reason) = with("ValidationError") {
            Self::rejected(reason.message.as_deref().unwrap_or_default())
        } else if with("ThrottlingError").or(with("ProvisionedThroughputExceeded")).is_some() {
            Self::Throttled
        } else {
            Self::Conflict
        }
    }

    fn rejected(cause: &str) -> Self {
        Self::Rejected(if cause.contains("Item size") {
            crate::item::too_large("400 KB")
        } else {
            Error::internal(format!("DynamoDB refused a call: {cause}"))
        })
    }

    /// The error to report for a read, or for a write whose late arrival could do no harm.
    pub fn into_error(self) -> Error {
        match self {
            Self::Conflict | Self::Copied => Error::lost_race(),
            Self::Throttled => ErrorKind::Throttled.because("DynamoDB is throttling requests"),
            Self::NotSent(cause) | Self::Unknown(cause) => ErrorKind::Unavailable.because(cause),
            Self::Rejected(error) => error,
        }
    }
}

/// For a write that got an error or no answer, and was then found not to have landed.
pub(crate) fn write_failed(cause: &str) -> Error {
    ErrorKind::WriteFailed.because(format!("The write was not applied. {cause}"))
}

/// Names what took the request's time, which need not be the call that finds none left.
pub(crate) fn out_of_time() -> String {
    match Timings::so_far().longest() {
        Some(slowest) => format!("The request ran out of time, and waited longest for {slowest}"),
        None => "The request ran out of time".to_owned(),
    }
}

/// Whether a call may be sent again after an attempt whose outcome is unknown.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Repeat {
    Always,
    OnlyIfUnsent,
}

/// Makes a call, and retries it after transient failures as far as `repeat` allows.
pub(crate) async fn call<T, F>(
    platform: &Platform,
    deadline: Deadline,
    repeat: Repeat,
    attempt: impl Fn() -> F,
) -> Result<T, Failure>
where
    F: Future<Output = Result<T, Failure>>,
{
    let mut backoff = Backoff::new(platform, deadline).at_most(WAITS);
    loop {
        let outcome = deadline.at_most(ATTEMPT_TIMEOUT).limit(Box::pin(attempt())).await;
        let failure = match outcome {
            Some(Ok(output)) => return Ok(output),
            Some(Err(failure)) => failure,
            None if deadline.remaining().is_zero() => Failure::Unknown(out_of_time()),
            None => Failure::Unknown("DynamoDB did not answer: timed out".into()),
        };
        let is_transient = match failure {
            Failure::Throttled | Failure::NotSent(_) => true,
            Failure::Unknown(_) => repeat == Repeat::Always,
            Failure::Conflict | Failure::Copied | Failure::Rejected(_) => false,
        };
        if !is_transient || !backoff.wait().await {
            return Err(failure);
        }
    }
}

#[cfg(test)]
mod tests {
    use http::StatusCode;
    use serde_json::{Value, json};

    use super::*;

    fn of(status: u16, body: Value) -> Failure {
        let (status, fault) = (StatusCode::from_u16(status).unwrap(), serde_json::from_value(body));
        Failure::of(CallError::Answered(status, fault.unwrap()))
    }

    /// The embedded DynamoDB writes its errors in only some of these ways.
    #[test]
    fn errors_are_read_in_each_form_that_dynamodb_gives_them() {
        let named = |code| format!("com.amazonaws.dynamodb.v20120810#{code}");
        let refused = named("ConditionalCheckFailedException");
        assert!(matches!(of(400, json!({ "__type": refused, "message": "" })), Failure::Conflict));
        let marked = json!({ "stamp": { "S": "copied:" }, "other": { "SS": ["a"] } });
        assert!(matches!(of(400, json!({ "__type": refused, "Item": marked })), Failure::Copied));

        let throttled = json!({ "__type": "com.amazon.coral.availability#ThrottlingException" });
        assert!(matches!(of(400, throttled), Failure::Throttled));
        let reasons = json!([{ "Code": "None" }, { "Code": "ThrottlingError", "Message": "" }]);
        let cancelled = named("TransactionCanceledException");
        let cancelled =
            json!({ "__type": cancelled, "Message": "", "CancellationReasons": reasons });
        assert!(matches!(of(400, cancelled), Failure::Throttled));

        for spelling in ["message", "Message"] {
            let denied = "com.amazon.coral.service#AccessDeniedException";
            let error = of(400, json!({ "__type": denied, spelling: "not allowed" })).into_error();
            assert!(error.message.ends_with("AccessDeniedException: not allowed"), "{error}");
        }
        assert!(matches!(of(502, json!({})), Failure::Unknown(_)));
        let running = json!({ "__type": named("TransactionInProgressException") });
        assert!(matches!(of(400, running), Failure::Unknown(_)));
    }
}
