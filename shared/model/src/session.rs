//! What is remembered about the console's sessions, until their tokens expire.

use serde::{Deserialize, Serialize};

use crate::{Error, Id, Millis};

/// Ends a token before its time.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SignOut {
    pub session: String,
    pub until: Millis,
}

/// One sending of a form, which all of its repeats share.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Submission {
    /// A hash of the session's token and of all that the form sent.
    pub form: String,
    /// Chosen by the request that acts. A new secret is made from this and the session's token.
    pub seed: Id,
    /// That request has ended by then.
    pub leased_until: Millis,
    /// Absent while it acts.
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
