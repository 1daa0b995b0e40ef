//! Mounts, which are namespaces that a remote catalog owns, and adoption, which makes one native.

use serac_model::{Address, Connection, Kind, Location, Mount, NamespacePath};
use serde::{Deserialize, Serialize};

use crate::secrets;

/// The body that creates a mount, or replaces its settings.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct NewMount {
    #[serde(serialize_with = "secrets::connection")]
    pub connection: Connection,
    /// By default the one with the mount's own name. No levels stand for the whole remote.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote_namespace: Option<NamespacePath>,
    /// By default the remote namespace's own.
    #[serde(default)]
    pub locations: Vec<String>,
}

/// A mount as the API shows it, without the connection's secret.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct ShownMount {
    pub namespace: Vec<String>,
    pub connection: Connection,
    pub remote_namespace: NamespacePath,
    pub locations: Vec<Location>,
    pub state: MountState,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum MountState {
    Mounted,
    /// It forwards no more changes to the remote catalog.
    Adopting,
}

/// One request of an adoption. A large mount takes several.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
pub struct AdoptionStep {
    /// Only finds what would be left behind.
    pub dry_run: bool,
    /// Goes on from the last step's `next`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Address>,
    /// Finishes although some things could not be adopted.
    pub leave_behind: bool,
    /// Finishes with what has been adopted so far. With `leave_behind`, even if the remote is gone.
    pub as_is: bool,
}

/// The result of one [`AdoptionStep`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Adopted<T = LeftBehind> {
    #[serde(flatten)]
    pub state: AdoptionState,
    pub adopted: usize,
    pub failures: Vec<T>,
}

/// How far an adoption has come.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "kebab-case", rename_all_fields = "kebab-case")]
pub enum AdoptionState {
    /// Changes that were forwarded earlier may still land. Ask again after the wait.
    Draining {
        wait_ms: u64,
    },
    /// The step ran out of time.
    Paused {
        next: Address,
    },
    /// The last name has been reached, and the mount is still there.
    Through,
    Native,
}

/// A namespace, table or view that could not be adopted.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LeftBehind {
    pub kind: Kind,
    pub path: Vec<String>,
    pub error: String,
}

impl ShownMount {
    pub fn of(address: &Address, mount: Mount) -> Self {
        let Mount { connection, root, folders: locations, adoption, .. } = mount;
        let state = if adoption.is_some() { MountState::Adopting } else { MountState::Mounted };
        let namespace = address.path.clone();
        Self { namespace, connection, remote_namespace: root, locations, state }
    }
}
