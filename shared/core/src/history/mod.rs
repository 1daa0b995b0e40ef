//! Reads meaning from the records of changes. Requests, jobs and backups share it.

pub mod kinds;
mod past;

pub(crate) use kinds::{ChangeTopic, Step, is_write, kinds_of};
pub(crate) use past::{PastName, exit_of, file_at, name_at, table_at};
