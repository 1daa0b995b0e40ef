//! The drawings of a table's snapshots.

pub mod chart;
pub mod graph;
