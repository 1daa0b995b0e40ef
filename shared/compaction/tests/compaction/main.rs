//! Compaction of tables in memory. The rig writes and reads them with code of its own.

#![allow(clippy::unwrap_used)]

mod columns;
mod deletes;
mod files;
mod left_alone;
mod lineage;
mod manifests;
mod model;
mod races;
mod rig;
mod sorting;
