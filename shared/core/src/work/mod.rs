//! What happens after a write, with no client waiting: history, events, purges and upkeep.
//!
//! ```text
//! stream ─▶ follow ─▶ history, journal, event, and perhaps a task
//! schedule ─▶ sweep ─▶ each task that is due: expire or purge, review, survey, redeliver
//! ```
//!
//! Records come more than once and invocations are cut off, so every step can be repeated.

mod event;
mod expire;
mod follow;
mod purge;
mod review;
mod survey;
mod sweep;
mod verdict;

use std::sync::Arc;

pub(crate) use event::Event;
pub(crate) use follow::handle_stream;
use serac_model::{Address, Catalog, Error, Millis, Result, Table, Warehouse, limits};
use serac_store::Key;
pub(crate) use sweep::run_due_tasks;

use crate::content::metadata::{Metadata, MetadataFile};
use crate::gate::Steward;

/// What is left of a task.
enum Next {
    Done,
    Again(Millis),
}

/// The deployment's alarm counts these lines.
pub(crate) fn alarm(steward: &Steward<'_>, what: &str, error: &Error) {
    tracing::error!(alarm = true, realm = steward.realm().name, %error, "{what}");
}

async fn catalog_of(steward: &Steward<'_>, table: &Table) -> Result<Option<Catalog>> {
    let address = Address::catalog(&table.node.address.catalog);
    Ok(steward.store().get(&Key::<Catalog>::at(&address)).await?.map(|catalog| catalog.value))
}

/// The file that `table` points at, or `None` if it is gone.
async fn read_metadata<M: Metadata>(
    steward: &Steward<'_>,
    warehouse: &Arc<Warehouse>,
    table: &Table,
) -> Result<Option<MetadataFile<M>>> {
    let (location, expected) = (&table.pointer.metadata_location, table.pointer.checksum());
    let stored = steward.read_file(&warehouse.admit(location)?, limits::METADATA_BYTES).await?;
    stored.map(|stored| MetadataFile::from_stored(location, stored, expected.as_ref())).transpose()
}
