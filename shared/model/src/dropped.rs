//! What is kept of a table or view after a drop.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Error, Id, Millis, Properties, Result, StorageConfig, Table};

/// A table or view as it was when it was dropped.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Dropped {
    pub table: Table,
    pub catalog: Id,
    /// The namespaces that held it. Grants on a later namespace of the same name do not apply.
    pub namespaces: Vec<Id>,
    pub dropper: String,
    pub at: Millis,
    /// The drop can be undone until then.
    pub until: Millis,
    /// Present if the drop, or a later request, asked to have the files deleted.
    pub purge: Option<Purge>,
    /// Added by the worker, since a drop reads no file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<DroppedSize>,
    /// How far an unfinished undrop has come in restoring deleted files: the index of a folder, and
    /// the key in it from which to go on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restored_to: Option<(usize, String)>,
    /// And then in the current snapshot: how many manifests, and how many entries of the next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checked_to: Option<(usize, usize)>,
}

/// Of a dropped table's current snapshot. A figure is absent unless its metadata gives it exactly.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct DroppedSize {
    pub rows: Option<u64>,
    pub bytes: Option<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Purge {
    /// A copy of the catalog's storage config, in case the catalog is deleted before the purge.
    pub storage: StorageConfig,
    /// Present from just before the first file is deleted.
    pub progress: Option<PurgeProgress>,
    /// It also deletes the table's files that no metadata names, and all old versions in its folders.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub erases: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PurgeProgress {
    /// No other worker may continue the purge before then.
    pub leased_until: Millis,
    pub snapshots_done: usize,
    /// A manifest that is partly done, and how many of its entries are.
    pub manifest: Option<(String, usize)>,
    /// Why the purge cannot go on.
    pub stopped: Option<String>,
    #[serde(default)]
    pub left: Leftovers,
    /// For a purge that erases: the index of a folder, and the key in it from which to go on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub erased_to: Option<(usize, String)>,
}

/// What a purge does not delete.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Leftovers {
    /// The metadata sets `gc.enabled=false`.
    pub gc_disabled: bool,
    /// The metadata file was gone before the purge could read it.
    pub metadata_missing: bool,
    /// The first few paths that lie outside the table's folders.
    outside: Vec<String>,
    more_outside: bool,
}

impl Leftovers {
    const PATHS: usize = 5;
    const PATH_CHARS: usize = 300;

    /// A path that is added again changes nothing.
    pub fn add_outside(&mut self, path: &str) {
        let path: String = path.chars().take(Self::PATH_CHARS).collect();
        if self.outside.contains(&path) {
            return;
        }
        if self.outside.len() < Self::PATHS {
            self.outside.push(path);
        } else {
            self.more_outside = true;
        }
    }

    /// A phrase for users that lists what was not deleted. `None` if everything was.
    pub fn describe(&self) -> Option<String> {
        let mut parts = Vec::new();
        if self.gc_disabled {
            parts.push("the files that gc.enabled=false protects".to_owned());
        }
        if self.metadata_missing {
            parts.push("any files that its metadata file named, which was gone".to_owned());
        }
        if !self.outside.is_empty() {
            let paths: Vec<_> = self.outside.iter().map(|path| format!("{path:?}")).collect();
            let more = if self.more_outside { " and more" } else { "" };
            parts.push(format!("what lies outside its folders: {}{more}", paths.join(", ")));
        }
        (!parts.is_empty()).then(|| parts.join("; "))
    }
}

impl Dropped {
    /// The catalog property that says how long a drop can be undone.
    pub const RETENTION: &str = "serac.undrop.retention-seconds";
    const DEFAULT_RETENTION: Duration = Duration::from_secs(7 * 24 * 3600);

    pub fn retention(catalog_properties: &Properties) -> Result<Duration> {
        let Some(text) = catalog_properties.get(Self::RETENTION) else {
            return Ok(Self::DEFAULT_RETENTION);
        };
        let seconds = text.parse::<u32>().map_err(|_| {
            Error::illegal(format!(
                "Property '{}' must be a whole number, not {text:?}",
                Self::RETENTION
            ))
        })?;
        Ok(Duration::from_secs(seconds.into()))
    }

    pub fn progress(&self) -> Option<&PurgeProgress> {
        self.purge.as_ref()?.progress.as_ref()
    }
}
