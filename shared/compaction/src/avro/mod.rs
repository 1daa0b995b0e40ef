//! Avro files, as records whose fields are known by their Iceberg ids.
//!
//! `apache-avro` supplies only codecs here. It finds fields by name, and refuses names and strings
//! that engines do write. A manifest's fields are named differently by each writer, and must be
//! carried from one writer's schema to another's by id.

mod datum;
mod file;
mod layout;

pub use self::datum::{Datum, Record};
pub use self::file::{Reader, Writer};
use crate::stop::{Stop, leave};

pub fn damaged(cause: impl std::fmt::Display) -> Stop {
    leave!("A manifest or manifest list is damaged, or of a form that Serac lacks").with(cause)
}
