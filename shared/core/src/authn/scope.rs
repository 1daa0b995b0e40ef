//! The `scope` of a token.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serac_model::{ErrorKind, Id, Principal, Result};

const PREFIX: &str = "PRINCIPAL_ROLE:";

/// Which of its principal's roles a token may use.
#[derive(Debug, Clone, PartialEq)]
pub enum TokenScope {
    /// Whatever is assigned at the time of each request.
    All,
    Roles(BTreeSet<String>),
}

impl TokenScope {
    pub fn parse(text: &str) -> Option<Self> {
        let mut roles = BTreeSet::new();
        for word in text.split_whitespace() {
            let role = if Self::is_default(word) { "ALL" } else { word.strip_prefix(PREFIX)? };
            roles.insert(Some(role).filter(|role| !role.is_empty())?.to_owned());
        }
        Some(if roles.is_empty() || roles.contains("ALL") { Self::All } else { Self::Roles(roles) })
    }

    /// What Iceberg's clients, and Java's remote signer, ask for unless told otherwise.
    pub fn is_default(word: &str) -> bool {
        matches!(word, "catalog" | "sign")
    }

    /// From an identity provider's roles. Other entries are ignored, and none means no role.
    pub fn of_entries(entries: impl Iterator<Item = String>) -> Self {
        let role = |entry: String| Some(entry.strip_prefix(PREFIX)?.to_owned());
        let roles: BTreeSet<_> = entries.filter_map(role).filter(|it| !it.is_empty()).collect();
        if roles.contains("ALL") { Self::All } else { Self::Roles(roles) }
    }

    pub fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::All, _) => true,
            (Self::Roles(_), Self::All) => false,
            (Self::Roles(ours), Self::Roles(theirs)) => theirs.is_subset(ours),
        }
    }

    pub fn includes(&self, role: &str) -> bool {
        match self {
            Self::All => true,
            Self::Roles(roles) => roles.contains(role),
        }
    }

    pub fn active_roles(&self, principal: &Principal) -> Result<BTreeMap<Id, String>> {
        let mut active = principal.roles.clone();
        active.retain(|_, name| self.includes(name));
        if let Self::Roles(named) = self
            && let Some(lacking) = named.iter().find(|name| !active.values().any(|it| it == *name))
        {
            return Err(ErrorKind::NotAuthenticated.because(format!(
                "The token names the role {lacking}, which principal {} does not hold",
                principal.name
            )));
        }
        Ok(active)
    }
}

impl fmt::Display for TokenScope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words: Vec<String> = match self {
            Self::All => vec![format!("{PREFIX}ALL")],
            Self::Roles(roles) => roles.iter().map(|role| format!("{PREFIX}{role}")).collect(),
        };
        f.write_str(&words.join(" "))
    }
}
