//! Rewrites the small Parquet files and manifests of a table. See `docs/reference/compaction.md`.
//!
//! It writes new files and proposes a `replace` snapshot, but never commits or deletes. Whatever it
//! cannot rewrite exactly it leaves as it is, with a reason.
//!
//! | Folder | Job |
//! |---|---|
//! | `table/` | The parts of table metadata that a rewrite needs: types, specs and properties |
//! | `avro/` | Avro files as records whose fields are known by id |
//! | `manifest/` | Reads, writes and merges manifests and manifest lists |
//! | `data/` | Picks data files, applies their deletes, writes new files and validates the commit |
//! | `small_manifests.rs` | Manifest compaction |

mod data;
mod limits;
mod manifest;
mod run;
mod small_manifests;
mod snapshot;
mod stop;
mod table;

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use serac_model::{Compaction, Compactor, DataCompaction, Result, TableIo};

/// Compacts tables of format versions 1 to 3 whose data files are Parquet.
///
/// One call may take about 2.5 GB of memory, so a function of 3 GB makes one at a time.
#[derive(Debug, Clone, Copy, Default)]
pub struct ParquetCompactor;

#[async_trait]
impl Compactor for ParquetCompactor {
    async fn compact_data(
        &self,
        io: Arc<dyn TableIo>,
        metadata: Bytes,
        settings: &DataCompaction,
    ) -> Result<Compaction> {
        data::compact(run::Run::new(io), table::Table::parse(&metadata)?, settings).await
    }

    async fn compact_manifests(
        &self,
        io: Arc<dyn TableIo>,
        metadata: Bytes,
        min_manifests: u64,
    ) -> Result<Compaction> {
        small_manifests::compact(run::Run::new(io), table::Table::parse(&metadata)?, min_manifests)
            .await
    }
}
