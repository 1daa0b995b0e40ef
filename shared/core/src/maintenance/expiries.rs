//! The record of each expiry, and the file that holds its snapshots.

use std::sync::Arc;

use serac_iceberg::ExpiredSnapshots;
use serac_model::{Checksum, Error, Expiry, Id, Result, Warehouse, limits};
use serac_store::{Key, Record, Series, Store, StoreReader};

use crate::context::ReadContext;

/// Newest first.
pub(crate) async fn all_expiries(store: &StoreReader, table: Id) -> Result<Vec<Expiry>> {
    Ok(store.whole_series(&Series::expiries(table)).await?.into_iter().map(|it| it.value).collect())
}

/// `None` if the file is gone or was overwritten. The table's writers can do either, and an
/// engine's own orphan removal takes it for an orphan.
pub(crate) async fn read_expired(
    context: &ReadContext,
    warehouse: &Arc<Warehouse>,
    expiry: &Expiry,
) -> Result<Option<ExpiredSnapshots>> {
    let stored = context.read_file(&warehouse.admit(&expiry.file)?, limits::METADATA_BYTES).await?;
    let stored = stored.filter(|stored| Checksum::of(stored) == expiry.checksum);
    let parsed = stored.map(|stored| serde_json::from_slice(&stored)).transpose();
    parsed.map_err(|error| Error::internal(format!("{} cannot be read: {error}", expiry.file)))
}

/// Removes the items of a table that can no longer come back.
pub(crate) async fn forget_maintenance(store: &Store, table: Id) -> Result<()> {
    let Some(state) = store.get(&Key::table_maintenance(table)).await? else { return Ok(()) };
    store.erase(all_expiries(store, table).await?.iter().map(Record::key).collect()).await?;
    store.erase([state.key()].into_iter().collect()).await
}
