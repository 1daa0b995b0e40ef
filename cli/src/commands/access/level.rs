//! Three steps of access, for people who do not want to choose among a hundred privileges.

use serac_model::Privilege::{self, *};

#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Read,
    Write,
    Manage,
}

impl Level {
    /// What this level adds to those below it.
    pub fn adds(self) -> &'static [Privilege] {
        match self {
            Self::Read => &[NamespaceReadProperties, TableReadData, ViewReadProperties, PolicyRead],
            Self::Write => &[TableWriteData, TableCreate, ViewCreate, ViewWriteProperties],
            Self::Manage => {
                &[NamespaceFullMetadata, TableFullMetadata, ViewFullMetadata, PolicyFullMetadata]
            }
        }
    }
}
