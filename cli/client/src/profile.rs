//! Saved logins, in a file that only its owner can read.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serac_model::Secret;
use serde::{Deserialize, Serialize, Serializer};

use super::Client;
use crate::text::read_file;

/// A Serac, and a client that may call it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Profile {
    /// What comes before `/api`.
    pub url: String,
    pub realm: Option<String>,
    pub client_id: String,
    #[serde(serialize_with = "exposed")]
    pub client_secret: Secret,
    /// An identity provider's token endpoint, in place of Serac's own.
    pub token_url: Option<String>,
    pub scope: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Profiles {
    /// The one that a command uses unless told otherwise.
    pub current: Option<String>,
    pub profiles: BTreeMap<String, Profile>,
}

impl Profile {
    pub fn new(url: &str, client_id: &str, client_secret: Secret) -> Self {
        let (url, client_id) = (url.to_owned(), client_id.to_owned());
        Self { url, realm: None, client_id, client_secret, token_url: None, scope: None }
    }
}

impl Profiles {
    pub fn file() -> Result<PathBuf> {
        let folder = |name| std::env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
        let config =
            folder("XDG_CONFIG_HOME").or_else(|| Some(std::env::home_dir()?.join(".config")));
        let own = folder("SERAC_CONFIG_DIR").or(config.map(|config| config.join("serac")));
        Ok(own.context("there is no home folder: set SERAC_CONFIG_DIR")?.join("profiles.toml"))
    }

    pub fn load() -> Result<Self> {
        let file = Self::file()?;
        let text = match read_file(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            text => text.with_context(|| format!("cannot read {}", file.display()))?,
        };
        // The parser's own message quotes the line, which may hold a secret.
        toml::from_str(&text).map_err(|error| {
            let before = text.bytes().take(error.span().map_or(0, |span| span.start));
            let line = before.filter(|byte| *byte == b'\n').count() + 1;
            anyhow!("{} is damaged at line {line}", file.display())
        })
    }

    pub fn save(&self) -> Result<()> {
        let file = Self::file()?;
        replace_privately(&file, &toml::to_string(self)?)
            .with_context(|| format!("cannot write {}", file.display()))
    }

    /// Puts new credentials in each saved profile of that client on `server`.
    pub fn replace_secret(
        server: &Client,
        old_id: &str,
        client_id: &str,
        secret: &str,
    ) -> Result<()> {
        let mut saved = Self::load()?;
        let mut changed = false;
        for profile in saved.profiles.values_mut() {
            let there = profile.url == server.url() && profile.realm.as_deref() == server.realm();
            if there && profile.client_id == old_id && profile.token_url.is_none() {
                profile.client_id = client_id.to_owned();
                profile.client_secret = Secret::new(secret);
                changed = true;
            }
        }
        if changed { saved.save() } else { Ok(()) }
    }

    pub fn get(&self, name: &str) -> Result<&Profile> {
        self.profiles.get(name).with_context(|| {
            format!("there is no profile named {name}: `serac profile list` shows the saved ones")
        })
    }
}

fn replace_privately(file: &Path, text: &str) -> std::io::Result<()> {
    let folder = file.parent().unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    // A temporary file is made with mode 0600.
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist(file)?;
    Ok(())
}

fn exposed<S: Serializer>(secret: &Secret, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(secret.expose())
}
