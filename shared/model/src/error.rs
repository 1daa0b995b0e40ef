//! The one error type, grouped by what the caller should do next.

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    // The request is wrong, and nothing was written.
    IllegalArgument,
    BadRequest,
    Validation,
    InvalidValue,
    MalformedBody,
    GrantNotFound,
    InvalidPolicy,
    PolicyInUse,
    InvalidIdempotencyKey,
    MethodNotAllowed,
    Unsupported,
    TooLarge,
    UnsupportedEncoding,
    Unprocessable,
    NotImplemented,

    // The caller may not do this.
    NotAuthenticated,
    Forbidden,
    /// The caller is allowed, but Serac itself was refused access to a remote catalog.
    ConnectionBarred,

    // The request names something that is not there.
    NoSuchRealm,
    NotFound,
    NoSuchNamespace,
    NoSuchTable,
    NoSuchView,
    NoSuchPolicy,
    NoSuchSemanticModel,

    // The request does not fit the current state, and nothing was written.
    AlreadyExists,
    CommitFailed,
    CommitConflict,
    NamespaceNotEmpty,
    PolicyVersionMismatch,
    PolicyMappingExists,
    SemanticModelVersionMismatch,

    // Nothing was written or still can be: the same request may be sent again.
    /// Another writer changed what this attempt had read.
    Contended,
    /// The database failed a write or lost its reply. Like a lost race it is worth another attempt.
    WriteFailed,
    Throttled,
    Unavailable,
    /// The work takes more than one request. The same request goes on where this one stopped.
    Unfinished,
    /// The metadata does not fit a buffered reply. The same request must come by the streaming route.
    NeedsStreaming,

    /// A write may have landed, so the client must keep its files.
    OutcomeUnknown,
    /// Stops an operation whose `Idempotency-Key` has an answer, which is then sent instead.
    AlreadyAnswered,
    /// Our fault. The message goes to the log, not to the caller.
    Internal,
}

impl ErrorKind {
    pub fn because(self, message: impl Into<String>) -> Error {
        Error { kind: self, message: message.into() }
    }

    /// Whether the request was definitely refused, after which a client may delete its new files.
    pub fn is_final(self) -> bool {
        !matches!(
            self,
            Self::Contended
                | Self::WriteFailed
                | Self::Throttled
                | Self::Unavailable
                | Self::Unfinished
                | Self::NeedsStreaming
                | Self::OutcomeUnknown
                | Self::AlreadyAnswered
                | Self::Internal
        )
    }
}

impl Error {
    pub fn illegal(message: impl Into<String>) -> Self {
        ErrorKind::IllegalArgument.because(message)
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        ErrorKind::BadRequest.because(message)
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        ErrorKind::Forbidden.because(message)
    }

    /// Turns `Forbidden` into `ConnectionBarred`, for when Serac was refused and not its caller.
    pub fn of_connection(self) -> Self {
        match self.kind {
            ErrorKind::Forbidden => ErrorKind::ConnectionBarred.because(self.message),
            _ => self,
        }
    }

    pub fn contended(message: impl Into<String>) -> Self {
        ErrorKind::Contended.because(message)
    }

    pub fn lost_race() -> Self {
        Self::contended("Another request changed the same entity")
    }

    pub fn internal(message: impl Into<String>) -> Self {
        ErrorKind::Internal.because(message)
    }
}
