//! Avro files, as records whose fields are known by number.
//!
//! `apache-avro` supplies only codecs here. It refuses names and strings that engines do write, and
//! would add megabytes to a function. Writers also name a manifest's fields differently, so these
//! must be carried from one writer's schema to another's by id.

mod datum;
mod file;
pub mod ids;
mod layout;

pub use self::datum::{Datum, Record};
pub use self::file::{Reader, Records, Writer};

/// Why a file cannot be read or written.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct Damaged(String);

pub type Result<T> = std::result::Result<T, Damaged>;

fn damaged(cause: impl std::fmt::Display) -> Damaged {
    Damaged(cause.to_string())
}

impl From<Damaged> for crate::Error {
    fn from(cause: Damaged) -> Self {
        Self::Invalid(format!("damaged Avro: {cause}"))
    }
}
