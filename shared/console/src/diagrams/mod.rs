//! The drawings of a table's snapshots, and of its maintenance runs.

pub mod chart;
pub mod graph;
pub mod runs;
