use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serac_model::Secret;
use serde::Deserialize;

use super::Profile;
use crate::text::read_file;

/// What other commands read of a running `serac dev`.
#[derive(Deserialize)]
pub struct LocalStack {
    url: String,
    client_id: String,
    client_secret: Secret,
    pub function_env: BTreeMap<String, String>,
}

impl LocalStack {
    const FILE: &str = "dev.json";
    const DEFAULT_DIR: &str = ".serac";

    /// The stack in `data_dir`, or else the one in the working folder if there is one.
    pub fn find(data_dir: Option<&Path>) -> Result<Option<Self>> {
        let file = data_dir.unwrap_or(Path::new(Self::DEFAULT_DIR)).join(Self::FILE);
        if data_dir.is_none() && !file.exists() {
            return Ok(None);
        }
        let text = read_file(&file)
            .with_context(|| format!("cannot read {}: is `serac dev` running?", file.display()))?;
        // The parser's own message may quote a secret.
        serde_json::from_str(&text)
            .map_err(|error| anyhow!("{} is damaged at line {}", file.display(), error.line()))
    }

    pub fn as_root(&self) -> Profile {
        Profile::new(&self.url, &self.client_id, self.client_secret.clone())
    }
}
