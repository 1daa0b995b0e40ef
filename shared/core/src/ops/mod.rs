//! One method on [`Caller`](crate::Call) for each API operation.

pub mod governance;
pub mod iceberg;
pub mod management;
pub mod own;
