//! The rules that operations on a catalog's content share.

pub mod cache;
pub mod claims;
pub mod commit;
pub mod confines;
pub mod current;
pub mod document;
mod encryption;
pub mod layout;
pub mod links;
pub mod metadata;
pub mod paging;
pub mod policies;
pub mod stubs;
