//! What is remembered about the console's sessions, until their tokens expire.

use serde::{Deserialize, Serialize};

use crate::{Error, Id, Millis};

/// Revokes a console session's token before it expires.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SignOut {
    pub session: String,
    pub until: Millis,
}

/// One submission of a console form. Repeats of it, such as a double click, share this record.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Submission {
    /// A hash of the session's token and of all that the form sent.
    pub form: String,
    /// Chosen by the request that does the work. A new secret is derived from it and the token.
    pub seed: Id,
    /// No repeat may take over the work before then.
    pub leased_until: Millis,
    /// Absent while the work is in progress.
    pub outcome: Option<FormOutcome>,
    pub until: Millis,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FormOutcome {
    Failed(Error),
    Redirect(String),
    Report(String),
    /// The principal of this name was given a new secret.
    Secret(String),
}
