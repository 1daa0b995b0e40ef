//! The rules for tables and views: metadata files, locations, folder claims and commits.
//!
//! Requests and jobs share them, so nothing here knows of tokens, grants or HTTP.

pub mod claims;
pub mod cleanup;
pub mod commit;
mod current;
mod encryption;
pub mod files;
pub mod locations;
pub mod metadata;
pub mod register;
pub mod writer;
