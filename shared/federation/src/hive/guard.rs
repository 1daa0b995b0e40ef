//! What keeps another writer from coming between the reading of a table and its alteration.
//!
//! That is the table's lock, unless its writers have turned locks off. Then the metastore must
//! compare the pointer itself. Hive 2.3.10 and 4 do. Hive 3.1 ignores the request to, and reports
//! the same version as 2.3.10, so the only way to tell is to try.

use std::time::Duration;

use serac_model::{Error, Kind, ObjectName, Result};

use super::Hive;
use super::commit::{ALTER, INVALID_OPERATION, POINTER_MOVED, alteration};
use super::records::table;
use super::socket::thrown;
use super::thrift::Fields;
use crate::line::Effect;

pub(super) const LOCK_ENABLED: &str = "engine.hive.lock-enabled";
const TRIAL_LIFE: Duration = Duration::from_secs(300);
/// Shows in the metastore's log, where the trial leaves an error.
const TRIAL: &str = "serac_asks_whether_the_metastore_compares";

impl Hive {
    /// Takes the table's lock, or makes sure that the metastore needs none. `before` and `after`
    /// are the table's own say in whether it is locked, which a commit can change.
    pub(super) async fn guard(
        &self,
        kind: Kind,
        name: &ObjectName,
        [before, after]: [Option<&String>; 2],
    ) -> Result<Option<i64>> {
        if !self.is_locked(after) {
            self.check_compares(kind, name).await?;
        }
        match self.is_locked(before) || self.is_locked(after) {
            true => self.lock(name).await.map(Some),
            false => Ok(None),
        }
    }

    pub(super) fn is_locked(&self, setting: Option<&String>) -> bool {
        setting.map_or(self.locks, |it| it.eq_ignore_ascii_case("true"))
    }

    pub(super) async fn check_compares(&self, kind: Kind, name: &ObjectName) -> Result<()> {
        let line = &self.sockets.line;
        let trial = async {
            let arguments = alteration(name, unacceptable(self.table(kind, name).await?), TRIAL);
            match thrown(&self.sockets.exchange(Effect::Reads, ALTER, arguments).await?) {
                Some((_, words)) if words.contains(POINTER_MOVED) => {
                    Ok(((), line.platform.now() + TRIAL_LIFE))
                }
                None | Some((Some(INVALID_OPERATION), _)) => Err(Error::bad_request(format!(
                    "Cannot change {name} with Hive's locks off: this metastore does not compare \
                     a table's pointer, as Hive 2.3.10 and 4 do, so a commit could be lost. \
                     Set the table property {LOCK_ENABLED}=true"
                ))),
                Some((_, words)) => Err(Effect::Reads.in_doubt(&format!("failed: {words}"))),
            }
        };
        line.sessions.comparing_metastores.get(line, &line.key(&self.sockets.hosts), trial).await
    }
}

/// `seen` with a change that every Hive refuses, and only after it has compared the pointer.
fn unacceptable(seen: Fields) -> Fields {
    if seen.text(table::TYPE) == Some("VIRTUAL_VIEW") {
        // A view's partition keys may change, but it cannot move to a database that is not there.
        return seen.with(table::DATABASE, TRIAL);
    }
    let key = Fields::default().with(1, TRIAL).with(2, "string");
    let one_more = seen.items(table::PARTITION_KEYS).len() + 1;
    seen.with(table::PARTITION_KEYS, vec![key; one_more])
}
