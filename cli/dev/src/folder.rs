//! The data folder: its lock, and the stack's own two files in it.

use std::fs::{DirBuilder, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serac_model::RealmId;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

const DESCRIPTION: &str = "dev.json";
const SAVED_STATE: &str = "stack.json";

pub struct DataDir {
    path: PathBuf,
    lock: File,
    pub saved: SavedState,
}

/// What the stack keeps in `stack.json` for its next start.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SavedState {
    pub cloud_port: u16,
    pub dynamodb_port: u16,
    /// Where the embedded S3 has been, as far as catalogs may still point there.
    pub s3_endpoints: Vec<String>,
    /// The realm that has had its demo catalog. What the user then does to it stands.
    pub seeded: Option<RealmId>,
}

impl DataDir {
    pub fn open(path: &Path) -> Result<Self> {
        let shown = path.display();
        let lock = (create(path).and_then(|()| File::create(path.join("lock"))))
            .with_context(|| format!("cannot use {shown} as the data folder"))?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => bail!(
                "the data folder {shown} is in use by another `serac dev`: stop that one, or \
                 choose another with --data-dir"
            ),
            Err(TryLockError::Error(error)) => bail!("cannot lock {shown}: {error}"),
        }
        let mut folder = Self { path: path.to_owned(), lock, saved: SavedState::default() };

        // Scripts take this file to mean that the stack is ready.
        unless_missing(std::fs::remove_file(folder.description_file()))
            .with_context(|| format!("cannot remove {DESCRIPTION} from {shown}"))?;
        let file = folder.join(SAVED_STATE);
        let unreadable = || format!("cannot read {}, which is safe to delete", file.display());
        if let Some(bytes) = unless_missing(std::fs::read(&file)).with_context(unreadable)? {
            folder.saved = serde_json::from_slice(&bytes).with_context(unreadable)?;
        }
        Ok(folder)
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub fn description_file(&self) -> PathBuf {
        self.join(DESCRIPTION)
    }

    pub fn describe(&self, description: &impl Serialize) -> Result<()> {
        self.replace(DESCRIPTION, description)
    }

    pub fn save_state(&self) -> Result<()> {
        self.replace(SAVED_STATE, &self.saved)
    }

    /// In one step, and readable only by its owner.
    fn replace(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let write = || {
            let mut draft = NamedTempFile::new_in(&self.path)?;
            writeln!(draft, "{}", serde_json::to_string_pretty(value)?)?;
            draft.as_file().sync_all()?;
            draft.persist(self.join(name))?;
            anyhow::Ok(())
        };
        write().with_context(|| format!("cannot write {}", self.join(name).display()))
    }
}

impl Drop for DataDir {
    fn drop(&mut self) {
        // Closing is not enough while a freshly forked child still shares the descriptor.
        drop(self.lock.unlock());
    }
}

/// A new folder will hold secrets, so it is kept from other users and from Git.
fn create(path: &Path) -> std::io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)?;
    std::fs::write(path.join(".gitignore"), "*\n")
}

fn unless_missing<T>(result: std::io::Result<T>) -> std::io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
