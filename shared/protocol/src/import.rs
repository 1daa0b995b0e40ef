//! Importing a namespace, table or view from another catalog.

use serac_model::{Kind, Location, Properties};
use serde::{Deserialize, Serialize};
use strum::Display;

/// One thing to import. A misspelt field is refused, so that a misspelt `dry-run` does not write.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct ImportRequest {
    pub kind: Kind,
    /// In the body and not in the URL, since an imported name may hold anything.
    pub path: Vec<String>,
    /// Only for a table or view.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata_location: Option<String>,
    /// Only for a namespace.
    #[serde(default)]
    pub properties: Properties,
    #[serde(default)]
    pub sync: bool,
    #[serde(default)]
    pub dry_run: bool,
}

/// What an import did, or in a dry run would do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ImportOutcome {
    Created,
    Updated,
    Unchanged,
    /// Only the source has moved on, so a sync would update it.
    Behind,
    /// Only Serac's table has moved on.
    Ahead,
    /// It was imported and then dropped here, which a sync respects.
    Dropped,
    /// This and the next are found by `serac import` itself. The server sends neither.
    Skipped,
    Failed,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct ImportReply {
    pub outcome: ImportOutcome,
    pub warnings: Vec<String>,
    /// A dry run claims nothing, so only its caller can compare these between tables.
    pub exclusive_folders: Vec<Location>,
}

impl From<ImportOutcome> for ImportReply {
    fn from(outcome: ImportOutcome) -> Self {
        Self { outcome, warnings: Vec::new(), exclusive_folders: Vec::new() }
    }
}

impl ImportOutcome {
    pub fn noting(self, warning: impl Into<String>) -> ImportReply {
        ImportReply { warnings: vec![warning.into()], ..self.into() }
    }
}
