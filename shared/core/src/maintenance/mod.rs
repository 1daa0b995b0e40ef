//! The rules of table maintenance that requests and jobs share: its settings, what is due, and
//! the record of expired snapshots. `jobs/maintenance/` does the work.
//!
//! Nothing is deleted when it becomes unreachable. An expiry moves snapshots out of the table's
//! metadata into a file beside it, from which an undo can put them back. Runs also note the table's
//! metadata from time to time, as a checkpoint. Once a checkpoint is as old as the undrop window, a
//! cleanup deletes what neither it nor anything later reaches.

mod assessment;
mod expiries;
mod health;
mod overwrite;
mod policies;
mod settings;
mod state;
mod undo;

pub(crate) use assessment::{Assessment, RETRY_FAILED, created_at, is_gc_disabled};
pub(crate) use expiries::{all_expiries, forget_maintenance, read_expired};
pub(crate) use health::table_health;
pub(crate) use overwrite::{batches_so_far, begin_overwrite, exclude_cleanup};
pub(crate) use policies::{built_in_policies, nearest_policies};
pub(crate) use settings::{DEFAULT_SWITCH, Hold, MILLIS_PER_DAY, Settings};
pub(crate) use state::{queue_run, read_state, update_state};
pub(crate) use undo::Undo;

/// Stores give times in whole seconds, and a file's age is the difference of two.
pub(crate) const ROUNDING: std::time::Duration = std::time::Duration::from_secs(2);

/// Other programs mark their own files that way, and Java's orphan removal leaves them too.
pub(crate) fn is_hidden(folder: &serac_model::Location, key: &str) -> bool {
    key.strip_prefix(&folder.prefix()).is_none_or(|below| {
        // A partition's folder has `=` in its name, and its column may start with anything.
        let is_marked = |name: &str| name.starts_with(['.', '_']) && !name.contains('=');
        below.split('/').any(|it| is_marked(it) || it == "version-hint.text")
    })
}
