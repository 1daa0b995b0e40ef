//! An Apache Iceberg REST catalog with no server or database to run.
// `terminal` escapes what is printed.
#![warn(clippy::print_stderr, clippy::print_stdout)]

pub mod bench;
pub mod commands;
mod import;
mod input;
pub mod output;
mod progress;
pub mod remote;
pub mod stack;
pub mod terminal;
